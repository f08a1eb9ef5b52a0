"""What must hold of any run, judged from the engine's outcomes alone."""

from tests.model.spec import STYLES

# For each hook: the phases in which a state may get it, and the phase that it leaves it in.
PHASES = {
    "enter": ({None}, "awake"),
    "exit": ({"awake", "suspended"}, None),
    "suspend": ({"awake"}, "suspended"),
    "resume": ({"suspended"}, "awake"),
    "update": ({"awake"}, "awake"),
    "handle": ({"awake"}, "awake"),
}


class Auditor:
    """Follows one brain from its start."""

    def __init__(self, chart):
        self.chart = chart
        self.lines = chart.root.lines()
        self.phases = {}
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

    def check(self, seen):
        for hook, name, *_ in seen.trace:
            if hook in PHASES:
                allowed, phase = PHASES[hook]
                assert self.phases.get(name) in allowed, f"{name} got {hook} out of turn"
                self.phases[name] = phase
            if hook == "enter":
                for holders, capacity in zip(self.holders(), self.chart.capacities, strict=True):
                    assert holders <= capacity, f"{name} entered without a token"
        if seen.running:
            self.check_configuration(seen)
            for free, holders, capacity in zip(
                seen.free, self.holders(), self.chart.capacities, strict=True
            ):
                assert 0 <= free <= capacity - holders
        else:
            assert not any(self.phases.values()), "a state was never exited"
            assert seen.free == self.chart.capacities, "a token never came back"

    def holders(self):
        return [sum(bool(self.phases.get(name)) for name in names) for names in self.limited]

    def check_configuration(self, seen):
        awake = {self.chart.root.name, *seen.awake}
        leaves = []
        for name, line in self.lines.items():
            node = line[-1]
            wanted = {"machine": 1, "parallel": len(node.members)}.get(node.kind, 0)
            found = sum(member.name in awake for member in node.members)
            assert found == (wanted if name in awake else 0), f"{name} has {found} awake members"
            if name in awake and not node.members:
                leaves.append("/".join(step.name for step in line[1:]))
        assert seen.active == tuple(leaves)
        assert len(set(seen.stack)) == len(seen.stack)
        for name, witness in self.witnesses.items():
            assert (self.phases.get(witness) == "awake") == (name in awake)
