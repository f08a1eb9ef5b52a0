"""The reference's picture of a running chart, and what a change would do to it."""

from itertools import takewhile
from math import inf

from attrs import Factory, define

from tests.model.spec import (
    COMPOSITES,
    INSTANCE_COUNT,
    STYLES,
    Boom,
    End,
    History,
    Instance,
    Invert,
    Node,
    Requirement,
    Rounds,
    Until,
    name_of,
)


@define(eq=False)
class Layer:
    """One activation of a step or a loop, or of a script's wait."""

    wrap: Until | Rounds | Invert
    ending: End | None = None
    began: float = 0  # of a loop, this round; time that does not count for it moves this on
    rounds: int = 0
    times: int | None = None
    seconds: float | None = None
    timeout: float | None = None
    waiting: bool = False  # whether it has a future
    is_seen_done: bool = False  # whether that has been found done
    held_since: dict = Factory(dict)
    sampled: set = Factory(set)
    readings: dict = Factory(dict)  # how the terms with a memory came out in its last `fail_if`

    def has_unread_length(self):
        given = [getattr(self.wrap, name, None) for name in ("seconds", "timeout")]
        return given.count(None) < [self.seconds, self.timeout].count(None)

    def deadline(self):
        lengths = [each for each in (self.seconds, self.timeout) if each is not None]
        return self.began + min(lengths) if lengths else inf


@define(eq=False)
class Live:
    """One activation of a state or a machine, from its entry to its exit."""

    node: Node
    parent: "Live | None"
    count: int | None = None
    members: list["Live"] = Factory(list)  # a machine's stack, bottom first, or the regions
    global_state: "Live | None" = None
    awake: bool = False
    woke_at: float = 0
    earlier: float = 0  # how long it was awake before that
    held_since: dict = Factory(dict)
    sampled: set = Factory(set)  # the held_fors that this tick has looked at
    pushed_by: Requirement | None = None
    lengths: dict = Factory(dict)  # of the `after`s of its rules
    item: str | None = None
    layers: list[Layer] = Factory(list)
    ending: End | None = None  # of the member itself, inside its layers
    last_mark: tuple | None = None  # the depth and the end with which it was last left ended
    rests: bool = False  # whether its end has been carried as far as it goes
    is_vacant: bool = False  # whether only its place is there: no instance, members or hooks
    has_supplies: bool = True  # whether it holds the token and the item that it needs
    checked_since: float | None = None  # the moment from which this tick has given it time
    stopped_at: float = 0  # while it is suspended, the moment up to which its timers have run
    readings: dict = Factory(dict)  # like a layer's, for each of its requirements
    next_scoring: float = inf
    every: float | None = None
    run: object = None  # how far a script has come

    @property
    def name(self):
        return self.node.name

    def tops(self):
        return self.members[-1:] if self.node.kind == "machine" else self.members[:]

    def outside_in(self, *, covered=False):
        """The order of entries and resumes; its reverse is that of exits and suspensions."""
        found = [self, self.global_state] if self.global_state else [self]
        for member in self.members if covered else self.tops():
            found += member.outside_in(covered=covered)
        return found

    def line(self):
        return [*self.parent.line(), self] if self.parent else [self]

    def leaves(self):
        if not self.members:
            return [self]
        return [leaf for top in self.tops() for leaf in top.leaves()]

    def marked(self, depth=0):
        """The end of what lies inside that many of its layers, if that has been marked."""
        return self.layers[depth].ending if depth < len(self.layers) else self.ending

    def note_mark(self, depth, ending):
        """It is left ended inside that many of its layers. Return whether that is news."""
        before, self.last_mark = self.last_mark, (depth, ending.succeeded)
        self.rests = not depth and not (self.parent and self.parent.node.kind in COMPOSITES)
        return before != self.last_mark

    def set_mark(self, depth, ending):
        if depth < len(self.layers):
            self.layers[depth].ending = ending
        else:
            self.ending = ending

    def ended(self):
        return self.marked() or (None if self.is_led else self.shows())

    def stand_still(self, time):
        """Let so much time not count for the timers in it."""
        for live in self.outside_in():
            live.postpone(time)

    def postpone(self, time):
        for layer in self.waits():
            layer.began += time
        if self.every is not None:
            self.next_scoring += time

    @property
    def is_led(self):
        """Whether a task leads it. It has then ended only once that task has noticed."""
        return bool(self.layers or (self.parent and self.parent.node.kind in COMPOSITES))

    @property
    def is_task(self):
        return self.node.is_task or self.is_led

    @property
    def is_in_task(self):
        return any(each.is_task for each in self.line())

    def shows(self):
        """How a machine or a Parallel has ended, going by its members."""
        if self.is_vacant:
            return None
        if self.node.kind == "machine":
            top = self.members[-1].node
            return End(not top.failing) if top.final else None
        if self.node.kind == "parallel":
            endings = [region.ended() for region in self.members]
            failures = [each for each in endings if each and not each.succeeded]
            return failures[0] if failures else End(True) if all(endings) else None
        return None

    def done(self):
        return self.shows() is not None

    def stands_still(self):
        """Whether it, or a step or a loop around it, is over, so that nothing in it runs."""
        return bool(self.ending) or any(layer.ending for layer in self.layers)

    def has_failed_region(self):
        return self.node.kind == "parallel" and not (self.shows() or End(True)).succeeded

    def lively_tops(self):
        """A Parallel that has failed goes on only with those regions that have ended."""
        tops = [] if self.stands_still() else self.tops()
        return [top for top in tops if top.ended() or not self.has_failed_region()]

    def waits(self):
        """Its layers that are not over, outermost first, and then the wait of its script."""
        layers = [*takewhile(lambda layer: not layer.ending, self.layers)]
        is_waiting = self.run and self.run.wait and not self.stands_still()
        return [*layers, self.run.wait] if is_waiting else layers


@define(eq=False)
class Plan:
    """A change to the members of one machine. The lists hold members, topmost first."""

    op: str
    machine: Live
    exits: list[Live] = Factory(list)
    suspends: list[Live] = Factory(list)
    enters: list[Live] = Factory(list)
    resumes: list[Live] = Factory(list)
    rule: object = None
    requirement: Requirement | None = None
    kept_layers: int = 0  # for a new round: how many of the member's layers go on
    dropped: list[Live] = Factory(list)  # the steps of the suspended tasks that restart
    begun: list[Live] = Factory(list)  # the first steps of the resumed ones

    def exited(self):
        tops = self.exits + self.dropped
        return [live for top in tops for live in reversed(top.outside_in(covered=True))]

    def suspended(self):
        lives = [live for top in self.suspends for live in reversed(top.outside_in())]
        return [live for live in lives if not any(step in live.line() for step in self.dropped)]

    def entered(self):
        return [live for top in self.enters + self.begun for live in top.outside_in()]

    def resumed(self):
        return [live for top in self.resumes for live in top.outside_in()]


def holds_name(node, name):
    return name in node.names


def lie_below(node, ends):
    return all(name != node.name and holds_name(node, name) for name in map(name_of, ends))


def remember(history, exited):
    """The history as it is once these have exited."""
    history = dict(history)
    for live in exited:
        if not live.is_vacant:
            history[live.name] = [] if live.done() else bottom_leaves(live)
    return history


def bottom_leaves(live):
    # A deep history restores a finished machine inside it as finished. History has no data, so
    # it leaves out a state whose constructor needs some.
    if live.node.kind in COMPOSITES:
        return []
    bottoms = live.members[:1] if live.node.kind == "machine" else live.members
    kept = [member for member in bottoms if member.node.kind != "Needy"]
    return [name for member in kept for name in bottom_leaves(member) or [member.name]]


def grow(node, parent, ends, history):
    """The activations that entering `node` makes, on the way to those `ends` that lie in it."""
    live = Live(node, parent, count=INSTANCE_COUNT if Instance(node.name) in ends else None)
    live.layers = [Layer(wrap) for wrap in node.wraps]
    if node.global_state:
        live.global_state = Live(node.global_state, live)
    live.members = grow_members(live, ends, history)
    return live


def grow_members(live, ends, history):
    node = live.node
    if not node.members:
        return []
    if node.kind in COMPOSITES:
        return first_step(live, history)
    ends = [end for end in ends if end != node.name and holds_name(node, name_of(end))]
    ends = ends or list(node.initial)
    if ends and name_of(ends[0]) == node.name:
        ends = recall(node, ends[0], history)
    members = node.members
    if node.kind == "machine":
        members = [m for m in members if not ends or holds_name(m, name_of(ends[0]))][:1]
    return [grow(member, live, ends, history) for member in members]


def first_step(live, history):
    """A choice has yet to pick, and a fallback may not be refused for its first step's sake."""
    if live.node.kind == "choice":
        return []
    if live.node.kind == "race":
        return [grow(member, live, (), history) for member in live.node.members]
    first = grow(live.node.members[0], live, (), history)
    return [] if live.node.kind == "fallback" and may_be_refused(first.node) else [first]


def may_be_refused(node):
    """Whether entering it may need a token or an item, whatever history holds."""
    nodes = [live.node for live in grow(node, None, (), {}).outside_in()]
    recalling = [end.machine for each in nodes for end in each.initial if isinstance(end, History)]
    nodes += [below for each in nodes if each.name in recalling for below in each.walk()]
    return any(each.pool is not None or each.claim for each in nodes)


def recall(node, wanted, history):
    """What the history of `node` stands for, as ends strictly below it."""
    if not history.get(node.name):
        if wanted.default:
            return [wanted.default]
        if node.initial and name_of(node.initial[0]) == node.name:
            own = node.initial[0]
            return [] if own == wanted else recall(node, own, history)
        return list(node.initial)
    leaves = history[node.name]
    if wanted.deep:
        return leaves
    return [m.name for m in node.members if any(holds_name(m, leaf) for leaf in leaves)]


def construct(entered):
    """Give each new state its data, before anything changes."""
    for live in entered:
        is_made = any(getattr(layer.wrap, "make", False) for layer in live.layers)
        if live.count is None and not is_made and live.node.kind in STYLES:
            if live.node.kind == "Brittle":
                raise Boom("constructor")
            live.count = STYLES[live.node.kind].count


def plan_go(source, ends, history, *, clear):
    machine = acts_on(source, ends)
    stack = machine.members
    inside = [m for m in machine.node.members if holds_name(m, name_of(ends[0]))]
    if machine.node.kind == "parallel" or not inside:
        # Only the root is above both ends. It stays, and all its members start again.
        plan = Plan("go", machine, exits=stack[::-1])
        plan.enters = grow_members(machine, ends, remember(history, [*plan.exited(), machine]))
        return plan
    member = inside[0]
    covered = [live for live in stack[:-1] if live.node is member]
    if clear or member.final:
        exits = stack[::-1]
    elif covered:
        above = stack[stack.index(covered[0]) + 1 :][::-1]
        # The history of a suspended machine resumes it, as its name does.
        if name_of(ends[0]) == member.name and not isinstance(ends[0], Instance):
            return Plan("go", machine, exits=above, resumes=covered)
        exits = above + covered
    else:
        exits = stack[-1:]
    plan = Plan("go", machine, exits=exits)
    plan.enters = [grow(member, machine, ends, remember(history, plan.exited()))]
    if exits[-1].node is member:
        # A `via` that is entered again where it lies still pops when its requirement holds.
        plan.requirement = exits[-1].pushed_by
    return plan


def plan_push(source, ends, history):
    machine = acts_on(source, ends)
    if machine.node.kind == "parallel" or name_of(ends[0]) == machine.name:
        return None
    if any(holds_name(live.node, name_of(ends[0])) for live in machine.members):
        return None
    (member,) = (m for m in machine.node.members if holds_name(m, name_of(ends[0])))
    enters = [grow(member, machine, ends, history)]
    return Plan("push", machine, suspends=machine.members[-1:], enters=enters)


def plan_pop(source):
    for machine in reversed(source.line()[:-1]):
        stack = machine.members
        if machine.node.kind == "machine" and len(stack) > 1:
            return Plan("pop", machine, exits=[stack[-1]], resumes=[stack[-2]])
    return None


def acts_on(source, ends):
    """The nearest state machine strictly above the source and every end, else the root."""
    for live in reversed(source.line()[:-1]):
        if live.node.kind == "machine" and lie_below(live.node, ends):
            return live
    return source.line()[0]
