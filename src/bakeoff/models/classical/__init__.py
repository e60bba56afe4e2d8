"""Baselines, sklearn estimators and boosted trees. None of them needs torch."""
