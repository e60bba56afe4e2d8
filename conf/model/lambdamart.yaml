# @package _global_
defaults:
  - override /data: demo_lists
model:
  _target_: bakeoff.models.ranking.lambdamart.LambdaMART
  match_text: true # add BM25 and its relatives to the data's own features
  negatives: 4 # if irrelevant documents are rare, each training list borrows up to so many
  n_estimators: 2000
  early_stopping_rounds: 200
  # Null is LightGBM's default. Any other of its parameters: +model.NAME=VALUE.
  objective: null # rank_xendcg for up to five grades, else lambdarank
  learning_rate: 0.03
  num_leaves: 31
  colsample_bytree: 0.5
  subsample: 0.8
  subsample_freq: 1
  extra_trees: true
  max_depth: null
  min_child_samples: null
  reg_lambda: null

  search: # for `bakeoff tune`
    num_leaves: { low: 4, high: 128, log: true }
    min_child_samples: { low: 2, high: 200, log: true }
    colsample_bytree: { low: 0.2, high: 1.0 }
    reg_lambda: { low: 0.01, high: 100.0, log: true }
    extra_trees: [false, true]
