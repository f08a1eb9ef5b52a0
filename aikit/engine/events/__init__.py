"""Events: offering them to the awake states, and keeping them for later."""
