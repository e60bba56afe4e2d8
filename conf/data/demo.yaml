# Generated products with prices. data.target=returned makes it a classification task.
defaults: [table, _self_]
_target_: bakeoff.data.builtin.load_demo
rows: 700
target: price
prediction_columns: [current_estimate]
hit_absolute: [40, 80]
