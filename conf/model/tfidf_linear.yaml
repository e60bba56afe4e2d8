# The one an LLM has to beat.
_target_: bakeoff.models.classical.sklearn_model.SklearnModel
features:
  _target_: bakeoff.features.standardised.WordsAndColumns
  ngrams: 2
  max_features: 2000000
regressor: { _target_: bakeoff.features.ridge.SparseRidge, alpha: 0.2 }
classifier: { _target_: sklearn.linear_model.LogisticRegression, C: 30.0, solver: newton-cg }
target_scales: [plain, sqrt, log] # validation chooses

search: # for `bakeoff tune`
  features.ngrams: [1, 2]
  regressor.alpha: { low: 0.02, high: 10.0, log: true, tasks: [regression] }
  classifier.C: { low: 0.3, high: 1000.0, log: true, tasks: [binary, multiclass] }
