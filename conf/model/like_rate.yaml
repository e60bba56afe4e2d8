# @package _global_
# Recommends by each item's smoothed share of likes.
defaults:
  - override /data: demo_ratings
model:
  _target_: bakeoff.models.recommending.counts.LikeRate
  smoothing: auto # in average ratings added to each item; auto is chosen on validation users
