defaults:
  - _self_
  - data: demo
  - model: tfidf_linear
  - trainer: auto
  - logger: wandb
  - experiment: null

seed: 0 # changes training only; data.split_seed changes the split
metric: null # the headline, also used to stop and to choose: mae, roc_auc or accuracy by task
dry_run: false # read the data and check every job, then stop
time_limit: null # seconds, for all jobs together
trials: null # for `bakeoff tune`: 30, or as many as fit in time_limit
rates: # dollars an hour, for the cost of fitting and predicting
  cpu_core_hour: 0.04
  gpu_hour: 2.0

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: ${hydra.run.dir}
    subdir: ${hydra.job.num}_${hydra.runtime.choices.model}
