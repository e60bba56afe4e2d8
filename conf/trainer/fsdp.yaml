# Each device holds a slice of the weights and the optimiser. Not for 4-bit weights.
defaults: [auto, _self_]
strategy: fsdp
