"""The running brain: ticks, events, changes, and the generated hot path."""
