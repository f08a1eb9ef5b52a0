"""One running agent: its public face, its start and stop, and the runtime that brains share."""
