"""Overrides turned into jobs, and jobs into processes. Hydra is known here alone."""
