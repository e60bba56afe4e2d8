_target_: bakeoff.models.classical.sklearn_model.SklearnModel
features:
  _target_: bakeoff.features.word2vec.MeanWord2Vec
  dimensions: 400
  window: 5
  epochs: 10
  min_count: 2
regressor: { _target_: sklearn.linear_model.Ridge, alpha: 0.1 }
classifier: { _target_: sklearn.linear_model.LogisticRegression, C: 10.0, max_iter: 300 }
target_scales: [plain]

search: # for `bakeoff tune`
  features.window: [3, 5, 10]
  features.epochs: [5, 10, 30]
  regressor.alpha: { low: 0.001, high: 100.0, log: true, tasks: [regression] }
  classifier.C: { low: 0.1, high: 1000.0, log: true, tasks: [binary, multiclass] }
