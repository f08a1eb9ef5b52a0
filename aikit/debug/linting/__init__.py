"""Likely mistakes in a machine that is legal."""
