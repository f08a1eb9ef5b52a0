"""Wolves, sheep and grass, as two crowds. Run it with `python -m examples.wolves`."""
