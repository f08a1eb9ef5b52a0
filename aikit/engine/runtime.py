"""What all brains of one machine share: configurations, transitions and generated code."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration, End, Record
from aikit.chart.matching import NAMED, event_key, matches, near_miss
from aikit.chart.nodes import Move, Node, Rule, Site, Stage, Target, TaskMove
from aikit.chart.routes import Obstacle, Planner, replaced, scope_of
from aikit.engine.core import CachedConfiguration, Changed, Core
from aikit.engine.events import offer_kept
from aikit.engine.hooks import chore
from aikit.engine.hotpath import LaneWriter, write_test
from aikit.engine.kept import note_change, note_final
from aikit.engine.settling import settle
from aikit.engine.tasks.base import task_of
from aikit.engine.tasks.driver import Start
from aikit.engine.transitions import Outcome, Transition, write_transition
from aikit.errors import DefinitionError, warn
from aikit.states import label

if TYPE_CHECKING:
    from aikit.engine.program import Program

# Stacks and regions combine without bound, so the caches start again past this many entries,
# plus an allowance for each node.
_CACHE_SIZE, _CACHE_SIZE_PER_NODE = 100_000, 20
_MAX_EXAMINED = 1000


class Runtime:
    """One chart, run in one way.

    A traced runtime reports what its conditions see. A muted one is for dry runs: it calls no hook
    but `can_exit`, and touches no pool. A paced one is for brains that sit ticks out.
    """

    def __init__(
        self,
        chart: Chart,
        program: Program,
        *,
        traced: bool = False,
        muted: bool = False,
        paced: bool = False,
    ) -> None:
        self.chart, self.program, self.traced, self.muted = chart, program, traced, muted
        self.subscribers = [] if muted else program.subscribers
        self.paced = paced
        self.clips = paced or chart.settle  # whether `dt` may reach back before a step's entry
        self.keeps_events = chart.defers or any(
            task_of(stage).may_hear(object()) or stage.kind.events()
            for stage in chart.stages.values()
        )
        self.offer_kept = offer_kept  # which the changes that ask for it cannot import
        self.task_moves: dict[object, TaskMove] = {}
        self.commands: dict[object, Move] = {}
        self.references: dict[object, Node] = {}
        self.named_events = frozenset(map(event_key, chart.events))
        self._variants: dict[tuple[bool, bool, bool], Runtime] = {}
        self._configurations: dict[object, CachedConfiguration] = {}
        self._lanes: dict[object, Callable[[Core, float], Changed]] = {}
        self._tests: dict[Site, Callable[[Core, float], bool]] = {}
        self._examined: set[object] = set()
        self._hearing: dict[object, frozenset[Move]] = {}
        self._recalls: dict[Move, tuple[Node, ...]] = {}
        self._starts: dict[Move | None, tuple[Transition, CachedConfiguration]] = {}
        self._cached = 0
        self.empty = CachedConfiguration(chart.root)
        self.empty.running = False
        self._equipped(self.empty)

    def variant(
        self, *, traced: bool | None = None, muted: bool | None = None, paced: bool | None = None
    ) -> Runtime:
        """The same chart, run in another way. What is not given stays as it is."""
        own = self.traced, self.muted, self.paced
        way = (
            self.traced if traced is None else traced,
            self.muted if muted is None else muted,
            self.paced if paced is None else paced,
        )
        self._variants[own] = self
        if way not in self._variants:
            other = Runtime(self.chart, self.program, traced=way[0], muted=way[1], paced=way[2])
            self._variants[way], other._variants = other, self._variants
        return self._variants[way]

    def make(
        self,
        node: Node,
        members: tuple[CachedConfiguration, ...],
        pushed_by: Rule | None,
        ended: End | None,
    ) -> CachedConfiguration:
        """The one configuration with these parts."""
        key = node, members, pushed_by, ended
        found = self._configurations.get(key)
        if found is None:
            self.spend(1 + len(members))
            found = self._configurations[key] = self._equipped(CachedConfiguration(*key))
        return found

    def adopt(self, config: Configuration) -> CachedConfiguration:
        """This runtime's twin of a configuration of the same chart."""
        if not config.running:
            return self.empty
        members = tuple([self.adopt(member) for member in config.members])
        return self.make(config.node, members, config.pushed_by, config.ended)

    def segment(
        self, root: CachedConfiguration, stage: Stage, start: Start
    ) -> Callable[[Core, float], Any]:
        """The generated function that ticks an awake stage, which is cached on `root` too."""
        found = root.segments[stage, start] = self._lane(root.at(stage.node).lane(), stage, start)
        return found

    def continuation(
        self, root: CachedConfiguration, top: Stage, step: Stage
    ) -> Callable[[Core, float], Any]:
        """The generated function that ticks a new step, and follows its end up as far as `top`."""
        return self._lane(root.at(step.node).lane(), top, "rules")

    def test(self, site: Site) -> Callable[[Core, float], bool]:
        if site not in self._tests:
            self._tests[site] = write_test(site, traced=self.traced)
        return self._tests[site]

    def warn_of_near_miss(self, event: object) -> None:
        """Warn, once, if an event that nothing took looks as if it was meant for a rule."""
        key = (
            type(event),
            event_key(event) if isinstance(event, NAMED) or type(event) is int else None,
        )
        if key in self._examined or len(self._examined) > _MAX_EXAMINED or self.muted:
            return
        self._examined.add(key)
        named = self.chart.events
        for on in () if matches(named, event) else named:
            if reason := near_miss(on, event):
                what = f"{label(event)} does not match on={label(on)}"
                warn(f"{self.chart.root.name}: {what}: {reason}")
                return

    def moves_hearing(self, key: object, event: object) -> frozenset[Move]:
        """The moves of every rule that names this event. `key` is what it is cached by."""
        if key not in self._hearing:
            every = (*self.chart.rules.values(), *self.chart.reactions.values())
            rules = [rule for rule in every if matches(rule.on, event)]
            self._hearing[key] = frozenset(move for rule in rules for move in rule.moves)
        return self._hearing[key]

    def plan(self, brain: Core, move: Move) -> Outcome:
        """Find what `move` would do, and cache it on the configuration."""
        root = brain._config
        history = brain._memory.history if brain._memory else {}
        outcome = root.outcomes.get(self._key(move, history))
        if outcome is None:
            scope = scope_of(root, move)
            if isinstance(scope, Obstacle):
                outcome = None, scope
            else:
                transition, after = self._transition(scope, move, history)
                outcome = transition, replaced(root, after, self.make)
            self.spend(1)
            root.outcomes[self._key(move, history)] = outcome
        return outcome

    def recalls(self, move: Move) -> bool:
        """Whether what `move` does has been found to depend on a brain's history."""
        return move in self._recalls

    def start(self, at: Move | None) -> tuple[Transition, CachedConfiguration]:
        if at not in self._starts:
            planner = Planner(self.make, {})
            targets: tuple[Target, ...] = at.targets if at else ()
            try:
                after = planner.enter(self.chart.root, targets)
            except DefinitionError as error:
                raise DefinitionError(f"{self.chart.root.name}: start(): {error}") from None
            self._starts[at] = self._write(planner, self.chart.root, None), after
        return self._starts[at]

    def stop(self, config: CachedConfiguration) -> Transition:
        if "stop" not in config.transitions:
            planner = Planner(self.make, {})
            planner.exit(config)
            config.transitions["stop"] = self._write(planner, config.node, None), self.empty
        return config.transitions["stop"][0]

    def _transition(
        self, scope: CachedConfiguration, move: Move, history: Mapping[Node, Record]
    ) -> tuple[Transition, CachedConfiguration]:
        """A transition depends on its own machine alone, so other regions may be in any state."""
        found = scope.transitions.get(self._key(move, history))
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
            self.spend(len(found[0].leave) + len(found[0].clocks))
            scope.transitions[self._key(move, history)] = found
        return found

    def _key(self, move: Move, history: Mapping[Node, Record]) -> object:
        """A move that looks up history has one outcome for each record that it may find."""
        recalls = self._recalls.get(move)
        return move if recalls is None else (move, *map(history.get, recalls))

    def _write(
        self, planner: Planner[CachedConfiguration], scope: Node, move: Move | None
    ) -> Transition:
        first = []
        if move is not None and self.keeps_events:
            first.append(chore(note_change, scope))
        ends_machine = any(node.final for node, _ in planner.route.entered)
        if move is not None and ends_machine and scope.in_task and not isinstance(move, TaskMove):
            first.insert(0, chore(note_final, scope))
        return write_transition(planner.route, scope, move, self, first)

    def spend(self, entries: int) -> None:
        """Count new entries of the caches, and empty those if they have grown too large."""
        self._cached += entries
        if self._cached > _CACHE_SIZE + _CACHE_SIZE_PER_NODE * len(self.chart.nodes):
            old, self._configurations, self._cached = self._configurations, {}, 0
            for config in list(old.values()):
                config.outcomes, config.transitions, config.certainties = {}, {}, {}
                config.relays = {}

    def _equipped(self, config: CachedConfiguration) -> CachedConfiguration:
        config.runtime, config.outcomes, config.transitions = self, {}, {}
        parent = config.node.parent
        if parent is not None and not parent.parallel:
            return config  # no lane begins here
        lane = config.lane()
        config.listeners, config.certainties, config.answers = {}, {}, {}
        config.segments, config.relays = {}, {}
        config.checked_dt = 0.0
        config.regions = lane[-1].live_members
        if config.running:
            config.run = self._lane(lane, config.node.stages[0], None)
            config.tick = settle if self.chart.settle else config.run
        return config

    def _lane(
        self, lane: list[CachedConfiguration], top: Stage, start: Start | None
    ) -> Callable[[Core, float], Any]:
        key = (
            top,
            start,
            lane[0].node,
            lane[-1].node,
            lane[-1].ended,
            *[part.pushed_by for part in lane],
        )
        if key not in self._lanes:
            self._lanes[key] = LaneWriter(self, top, start).write(lane)
        return self._lanes[key]
