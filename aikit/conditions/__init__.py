"""Conditions: expression trees, values, timed conditions and explanations."""
