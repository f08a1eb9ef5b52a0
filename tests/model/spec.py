"""Charts and scripts as plain data, which the engine and the reference each read their own way.

Every state and machine in a chart has a name of its own, so a name is a reference.

A *test* (a condition) is a tuple:

    ("flag", "a")   ("risky", "a")   ("not", t)   ("and", t, u)   ("or", t, u)   ("in", name)
    ("after", seconds)   ("held", t, seconds)   ("latch", index)   ("chance", p, per)
    ("done",)   ("succeeded",)   ("failed",)

where "risky" raises while its flag is up, and holds otherwise.

A *length* (a duration or a score) is a number, a `Between` or a `ByFlag`.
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
# What the one `Pool` holds at first, in the order of adding.
ITEMS = ("attic", "barn", "cave")

COMPOSITES = ("sequence", "fallback", "choice", "race")
INSTANTS = ("call", "check")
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
    "Script": Style(LIFE_HOOKS, 0),  # a Script, which runs its node's `program`
}


@frozen
class Between:
    low: float
    high: float
    serial: int = 0  # tells equal ones apart, as each is drawn by itself


@frozen
class ByFlag:
    """A function of the context. Where it would give None, it raises."""

    flag: str
    down: float
    up: float | None


Length = float | Between | ByFlag


@frozen
class End:
    """Succeed or Fail. Only a reason that the chart's own code gave is kept."""

    succeeded: bool
    reason: str = ""


@frozen
class Promise:
    """A future that is done while its flag is up. It ends in "result", "cancelled" or "error"."""

    flag: str
    ends_in: str = "result"


@frozen
class Until:
    """The options of a `step` or a `wait`. Quirks and traces know its `do` and future by `name`."""

    name: str
    seconds: Length | None = None
    until: tuple | None = None
    on: tuple[str, ...] = ()
    where: tuple | None = None
    future: Promise | None = None
    do: bool = False
    timeout: Length | None = None
    fail_if: tuple | None = None
    otherwise: bool = False
    make: bool = False  # whether a function builds the instance of the state inside it


@frozen
class Invert:
    pass


@frozen
class Rounds:
    kind: str  # "loop", "repeat" or "retry"
    times: Length | None = None


@frozen
class Option:
    score: Length = 1
    when: tuple | None = None
    cooldown: Length | None = None


@frozen
class Choosing:
    by: str = "score"
    no_repeat: int = 0
    every: Length | None = None
    margin: float = 0


@frozen
class Program:
    """What a script awaits, in order; None is `next_tick`. Its quirk for "return" ends it."""

    awaits: tuple[Until | None, ...]
    laps: int | None = 1  # None for ever
    catches: bool = False  # whether it goes on after a timeout


@frozen
class Claim:
    """It wants any item but `shuns`; with `picky`, the last in the alphabet."""

    shuns: str | None = None
    picky: bool = False
    risky: str | None = None  # a flag that makes `where` raise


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
    kind: str  # "machine", "parallel", one of COMPOSITES or INSTANTS, or a key of STYLES
    members: tuple["Node", ...] = ()
    initial: Target = ()
    final: bool = False
    global_state: "Node | None" = None
    pool: int | None = None  # the index of the token pool that limits it
    failing: bool = False  # it is then final too
    claim: Claim | None = None
    wraps: tuple[Until | Rounds | Invert, ...] = ()  # what is around it, outermost first
    option: Option | None = None  # if it is a member of a choice
    choosing: Choosing | None = None  # if it is a choice
    restart: bool = False
    test: tuple | None = None  # if it is a check
    program: Program | None = None  # if it is a script

    @property
    def is_task(self):
        return bool(self.wraps) or self.kind in (*COMPOSITES, *INSTANTS, "Script")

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
    op: str  # "go", "push", "pop", "react" or "defer"
    sources: tuple[str, ...]  # names, or ANY alone
    to: Target = ()
    when: tuple | None = None
    on: tuple[str, ...] = ()
    where: tuple | None = None  # a "flag" or "risky" test
    do: bool = False
    priority: int = 0
    cooldown: Length = 0
    force: bool = False
    clear: bool | None = None
    make: bool = False  # whether a function builds the Instance in `to`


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
class SitOut:
    """A tick of a world that is not this brain's turn."""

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


@frozen
class Restart:
    pass


@frozen
class Stock:
    """Add an item to the Pool, or discard it."""

    item: str
    add: bool


Step = Tick | Send | Flip | Move | SetGlobal | Stop | Restart | Stock


@frozen
class Quirk:
    """What one hook does besides leaving its trace, while `flag` is up (always, for None).

    `owner` is a state, a rule ("do" or "make"), an Until ("do", "otherwise", "make" or "ask"), a
    call ("call"), a script ("woke" or "return", too) or "observer" ("change").
    `act` is "raise", "return" (`what` is a Move, an End or a truth value) or "perform" (a Step).
    """

    owner: str
    hook: str
    flag: str | None
    act: str
    what: Step | End | bool | None = None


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
    seed: int = 0
    observed: bool = True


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
    ending: End | None = None
    held: tuple[str, ...] = ()  # the items that have a holder
    waiting: int = 0  # how many futures are neither done nor cancelled
