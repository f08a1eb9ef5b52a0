"""Telling when a brain's next ticks can do nothing, so that its world may skip them."""
