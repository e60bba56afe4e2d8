# @package _global_
defaults:
  - override /data: demo_lists
model:
  _target_: bakeoff.models.ranking.bm25.BM25
  k1: 1.2 # how soon repeats of a term stop counting
  b: 0.75 # how much a long document is held back
  stem: true # as English

  search: # for `bakeoff tune`
    k1: { low: 0.3, high: 3.0 }
    b: { low: 0.0, high: 1.0 }
