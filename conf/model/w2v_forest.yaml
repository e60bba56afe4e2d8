_target_: bakeoff.models.classical.sklearn_model.SklearnModel
features:
  _target_: bakeoff.features.word2vec.MeanWord2Vec
  dimensions: 400
  window: 5
  epochs: 10
  min_count: 2
regressor:
  _target_: sklearn.ensemble.RandomForestRegressor
  n_estimators: 100
  max_features: 0.33
  min_samples_leaf: 3
  n_jobs: -1
classifier: { _target_: sklearn.ensemble.RandomForestClassifier, n_estimators: 100, n_jobs: -1 }
target_scales: [plain]

search: # for `bakeoff tune`
  regressor.max_features: { low: 0.05, high: 0.6, log: true, tasks: [regression] }
  regressor.min_samples_leaf: { low: 1, high: 20, log: true, tasks: [regression] }
  classifier.max_features: { low: 0.02, high: 0.3, log: true, tasks: [binary, multiclass] }
  classifier.min_samples_leaf: { low: 1, high: 20, log: true, tasks: [binary, multiclass] }
