"""The entries of a machine file's `[tasks]`."""
