"""From generated source to machine code: Numba, the cache, and the code that all crowds share."""
