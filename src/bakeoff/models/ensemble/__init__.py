"""A stack of other models."""
