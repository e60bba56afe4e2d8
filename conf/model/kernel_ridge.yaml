# Predicts from training rows with like words, measures, numbers and categories.
_target_: bakeoff.models.classical.kernel_ridge.KernelRidge
block_rows: 10000 # more rows are parted into blocks of similar ones; memory grows with its square
