"""Calls of functions whose bytecode is not translated.

| Module | Has |
|---|---|
| `functions` | the builtins, and the members of `Me` |
| `maths` | `math`, and NumPy's functions of single numbers |
| `jitted` | the helpers that a user has compiled with Numba |
| `hints` | why any other function is refused, and what to write instead |
"""
