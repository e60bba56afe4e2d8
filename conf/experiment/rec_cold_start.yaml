# @package _global_
# At how many users does a trained recommender overtake a language model?
defaults:
  - override /data: movielens
study:
  x: data.max_train_rows
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: random,popularity,like_rate,ease,bpr,hybrid,lm_zeroshot,bert_nsp
      data.max_train_rows: 2,5,10,20,50,100,300,1000,null
      data.split_seed: 0,1,2 # a few users make a noisy draw
      model.history: null,0
