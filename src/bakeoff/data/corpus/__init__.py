"""Text for language models: read in a stream, split by document and kept on disk."""
