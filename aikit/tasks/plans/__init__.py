"""`plan`: find the cheapest series of actions that reaches a goal, and start the first.

`api` checks what the user declares, and `form` is the task. At each pick the form asks `planner`,
which reads the `present`, looks in its cache, and else goes through `pruning` and `search`. Those
work on the `domain`, in which the declaration has been compiled. `accounts` puts it into words.
"""
