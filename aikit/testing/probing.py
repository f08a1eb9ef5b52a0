"""Dry runs of a machine in a fixed context, to see whether an agent comes to rest."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from attrs import evolve

from aikit.chart.build import Chart, build_chart
from aikit.chart.nodes import Node, Site
from aikit.engine.tooling import (
    Brain,
    Core,
    DryStarter,
    Fired,
    Runnable,
    Subscriber,
    TraceRecord,
    capture,
    configuration_of,
)
from aikit.errors import DefinitionError, UsageError

MAX_LISTED = 10
# Stacks combine without bound, so an agent may go a long way before it repeats itself.
_MAX_TICKS, _MAX_TICKS_PER_NODE = 1000, 10


def fresh_chart(machine: Runnable[Any], *, as_in_turns: bool) -> Chart:
    """Build a chart for dry runs alone. While time stands still, a turn is a tick that settles."""
    chart = build_chart(machine)
    return evolve(chart, settle=True) if as_in_turns else chart


def is_polled(site: Site) -> bool:
    """Whether a tick may test the site's condition, with no event."""
    return site.sampler is None and not (site.move and site.move.rule and site.move.rule.on)


class Probe(Subscriber):
    """Plays dry runs on the real engine, and collects their changes. `ticks` counts its work."""

    detailed = True

    def __init__(self, starter: DryStarter) -> None:
        self.ticks, self.has_started = 0, False
        self._starter = starter
        self._fired: list[Fired] = []

    @property
    def leaves(self) -> Iterator[Node]:
        """The states at which runs start."""
        return (node for node in self._starter.chart.nodes.values() if not node.children)

    def told(self, brain: Core, record: TraceRecord) -> None:
        # A state that re-enters itself is not changing state, and a task's own moves are its job.
        if not isinstance(record, Fired) or record.move.rule is None:
            return
        if record.before.active != record.after.active:
            self._fired.append(record)

    def start(self, ctx: object, leaf: Node, *others: Node) -> Brain[Any] | None:
        """Start a dry run at `leaf`, and at `others` in other regions, or return None."""
        brain = self._starter.start(ctx, leaf, self)
        if brain is None:
            return None
        self.has_started = True
        for other in others:
            with suppress(DefinitionError, UsageError):
                brain.go(other.path, force=True)
        return brain if not others or {x.path for x in (leaf, *others)} <= {*brain.active} else None

    def loop(self, brain: Brain[Any], calm: set[object]) -> tuple[list[Fired], list[object]]:
        """Tick until a situation repeats. Return the loop's changes, if any, and the situations.

        The run ends early in one of the situations in `calm`, which are known to come to rest.
        """
        self._fired = []
        met: dict[object, int] = {}
        for _ in range(_MAX_TICKS + _MAX_TICKS_PER_NODE * len(self._starter.chart.nodes)):
            kept = capture(brain)
            situation = (
                configuration_of(brain),
                *map(frozenset, (kept.since, kept.fired)),
                *(str(sorted(each.items())) for each in (kept.history, kept.notes)),
            )
            if situation in calm or met.get(situation) == len(self._fired):
                return [], list(met)
            if situation in met:
                return self._fired[met[situation] :], list(met)
            met[situation] = len(self._fired)
            self.ticks += 1
            brain.tick(0)
        return self._fired[-MAX_LISTED:], list(met)
