# @package _global_
# Recommends what most training users liked.
defaults:
  - override /data: demo_ratings
model:
  _target_: bakeoff.models.recommending.counts.Popularity
