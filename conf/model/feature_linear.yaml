# Weight, rank, brand and so on if the table has Amazon's details; else its own columns.
_target_: bakeoff.models.classical.sklearn_model.SklearnModel
features:
  _target_: bakeoff.features.standardised.Standardised
  product_facts: true
regressor: { _target_: sklearn.linear_model.Ridge, alpha: 1.0 }
classifier: { _target_: sklearn.linear_model.LogisticRegression, C: 1.0, max_iter: 300 }
target_scales: [plain]

search: # for `bakeoff tune`
  regressor.alpha: { low: 0.01, high: 1000.0, log: true, tasks: [regression] }
  classifier.C: { low: 0.001, high: 100.0, log: true, tasks: [binary, multiclass] }
