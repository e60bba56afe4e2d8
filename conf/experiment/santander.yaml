# @package _global_
# Kaggle's Santander Customer Satisfaction table; name your copy in data.path.
# Validation picks among the 18 settings.
defaults:
  - override /data: table
  - override /model: xgboost
data:
  target: TARGET
  missing: { var3: -999999 }
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.n_estimators: 1000
      model.learning_rate: 0.02
      model.reg_alpha: 0.03
      model.max_depth: 5,7
      model.min_child_weight: 1,3,6
      model.colsample_bytree: 0.5,0.75,1.0
