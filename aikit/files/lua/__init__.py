"""States written in Lua: the interpreter, its limits, and the values that pass in and out."""
