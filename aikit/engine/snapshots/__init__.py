"""A brain apart from its chart, for copies, saves and reloads."""
