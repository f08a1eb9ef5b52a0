"""Asking Z3 about conditions. Z3 is optional, so this is imported only once it is found."""
