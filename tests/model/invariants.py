"""What must hold of any run, judged from the engine's outcomes alone."""

from collections import Counter
from math import isclose

from tests.model.spec import COMPOSITES, STYLES, End, SitOut, Tick, Until

# For each hook: the phases in which a state may get it, and the phase that it leaves it in.
PHASES = {
    "enter": ({None}, "awake"),
    "exit": ({"awake", "suspended"}, None),
    "suspend": ({"awake"}, "suspended"),
    "resume": ({"suspended"}, "awake"),
    "update": ({"awake"}, "awake"),
    "handle": ({"awake"}, "awake"),
    "run": ({"awake"}, "awake"),
    "woke": ({"awake"}, "awake"),
}
# Traces round each dt, and a loop may give a thousand of them.
SLACK = 1e-5


class Auditor:
    """Follows one brain from its start."""

    def __init__(self, chart):
        self.phases = {}
        self.scripts = set()  # those whose coroutine is open
        self.follow(chart)

    def follow(self, chart):
        """Judge by this chart from now on, as after a reload."""
        self.chart = chart
        self.lines = chart.root.lines()
        self.timekeeper = Timekeeper(chart)
        # A machine shows in the trace through its global state, and an empty state not at all.
        states = [(node, node.global_state or node) for node in chart.root.walk()]
        self.witnesses = {
            node.name: state.name
            for node, state in states
            if state.kind in STYLES and STYLES[state.kind].hooks and node is not chart.root
        }
        self.limited = [
            [self.witnesses.get(node.name) for node, _ in states if node.pool == pool]
            for pool in range(len(chart.capacities))
        ]

    def check(self, seen, step=None):
        self.timekeeper.check(seen, step)
        for hook, name, *_ in seen.trace:
            self.check_hook(hook, name)
        if not seen.running:
            assert not any(self.phases.values()), "a state was never exited"
            assert seen.free == self.chart.capacities, "a token never came back"
            assert not seen.held, "an item never came back"
            assert not seen.waiting, "a future was neither done nor cancelled"
            return
        self.check_configuration(seen)
        assert seen.time_in_state >= 0
        for free, holders, capacity in zip(
            seen.free, self.holders(), self.chart.capacities, strict=True
        ):
            assert 0 <= free <= capacity - holders
        claimants = [
            name
            for name, line in self.lines.items()
            if line[-1].claim
            and (
                self.phases.get(self.witnesses.get(name))
                or (name in seen.awake and not may_be_vacant(line))
            )
        ]
        assert len(claimants) <= len(seen.held), "an item is held twice"

    def check_hook(self, hook, name):
        if hook in PHASES:
            allowed, phase = PHASES[hook]
            assert self.phases.get(name) in allowed, f"{name} got {hook} out of turn"
            self.phases[name] = phase
        if hook == "enter":
            for holders, capacity in zip(self.holders(), self.chart.capacities, strict=True):
                assert holders <= capacity, f"{name} entered without a token"
        if hook in ("run", "exit"):
            assert name not in self.scripts, f"{name} was never closed"
        if hook == "run":
            self.scripts.add(name)
        if hook == "finally":
            self.scripts.remove(name)

    def holders(self):
        return [sum(bool(self.phases.get(name)) for name in names) for names in self.limited]

    def check_configuration(self, seen):
        awake = {self.chart.root.name, *seen.awake}
        leaves = []
        for name, line in self.lines.items():
            node = line[-1]
            wanted = {"machine": 1, "parallel": len(node.members)}.get(node.kind, 0)
            found = sum(member.name in awake for member in node.members)
            if node.kind in COMPOSITES:
                wanted = found and (len(node.members) if node.kind == "race" else 1)
            elif may_be_vacant(line):
                wanted = found and wanted
            assert found == (wanted if name in awake else 0), f"{name} has {found} awake members"
            if name in awake and not found:
                leaves.append("/".join(step.name for step in line[1:]) or name)
        assert seen.active == tuple(leaves)
        assert len(set(seen.stack)) == len(seen.stack)
        for name, witness in self.witnesses.items():
            is_entered = self.phases.get(witness) == "awake"
            is_vacant = name in awake and may_be_vacant(self.lines[name]) and not is_entered
            assert is_entered == (name in awake) or is_vacant, f"{name} is out of step"


class Timekeeper:
    """Checks that time is spent once."""

    def __init__(self, chart):
        self.root = chart.root
        self.finals = [name for name, line in chart.root.lines().items() if line[-1].final]
        self.owed = 0
        self.is_behind = False  # whether it has sat out a tick, so that a call may bring it one
        self.totals = {}  # the time that each state has been given since its entry
        self.limits = {}  # for each state, the most that the steps around it allow
        self.timed = {}  # for a step that only its seconds can make succeed: its state, and those
        enders = {quirk.owner for quirk in chart.quirks if isinstance(quirk.what, End)}
        for name, line in chart.root.lines().items():
            steps = [wrap for node in line for wrap in node.wraps if isinstance(wrap, Until)]
            lengths = [length for step in steps for length in (step.seconds, step.timeout)]
            if fixed := [length for length in lengths if isinstance(length, int | float)]:
                self.limits[name] = min(fixed)
            match line[-1].wraps[-1:]:
                case [Until(step, int() | float() as seconds, None, (), _, None)]:
                    if name not in enders and updates(line[-1]):
                        self.timed[step] = name, seconds

    def check(self, seen, step):
        given, entries, to_finals = Counter(), Counter(), Counter()
        for hook, name, *details in seen.trace:
            if hook == "enter":
                self.totals[name] = 0
                entries[name] += 1
            elif hook == "update":
                assert details[-1] >= 0
                given[name] += details[-1]
                if name in self.finals:  # In a loop, each round's may get all of its last `dt`.
                    to_finals[name, entries[name]] += details[-1]
                if name in self.totals:
                    self.totals[name] += details[-1]
                    most = self.limits.get(name, self.totals[name])
                    assert self.totals[name] <= most + SLACK, f"{name} outlasted its step"
            elif hook == "do" and name in self.timed:
                state, seconds = self.timed[name]
                total = self.totals.get(state, seconds)
                assert isclose(total, seconds, abs_tol=SLACK), f"{state} got {total} of {seconds}"
        if seen.raised:  # Timers count the rest of a tick that was cut off, and updates do not.
            self.totals.clear()
        self.owed += step.dt if isinstance(step, Tick | SitOut) else 0
        self.is_behind = self.is_behind or isinstance(step, SitOut)
        if isinstance(step, Tick) or (self.is_behind and given):
            most = max([spent(self.root, given), *to_finals.values()])
            assert most <= self.owed + SLACK, "time was spent twice"
            self.owed, self.is_behind = 0, False
        else:
            assert not given, "a state updated outside a tick"


def may_be_vacant(line):
    """Whether the last of these nodes may stand in the configuration without being entered."""
    return bool(line[-1].wraps) or (len(line) > 1 and line[-2].kind in COMPOSITES)


def updates(node):
    return node.kind in STYLES and "update" in STYLES[node.kind].hooks


def spent(node, given, is_region=False):
    """The most time that the states of any one lane through this node were given."""
    # A region that has ended rests in its final state, which cannot know when the others will end.
    members = [member for member in node.members if not (is_region and member.final)]
    inside = [spent(each, given, node.kind == "parallel") for each in members] or [given[node.name]]
    # A machine's global state updates first, before it is known how much time its members need.
    own = given[node.global_state.name] if node.global_state and node.kind in COMPOSITES else 0
    return max(inside) if node.kind in ("parallel", "race") else max(sum(inside), own)
