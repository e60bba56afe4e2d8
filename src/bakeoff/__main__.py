"""`python -m bakeoff`."""

from bakeoff.cli import start

start()
