"""Models fit, predict, save and load. One sub-package per family."""
