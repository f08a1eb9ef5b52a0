"""An epidemic among a million walkers, as a crowd: `python -m examples.outbreak`."""
