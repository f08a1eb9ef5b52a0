"""From the bytes of a file to plain data, with the line of each key."""
