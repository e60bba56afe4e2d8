# Stacks any models for tables on their out-of-fold predictions.
_target_: bakeoff.models.ensemble.model.Ensemble
# Names, as in 'model.members=[lightgbm,embed_knn]', or names with changes to their settings.
members:
  kernel_ridge: {}
  sparse_mlp: {}
  lightgbm:
    features: { text_score: false } # the others read the words
    learning_rate: 0.06
    early_stopping_rounds: 50
folds: 5
time_limit: null # seconds to fit in
