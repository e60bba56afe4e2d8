# @package _global_
# Recommends from names alone, by BERT's next-sentence probability. It learns nothing.
defaults:
  - override /data: demo_ratings
model:
  _target_: bakeoff.models.recommending.next_sentence.NextSentence
  base: google-bert/bert-base-uncased
  revision: null
  template: "{kind} like {history}, {item}" # the second sentence begins at {item}
  separator: ", "
  history: null # how many of its items the prompt names; null is all, and 0 is the control
  validate: auto # score validation users, unless it is the whole catalogue and nothing is swept
  max_minutes: 30 # a run that is estimated to take longer is refused
