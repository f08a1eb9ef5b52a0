"""The search for a context that shows a fault, where the solver cannot settle a claim."""
