"""Leaderboards and reports, built from run folders alone."""
