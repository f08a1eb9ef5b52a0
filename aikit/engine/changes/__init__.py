"""Changes of state: whether one may apply, and carrying it out."""
