"""The keys that a machine file may have. The loader allows these, and the schema describes them."""

from typing import Literal, TypeAlias

from attrs import frozen

FORMAT = 3  # each format only adds to the one before, so one reader serves all

Content: TypeAlias = Literal[
    "text", "flag", "format", "priority", "duration", "state", "condition", "function", "event",
    "parameter", "machine", "rule", "task",
]  # fmt: skip


@frozen
class FileKey:
    """Describes one key: what it holds, and whether that is one, a list, or a table by name."""

    content: Content
    meaning: str
    count: Literal["one", "list", "table"] = "one"


MACHINE_KEYS = {
    "states": FileKey("state", "The members, of which one is on top at a time.", "list"),
    "regions": FileKey("state", "The members, all of which are awake at once.", "list"),
    "initial": FileKey("state", "Where it begins; by default at the first state.", "list"),
    "final": FileKey("state", "The states in which it has ended.", "list"),
    "global_state": FileKey("state", "A state that is active around all the others."),
    "rules": FileKey("rule", "The rules, in order.", "list"),
    "failing": FileKey("state", "The final states that mean failure.", "list"),
}
NOT_WITH_REGIONS = ("initial", "final", "failing")

# Only the top of the file has these.
FILE_KEYS = {
    "format": FileKey("format", "The version of the file format."),
    "name": FileKey("text", "The root's name; by default the file's."),
    "settle": FileKey("flag", "Whether a tick goes on firing rules until none holds."),
    "params": FileKey("parameter", "Constants, for conditions and arguments.", "table"),
    "empty": FileKey("text", "The names of states that have no hooks.", "list"),
    "named": FileKey("state", "States under other names, as in rest = 'Wait(2)'.", "table"),
    "machines": FileKey("machine", "Nested machines by name.", "table"),
    "tasks": FileKey("task", "Tasks by name.", "table"),
    "$schema": FileKey("text", "The schema that an editor checks this file with."),
}
# In TOML, a key of the file that is written below [params] would pass for a parameter. The keys
# that came after format 1 stay free for parameters.
NOT_FOR_PARAMETERS = [key for key in MACHINE_KEYS | FILE_KEYS if key not in ("failing", "tasks")]

TEMPLATE_KEYS = {
    "params": FileKey("text", "The names of the task's parameters.", "list"),
    "task": FileKey("text", "The task, in which each parameter stands for its argument."),
}

RULE_KEYS = {
    "go": FileKey("state", "Replace the source with this target.", "list"),
    "push": FileKey("state", "Suspend the source under this target.", "list"),
    "pop": FileKey("state", "Leave this source, and resume what it suspended.", "list"),
    "require": FileKey("state", "While `when` fails, push `via` over this goal.", "list"),
    "limit": FileKey("state", "Enter this state only with one of the `tokens`."),
    "claim": FileKey("state", "Enter this state only with an item of the `pool`."),
    "react": FileKey("state", "In this source, run `do` at an event, and stay.", "list"),
    "defer": FileKey("state", "In this source, keep an event for later.", "list"),
    "from": FileKey("state", "The source: a name, a path, or '*' for any member.", "list"),
    "when": FileKey("condition", "The condition; without one, always."),
    "on": FileKey("event", "The event; without one, the rule is checked in each tick.", "list"),
    "where": FileKey("function", "A function that filters the events, or the items."),
    "do": FileKey("function", "A function that runs between the exits and the entries."),
    "priority": FileKey("priority", "Higher goes first; 0 by default."),
    "cooldown": FileKey("duration", "How long until it can fire again."),
    "force": FileKey("flag", "Whether to leave without asking can_exit."),
    "name": FileKey("text", "Is shown as the cause, and identifies the rule in saves."),
    "clear": FileKey("flag", "Whether to exit the whole stack."),
    "via": FileKey("state", "What makes the requirement hold.", "list"),
    "tokens": FileKey("function", "The field or function that gives the Tokens."),
    "make": FileKey("function", "A function that builds the target's instance."),
    "pool": FileKey("function", "The field or function that gives the Pool."),
    "best": FileKey("function", "A function that scores each item."),
}

_OPTIONS = ("when", "on", "where", "do", "priority", "cooldown", "force", "name")
# For each verb of a rule, the keys that it needs and those that it may have.
VERBS = {
    "go": (("from",), (*_OPTIONS, "clear", "make")),
    "push": (("from",), (*_OPTIONS, "make")),
    "pop": ((), _OPTIONS),
    "require": (("when", "via"), ()),
    "limit": (("tokens",), ()),
    "claim": (("pool",), ("where", "best")),
    "react": (("on", "do"), ("when", "where", "cooldown", "name")),
    "defer": (("on",), ("where",)),
}
