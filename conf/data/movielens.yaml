# MovieLens 1M (GroupLens), or in data.path a folder or zip in the ml-1m or ml-latest layout.
defaults: [ratings, _self_]
_target_: bakeoff.data.ratings.movielens.load_movielens
kind: Movies
