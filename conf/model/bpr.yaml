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

  search: # for `bakeoff tune`
    factors: [16, 32, 64, 128]
    iterations: { low: 30, high: 400, log: true }
    learning_rate: { low: 0.003, high: 0.1, log: true }
