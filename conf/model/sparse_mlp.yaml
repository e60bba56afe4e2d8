# Small networks on word and character n-grams, parsed measures and the other columns.
_target_: bakeoff.models.neural.sparse_mlp.SparseMLP
networks: 3 # averaged; in an ensemble there is one for each fold
hidden: 96
max_features: 60000 # the commonest n-grams
epochs: auto # 3 to 40: more on a small table, or one without text
batch_size: 128
learning_rate: 0.003
ngram_learning_rate: 0.08
dropout: 0.2
ngram_dropout: 0.5

search: # for `bakeoff tune`
  hidden: [48, 96, 192]
  learning_rate: { low: 0.001, high: 0.01, log: true }
  ngram_learning_rate: { low: 0.02, high: 0.3, log: true }
  dropout: { low: 0.0, high: 0.5 }
  ngram_dropout: { low: 0.1, high: 0.7 }
