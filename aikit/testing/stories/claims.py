"""Claims about all that a running brain, or a world of them, can do."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar

from aikit.blackboard import Blackboard, Key
from aikit.blackboard.inspection import boards_of, keys_behind
from aikit.chart.build import Chart
from aikit.common.clock import checked_duration
from aikit.common.scopes import root_of
from aikit.conditions.tree import Expr
from aikit.conditions.values import Value
from aikit.engine.tooling import Brain, Perform, chart_in, configuration_of, has_acts
from aikit.errors import DefinitionError, WrongTypeError, add_note
from aikit.reflection.signatures import check_takes
from aikit.states import label
from aikit.testing.callbacks import callbacks_in
from aikit.testing.running import checked_count
from aikit.testing.seeding import seeded, watching_luck
from aikit.testing.stories.actions import StorySubject, Tick, own_copy
from aikit.testing.stories.director import Director
from aikit.testing.stories.endings import StoryEnding, broken, met
from aikit.testing.stories.inputs import Knob, event_pools, hints_of, knobs_in
from aikit.testing.stories.playthrough import Playthrough, brains_in, clear_away, made_by
from aikit.testing.stories.shortening import Shortener
from aikit.testing.stories.story import Story, story_of
from aikit.world.api import World

S = TypeVar("S", bound=Brain[Any] | World)

Vary: TypeAlias = Iterable[str | Key[Any] | Value[Any, Any]] | Mapping[Any, Any]


def assert_always(
    make: Callable[[], S],
    invariant: Callable[[S], object] | Expr[Any],
    *,
    events: Iterable[object] = (),
    vary: Vary = (),
    dt: float = 1 / 60,
    perform: Callable[[Brain[Any], Any], object] | None = None,
    steps: int = 50,
    examples: int = 200,
) -> None:
    """Search for a story that breaks `invariant`, and raise `AssertionError` with a short one.

    make: a function that returns a new `Brain` or `World`.
    invariant: a function of that, or a condition for every context. It is checked at the start, and
        after every tick and event.
    events: what may be sent to any agent. Each is a value, a strategy, or a class, which is built
        as `contexts` builds one.
    vary: what may be written: keys, and fields by a path such as "body.hp" or by its `value`. They
        get values on and beside the thresholds in the machine's conditions, scores and hooks, less
        those that a validator refuses. A dict maps them to strategies or lists of values instead.
    dt: the length of a tick.
    perform: the game's function for `turn`. With it, scripts have turns in place of ticks.
    steps: the most steps in a script. A step is a run of ticks, an event or a write.
    examples: how many scripts are tried.

    Every run plays the same scripts, and about half go on from a situation that few have been in.
    What your code raises is passed on, with the story in a note.
    If no script got any agent to do anything, the assertion fails too.

    >>> from aikit import StateMachine, after
    >>> fuse = StateMachine("fuse", "cold", "lit", "bang")
    >>> fuse.go("cold", to="lit", on="spark")
    >>> fuse.go("lit", to="bang", when=after(30))
    >>> assert_always(lambda: fuse.start(None), lambda x: x.state != "bang", events=["spark"])
    Traceback (most recent call last):
    AssertionError: the invariant does not hold after these steps:
    1. send 'spark'
         fuse: go cold -> lit (on 'spark')
    2. tick 1,800 times, for 30 in all
    ...
    """
    __tracebackhide__ = True
    search = _Search(make, broken, invariant, events, vary, _one_tick(dt, perform), steps)
    if found := search.run(examples):
        when = f"after these steps:\n{found}" if len(found) else "at the start"
        raise AssertionError(f"{search.ending.name} does not hold {when}\n\n{search.advice(found)}")
    if not search.director.saw_change and not search.only_runs_hooks:
        raise AssertionError(
            f"{search.ending.name} was not tested: no agent ever changed state. Give the `events` "
            "that the machine waits for, and `vary` the fields that its conditions read."
        )


def assert_reachable(
    make: Callable[[], S],
    goal: Callable[[S], object] | object,
    *,
    events: Iterable[object] = (),
    vary: Vary = (),
    dt: float = 1 / 60,
    perform: Callable[[Brain[Any], Any], object] | None = None,
    steps: int = 50,
    examples: int = 200,
) -> Story:
    """Return a short `Story` that reaches `goal`, or raise `AssertionError` if none is found.

    `make()` returns a new `Brain` or `World`. `goal` is a function of that, or else a state or a
    condition, which any one agent may reach. An unknown state raises `DefinitionError`. The options
    are those of `assert_always`. It is a search, so a failure is no proof that none exists.

    >>> from aikit import StateMachine
    >>> door = StateMachine("door", "locked", "shut", "open")
    >>> door.go("locked", to="shut", on="key")
    >>> door.go("shut", to="open", on="push")
    >>> assert_reachable(lambda: door.start(None), "open", events=["push", "key"]).steps
    ("send 'key'", "send 'push'")
    """
    __tracebackhide__ = True
    search = _Search(make, met, goal, events, vary, _one_tick(dt, perform), steps)
    if found := search.run(examples):
        return found
    raise AssertionError(
        f"none of {examples} scripts of up to {steps} steps reached {search.ending.name}. Check "
        "that `events` and `vary` have all that it needs, or raise `steps`, `examples` or `dt`."
    )


class _Search:
    """One assertion's search, from its checked arguments to the story."""

    def __init__(
        self,
        make: Callable[[], object],
        read_ending: Callable[[Any, StorySubject], StoryEnding],
        ending: object,
        events: object,
        vary: object,
        tick: Tick,
        steps: int,
    ) -> None:
        if not callable(make) or isinstance(make, Brain | World):
            raise WrongTypeError(
                f"make is {label(make)}. Give a function that returns a new Brain or World, "
                "since each script needs its own."
            )
        check_takes(make, "make", ())
        steps = checked_count(steps, "steps")
        self._make, self._is_repeatable = make, True
        with seeded(0):
            subject = made_by(make)
            other = _another(make, subject)
            try:
                self.ending = read_ending(ending, subject)
                charts = {chart_in(configuration_of(brain)): None for brain in brains_in(subject)}
                hints = [*self.ending.hints, *(hint for each in charts for hint in hints_of(each))]
                knobs = knobs_in(subject, vary, hints)
                _check_knobs(knobs, subject, other)
            finally:
                clear_away(subject)
        pools = event_pools(events, hints)
        for chart in filter(has_acts, charts if tick.perform is None else ()):
            raise DefinitionError(
                f"machine {chart.root.name!r} has an act(), which no tick can perform. Give the "
                "function that your game gives to `turn`, as perform=."
            )
        self.director = Director(pools, knobs, tick, steps)
        self.only_runs_hooks = _only_run_hooks(list(charts), has_events=bool(pools))

    def run(self, examples: int) -> Story | None:
        """Return the shortest story found, or None. If it ends in an exception, raise that."""
        __tracebackhide__ = True
        watch = self.ending.watch
        run = self.director.search(self._make, watch, checked_count(examples, "examples"))
        if run is None:
            for place, refusal in self.director.refusals.items():
                if refusal is not None:
                    raise DefinitionError(
                        f"vary: {place} refused every value. Give it a strategy of its own."
                    ) from refusal
            return None
        shortener = Shortener(self._make, watch, run)
        self._is_repeatable, run = shortener.shorten(), shortener.best
        story = self._story_of(run)
        if run.error is not None:
            add_note(run.error, f"after these steps:\n{story}\n\n{self.advice(story)}")
            raise run.error
        return story

    def advice(self, story: Story) -> str:
        """Return the end of a failure's message, which says how to repeat the story."""
        if self._is_repeatable:
            return f"As a test:\n\n{story.code}"
        return (
            "The same steps did not end so a second time. Let make() build anew all that a hook "
            "changes, and take random numbers from ctx.me.random."
        )

    def _story_of(self, run: Playthrough) -> Story:
        """Make a `Story`, playing it once more to see how it ends, and whether it needs a seed."""
        with watching_luck(run.seed) as has_drawn:
            again = Playthrough(made_by(self._make), run.seed, self.ending.watch)
            try:
                again.play(run.played)
                test = None if run.error else self.ending.code(again.subject)
            finally:
                clear_away(again.subject)
            return story_of(run, self._make, test and f"assert {test}", needs_seed=has_drawn())


def _one_tick(dt: float, perform: Perform | None) -> Tick:
    if perform is None:
        return Tick(1, checked_duration(dt, "dt"))
    check_takes(perform, "perform", ("brain", "action"))
    return Tick(1, 1.0, perform)


def _only_run_hooks(charts: list[Chart], *, has_events: bool) -> bool:
    """Whether the agents have no other state to be in, but do have code that the scripts run."""
    nodes = (node for chart in charts for node in chart.nodes.values())
    if any(x.rules for x in charts) or any(len(x.children) > 1 and not x.parallel for x in nodes):
        return False
    roles = {"update", "handle", "do"} if has_events else {"update"}
    has_hooks = any(each.role in roles for chart in charts for each in callbacks_in(chart))
    return has_hooks or any(map(has_acts, charts))


def _another(make: Callable[[], object], subject: StorySubject) -> StorySubject | None:
    """Call `make` again, to see what two results share. None if they cannot run at once."""
    other = None
    with suppress(Exception):  # The first may hold a token that the second needs.
        other = made_by(make)
    if other is None:
        return None
    if not set(brains_in(other)).isdisjoint(brains_in(subject)) or other is subject:
        raise DefinitionError(
            f"make() returned {subject!r} twice. Build a new one in each call, since each script "
            "needs its own."
        )
    clear_away(other)
    return other


def _check_knobs(knobs: list[Knob], subject: StorySubject, other: StorySubject | None) -> None:
    for knob in knobs:
        holder = knob.place.holder(subject)
        theirs = None if other is None else knob.place.holder(other)
        is_on_board = knob.place.key or knob.place.path[-1] in keys_behind(holder)
        if theirs is holder or (is_on_board and _trees(holder) & _trees(theirs)):
            raise DefinitionError(
                f"vary: {knob.place} lies in an object or on a board that outlasts make(), so one "
                "script would change it for the next. Build that inside make()."
            )
        try:
            with suppress(ValueError, TypeError):  # A validator may well refuse this one value.
                knob.place.write(holder, own_copy(knob.values[0]))
        except AttributeError as error:
            raise DefinitionError(
                f"vary: {knob.place} cannot be assigned. Vary a field that holds it instead."
            ) from error


def _trees(holder: object) -> set[Blackboard]:
    return {root_of(board) for board in boards_of(holder)}
