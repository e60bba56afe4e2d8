"""Models that order the documents of a query."""
