"""Scripts of ticks, events and writes, played on the real engine in search of a story."""
