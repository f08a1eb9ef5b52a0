"""The window, the keys and the drawing: all that knows pygame."""
