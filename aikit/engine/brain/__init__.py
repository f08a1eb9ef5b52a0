"""One running agent: `Brain`, its start and stop, and the runtime that brains share."""
