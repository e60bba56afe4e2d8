# Null is XGBoost's default. Any other of its parameters: +model.NAME=VALUE.
_target_: bakeoff.models.classical.xgboost_model.XGBoost
features:
  _target_: bakeoff.features.attributes.Attributes
  json_fields: true
  text_score: true
target_scale: auto # log for a skewed target, unless the metric is rmse or r2; or plain, sqrt, log
n_estimators: 3000
early_stopping_rounds: 100
learning_rate: 0.03
max_depth: 5
min_child_weight: 1
colsample_bytree: 0.5
subsample: 0.8
reg_lambda: 5
reg_alpha: null
objective: null
gamma: null
colsample_bylevel: null
colsample_bynode: null
max_delta_step: null
max_leaves: null
grow_policy: null
max_bin: null
scale_pos_weight: null

search: # for `bakeoff tune`
  max_depth: { low: 2, high: 10 }
  min_child_weight: { low: 0.3, high: 50.0, log: true }
  colsample_bytree: { low: 0.1, high: 1.0 }
  subsample: { low: 0.5, high: 1.0 }
  reg_lambda: { low: 0.1, high: 100.0, log: true }
