# Amazon Reviews 2023 (McAuley Lab). data.path is null to download, or a meta_*.jsonl file,
# a folder of them, or a folder with train.csv and test.csv, which are read unchanged.
defaults: [table, _self_]
_target_: bakeoff.data.amazon.load_amazon
target: price
hit_absolute: [40, 80]
categories: [Appliances]
price_range: [1, 999]
min_characters: 100
max_characters: 2000
balance: null # at most this many products in each of 50 price bands
