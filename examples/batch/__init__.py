"""Sweep a tuning parameter over many seeded worlds: `python -m examples.batch`."""
