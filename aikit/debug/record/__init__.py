"""Following a running game, and keeping its last ticks."""
