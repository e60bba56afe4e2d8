"""One module for each command, or for a few that belong together.

Each has `add_to(commands)`. Heavy imports wait until a command runs.
"""
