"""All that tools may ask of the engine. Saves, files, debug and testing import no other part of it.

A chart is plain data, which tools read for themselves. For the rest:

| To | Use |
|---|---|
| get a chart, or see where a brain is | `chart_of`, `chart_in`, `configuration_of`, `instance_of` |
| follow brains | a `Subscriber` and its records; `subscribe`, `program_of(m).subscribers` |
| see what a brain would do | `dry_twin`, `DryStarter`, `times_left`, `awaits_of` |
| see why it cannot sleep | `reasons_to_be_awake` |
| tell turns from ticks | `has_acts`, `takes_turns`, `is_in_turn`, `dry_turn` |
| see how its tasks stand | `form_of`, `known_time_left`, `ending_of`, `claims_of`, `kept_events` |
| copy a brain's state out, and put one in | `capture`; `unstarted`, `Fitter`, `install_all` |
| find steps and claims again after an edit | `steps_of`, `paths_since`, `found_leases` |
| change a machine under its brains | `make_reloadable`, `reload` |
| draw for the brain that is running a hook | `running_dice` |
| run a chart in another way, as a crowd does | `move_of_command`, `actions_of`, `revived` |
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node, Site
from aikit.chart.routes import Route
from aikit.engine.brain import lifecycle
from aikit.engine.brain.api import Brain
from aikit.engine.brain.change import Change
from aikit.engine.brain.links import attach, check_free, holder_of, me_in, standing_in
from aikit.engine.brain.me import Dice, Me, draw_weighted, draw_wide
from aikit.engine.brain.program import Program, Runnable, chart_of, program_of
from aikit.engine.brain.running import running_dice
from aikit.engine.brain.runtime import Runtime
from aikit.engine.brain.subscriptions import drop_observers, subscribe, subscribers_of, unsubscribe
from aikit.engine.cached import CachedConfiguration, Chore
from aikit.engine.changes.commands import read_command
from aikit.engine.changes.leases import held_by, mend_pools, return_all, returned_by
from aikit.engine.changes.transitions import write_transition
from aikit.engine.core import (
    Core,
    Ending,
    configuration_of,
    instance_of,
    is_busy,
    memory,
    task_memory,
    tell,
    time_of,
)
from aikit.engine.kept import KeptEvent
from aikit.engine.sleep.dozing import reasons_to_be_awake
from aikit.engine.snapshots.descriptions import ListedStep, pools_of, steps_of
from aikit.engine.snapshots.fitting import Fitter, Policy
from aikit.engine.snapshots.holdings import LOST, Holdings
from aikit.engine.snapshots.namesakes import paths_since
from aikit.engine.snapshots.paths import PathMap
from aikit.engine.snapshots.reclaiming import (
    is_out_of_reach,
    leases_in_reach,
    leases_out_of_reach,
    remember_leases,
    remembered_leases,
)
from aikit.engine.snapshots.reloading import (
    Tuning,
    brains_on,
    make_reloadable,
    note_refusal,
    refused_reloads,
    reload,
)
from aikit.engine.snapshots.snapshot import (
    Active,
    KeptEntry,
    Snapshot,
    capture,
    drop_pending,
    has_pending,
    install,
    obstacle_to_copying,
)
from aikit.engine.tasks.forms import form_of
from aikit.engine.tasks.guards import holds
from aikit.engine.tasks.moves import step_move
from aikit.engine.tasks.onward import apply
from aikit.engine.tasks.restarts import obstacle_to_saving
from aikit.engine.tasks.upcoming import awaits_of, known_time_left, times_left
from aikit.engine.trace import (
    Acted,
    Appraisal,
    Checked,
    Entered,
    Failure,
    Fired,
    Ignored,
    Kept,
    Noted,
    Offered,
    Picked,
    Reacted,
    Reading,
    Refusal,
    Replacing,
    Shortage,
    StageEnded,
    Subscriber,
    TickOrder,
    TraceBuffer,
    TraceRecord,
    TurnBegan,
    TurnEnded,
    unpack,
)
from aikit.engine.turns import Perform, dry_turn, has_acts, takes_turns
from aikit.errors import DefinitionError, UsageError

__all__ = [  # noqa: RUF022
    "Brain", "Change", "Core", "Runnable", "Acted", "is_in_turn", "reasons_to_be_awake",
    "chart_in", "chart_of", "configuration_of", "instance_of", "is_busy", "time_of",
    "Checked", "Entered", "Failure", "Fired", "Noted", "Offered", "Reading", "Refusal",
    "TickOrder", "Ignored", "TraceBuffer", "Replacing", "TraceRecord",
    "Subscriber", "program_of", "subscribe", "subscribers_of", "unpack", "unsubscribe",
    "DryStarter", "dry_twin", "standing_in", "evaluate", "times_left", "awaits_of",
    "Active", "Fitter", "Policy", "Snapshot", "capture", "install_all",
    "drop_pending", "has_pending", "obstacle_to_copying", "returned_by", "remember_leases",
    "LOST", "Holdings", "is_out_of_reach", "leases_in_reach", "leases_out_of_reach",
    "remembered_leases", "pools_of", "obstacle_to_saving",
    "ListedStep", "PathMap", "paths_since", "steps_of",
    "check_me", "check_needs", "machine_of", "retire", "unstarted",
    "Appraisal", "Ending", "Kept", "KeptEntry", "Picked", "Reacted", "Shortage", "StageEnded",
    "claims_of", "ending_of", "endings_of", "form_of", "kept_events", "known_time_left",
    "Tuning", "brains_on", "make_reloadable", "reload", "note_refusal", "refused_reloads",
    "Chore", "Dice", "Me", "NodeAction", "Runtime", "actions_of", "draw_wide", "move_of_command",
    "Perform", "TurnBegan", "TurnEnded", "dry_turn", "has_acts", "takes_turns",
    "draw_weighted", "revived", "running_dice",
]  # fmt: skip


def chart_in(config: Configuration) -> Chart:
    """Return the chart of a brain's configuration, which a reload may have replaced since."""
    assert isinstance(config, CachedConfiguration)
    return config.runtime.chart


def machine_of(brain: Core) -> Runnable[Any]:
    machine: Runnable[Any] = brain._config.runtime.program.machine
    return machine


def endings_of(brain: Core) -> Mapping[Node, Ending]:
    """Map each node that has ended to its `ending_of`."""
    return brain._memory.tasks.endings if brain._memory and brain._memory.tasks else {}


def ending_of(brain: Core, node: Node) -> Ending | None:
    """Return how an active node has ended, or how a task with steps last ended; else None."""
    return task_memory(brain).endings.get(node) if brain._memory else None


def claims_of(brain: Core) -> list[tuple[Node, str]]:
    """The key of each item that the brain holds, with the state that holds it."""
    held = brain._memory.tokens.items() if brain._memory else ()
    return [(node, each.key) for node, leases in held for each in leases if each.key is not None]


def is_in_turn(brain: Core) -> bool:
    """Whether the brain is in a turn, whose time passes at its end and not at its start."""
    return brain._memory is not None and brain._memory.turn is not None


def kept_events(brain: Core) -> list[KeptEvent]:
    return list(brain._memory.tasks.events) if brain._memory and brain._memory.tasks else []


def unstarted(machine: Runnable[Any], ctx: object, name: str) -> Brain[Any]:
    """Make a brain that is in no state, for a snapshot to be installed in."""
    return Brain(program_of(machine).runtime, ctx, name)


def revived(machine: Runnable[Any], ctx: object, name: str, snapshot: Snapshot) -> Brain[Any]:
    """Make a brain in the state of a snapshot, which must be legal in the machine's chart."""
    brain = unstarted(machine, ctx, name)
    install(brain, snapshot)
    if me := me_in(ctx):
        attach(me, brain)
    return brain


def move_of_command(machine: Runnable[Any], node: Node, command: object, hook: str) -> Move:
    """Return the move that `node`'s hook asks for by `command`. A wrong command raises."""
    return read_command(unstarted(machine, None, ""), node, command, hook)[0]


# The name of a hook, or else a chore, with the node that it is for.
NodeAction: TypeAlias = tuple[str | Chore, Node]


def actions_of(
    runtime: Runtime, route: Route, move: Move | None
) -> tuple[Sequence[Node], list[NodeAction], list[NodeAction]]:
    """Return the nodes that may veto a route, and its actions before and after the change."""
    transition = write_transition(route, runtime.chart.root, move, runtime)
    leave, arrive = (
        [(what, node) for _, _, node, what in actions]
        for actions in (transition.leave, transition.arrive)
    )
    return transition.vetoers, leave, arrive


def check_needs(brain: Core) -> None:
    """Raise if the brain's context lacks what a state `needs`."""
    lifecycle.check_needs(brain._ctx, chart_of(machine_of(brain)).needs)


def check_me(brain: Core) -> None:
    """Raise if the context's `Me` is another running brain's."""
    if me := me_in(brain._ctx):
        check_free(me, brain)


def retire(brain: Core) -> None:
    """Stop a brain without running any hook. Then raise what a script's clean-up has raised."""
    failures = drop_pending(brain)
    return_all(brain)
    install(brain, Snapshot(brain._now, []))
    drop_observers(brain)
    if failures:
        raise failures[0]


def install_all(plan: Sequence[tuple[Fitter, Snapshot]]) -> None:
    """Put fitted brains in place together, as they may be swapping tokens. This cannot fail.

    The brains must have nothing pending.
    """
    for fitter, _ in plan:
        tell(fitter.brain, Replacing("restore"))
        return_all(fitter.brain)
    try:
        for fitter, snapshot in plan:
            fitter.promise_tokens()
            fitter.put_in_place(snapshot)
            remember_leases(fitter.brain)
    except BaseException:
        for fitter, _ in plan:
            memory(fitter.brain).promised.clear()
        mend_pools({fitter.brain: fitter.claims for fitter, _ in plan})
        raise


def dry_twin(brain: Core, subscriber: Subscriber) -> Brain[Any]:
    """Copy a brain for a dry run.

    The copy shares the context, runs no hook but `can_exit`, and leaves every pool as it is.
    """
    twin: Brain[Any] = Brain(brain._config.runtime.variant(muted=True), brain._ctx, brain._name)
    install(twin, capture(brain))
    memory(twin).borrowed = tuple(held_by(brain))
    subscribe(twin, subscriber)
    return twin


def evaluate(twin: Core, site: Site) -> bool:
    """Evaluate the condition of an awake source, whether or not a tick would get to it."""
    return holds(twin, site)


class DryStarter:
    """Starts brains for dry runs of a machine, which stays unfrozen.

    `chart` is one to run in place of the machine's own.
    """

    def __init__(self, machine: Runnable[Any], chart: Chart | None = None) -> None:
        self.chart = chart or chart_of(machine)
        self._runtime = Program(machine, self.chart).runtime.variant(muted=True)

    def start(self, ctx: object, at: Node, subscriber: Subscriber) -> Brain[Any] | None:
        """Start a brain at the node `at`, or return None if it lacks arguments or a token."""
        brain: Brain[Any] = Brain(self._runtime, ctx, self.chart.root.name)
        brain._stream = 0
        if (me := me_in(ctx)) and ((other := holder_of(me)) is None or other._config.runtime.muted):
            attach(me, brain)
        subscribe(brain, subscriber)
        try:
            lifecycle.start(brain, _entry_towards(at, self.chart.root))
            for step in (node for node in at.lineage if node.is_step):
                lifecycle.request(brain, "go", step.path, _skip_to, brain, step)
                if (inside := _entry_towards(at, step)) and brain._config.awake(step):
                    brain.go(inside, force=True)
        except (DefinitionError, UsageError) as error:
            if getattr(error, "__notes__", None):  # the user's limit is at fault
                raise
            return None
        return brain


def _entry_towards(at: Node, top: Node) -> str | None:
    """Return the path to start at: that of `at`, or of the first task above it, below `top`."""
    below = at.lineage[len(top.lineage) - 1 :]
    node = next((each for each in below if each.kind.has_steps), at)
    return None if node is top else node.path


def _skip_to(brain: Core, step: Node) -> None:
    """Have an awake task enter one of its steps."""
    task = step.parent
    if task is not None and brain._config.awake(task) and not brain._config.awake(step):
        apply(brain, step_move(brain, task.stages[-1], step, "a dry run starts here"))
