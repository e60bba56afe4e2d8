"""Cells as people type them, read as numbers, dates and text."""
