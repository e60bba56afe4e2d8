# @package _global_
# The recipe of TF-Ranking's tutorial, which learns from token embeddings alone.
defaults:
  - override /model: neural_ranker
  - override /data: antique
model:
  dimensions: 20
  min_count: 1
  match_text: false
  hidden: [64, 32, 16]
  batch_norm: true
  dropout: 0.8
  loss: approx_ndcg
  list_size: 50
  negatives: 0
  optimiser: adagrad
  learning_rate: 0.05
  weight_decay: 0.0
  schedule: constant
  batch_size: 32
  max_steps: 15000
  validations: 30
