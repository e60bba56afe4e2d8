# @package _global_
defaults:
  - override /data: demo_lists
model:
  _target_: bakeoff.models.ranking.cross_encoder.CrossEncoder
  base: cross-encoder/ms-marco-MiniLM-L6-v2 # a Hub name or a folder
  revision: null # a Hub commit or branch
  max_length: auto # tokens of query and document together: the base's limit, up to 512

  epochs: 1 # 0 uses it as it is; so does a fine-tune that validates no better
  loss: pairwise_logistic # any of neural_ranker's
  list_size: 16
  negatives: 4 # if irrelevant documents are rare, each training list borrows up to so many
  learning_rate: 0.00005
  weight_decay: 0.01
  warmup: 0.1
  batch_size: 4 # lists
  max_steps: null
  validations: 2 # the best of them is kept

  search: # for `bakeoff tune`
    learning_rate: { low: 0.000005, high: 0.0002, log: true }
    loss: [softmax, lambdarank, pairwise_logistic]
