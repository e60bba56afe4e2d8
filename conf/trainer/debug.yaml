# A few steps, to see that everything runs.
defaults: [auto, _self_]
compile: false
max_steps: 3
