"""How tasks run. Each kind is one class, in a module of its own; `driver` joins them up."""
