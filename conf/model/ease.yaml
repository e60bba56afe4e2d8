# @package _global_
# Item-to-item ridge regression.
defaults:
  - override /data: demo_ratings
model:
  _target_: bakeoff.models.recommending.ease.Ease
  regularisation: auto # chosen on validation users
  max_items: 6000 # the most liked; the rest go by popularity. Time grows with its cube

  search: # for `bakeoff tune`
    regularisation: { low: 5.0, high: 5000.0, log: true }
