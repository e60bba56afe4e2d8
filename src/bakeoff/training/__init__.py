"""What Lightning models share: the trainer, batches, checkpoints and precision."""
