# @package _global_
# Matrix factorisation, from the implicit library.
defaults:
  - override /data: demo_ratings
model:
  _target_: bakeoff.models.recommending.bpr.Bpr
  factors: 64
  iterations: 100
  learning_rate: 0.01
  regularisation: auto # chosen on validation users
