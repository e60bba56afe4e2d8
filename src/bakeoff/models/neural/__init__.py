"""Small networks over feature columns."""
