# For the networks. The language models use every device; linear_gd and wide_deep use one.
_target_: bakeoff.training.context.TrainerSettings
accelerator: auto # a GPU if there is one
strategy: auto # ddp on several devices; or fsdp
devices: auto # on each machine: every GPU, or else one CPU process (two for ddp and fsdp)
num_nodes: 1
memory_gb: auto # a device's, to plan for; auto is what is free
precision: auto # bf16 where the hardware has it; or bf16, fp32
compile: auto # a language model's blocks, if the run is long enough to gain
max_epochs: null # null is the model's own
max_steps: null
checkpoint_every: null # steps; null is at each validation, and at least every 15 minutes
checkpoints_kept: 3
