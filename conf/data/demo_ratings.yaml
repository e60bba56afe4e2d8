# Generated ratings of the demo's products.
defaults: [ratings, _self_]
_target_: bakeoff.data.ratings.builtin.load_demo_ratings
users: 300
kind: Products
