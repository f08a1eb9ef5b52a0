"""Where a crowd keeps its numbers.

| Module | Says |
|---|---|
| `kinds`, `cells`, `classes` | which values columns can hold, and how each becomes numbers |
| `context`, `placement` | which columns hold the context, and which hold what a brain would |
| `table`, `store` | how compiled code finds the columns; the memory itself |
"""
