"""Making up scripts, action by action, from what the agents' awake states are waiting for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from math import ceil
from random import Random
from typing import Any

from attrs import define, evolve, frozen

from aikit.chart.build import Chart
from aikit.chart.matching import event_key, matches
from aikit.chart.nodes import Node
from aikit.conditions.thresholds import same
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Expr, walk
from aikit.engine.tooling import Brain, Change, awaits_of, chart_in, configuration_of, form_of
from aikit.testing.stories.actions import Assign, Send, StoryAction, Tick
from aikit.testing.stories.aiming import Aim
from aikit.testing.stories.inputs import Knob
from aikit.testing.stories.playthrough import Playthrough, Watch, new_playthrough

# A script may begin long waits until it has had this many ticks, and the scripts have this many
# each on average. One wait may be much longer, and then the next few scripts have none.
TICKS_PER_SCRIPT = 3000
LONGEST_WAIT = 250_000
_RUNS = (1, 1, 1, 1, 2, 3, 10, 60, 600)
_SHORT_RUN = 10
_PLAINER = 200


@frozen(eq=False)
class _Cue:
    """What one rule or task is waiting for: a condition, an event or a timer."""

    cond: Expr[Any] | None
    on: tuple[object, ...]
    is_timed: bool


@define
class _Opening:
    """The shortest script so far that leads to some situation."""

    seed: int
    actions: list[StoryAction]
    uses: int = 0


class Director:
    """Makes up scripts. Half start afresh, and half go on from a situation that is little tried.

    `tick` is one tick or one turn, of which it makes runs.
    """

    def __init__(
        self, events: Sequence[Sequence[object]], knobs: Sequence[Knob], tick: Tick, most: int
    ) -> None:
        self.saw_change = False
        # By place, the error of the last write; None once one has succeeded.
        self.refusals: dict[str, Exception | None] = {}
        self._events, self._tick, self._max_actions = events, tick, most
        self._knobs: defaultdict[str | None, list[Knob]] = defaultdict(list)
        for knob in knobs:
            self._knobs[knob.place.agent].append(knob)
        self._dice = Random(0)
        self._aim = Aim(self._dice)
        self._openings: dict[object, _Opening] = {}
        self._cues: dict[Chart, dict[Node, list[_Cue]]] = {}
        self._matching: dict[object, list[tuple[Sequence[object], list[int]]]] = {}
        self._aimed: Counter[_Cue] = Counter()
        self._wait_until = 0
        self._first_awaits: dict[str, object] = {}
        self._has_scripts = False  # A `Script` makes progress without a change of state.

    def search(self, make: Callable[[], object], watch: Watch, examples: int) -> Playthrough | None:
        """Return the playthrough of the first script that reaches the ending, or None."""
        credit = 0
        for number in range(examples):
            credit += TICKS_PER_SCRIPT
            opening = _Opening(number, [])
            if number % 2 and credit > 0 and self._openings:
                # Of those that are least used, the latest to be found is probably the deepest.
                opening = min(reversed(self._openings.values()), key=lambda each: each.uses)
                opening.uses += 1
            with new_playthrough(make, opening.seed, watch) as run:
                run.play(opening.actions)
                self._wait_until = run.ticks + TICKS_PER_SCRIPT if credit > 0 else 0
                self._improvise(run)
            if run.is_over:
                return run
            credit -= run.ticks
        return None

    def _improvise(self, run: Playthrough) -> None:
        for _ in range(self._max_actions):
            for action in self._next_actions(run):
                if run.is_over or len(run.played) >= self._max_actions:
                    return
                run.play([action() if callable(action) else action])
                if isinstance(action, Assign) and self.refusals.get(str(action.place), True):
                    self.refusals[str(action.place)] = run.refusal
                has_changed = any(isinstance(x, Change) for last in run.changes[-1:] for x in last)
                if has_changed or self._has_scripts:
                    self._note_situation(run, has_changed)

    def _note_situation(self, run: Playthrough, has_changed: bool) -> None:
        self.saw_change = self.saw_change or has_changed or self._scripts_progressed(run)
        # Agents in the same states are alike, whatever their names.
        situation = frozenset(Counter(map(_position_of, run.brains)).items())
        known = self._openings.get(situation)
        if len(run.played) < (len(known.actions) if known else self._max_actions):
            self._openings[situation] = _Opening(
                run.seed, run.played[:], known.uses if known else 0
            )

    def _scripts_progressed(self, run: Playthrough) -> bool:
        """Whether a `Script` has left its first `await`, or is at one that only needs time."""
        for brain in run.brains:
            for each in awaits_of(brain):
                first = self._first_awaits.setdefault(each.node.full_path, each.place)
                if each.place != first or not (each.on or each.conditions):
                    return True
        return False

    def _next_actions(self, run: Playthrough) -> list[StoryAction | Callable[[], StoryAction]]:
        """Pick the next group of actions. One that is a function is called when its turn comes."""
        dice, brains = self._dice, run.brains
        if not brains:
            return [self._tick]
        brain, roll = dice.choice(brains), dice.random()
        if roll < 0.55 and (cues := self._awake_cues(brain)):
            cue = min(dice.choices(cues, k=2), key=self._aimed.__getitem__)
            self._aimed[cue] += 1
            return self._actions_for(cue, brain, run)
        if roll < 0.72 and self._events:
            pool = dice.choice(self._events)
            at = dice.randrange(len(pool))
            # Now and then it goes to several agents, or several times to one.
            crowd = dice.sample(brains, min(len(brains), 10)), [brain] * dice.randint(2, 10)
            receivers = dice.choice([[brain]] * 6 + [*crowd])
            return [_send(run.agent(each), pool, at) for each in receivers]
        if roll < 0.87 and (knobs := self._knobs_for(run.agent(brain))):
            knob = dice.choice(knobs)
            return [_write(knob, dice.choice(knob.values))]
        return [self._wait(brain, run) if dice.random() < 0.5 else self._some_ticks(run)]

    def _actions_for(
        self, cue: _Cue, brain: Brain[Any], run: Playthrough
    ) -> list[StoryAction | Callable[[], StoryAction]]:
        """The writes, the wait and the event that are likely to set off a rule or end a step."""
        agent, cond, is_timed = run.agent(brain), cue.cond, cue.is_timed
        actions: list[StoryAction | Callable[[], StoryAction]] = []
        if cond is not None:
            writes = self._aim.writes_for(cond, brain.ctx, self._knobs_for(agent))
            actions += [_write(knob, value) for knob, value in writes.items()]
        events = self._events_for(cue)
        if not events or (is_timed and self._dice.random() < 0.7):
            actions.append(self._tick)  # A `held_for` starts its clock in a tick.
            actions += [lambda: self._wait(brain, run)] if is_timed else []
        if events:
            pool, indices = self._dice.choice(events)
            actions.append(_send(agent, pool, self._dice.choice(indices)))
        return actions

    def _wait(self, brain: Brain[Any], run: Playthrough) -> Tick:
        """Return enough ticks for some timer to run out, or now and then one fewer."""
        counts = [left / self._tick.dt for left in run.times_left(brain)] if self._tick.dt else []
        longest = LONGEST_WAIT if run.ticks < self._wait_until else _SHORT_RUN
        if not (counts := [ceil(count) for count in counts if count <= longest]):
            return self._some_ticks(run)
        count = self._dice.choice([counts[0], self._dice.choice(counts)])
        return evolve(self._tick, count=max(count - (self._dice.random() < 0.15), 1))

    def _some_ticks(self, run: Playthrough) -> Tick:
        """Return a random run of ticks, for a `chance` or a state that keeps its own time."""
        count = self._dice.choice(_RUNS)
        # A turn is as long as many ticks, and often costs as much.
        may_be_long = run.ticks < self._wait_until and self._tick.perform is None
        return evolve(self._tick, count=count if may_be_long else min(count, _SHORT_RUN))

    def _knobs_for(self, agent: str | None) -> list[Knob]:
        return self._knobs[agent] + (self._knobs[None] if agent is not None else [])

    def _awake_cues(self, brain: Brain[Any]) -> list[_Cue]:
        """List what the brain is waiting for now, leaving out events that no script can send."""
        config = configuration_of(brain)
        chart = chart_in(config)
        if chart not in self._cues:
            self._cues[chart] = _cues_in(chart)
            self._has_scripts |= any(form_of(x).state_methods for x in chart.stages.values())
        awake = [part.node for part, is_awake in config.walk() if is_awake and brain.running]
        cues = [cue for node in awake for cue in self._cues[chart].get(node, ())]
        for each in awaits_of(brain):
            cues += [_Cue(cond, (), is_timed=False) for cond in each.conditions]
            cues += [_Cue(None, each.on, is_timed=False)] if each.on else []
        return [cue for cue in cues if not cue.on or self._events_for(cue)]

    def _events_for(self, cue: _Cue) -> list[tuple[Sequence[object], list[int]]]:
        """List each pool that has events which the cue takes, with the indices of those events."""
        if (key := tuple(map(event_key, cue.on))) not in self._matching:
            found = [
                (pool, [at for at, event in enumerate(pool) if matches(cue.on, event)])
                for pool in (self._events if cue.on else ())
            ]
            self._matching[key] = [each for each in found if each[1]]
        return self._matching[key]


def _position_of(brain: Brain[Any]) -> object:
    return brain.active, brain.stack, tuple(each.place for each in awaits_of(brain))


def _cues_in(chart: Chart) -> dict[Node, list[_Cue]]:
    cues: defaultdict[Node, list[_Cue]] = defaultdict(list)
    for site in (each for each in chart.sites if each.sampler is None):
        terms = () if site.cond is None else walk(site.cond)
        on = site.move.rule.on if site.move and site.move.rule else ()
        cues[site.source].append(_Cue(site.cond, on, any(isinstance(x, NeedsBrain) for x in terms)))
    for stage in chart.stages.values():
        if on := stage.kind.events():
            cues[stage.node].append(_Cue(None, on, is_timed=False))
        if stage.timers or form_of(stage).state_methods:
            cues[stage.node].append(_Cue(None, (), is_timed=True))
    return cues


def _send(agent: str | None, pool: Sequence[object], at: int) -> Send:
    return Send(agent, pool[at], tuple(pool[: min(at, _PLAINER)]))


def _write(knob: Knob, value: object) -> Assign:
    plainest = knob.values[:_PLAINER]
    at = next((at for at, each in enumerate(plainest) if same(each, value)), _PLAINER)
    return Assign(knob.place, value, tuple(plainest[:at]))
