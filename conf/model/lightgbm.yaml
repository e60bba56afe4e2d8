# Null is LightGBM's default. Any other of its parameters: +model.NAME=VALUE.
_target_: bakeoff.models.classical.lightgbm_model.LightGBM
features:
  _target_: bakeoff.features.attributes.Attributes
  json_fields: true
  text_score: true
target_scale: auto # log for a skewed target, unless the metric is rmse or r2; or plain, sqrt, log
n_estimators: 3000
early_stopping_rounds: 150
learning_rate: 0.03
num_leaves: 31
colsample_bytree: 0.5
subsample: 0.8
subsample_freq: 1
objective: null
boosting_type: null
max_depth: null
min_child_samples: null
min_child_weight: null
min_split_gain: null
reg_alpha: null
reg_lambda: null
max_bin: null
extra_trees: null
scale_pos_weight: null

search: # for `bakeoff tune`
  num_leaves: { low: 4, high: 256, log: true }
  min_child_samples: { low: 2, high: 200, log: true }
  colsample_bytree: { low: 0.1, high: 1.0 }
  subsample: { low: 0.5, high: 1.0 }
  reg_lambda: { low: 0.01, high: 100.0, log: true }
  extra_trees: [false, true]
