"""Columns turned into matrices or prompts, fitted on training rows."""
