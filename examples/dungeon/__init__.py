"""A small roguelike on python-tcod. Run it with `python -m examples.dungeon`."""
