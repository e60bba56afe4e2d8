# @package _global_
# Which wording recommends best? These are Sileo et al.'s, each with the empty-history control.
defaults:
  - override /data: movielens
  - override /model: lm_zeroshot
study:
  x: model.template
  label: template
  corpus: null # text in which to find more, as data=corpus reads it
  mined: 4 # how many of its commonest phrases to try
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model.template: >-
        "{history}, {item}",
        "{kind} like {history}, {item}",
        "{kind} like: {history}, {item}",
        "{kind} similar to {history}, {item}",
        "{kind} similar to: {history}, {item}",
        "If you liked {history} you will also like {item}"
      model.history: null,0
