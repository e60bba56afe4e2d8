# Who liked what, for the recommenders. A row of a split is a user.
_target_: bakeoff.data.ratings.load.load_ratings
path: null # a table with a row for each user and item
items_path: null # a table of items and their names; items that nobody rated belong here too
user: auto # a column; auto finds the usual names, such as user_id and customer
item: auto
name: auto # of the item, in either file
rating: auto # null makes every row a like
time: auto # decides which of a repeated rating is kept
kind: Items # what a prompt calls them, as in "Books like ..."

liked: auto # this rating and above; auto is 4 of five stars, or a thumb up
disliked: auto # this rating and below; auto is 2.5 of five stars, or a thumb down
protocol: auto # paper, or catalogue; auto is paper if there are dislikes
min_liked: auto # to be held out, a user needs this many: 21 for paper, 2 for catalogue
min_disliked: auto # as many as `negatives` for paper, none for catalogue
history: 5 # a held-out user's likes that every model is given
negatives: 4 # paper: the disliked items ranked with one liked item

decimal: null
day_first: null
encoding: null
sheet: null

split_seed: 0
test_size: 0.2 # of the users
val_size: 0.2 # of the others, and at most 10,000
max_train_rows: null # a seeded sample of users
max_test_rows: null
