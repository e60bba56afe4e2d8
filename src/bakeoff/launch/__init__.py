"""From overrides to jobs, and from jobs to processes. Only this package knows Hydra."""
