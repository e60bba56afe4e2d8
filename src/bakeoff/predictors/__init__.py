"""Saved models, scoring new rows with the readers that training used."""
