_target_: bakeoff.models.neural.wide_deep.WideDeep
# Null infers them. docs/models.md lists each kind's settings.
#   - {kind: numeric, column: age}
#   - {kind: bucketised, column: age, boundaries: [18, 30, 50]}
#   - {kind: crossed, columns: [age, city], buckets: 1000}
columns: null
parts: both # linear, deep or both
hidden: [256, 128]
dropout: 0.1
learning_rate: 0.003
weight_decay: 0.01
batch_size: 256
epochs: auto # 30, or more on a small table
max_steps: null
shuffle: true
validations: 30
patience: 10 # validations without a better score

search: # for `bakeoff tune`
  hidden: [[64], [128, 64], [256, 128], [512, 256, 128]]
  dropout: { low: 0.0, high: 0.5 }
  learning_rate: { low: 0.0005, high: 0.02, log: true }
  weight_decay: { low: 0.0001, high: 0.3, log: true }
