"""One running agent."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, Generic, TypeVar

from aikit.chart.blueprint import swappable
from aikit.chart.definition import Definition, Destination, GlobalState
from aikit.chart.nodes import Node
from aikit.engine import steps
from aikit.engine.changes import Change, attempt
from aikit.engine.commands import key_of, move_for
from aikit.engine.core import Core, instance_of
from aikit.engine.events import dispatch
from aikit.engine.runtime import Runtime, runtime_of
from aikit.engine.snapshot import Snapshot, capture, install
from aikit.errors import DefinitionError, UsageError
from aikit.states import State, label

C_co = TypeVar("C_co", covariant=True)
S = TypeVar("S", bound=State[Any])


class Brain(Core, Generic[C_co]):
    """A machine running on one context. Get one from `machine.start` or `world.spawn`.

    A call that would change a brain in mid-step is queued, returns False, and runs once the step
    is complete. After `stop`, such calls do nothing.
    """

    __slots__ = ()

    def __init__(self, runtime: Runtime, ctx: object, name: str) -> None:
        Core.__init__(self, runtime, ctx, name)
        watched = runtime.chart.definition._brains
        if watched is not None and not runtime.muted:
            watched[self] = None

    def tick(self, dt: float) -> None:
        """Advance time by `dt`, check the rules, and update the awake states."""
        # Every instruction here is paid by each agent on each frame. So this and `send` spell out
        # what steps.request does, and the one `dt` that a frame gives to all is checked only once.
        config = self._config
        if dt is config.checked_dt and self._queue is None:
            self._now += dt
        elif type(dt) in (float, int) and 0 <= dt < 1e308 and self._queue is None:
            config.checked_dt = dt
            self._now += dt
        elif not steps.pass_time(self, dt):
            return None
        self._queue = False
        tick = config.tick  # called in one expression, it would be sought as a method first
        try:
            tick(self, dt)
        except BaseException:
            steps.abandon(self)
            raise
        if self._queue:
            return steps.finish(self)
        self._queue = None
        return None

    def send(self, event: object) -> bool:
        """Offer an event to the awake states, and return whether it was handled."""
        if self._queue is not None:
            return steps.request(self, "send", event, dispatch, self, event)
        self._queue = False
        try:
            handled = dispatch(self, event)
        except BaseException:
            steps.abandon(self)
            raise
        if self._queue:
            steps.finish(self)
        else:
            self._queue = None
        return handled

    def go(self, ref: Destination[Any], *, clear: bool | None = None, force: bool = False) -> bool:
        """Change state as an ANY rule would, and return whether anything changed."""
        move, given = move_for(self, None, "go", ref, clear, force)
        return steps.request(self, "go", ref, attempt, self, move, None, given)

    def push(self, ref: Destination[Any], *, force: bool = False) -> bool:
        """Push a state as an ANY rule would, and return whether anything changed."""
        move, given = move_for(self, None, "push", ref, None, force)
        return steps.request(self, "push", ref, attempt, self, move, None, given)

    def pop(self, *, force: bool = False) -> bool:
        """Pop the nearest stack above the first awake leaf; return whether anything changed."""
        move, _ = move_for(self, None, "pop", None, None, force)
        return steps.request(self, "pop", None, attempt, self, move)

    def set_global(self, state: GlobalState[Any]) -> bool:
        """Exit the root's global state and enter this one. An instance is used as it is."""
        root = self._config.node
        try:
            if not root.blueprint.holds_data:
                raise DefinitionError("the root has none. Give the machine a global_state.")
            blueprint = swappable(state)
        except DefinitionError as error:
            raise DefinitionError(f"{root.name}: set_global({label(state)}): {error}") from None
        steps.check_needs(self._ctx, [(root, need) for need in blueprint.needs])
        make = (lambda: state) if isinstance(state, State) else blueprint.make
        return steps.request(self, "set_global", state, steps.swap_global, self, make)

    def stop(self) -> bool:
        """Exit every state, innermost and topmost first, and return whether this call did."""
        return steps.request(self, "stop", None, steps.stop, self)

    @property
    def ctx(self) -> C_co:
        """The context that its states see."""
        ctx: C_co = self._ctx
        return ctx

    @property
    def name(self) -> str:
        """The name that it was started under; by default its machine's."""
        return self._name

    @property
    def running(self) -> bool:
        """True until it is stopped."""
        return bool(self._config.members)

    @property
    def done(self) -> bool:
        """Whether the root is in a final state; for a Parallel, whether all its regions are."""
        return self._config.done

    @property
    def time_in_state(self) -> float:
        """How long `state` has been awake since it was entered."""
        return self._now - self._slots[self._config.leaf.slot + 1] if self.running else 0.0

    @property
    def state(self) -> Any:
        """The first awake leaf as declared: a class, an enum member or a string."""
        config = self._config
        return config.leaf.declared if config.members else None

    @property
    def previous(self) -> Any:
        """What `state` was before the last change, or None."""
        return self._previous.declared if self._previous else None

    @property
    def active(self) -> tuple[str, ...]:
        """The paths of the awake leaves, without the root."""
        return self._config.active

    @property
    def stack(self) -> tuple[str, ...]:
        """The names on the root's stack, bottom first. A Parallel has no stack."""
        config = self._config
        return () if config.node.parallel else tuple(part.node.name for part in config.members)

    def is_in(self, ref: object) -> bool:
        """Whether that state or machine is awake, at any level."""
        return self.running and self._config.awake(self._resolve(ref)) is not None

    def find(self, cls: type[S]) -> S | None:
        """The live instance of a state class, awake or else suspended; None if it is not active."""
        if not isinstance(cls, type):
            raise DefinitionError(f"find({label(cls)}): give a State class.")
        parts = sorted(self._config.walk(), key=lambda item: not item[1]) if self.running else []
        instances = (instance_of(self, part.node) for part, _ in parts)
        return next((instance for instance in instances if isinstance(instance, cls)), None)

    def observe(self, fn: Callable[[Change], object]) -> Callable[[], None]:
        """Call `fn` after each change, until the returned function is called."""
        if not callable(fn):
            raise DefinitionError(f"observe({label(fn)}): give a function that takes a Change.")
        observer = partial(fn)  # its own object, so that one function can subscribe twice
        self._observers += (observer,)

        def unsubscribe() -> None:
            self._observers = tuple(other for other in self._observers if other is not observer)

        return unsubscribe

    def __repr__(self) -> str:
        return f"<Brain {self._name!r}: {' + '.join(self.active) or 'stopped'}>"

    @property  # so that a notebook does not call it on an alias such as Brain[Guard]
    def _repr_mimebundle_(self) -> Callable[..., object]:
        return lambda **_: import_module("aikit.debug.diagram.api").mimebundle(self)

    def __getstate__(self) -> tuple[Definition[Any], object, str, Snapshot]:
        if self._memory and self._memory.promised:
            raise UsageError(
                f"brain {self._name!r} cannot be copied in the middle of a change that takes "
                "tokens. Copy it between ticks, or from an observer."
            )
        return self._config.runtime.chart.definition, self._ctx, self._name, capture(self)

    def __setstate__(self, state: tuple[Definition[Any], object, str, Snapshot]) -> None:
        definition, ctx, name, snapshot = state
        if "_runtime" not in vars(definition):
            vars(definition).setdefault("_waiting", []).append(partial(self.__setstate__, state))
            return
        runtime = runtime_of(definition)
        Brain.__init__(self, runtime, ctx, name)
        install(self, runtime, snapshot)

    def __copy__(self) -> "Brain[C_co]":
        raise UsageError(
            f"a shallow copy of brain {self._name!r} would share its states' data and its "
            "tokens. Use copy.deepcopy."
        )

    def _resolve(self, ref: object) -> Node:
        runtime = self._config.runtime
        chart, key = runtime.chart, key_of(ref)
        if key not in runtime.references:
            if ref is chart.definition:
                return self._config.node
            try:
                runtime.references[key] = chart.directory.resolve(ref, chart.root)
            except DefinitionError as error:
                raise DefinitionError(f"{chart.root.name}: is_in({label(ref)}): {error}") from None
        node: Node = runtime.references[key]
        return node
