"""What all brains of one machine share: configurations, transitions and generated code."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration, End, Record
from aikit.chart.matching import matches, may_nearly_match, naming_keys, near_miss
from aikit.chart.nodes import Move, Node, Rule, Site, Stage, Target
from aikit.chart.routes import Obstacle, Planner, replaced, scope_of
from aikit.engine.cached import BaseRuntime, CachedConfiguration, Generated, Outcome, Transition
from aikit.engine.changes.transitions import write_transition
from aikit.engine.core import Core, blame
from aikit.engine.sleep.dozing import first_world_tick
from aikit.engine.tasks.driver import abandon_agenda, run_agenda
from aikit.engine.tasks.forms import form_of
from aikit.engine.tick.conditions import write_guard, write_test
from aikit.engine.tick.lanes import write_lane, write_segment, write_turn_lane
from aikit.engine.tick.settling import settle
from aikit.errors import DefinitionError
from aikit.states import label

if TYPE_CHECKING:
    from aikit.engine.brain.program import Program

# Stacks and regions combine without bound, so the caches start again past this many entries,
# plus an allowance for each node.
_CACHE_SIZE, _CACHE_SIZE_PER_NODE = 100_000, 20


class Runtime(BaseRuntime):
    """One chart, run in one way, with its caches. `BaseRuntime` says what each method is for."""

    program: Program

    def __init__(
        self, chart: Chart, program: Program, *, traced: bool = False, muted: bool = False
    ) -> None:
        self.chart, self.program, self.traced, self.muted = chart, program, traced, muted
        self.subscribers = [] if muted else program.subscribers
        stages = chart.stages.values()
        has_scripts = any(form_of(stage).may_hear(object()) for stage in stages)
        self.keeps_events = chart.defers or has_scripts or any(e.kind.events() for e in stages)
        self._takes_any_event = has_scripts or any(
            "handle" in node.blueprint.hooks for node in chart.nodes.values() if node.parent
        )
        self.task_moves, self.commands, self.references = {}, {}, {}
        self.named_events = naming_keys(chart.events)
        self._variants: dict[tuple[bool, bool], Self] = {}
        self._configurations: dict[object, CachedConfiguration] = {}
        self._lanes: dict[object, Generated] = {}
        self._segments: dict[object, Generated | None] = {}
        self._tests: dict[Site, Generated] = {}
        self._guards: dict[Site, Generated] = {}
        # For each event class, the `on` items that it may nearly match.
        self._suspects: dict[type, list[object]] = {}
        self._hearing: dict[object, frozenset[Move]] = {}
        self._recalls: dict[Move, tuple[Node, ...]] = {}
        self._starts: dict[Move | None, tuple[Transition, CachedConfiguration]] = {}
        self._cached = 0
        self._turn_problem: str | None = None
        self.empty = CachedConfiguration(chart.root)
        self.empty.running = False
        self._with_caches(self.empty)

    def variant(self, *, traced: bool | None = None, muted: bool | None = None) -> Self:
        way = self.traced if traced is None else traced, self.muted if muted is None else muted
        self._variants[self.traced, self.muted] = self
        if way not in self._variants:
            other = type(self)(self.chart, self.program, traced=way[0], muted=way[1])
            self._variants[way], other._variants = other, self._variants
        return self._variants[way]

    def make(
        self,
        node: Node,
        members: tuple[CachedConfiguration, ...],
        pushed_by: Rule | None,
        ended: End | None,
    ) -> CachedConfiguration:
        key = node, members, pushed_by, ended
        found = self._configurations.get(key)
        if found is None:
            self.count_cached(1 + len(members))
            found = self._configurations[key] = self._with_caches(CachedConfiguration(*key))
        return found

    def adopt(self, config: Configuration) -> CachedConfiguration:
        if not config.running:
            return self.empty
        members = tuple([self.adopt(member) for member in config.members])
        return self.make(config.node, members, config.pushed_by, config.ended)

    def segment(self, part: Configuration, stage: Stage, *, with_rules: bool) -> Generated | None:
        lane = part.lane()
        key = stage, with_rules, *_shape_of(lane)
        if key not in self._segments:
            self._segments[key] = write_segment(self, lane, stage, with_rules=with_rules)
        return self._segments[key]

    def turn_lane(self, config: Configuration) -> Generated | None:
        key = "turn", *_shape_of(config.lane())
        if key not in self._segments:
            self._segments[key] = write_turn_lane(self, config.lane())
        return self._segments[key]

    def turn_problem(self) -> str:
        if self._turn_problem is None:
            problems = (
                f"{stage.node.full_path}: a machine with a {stage.kind.name} cannot take turns, as "
                "a turn has one action. Use a sequence, a fallback or a stack there, or tick it."
                for node in self.chart.nodes.values()
                for stage in node.stages
                if stage.kind.has_regions or not form_of(stage).takes_turns
            )
            self._turn_problem = next(problems, "")
        return self._turn_problem

    def configurations(self) -> list[CachedConfiguration]:
        return [*self._configurations.values()]

    def test(self, site: Site) -> Generated:
        if site not in self._tests:
            self._tests[site] = write_test(site, traced=self.traced)
        return self._tests[site]

    def question(self, stage: Stage) -> Generated:
        asked = form_of(stage).question(stage)
        if isinstance(asked, Site):
            return self.test(asked)
        assert asked is not None
        node = stage.node

        def call(brain: Core, dt: float) -> object:
            try:
                return asked(brain._ctx)
            except BaseException as error:
                blame(error, brain, node, "its call")
                raise

        return call

    def guard(self, site: Site) -> Generated:
        if site not in self._guards:
            self._guards[site] = write_guard(site)
        return self._guards[site]

    def run_agenda(self, brain: Core) -> None:
        run_agenda(brain, ticks=False)

    def abandon_agenda(self, brain: Core) -> None:
        abandon_agenda(brain)

    def could_take(self, event: object) -> bool:
        return self._takes_any_event or matches(self.chart.events, event)

    def refuse_near_miss(self, event: object, awaited: tuple[object, ...] = ()) -> None:
        cls, named = type(event), self.chart.events
        suspects = self._suspects.get(cls)
        if suspects is None:
            suspects = self._suspects[cls] = [on for on in named if may_nearly_match(on, cls)]
        if awaited:
            suspects, named = [*suspects, *awaited], (*named, *awaited)
        for on in suspects:
            if (reason := near_miss(on, event)) and not (self.muted or matches(named, event)):
                what = f"{label(event)} does not match on={label(on)}"
                raise DefinitionError(f"{self.chart.root.name}: {what}: {reason}")

    def moves_hearing(self, key: object, event: object) -> frozenset[Move]:
        if key not in self._hearing:
            every = (*self.chart.rules.values(), *self.chart.reactions.values())
            rules = [rule for rule in every if matches(rule.on, event)]
            self._hearing[key] = frozenset(move for rule in rules for move in rule.moves)
        return self._hearing[key]

    def plan(self, brain: Core, move: Move) -> Outcome:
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
            self.count_cached(1)
            root.outcomes[self._key(move, history)] = outcome
        return outcome

    def recalls(self, move: Move) -> bool:
        return move in self._recalls

    def start(self, at: Move | None) -> tuple[Transition, CachedConfiguration]:
        if at not in self._starts:
            planner = Planner(self.make, {})
            targets: tuple[Target, ...] = at.targets if at else ()
            try:
                after = planner.enter(self.chart.root, targets)
            except DefinitionError as error:
                raise DefinitionError(f"{self.chart.root.name}: start(): {error}") from None
            self._starts[at] = write_transition(planner.route, self.chart.root, None, self), after
        return self._starts[at]

    def stop(self, config: CachedConfiguration) -> Transition:
        if "stop" not in config.transitions:
            planner = Planner(self.make, {})
            planner.exit(config)
            config.transitions["stop"] = (
                write_transition(planner.route, config.node, None, self),
                self.empty,
            )
        return config.transitions["stop"][0]

    def _transition(
        self, scope: CachedConfiguration, move: Move, history: Mapping[Node, Record]
    ) -> tuple[Transition, CachedConfiguration]:
        """Plan a move, cached on its own machine, so that other regions may be in any state."""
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
            found = write_transition(planner.route, scope.node, move, self), after
            self.count_cached(len(found[0].leave) + len(found[0].clocks))
            scope.transitions[self._key(move, history)] = found
        return found

    def _key(self, move: Move, history: Mapping[Node, Record]) -> object:
        """Return a move's cache key, which includes any history records that it looks up."""
        recalls = self._recalls.get(move)
        return move if recalls is None else (move, *map(history.get, recalls))

    def count_cached(self, entries: int) -> None:
        self._cached += entries
        if self._cached > _CACHE_SIZE + _CACHE_SIZE_PER_NODE * len(self.chart.nodes):
            old, self._configurations, self._cached = self._configurations, {}, 0
            for config in list(old.values()):
                config.outcomes, config.transitions, config.certainties = {}, {}, {}
                config.starts, config.handovers = {}, {}

    def _with_caches(self, config: CachedConfiguration) -> CachedConfiguration:
        config.runtime, config.outcomes, config.transitions = self, {}, {}
        config.awake_tasks, parent = None, config.node.parent
        if parent is not None and not parent.parallel:
            return config  # No lane begins here.
        config.listeners, config.certainties, config.answers = {}, {}, {}
        config.starts, config.handovers = {}, {}
        config.checked_dt, config.world_tick = 0.0, first_world_tick
        config.rest = config.turn = None
        config.regions = config.lane()[-1].live_members
        # Many configurations last no time, such as that of a `call`, so a lane is written on first
        # use.
        self._give_lane(config, partial(self._first_run, config))
        return config

    def _first_run(self, config: CachedConfiguration, brain: Core, dt: float) -> Any:
        lane = config.lane()
        key = _shape_of(lane)
        if key not in self._lanes:
            self._lanes[key] = write_lane(self, lane)
        self._give_lane(config, self._lanes[key])
        return config.run(brain, dt)

    def _give_lane(self, config: CachedConfiguration, lane: Generated) -> None:
        config.run, config.tick = lane, settle if self.chart.settle else lane


def _shape_of(lane: list[Any]) -> tuple[object, ...]:
    """Return a cache key with all that a lane's generated code depends on."""
    return lane[0].node, lane[-1].node, lane[-1].ended, *[part.pushed_by for part in lane]
