"""All that tools may ask of the engine. Saves, files, debug and testing import no other part of it.

A chart is plain data, which tools read for themselves. For the rest:

| To | Use |
|---|---|
| get a chart, or see where a brain is | `chart_of`, `chart_in`, `configuration_of`, `instance_of` |
| follow brains | a `Subscriber` and its records; `subscribe`, `program_of(m).subscribers` |
| see what a brain would do | `dry_twin`, `DryStarter` |
| copy a brain's state out, and put one in | `capture`; `unstarted`, `Fitter`, `install_all` |
| change a machine under its brains | `make_reloadable`, `reload` |
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Site
from aikit.engine import steps
from aikit.engine.brain import Brain
from aikit.engine.changes import Change
from aikit.engine.core import CachedConfiguration, Core, instance_of, is_in_step, memory
from aikit.engine.fitting import Fitter, Policy
from aikit.engine.leases import claim, held_by, release_all
from aikit.engine.me import attach, check_free, holder_of, me_in
from aikit.engine.program import Program, Runnable, chart_of, program_of
from aikit.engine.reloading import Tuning, brains_on, make_reloadable, reload
from aikit.engine.snapshot import Active, Snapshot, capture, install
from aikit.engine.subscriptions import drop_observers, subscribe, subscribers_of, unsubscribe
from aikit.engine.trace import (
    Checked,
    Desk,
    Entered,
    Failure,
    Fired,
    Ignored,
    Notebook,
    Noted,
    Offered,
    Reading,
    Record,
    Refusal,
    Subscriber,
    unpack,
)
from aikit.errors import DefinitionError, UsageError

__all__ = [  # noqa: RUF022
    "Brain", "Change", "Core", "Runnable",
    "chart_in", "chart_of", "configuration_of", "instance_of", "is_in_step", "time_of",
    "Checked", "Entered", "Failure", "Fired", "Noted", "Offered", "Reading", "Record", "Refusal",
    "Desk", "Ignored", "Notebook",
    "Subscriber", "program_of", "subscribe", "subscribers_of", "unpack", "unsubscribe",
    "DryStarter", "dry_twin", "standing_in", "evaluate",
    "Active", "Fitter", "Policy", "Snapshot", "capture", "claim", "held_by", "install_all",
    "check_me", "check_needs", "machine_of", "retire", "unstarted",
    "Tuning", "brains_on", "make_reloadable", "reload",
]  # fmt: skip


def configuration_of(brain: Core) -> Configuration:
    return brain._config


def chart_in(config: Configuration) -> Chart:
    """The chart that a brain's configuration belongs to, which a reload may have replaced since."""
    assert isinstance(config, CachedConfiguration)
    return config.runtime.chart


def machine_of(brain: Core) -> Runnable[Any]:
    return brain._config.runtime.program.machine


def time_of(brain: Core) -> float:
    return brain._now


def unstarted(machine: Runnable[Any], ctx: object, name: str) -> Brain[Any]:
    """A brain that is in no state, for a snapshot to be installed in."""
    return Brain(program_of(machine).runtime, ctx, name)


def check_needs(brain: Core) -> None:
    """Raise if the brain's context lacks what a state `needs`."""
    steps.check_needs(brain._ctx, chart_of(machine_of(brain)).needs)


def check_me(brain: Core) -> None:
    """Raise if the context's `Me` is another running brain's."""
    if me := me_in(brain._ctx):
        check_free(me, brain)


def retire(brain: Core) -> None:
    """Stop a brain without running any hook."""
    release_all(brain)
    install(brain, Snapshot(brain._now, []))
    drop_observers(brain)


def install_all(plan: Sequence[tuple[Fitter, Snapshot]]) -> None:
    """Put fitted brains in place together, as they may be swapping tokens. This cannot fail."""
    for fitter, _ in plan:
        release_all(fitter.brain)
    for fitter, snapshot in plan:
        fitter.promise_tokens()
        fitter.put_in_place(snapshot)


def dry_twin(brain: Core, subscriber: Subscriber) -> Brain[Any]:
    """A copy of a brain for a dry run. It shares the context, runs no hook but `can_exit`, and
    leaves every pool as it is.
    """
    twin: Brain[Any] = Brain(brain._config.runtime.variant(muted=True), brain._ctx, brain._name)
    install(twin, capture(brain))
    memory(twin).borrowed = tuple(held_by(brain))
    subscribe(twin, subscriber)
    return twin


@contextmanager
def standing_in(twin: Core) -> Iterator[None]:
    """Have the context's `Me` lead to a dry twin, so that what it draws is not the real brain's."""
    me = me_in(twin._ctx)
    real = holder_of(me) if me else None
    try:
        if me:
            attach(me, twin)
        yield
    finally:
        if me:
            attach(me, real)


def evaluate(twin: Core, site: Site) -> bool:
    """Evaluate the condition of an awake source, whether or not a tick would get to it."""
    return twin._config.runtime.test(site)(twin, 0.0)


class DryStarter:
    """Starts brains for dry runs of a machine, which stays unfrozen."""

    def __init__(self, machine: Runnable[Any]) -> None:
        self.chart = chart_of(machine)
        self._runtime = Program(machine, self.chart).runtime.variant(muted=True)

    def start(self, ctx: object, at: Node, subscriber: Subscriber) -> Brain[Any] | None:
        """None if no brain can start there, for lack of arguments or of a token."""
        brain: Brain[Any] = Brain(self._runtime, ctx, self.chart.root.name)
        brain._stream = 0
        if (me := me_in(ctx)) and ((other := holder_of(me)) is None or other._config.runtime.muted):
            attach(me, brain)
        subscribe(brain, subscriber)
        try:
            steps.start(brain, at.path)
        except (DefinitionError, UsageError) as error:
            if getattr(error, "__notes__", None):  # the user's limit is at fault
                raise
            return None
        return brain
