"""The replay page, following a running game."""
