"""Taking the state out of a crowd and putting it back, for copies, saves and `crowd.brain`."""
