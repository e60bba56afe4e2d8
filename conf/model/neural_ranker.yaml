# @package _global_
defaults:
  - override /data: demo_lists
model:
  _target_: bakeoff.models.ranking.neural.NeuralRanker
  vocabulary: null # a file with a token on each line; null learns one from the training text
  min_count: 5 # texts that a learnt token must be in
  dimensions: 20 # of the query's and of the document's mean embedding; 0 embeds nothing
  match_text: true # add BM25 and its relatives to the data's own features
  hidden: [128, 64]
  batch_norm: false
  dropout: 0.3
  group_size: 1 # documents scored together

  # sigmoid, squared_error, pairwise_logistic, pairwise_hinge, lambdarank, lambdaloss, softmax,
  # listmle or approx_ndcg
  loss: lambdaloss
  list_size: 100 # longer training lists are sampled down to this at each step
  negatives: 4 # if irrelevant documents are rare, each training list borrows up to so many
  optimiser: adamw # or adagrad
  learning_rate: 0.002
  weight_decay: 0.01
  schedule: cosine # or constant
  batch_size: 32 # lists
  epochs: 15
  max_steps: null
  validations: 2 # the best of them is kept
  patience: null # validations without a better score

  search: # for `bakeoff tune`
    loss: [softmax, approx_ndcg, lambdarank, pairwise_logistic]
    hidden: [[64], [128, 64], [256, 128, 64]]
    dropout: { low: 0.0, high: 0.6 }
    learning_rate: { low: 0.0003, high: 0.02, log: true }
