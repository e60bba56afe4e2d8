# Each device holds the whole model, and takes its part of a batch.
defaults: [auto, _self_]
strategy: ddp
