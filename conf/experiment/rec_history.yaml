# @package _global_
# Does a longer history in the prompt help? None at all is the control.
defaults:
  - override /data: movielens
  - override /model: lm_zeroshot
data:
  history: 20
study:
  x: model.history
  label: liked items in the prompt
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.history: 0,1,2,3,5,10,15,20
