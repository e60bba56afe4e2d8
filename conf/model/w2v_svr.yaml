_target_: bakeoff.models.classical.sklearn_model.SklearnModel
features:
  _target_: bakeoff.features.word2vec.MeanWord2Vec
  dimensions: 400
  window: 5
  epochs: 10
  min_count: 2
regressor: { _target_: sklearn.svm.LinearSVR, C: 1.0, max_iter: 2000 }
classifier: { _target_: sklearn.svm.LinearSVC, C: 1.0 }
target_scales: [plain]
standardise_target: true # so that C means the same in any unit

search: # for `bakeoff tune`
  features.window: [3, 5, 10]
  features.epochs: [5, 10, 30]
  regressor.C: { low: 0.01, high: 30.0, log: true, tasks: [regression] }
  classifier.C: { low: 0.01, high: 30.0, log: true, tasks: [binary, multiclass] }
