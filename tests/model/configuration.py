"""The reference's picture of a running chart, and what a change would do to it."""

from attrs import Factory, define

from tests.model.spec import (
    INSTANCE_COUNT,
    STYLES,
    Boom,
    Instance,
    Node,
    Requirement,
    name_of,
)


@define(eq=False)
class Live:
    """One activation of a state or a machine, from its entry to its exit."""

    node: Node
    parent: "Live | None"
    count: int | None = None
    members: list["Live"] = Factory(list)  # a machine's stack, bottom first, or the regions
    global_state: "Live | None" = None
    awake: bool = False
    time_awake: float = 0
    held_since: dict = Factory(dict)
    sampled: set = Factory(set)  # the held_fors that this tick has looked at
    pushed_by: Requirement | None = None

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
        if not self.node.members:
            return [self]
        return [leaf for top in self.tops() for leaf in top.leaves()]

    def done(self):
        if self.node.kind == "machine":
            return self.members[-1].node.final
        return self.node.kind == "parallel" and all(region.done() for region in self.members)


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

    def exited(self):
        return [live for top in self.exits for live in reversed(top.outside_in(covered=True))]

    def suspended(self):
        return [live for top in self.suspends for live in reversed(top.outside_in())]

    def entered(self):
        return [live for top in self.enters for live in top.outside_in()]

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
        history[live.name] = [] if live.done() else bottom_leaves(live)
    return history


def bottom_leaves(live):
    # A deep history restores a finished machine inside it as finished. History has no data, so
    # it leaves out a state whose constructor needs some.
    bottoms = live.members[:1] if live.node.kind == "machine" else live.members
    kept = [member for member in bottoms if member.node.kind != "Needy"]
    return [name for member in kept for name in bottom_leaves(member) or [member.name]]


def grow(node, parent, ends, history):
    """The activations that entering `node` makes, on the way to those `ends` that lie in it."""
    live = Live(node, parent, count=INSTANCE_COUNT if Instance(node.name) in ends else None)
    if node.global_state:
        live.global_state = Live(node.global_state, live)
    live.members = grow_members(live, ends, history)
    return live


def grow_members(live, ends, history):
    node = live.node
    if not node.members:
        return []
    ends = [end for end in ends if end != node.name and holds_name(node, name_of(end))]
    ends = ends or list(node.initial)
    if ends and name_of(ends[0]) == node.name:
        ends = recall(node, ends[0], history)
    members = node.members
    if node.kind == "machine":
        members = [m for m in members if not ends or holds_name(m, name_of(ends[0]))][:1]
    return [grow(member, live, ends, history) for member in members]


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
        if live.count is None and live.node.kind in STYLES:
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
