"""One running agent."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import Any, Generic, TypeAlias, TypeVar

from aikit.binding.live import ABSENT
from aikit.chart.blueprint import swappable
from aikit.chart.configuration import Configuration
from aikit.chart.definition import Destination, GlobalState, Op
from aikit.chart.nodes import Node
from aikit.chart.references import names_one_of
from aikit.common.notebooks import ShownAsDiagram
from aikit.common.saving import refuse_half_restored
from aikit.engine.brain import lifecycle
from aikit.engine.brain.change import Change
from aikit.engine.brain.lifecycle import request
from aikit.engine.brain.links import BrainLink, attach, check_free, me_in
from aikit.engine.brain.program import Runnable, program_of, when_unpickled
from aikit.engine.brain.subscriptions import observe
from aikit.engine.cached import BaseRuntime
from aikit.engine.calls import finish, recover, run_call
from aikit.engine.changes.commands import key_of, move_for
from aikit.engine.changes.perform import attempt
from aikit.engine.clock import Clocked, catch_up
from aikit.engine.core import Core, instance_of, is_busy, time_of
from aikit.engine.events.dispatch import dispatch
from aikit.engine.snapshots.snapshot import Snapshot, capture, install, obstacle_to_copying
from aikit.engine.tasks.endings import end_shown_by
from aikit.engine.turns import plan_turn, take_turn
from aikit.errors import DefinitionError, UsageError, WrongTypeError
from aikit.reflection.fields import is_record
from aikit.states import Fail, State, Succeed, label

C_co = TypeVar("C_co", covariant=True)
S = TypeVar("S", bound=State[Any])

# What a copy or a pickle holds: the machine, the context, the name, the state, and the `Me`.
_Copied: TypeAlias = tuple[Runnable[Any], object, str, Snapshot, BrainLink | None]


class Brain(Clocked, ShownAsDiagram, Generic[C_co]):
    """A machine running on one context. Get one from `machine.start` or `world.spawn`.

    A call that would change a brain while it is busy with another, as from one of its hooks, is
    queued, returns False, and runs once that one is complete. After `stop`, such calls do nothing.
    """

    __slots__ = ()

    def __init__(self, runtime: BaseRuntime, ctx: object, name: str) -> None:
        Core.__init__(self, runtime, ctx, name)
        watched = runtime.program.brains
        if watched is not None and not runtime.muted:
            watched[self] = None

    def send(self, event: object) -> bool:
        """Offer an event to the awake states, innermost first; return whether one took it.

        Any object can be an event. A suspended state does not hear it.
        """
        if self._queue is not None:
            return request(self, "send", event, dispatch, self, event)
        self._queue = False
        try:
            handled = dispatch(self, event)
        except BaseException as error:
            recover(self, error)
            raise
        if self._queue:
            finish(self)
        else:
            self._queue = None
        return handled

    def turn(self, perform: Callable[[Brain[C_co], Any], object]) -> Any:
        """Take one turn, and return the action that was performed, or None if the brain passed.

        Rules and free steps run first. Then the awake state updates, with a `dt` of 1. If that
        returns `Act(action)`, or the state is an `act`, then `perform(brain, action)` is called. To
        refuse the action, `perform` returns `Fail`: the state fails, and the turn goes on. Last,
        the brain's time advances by 1.

        A machine with a `Parallel`, a `race` or a `Script` raises `DefinitionError`, and a turn
        from inside one of the brain's own hooks `UsageError`.

        >>> from aikit import Act, StateMachine, state
        >>> rat = StateMachine("rat", state("gnaw", update=lambda ctx, dt: Act("bite"))).start(None)
        >>> rat.turn(lambda brain, action: print(brain.name, action))
        rat bite
        'bite'
        """
        if not callable(perform):
            raise WrongTypeError(
                f"turn({label(perform)}): give a function of a brain and an action."
            )
        if self._queue is not None:
            if is_busy(self):
                raise UsageError(
                    f"brain {self._name!r} was given a turn from inside one of its own hooks. "
                    "Do that from the game loop, or give it more `speed` with world.pace."
                )
            catch_up(self)
        if not self._config.running:
            return None
        if self._config.turn is None:
            plan_turn(self._config)
        self._queue = False
        try:
            action = take_turn(self, perform)
        except BaseException as error:
            recover(self, error)
            raise
        if self._queue:
            finish(self)
        else:
            self._queue = None
        return action

    def go(self, ref: Destination[Any], *, clear: bool | None = None, force: bool = False) -> bool:
        """Leave the current state for `ref`, and return whether anything changed.

        Nothing changes if `ref` is awake already, if its machine is done, if `can_exit` refuses,
        or if a token is lacking. The whole stack is exited unless `clear` is False, and `force`
        overrides `can_exit`. An unknown state raises `DefinitionError`.

        >>> from aikit import StateMachine
        >>> brain = StateMachine("door", "shut", "open").start(None)
        >>> brain.go("open"), brain.go("open"), brain.state
        (True, False, 'open')
        """
        move, given = move_for(self, None, "go", ref, clear, force)
        return request(self, "go", ref, attempt, self, move, None, given)

    def push(self, ref: Destination[Any], *, force: bool = False) -> bool:
        """Suspend the current state, enter `ref` above it, and return whether that happened.

        Nothing changes if `ref` is on the stack already, or for the reasons that `go` lists.
        `force` overrides `can_exit`. An unknown or final state raises `DefinitionError`.
        """
        move, given = move_for(self, None, "push", ref, None, force)
        return request(self, "push", ref, attempt, self, move, None, given)

    def pop(self, *, force: bool = False) -> bool:
        """Exit the current state, resume the one below, and return whether that happened.

        It acts on the nearest machine above `state` that has something suspended, and does nothing
        if there is none. `force` overrides `can_exit`.
        """
        move, _ = move_for(self, None, "pop", None, None, force)
        return request(self, "pop", None, attempt, self, move)

    def set_global(self, state: GlobalState[Any]) -> bool:
        """Exit the root's global state and enter this one. An instance is used as it is.

        If the machine was made without a `global_state`, this raises `DefinitionError`.
        """
        root = self._config.node
        try:
            if root.global_state is None:
                raise DefinitionError("the root has none. Give the machine a global_state.")
            blueprint = swappable(state)
        except DefinitionError as error:
            raise DefinitionError(f"{root.name}: set_global({label(state)}): {error}") from None
        lifecycle.check_needs(self._ctx, [(root, need) for need in blueprint.needs])
        make = (lambda: state) if isinstance(state, State) else blueprint.make
        return request(self, "set_global", state, lifecycle.swap_global, self, make)

    def stop(self) -> bool:
        """Exit every state, innermost and topmost first, and return whether this call did."""
        return request(self, "stop", None, lifecycle.stop, self)

    def restart(self, *, ctx: Any = ABSENT) -> bool:
        """Exit every state and start afresh, also when it is done or stopped.

        History, cooldowns, latches and kept events are forgotten. Its name, observers, clock and
        random stream go on. With `ctx`, it starts on that context. If the first state lacks a
        token, this raises `UsageError` and changes nothing.
        """
        ctx = self._ctx if ctx is ABSENT else ctx
        if not self.running:
            return run_call(self, lifecycle.restart, self, ctx)
        return request(self, "restart", None, lifecycle.restart, self, ctx)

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
        """Whether the brain is running, which it is until `stop`."""
        return self._config.running

    @property
    def done(self) -> bool:
        """Whether the root has ended: a machine at a final state, or a task with any outcome."""
        return self._config.done

    @property
    def outcome(self) -> Succeed | Fail | None:
        """How the root has ended, with the reason for a failure; None while it goes on."""
        found = end_shown_by(self, self._config) if self._config.done else None
        return None if found is None else found.outcome

    @property
    def machine(self) -> Any:
        """The machine or task that the brain runs."""
        return self._config.runtime.program.machine

    @property
    def time_in_state(self) -> float:
        """How long `state` has been awake since it was entered."""
        return time_of(self) - self._slots[self._config.leaf.slot + 1] if self.running else 0.0

    @property
    def state(self) -> Any:
        """The first awake leaf as declared (a class, enum member or string); None if stopped."""
        config = self._config
        return config.leaf.declared if config.running else None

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
        """The names on the root's stack, bottom first. A Parallel or a task has no stack."""
        config = self._config
        return tuple(part.node.name for part in config.members) if config.node.has_stack else ()

    def is_in(self, ref: object) -> bool:
        """Whether that state or machine is awake, at any level. A suspended one is not.

        `ref` is a member, its name or its path. An unknown one raises `DefinitionError`.
        """
        try:
            return self._config.answers[ref]
        except (KeyError, TypeError):
            pass
        if not self.running:
            return False
        node = self._resolve(ref)
        answer = node is not None and self._config.awake(node) is not None
        # An IntEnum's members equal those of any other, so they cannot be keys.
        if not isinstance(ref, Enum) or type(ref).__eq__ is object.__eq__:
            self._config.answers[ref] = answer
        return answer

    def find(self, cls: type[S]) -> S | None:
        """Return the live instance of the state class `cls`, awake or suspended, or None."""
        if not isinstance(cls, type):
            raise DefinitionError(f"find({label(cls)}): give a State class.")
        parts = sorted(self._config.walk(), key=lambda item: not item[1]) if self.running else []
        instances = (instance_of(self, part.node) for part, _ in parts if not part.is_vacant)
        return next((instance for instance in instances if isinstance(instance, cls)), None)

    def observe(self, fn: Callable[[Change], object]) -> Callable[[], None]:
        """Call `fn` with a `Change` after each go, push and pop, once its hooks have run.

        Returns a function that unsubscribes. Observers are dropped when the brain stops.

        >>> from aikit import StateMachine
        >>> brain = StateMachine("door", "shut", "open").start(None)
        >>> unsubscribe = brain.observe(print)
        >>> changed = brain.go("open")
        door: go shut -> open (brain.go())
        """
        if not callable(fn):
            raise DefinitionError(f"observe({label(fn)}): give a function that takes a Change.")
        return observe(self, fn)

    def __repr__(self) -> str:
        return f"<Brain {self._name!r}: {' + '.join(self.active) or 'stopped'}>"

    def _describe_change(
        self, op: Op, before: Configuration, cause: str, rule: str | None, event: object
    ) -> Change:
        return Change(self, op, before.active, self._config.active, cause, rule, event)

    def __getstate__(self) -> _Copied:
        refuse_half_restored(self)
        if self._memory and self._memory.promised:
            raise UsageError(
                f"brain {self._name!r} cannot be copied in the middle of a change that takes "
                "tokens. Copy it between ticks, or from an observer."
            )
        if obstacle := obstacle_to_copying(self):
            raise UsageError(f"brain {self._name!r} cannot be copied: {obstacle}")
        return (
            self._config.runtime.program.machine,
            self._ctx,
            self._name,
            capture(self),
            me_in(self._ctx),
        )

    def __setstate__(self, state: _Copied) -> None:
        machine, ctx, name, snapshot, me = state

        def load() -> None:
            Brain.__init__(self, program_of(machine).runtime, ctx, name)
            install(self, snapshot)
            if me is not None:
                attach(me, self)

        when_unpickled(machine, load)

    def __copy__(self) -> Brain[C_co]:
        raise UsageError(
            f"a shallow copy of brain {self._name!r} would share its states' data and its "
            "tokens. Use copy.deepcopy."
        )

    def _resolve(self, ref: object) -> Node | None:
        """Find a reference's node. One that a reload has removed gives None, and no error."""
        runtime = self._config.runtime
        chart, key = runtime.chart, key_of(ref)
        if key not in runtime.references:
            if ref is chart.definition:
                return self._config.node
            try:
                runtime.references[key] = chart.directory.resolve(ref, chart.root)
            except DefinitionError as error:
                if names_one_of(ref, runtime.program.removed):
                    return None
                raise DefinitionError(f"{chart.root.name}: is_in({label(ref)}): {error}") from None
        return runtime.references[key]


def started(
    machine: Runnable[Any], ctx: object, name: str, at: object, stream: int | None
) -> Brain[Any]:
    if isinstance(ctx, type) and is_record(ctx):
        raise DefinitionError(f"{machine.name}: start({label(ctx)}): give an instance of it.")
    brain: Brain[Any] = Brain((machine._program or program_of(machine)).runtime, ctx, name)
    brain._stream = stream
    if me := me_in(ctx):
        check_free(me, brain)
        attach(me, brain)
    lifecycle.start(brain, at)
    return brain


def stream_of(brain: Core) -> int | None:
    return brain._stream
