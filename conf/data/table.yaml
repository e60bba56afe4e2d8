_target_: bakeoff.data.table.load_table
path: null # a file, or hf://OWNER/NAME[:SUBSET][@SPLIT]
target: null # the column to predict
test_path: null
val_path: null

task: null # regression, binary, multiclass or classification; inferred if null
positive: null # of two classes; by default the "yes", or else the rarer
classes: [] # labels that are classes though they look missing, such as NA
columns: null # use only these inputs
drop: []
keep: [] # use these though they look like identifiers or leaks
roles: null # data.roles.zipcode=category; number, category, text, date, json or identifier
prediction_columns: [] # predictions you already have: no model's input
missing: null # [-999999] for all columns, or data.missing.var3=-999999 for one

decimal: null # point or comma, where the file does not settle it
day_first: null # likewise, for 03/04/2024
encoding: null # if not UTF-8, UTF-16 or Windows-1252
sheet: null

split_seed: 0
test_size: 0.2
val_size: 0.1 # of what is left, and at most 10,000 rows
group: null # rows that share this column's value stay on one side
time: null # validate and test on the latest rows by this column
max_train_rows: null
max_test_rows: null
hit_absolute: null # [40,80]: errors under these also count as green and orange
