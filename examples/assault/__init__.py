"""A squad that remembers, divides the work and plans. Its AI is in `tactics.py`."""
