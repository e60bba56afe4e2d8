# For the networks: llama_qlora, llama_lora, linear_gd and wide_deep.
_target_: bakeoff.training.context.TrainerSettings
accelerator: auto # a GPU if there is one
devices: auto
precision: auto # bf16 where the hardware has it; or bf16, fp32
compile: auto # a language model's blocks, if the run is long enough to gain
max_epochs: null # null is the model's own
max_steps: null
checkpoint_every: null # steps; null is at each validation
