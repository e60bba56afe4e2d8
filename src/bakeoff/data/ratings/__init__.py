"""Recommending data: what users thought of items."""
