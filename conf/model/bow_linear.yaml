_target_: bakeoff.models.classical.sklearn_model.SklearnModel
features:
  _target_: bakeoff.features.standardised.WordsAndColumns
  ngrams: 1
  tfidf: false
  max_features: 1000
regressor: { _target_: sklearn.linear_model.Ridge, alpha: 100.0 }
classifier: { _target_: sklearn.linear_model.LogisticRegression, C: 1.0, max_iter: 300 }
target_scales: [plain]

search: # for `bakeoff tune`
  features.max_features: [1000, 5000, 20000]
  regressor.alpha: { low: 1.0, high: 1000.0, log: true, tasks: [regression] }
  classifier.C: { low: 0.01, high: 100.0, log: true, tasks: [binary, multiclass] }
