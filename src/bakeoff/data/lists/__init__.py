"""Ranking data: lists of documents for each query."""
