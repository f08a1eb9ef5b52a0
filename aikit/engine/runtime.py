"""What all brains of one machine share: configurations, transitions and generated code."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from aikit.chart.build import Chart, chart_of
from aikit.chart.configuration import Configuration, Record
from aikit.chart.definition import Definition
from aikit.chart.nodes import Move, Node, Rule, Target
from aikit.chart.routes import Obstacle, Planner, replaced, scope_of
from aikit.engine.checks import Outcome
from aikit.engine.core import Changed, Core
from aikit.engine.events import event_key
from aikit.engine.hotpath import write_lane, write_test
from aikit.engine.settling import settle
from aikit.engine.transitions import BRAIN, Transition, write_transition
from aikit.errors import DefinitionError

# Stacks and regions combine without bound, so the caches start again past this many entries,
# plus an allowance for each node.
_CACHE_SIZE, _CACHE_SIZE_PER_NODE = 100_000, 20

# Is told which nodes a change enters, and its move; None for a start or a stop.
Witness: TypeAlias = Callable[[tuple[Node, ...], Move | None], object]


class Runtime:
    """A traced runtime reports to each brain's tracer. A muted one runs no hook but `can_exit`."""

    def __init__(self, chart: Chart, *, traced: bool = False, muted: bool = False) -> None:
        self.chart, self.traced, self.muted = chart, traced, muted
        self.witnesses: tuple[Witness, ...] = ()
        self.commands: dict[object, Move] = {}
        self.references: dict[object, Node] = {}
        self.named_events = frozenset(
            event_key(on) for rule in chart.rules.values() for on in rule.on
        )
        self._variants: dict[tuple[bool, bool], Runtime] = {}
        self._configurations: dict[object, Configuration] = {}
        self._lanes: dict[object, Callable[[Core, float], Changed]] = {}
        self._tests: dict[Move, Callable[[Core], bool]] = {}
        self._recalls: dict[Move, tuple[Node, ...]] = {}
        self._starts: dict[Move | None, tuple[Transition, Configuration]] = {}
        self._cached = 0
        self.empty = self._equipped(Configuration(chart.root))

    def variant(self, *, traced: bool = False, muted: bool = False) -> "Runtime":
        """The same chart, run in another way."""
        if (traced, muted) == (self.traced, self.muted):
            return self
        self._variants[self.traced, self.muted] = self
        if (traced, muted) not in self._variants:
            other = self._variants[traced, muted] = Runtime(self.chart, traced=traced, muted=muted)
            other._variants, other.witnesses = self._variants, self.witnesses
        return self._variants[traced, muted]

    def set_witnesses(self, witnesses: tuple[Witness, ...]) -> None:
        """Have these told of every real change, on each variant and for brains already running.

        They are a step in each cached transition, so the cache is cleared.
        """
        for runtime in {self, *self._variants.values()}:
            runtime.witnesses, runtime._starts = witnesses, {}
            for config in runtime._configurations.values():
                config.outcomes, config.transitions = {}, {}

    def make(
        self, node: Node, members: tuple[Configuration, ...], pushed_by: Rule | None
    ) -> Configuration:
        """The one configuration with these parts."""
        key = node, members, pushed_by
        found = self._configurations.get(key)
        if found is None:
            self._spend(1 + len(members))
            found = self._configurations[key] = self._equipped(Configuration(*key))
        return found

    def adopt(self, config: Configuration) -> Configuration:
        """This runtime's twin of a configuration of the same chart."""
        if not config.members and config.node is self.chart.root:
            return self.empty
        return self.make(
            config.node, tuple([self.adopt(m) for m in config.members]), config.pushed_by
        )

    def test(self, move: Move) -> Callable[[Core], bool]:
        if move not in self._tests:
            self._tests[move] = write_test(move, traced=self.traced)
        return self._tests[move]

    def plan(self, brain: Core, move: Move) -> Outcome:
        """Find what `move` would do, and cache it on the configuration."""
        root = brain._config
        history = brain._memory.history if brain._memory else {}
        outcome: Outcome | None = root.outcomes.get(self._key(move, history))
        if outcome is None:
            scope = scope_of(root, move)
            if isinstance(scope, Obstacle):
                outcome = None, scope
            else:
                transition, after = self._transition(scope, move, history)
                outcome = transition, replaced(root, after, self.make)
            self._spend(1)
            root.outcomes[self._key(move, history)] = outcome
        return outcome

    def recalls(self, move: Move) -> bool:
        """Whether what `move` does has been found to depend on a brain's history."""
        return move in self._recalls

    def start(self, at: Move | None) -> tuple[Transition, Configuration]:
        if at not in self._starts:
            planner = Planner(self.make, {})
            targets: tuple[Target, ...] = at.targets if at else ()
            try:
                after = planner.enter(self.chart.root, targets)
            except DefinitionError as error:
                raise DefinitionError(f"{self.chart.root.name}: start(): {error}") from None
            self._starts[at] = self._write(planner, self.chart.root, None), after
        return self._starts[at]

    def stop(self, config: Configuration) -> Transition:
        if "stop" not in config.transitions:
            planner = Planner(self.make, {})
            planner.exit(config)
            config.transitions["stop"] = self._write(planner, config.node, None)
        transition: Transition = config.transitions["stop"]
        return transition

    def _transition(
        self, scope: Configuration, move: Move, history: Mapping[Node, Record]
    ) -> tuple[Transition, Configuration]:
        """A transition depends on its own machine alone, so other regions may be in any state."""
        found: tuple[Transition, Configuration] | None = scope.transitions.get(
            self._key(move, history)
        )
        if found is None:
            planner = Planner(self.make, history)
            try:
                after = planner.change(scope, move)
            except DefinitionError as error:
                asked = f"{move.op} to {', '.join(map(str, move.targets))}"
                raise DefinitionError(f"{scope.node.full_path}: {asked}: {error}") from None
            if planner.route.recalled:
                known = self._recalls.get(move, ())
                self._recalls[move] = tuple(dict.fromkeys([*known, *planner.route.recalled]))
            found = self._write(planner, scope.node, move), after
            self._spend(len(found[0].leave) + len(found[0].clocks))
            scope.transitions[self._key(move, history)] = found
        return found

    def _key(self, move: Move, history: Mapping[Node, Record]) -> object:
        """A move that looks up history has one outcome for each record that it may find."""
        recalls = self._recalls.get(move)
        return move if recalls is None else (move, *map(history.get, recalls))

    def _write(self, planner: Planner, scope: Node, move: Move | None) -> Transition:
        route = planner.route
        transition = write_transition(
            route, scope, move, settle=self.chart.settle, muted=self.muted
        )
        if self.witnesses and not self.muted:
            tell = partial(self._tell, tuple(node for node, _ in route.entered), move)
            transition.arrive = ((tell, BRAIN, scope, ""), *transition.arrive)
        return transition

    def _tell(self, entered: tuple[Node, ...], move: Move | None, *_: object) -> None:
        for witness in self.witnesses:
            witness(entered, move)

    def _spend(self, entries: int) -> None:
        self._cached += entries
        if self._cached > _CACHE_SIZE + _CACHE_SIZE_PER_NODE * len(self.chart.nodes):
            old, self._configurations, self._cached = self._configurations, {}, 0
            for config in list(old.values()):
                config.outcomes, config.transitions = {}, {}

    def _equipped(self, config: Configuration) -> Configuration:
        config.runtime, config.outcomes, config.transitions = self, {}, {}
        parent = config.node.parent
        if parent is not None and not parent.parallel:
            return config  # no lane begins here
        lane = config.lane()
        config.listeners, config.checked_dt = {}, 0.0
        config.regions = lane[-1].members
        if config.members or parent:
            config.run = self._lane(lane)
            plain = not (self.traced or self.chart.settle or self.chart.samplers)
            config.tick = config.run if plain else _tick_with_bookkeeping
        return config

    def _lane(self, lane: list[Configuration]) -> Callable[[Core, float], Changed]:
        key = lane[-1].node, *[part.pushed_by for part in lane]
        if key not in self._lanes:
            settles = self.chart.settle
            updates = not (settles or self.muted)
            self._lanes[key] = write_lane(lane, updates=updates, settle=settles, traced=self.traced)
        return self._lanes[key]


def _tick_with_bookkeeping(brain: Core, dt: float) -> None:
    if brain._tracer is not None:
        brain._tracer.tick(brain, dt)
    if brain._memory is not None:
        brain._memory.sampled.clear()
    config = brain._config
    if config.runtime.chart.settle:
        settle(brain, dt)
    else:
        config.run(brain, dt)


def runtime_of(definition: Definition[Any]) -> Runtime:
    """The machine's runtime. The first call checks the machine and freezes its whole tree."""
    if definition._runtime is None:
        chart = chart_of(definition)
        for node in chart.nodes.values():
            if node.definition is not None:
                node.definition._frozen = True
        definition._runtime = Runtime(chart)
    runtime: Runtime = definition._runtime
    return runtime
