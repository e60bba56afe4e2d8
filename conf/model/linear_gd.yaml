_target_: bakeoff.models.neural.linear_gd.LinearGD
features:
  _target_: bakeoff.features.standardised.Standardised
learning_rate: auto # a safe rate for these rows; above 2, any table diverges
batch_size: 256
epochs: auto # 30, or more on a small table
max_steps: null
shuffle: true

search: # for `bakeoff tune`
  batch_size: [16, 64, 256]
  epochs: [10, 30, 100]
