"""Writing a chart as Python for Numba, with the user's code translated into it.

| Module | Writes |
|---|---|
| `program` | the whole, and gathers all that is refused |
| `ticks`, `events` | the tick, from the tick plan; the offering of an event |
| `actions` | the hooks and chores that the script of a change calls |
| `sites`, `commands` | a condition; what `update` and `handle` return |
| `writer` | what those share: functions, and the choice among a machine's members |
"""
