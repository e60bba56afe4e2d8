_target_: bakeoff.evaluation.trackers.WandbTracker
project: ${oc.env:WANDB_PROJECT,bakeoff}
entity: null
mode: auto # online if logged in, else offline
log_inputs: false # true also sends the test rows' own cells
