# @package _global_
# The other recommenders, item-to-item signals and names, weighted on the validation users.
defaults:
  - override /data: demo_ratings
model:
  _target_: bakeoff.models.recommending.hybrid.Hybrid
  base: openai-community/gpt2 # reads each name once, and the scores are cached; null does without
  revision: null
  max_names: 20000 # in a larger catalogue it is left out
  few_users: 50 # with no more training users, it also reads each list of the paper's protocol
  members: # null leaves one out
    ease:
      _target_: bakeoff.models.recommending.ease.Ease
      regularisation: auto
      max_items: 6000
    bpr:
      _target_: bakeoff.models.recommending.bpr.Bpr
      factors: 64
      iterations: 100
      learning_rate: 0.01
      regularisation: 0.01
