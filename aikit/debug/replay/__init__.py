"""A recording as a file, and the page that shows it."""
