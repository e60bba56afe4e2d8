"""Per task: its metrics and its chart."""
