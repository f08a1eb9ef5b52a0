"""The frozen tree of nodes and rules, its validation, and the routes through it."""
