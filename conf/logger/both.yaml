# W&B and TensorBoard.
defaults: [wandb, _self_]
_target_: bakeoff.evaluation.tensorboard.beside_wandb
