"""The values that a game holds, to JSON data and back."""
