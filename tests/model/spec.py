"""Charts and scripts as plain data, which the engine and the reference each read their own way.

Every state and machine in a chart has a name of its own, so a name is a reference.

A *test* (a condition) is a tuple:

    ("flag", "a")   ("risky", "a")   ("not", t)   ("and", t, u)   ("or", t, u)   ("in", name)
    ("after", seconds)   ("held", t, seconds)   ("latch", index)   ("done",)

where "risky" raises while its flag is up, and holds otherwise.
"""

from functools import cached_property

from attrs import Factory, define, frozen

ANY = "*"
FLAGS = ("a", "b", "c", "d")
# A "Bang" is a kind of "Noise". The others are two strings and an enum member.
EVENTS = ("ping", "Noise", "ALARM", "Bang", "pong")
# How many calls the hooks may make to their brain in one step of a script. It ends every loop.
CALLS_PER_STEP = 3
# The `count` of a state that comes as an instance, which tells it from a fresh one.
INSTANCE_COUNT = 100

LIFE_HOOKS = ("enter", "exit", "suspend", "resume")
ALL_HOOKS = (*LIFE_HOOKS, "update", "handle", "can_exit")


class Boom(Exception):
    """What a chart's hooks, conditions and constructors raise. Its argument says which."""


@frozen
class Style:
    """One way to write a state: its hooks, and its `count` of updates at entry, if it has one."""

    hooks: tuple[str, ...]
    count: int | None = None


STYLES = {
    "Data": Style(ALL_HOOKS, 0),  # an attrs class
    "Quiet": Style(LIFE_HOOKS, 0),  # an attrs class that does nothing while active
    "Busy": Style((*LIFE_HOOKS, "update"), 0),  # an attrs class that only updates
    "Brittle": Style(ALL_HOOKS, 0),  # an attrs class whose constructor raises when called bare
    "Needy": Style(ALL_HOOKS, 0),  # an attrs class whose constructor needs an argument
    "Light": Style(ALL_HOOKS),  # a class that can hold no data
    "Named": Style(ALL_HOOKS, 10),  # named(name, instance)
    "Functions": Style(ALL_HOOKS),  # state(name, enter=...)
    "Text": Style(()),
    "Enum": Style(()),
}


@frozen
class History:
    machine: str
    deep: bool = False
    default: str | None = None


@frozen
class Instance:
    state: str


# More than one end makes a tuple target.
Target = tuple[str | History | Instance, ...]


def name_of(end):
    if isinstance(end, str):
        return end
    return end.machine if isinstance(end, History) else end.state


@frozen
class Node:
    name: str
    kind: str  # "machine", "parallel", or a key of STYLES
    members: tuple["Node", ...] = ()
    initial: Target = ()
    final: bool = False
    global_state: "Node | None" = None
    pool: int | None = None  # the index of the token pool that limits it

    def walk(self):
        """This node and all below it, outermost first, without global states."""
        yield self
        for member in self.members:
            yield from member.walk()

    @cached_property
    def names(self):
        return {node.name for node in self.walk()}

    def lines(self, above=()):
        """For each name in `walk`, the nodes from this one down to it."""
        line = (*above, self)
        found = {self.name: line}
        for member in self.members:
            found |= member.lines(line)
        return found


@frozen(cache_hash=True)
class Rule:
    name: str
    owner: str
    op: str  # "go", "push" or "pop"
    sources: tuple[str, ...]  # names, or ANY alone
    to: Target = ()
    when: tuple | None = None
    on: tuple[str, ...] = ()
    where: tuple | None = None  # a "flag" or "risky" test
    do: bool = False
    priority: int = 0
    cooldown: float = 0
    force: bool = False
    clear: bool | None = None


@frozen
class Requirement:
    owner: str
    goal: str
    when: tuple
    via: str


@frozen
class Tick:
    dt: float


@frozen
class Send:
    event: str


@frozen
class Flip:
    flag: str


@frozen
class Move:
    """A command when a hook returns it, and otherwise a call of brain.go, push or pop."""

    op: str
    to: Target = ()
    clear: bool | None = None
    force: bool = False


@frozen
class SetGlobal:
    state: Node


@frozen
class Stop:
    pass


Step = Tick | Send | Flip | Move | SetGlobal | Stop


@frozen
class Quirk:
    """What one hook does besides leaving its trace, while `flag` is up (always, for None).

    `owner` is a state, a rule (whose hook is "do") or "observer" (whose hook is "change").
    `act` is "raise", "return" (`what` is a Move, or a truth value) or "perform" (a Step).
    """

    owner: str
    hook: str
    flag: str | None
    act: str
    what: Step | bool | None = None


@frozen
class Chart:
    root: Node
    rules: tuple[Rule, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    quirks: tuple[Quirk, ...] = ()
    latches: tuple[tuple[tuple, tuple], ...] = ()  # the tests that turn each on and off
    capacities: tuple[int, ...] = ()
    settle: bool = False
    at: Target = ()


@frozen
class Case:
    chart: Chart
    script: tuple[Step, ...]


@define
class Outcome:
    """All that can be seen of a brain after one step."""

    result: object = None
    raised: str | None = None
    trace: list[tuple] = Factory(list)
    free: tuple[int, ...] = ()
    running: bool = False
    active: tuple[str, ...] = ()
    stack: tuple[str, ...] = ()
    state: str | None = None
    previous: str | None = None
    done: bool = False
    time_in_state: float = 0
    awake: tuple[str, ...] = ()  # the names for which is_in holds, in chart order
