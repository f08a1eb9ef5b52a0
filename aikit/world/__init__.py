"""The `World`: many brains on one clock, with a shared blackboard and delayed events."""
