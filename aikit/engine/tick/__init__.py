"""The tick: generated code that checks the rules, and updates the awake states."""
