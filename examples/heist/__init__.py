"""A small stealth game. Only `examples.heist.host` knows pygame."""
