# @package _global_
# Recommends from names alone, by a causal language model's likelihood. It learns nothing.
defaults:
  - override /data: demo_ratings
model:
  _target_: bakeoff.models.recommending.causal.CausalZeroShot
  base: openai-community/gpt2 # a Hub name, a folder or a tiny_llama run
  revision: null
  template: "{kind} like {history}, {item}" # {kind} is data.kind
  separator: ", " # between the history's names
  history: null # how many of its items the prompt names; null is all, and 0 is the control
  normalise: none # or divide by the item's tokens or characters
  validate: auto # score validation users, unless it is the whole catalogue and nothing is swept
  max_minutes: 30 # a run that is estimated to take longer is refused
