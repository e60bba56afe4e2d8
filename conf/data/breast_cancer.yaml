# The Wisconsin diagnostic set (Wolberg, Street and Mangasarian), which ships with sklearn.
defaults: [table, _self_]
_target_: bakeoff.data.builtin.load_breast_cancer
target: diagnosis
