"""The Evaluator, intervals, cost and experiment tracking."""
