# ANTIQUE (Hashemi et al.). data.path is null to download, or a folder with its files, or with
# train.csv and test.csv.
defaults: [lists, _self_]
_target_: bakeoff.data.lists.builtin.load_antique
zero: 1
relevant: 3
shared_queries: drop
