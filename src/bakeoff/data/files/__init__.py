"""Table files, read and written with their cells as typed."""
