"""From a user's Python function to flat code over numbers, which Numba compiles.

The function's bytecode is run on *operands*: values whose kind is known, and whose parts are
variables of the generated code. Calls are inlined, and constants are folded. Only what is listed
here can be translated, so anything else is refused, and never given another meaning.

| Module | Does |
|---|---|
| `bytecode` | reads any supported Python's instructions as one small set |
| `flow` | runs them, and turns jumps into `if` and `while` |
| `calls`, `library` | calls of users' functions and classes, of builtins, and of `math` |
| `attributes`, `sequences`, `operators`, `numbers` | what Python's syntax does to operands |
| `unit`, `conversions`, `statements` | the code so far, its branches and its failures |
| `tracing` | follows NumPy's numbers, to refuse what would treat them differently |
"""
