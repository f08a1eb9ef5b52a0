"""All that tools may ask of the engine. Saves, files, debug and testing import no other part of it.

A chart is plain data, which tools read for themselves. For the rest:

| To | Use |
|---|---|
| get a chart, or see where a brain is | `chart_of`, `chart_in`, `configuration_of`, `instance_of` |
| follow brains | a `Subscriber` and its records; `subscribe`, `program_of(m).subscribers` |
| see what a brain would do | `dry_twin`, `DryStarter`, `times_left`, `awaits_of` |
| see how its tasks stand | `time_left`, `appraise`, `ending_of`, `claims_of`, `kept_events` |
| copy a brain's state out, and put one in | `capture`; `unstarted`, `Fitter`, `install_all` |
| change a machine under its brains | `make_reloadable`, `reload` |
| draw for the brain that is running a hook | `running_dice` |
| run a chart in another way, as a crowd does | `move_of_command`, `steps_of`, `revived` |
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from aikit.chart.build import Chart
from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Move, Node, Site, Stage
from aikit.chart.routes import Route
from aikit.engine import steps
from aikit.engine.brain import Brain
from aikit.engine.changes import Change
from aikit.engine.commands import read_command
from aikit.engine.core import (
    CachedConfiguration,
    Core,
    Ending,
    KeptEvent,
    instance_of,
    is_in_step,
    memory,
    task_memory,
)
from aikit.engine.fitting import Fitter, Policy
from aikit.engine.hooks import Action
from aikit.engine.leases import claim, held_by, redeem_promises, release_all
from aikit.engine.me import Dice, Me, attach, check_free, draw_wide, holder_of, me_in
from aikit.engine.program import Program, Runnable, chart_of, program_of
from aikit.engine.reloading import Tuning, brains_on, make_reloadable, reload
from aikit.engine.running import running_dice
from aikit.engine.runtime import Runtime
from aikit.engine.snapshot import (
    Active,
    KeptEntry,
    Snapshot,
    capture,
    drop_pending,
    has_pending,
    install,
)
from aikit.engine.subscriptions import drop_observers, subscribe, subscribers_of, unsubscribe
from aikit.engine.tasks.base import task_of
from aikit.engine.tasks.choices import ChoiceKind
from aikit.engine.tasks.driver import apply, move_of
from aikit.engine.trace import (
    Appraisal,
    Checked,
    Desk,
    Entered,
    Failure,
    Fired,
    Ignored,
    Kept,
    Notebook,
    Noted,
    Offered,
    Picked,
    Reacted,
    Reading,
    Record,
    Refusal,
    Shortage,
    StageEnded,
    Subscriber,
    unpack,
)
from aikit.engine.transitions import write_transition
from aikit.engine.upcoming import awaits_of, times_left
from aikit.errors import DefinitionError, UsageError

__all__ = [  # noqa: RUF022
    "Brain", "Change", "Core", "Runnable",
    "chart_in", "chart_of", "configuration_of", "instance_of", "is_in_step", "time_of",
    "Checked", "Entered", "Failure", "Fired", "Noted", "Offered", "Reading", "Record", "Refusal",
    "Desk", "Ignored", "Notebook",
    "Subscriber", "program_of", "subscribe", "subscribers_of", "unpack", "unsubscribe",
    "DryStarter", "dry_twin", "standing_in", "evaluate", "times_left", "awaits_of",
    "Active", "Fitter", "Policy", "Snapshot", "capture", "claim", "held_by", "install_all",
    "drop_pending", "has_pending",
    "check_me", "check_needs", "machine_of", "retire", "unstarted",
    "Appraisal", "Ending", "Kept", "KeptEntry", "Picked", "Reacted", "Shortage", "StageEnded",
    "appraise", "claims_of", "ending_of", "kept_events", "time_left",
    "endings_of", "known_time_left", "rounds_of",
    "Tuning", "brains_on", "make_reloadable", "reload",
    "Dice", "Me", "Runtime", "Step", "draw_wide", "move_of_command", "revived", "steps_of",
    "running_dice",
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


def time_left(brain: Core, stage: Stage) -> float | None:
    """How long until a timer of an active stage runs out; None if it has none."""
    return task_of(stage).time_left(brain, stage)


def known_time_left(brain: Core, stage: Stage) -> float | None:
    """Like `time_left`, but it never reads or draws a duration. That waits for the next tick."""
    kept = brain._memory
    if kept is None or kept.tasks is None or stage not in kept.tasks.progress:
        return None
    for timer in stage.timers.values():
        if type(timer.length) is not float and timer not in kept.drawn:
            return None
    return time_left(brain, stage)


def rounds_of(brain: Core, stage: Stage) -> int:
    """How many rounds an active `repeat` or `retry` has finished, if it counts them."""
    kept = brain._memory.tasks if brain._memory else None
    return kept.progress[stage].rounds if kept and stage in kept.progress else 0


def endings_of(brain: Core) -> Mapping[Node, Ending]:
    """`ending_of` each node that has one."""
    return brain._memory.tasks.endings if brain._memory and brain._memory.tasks else {}


def ending_of(brain: Core, node: Node) -> Ending | None:
    """How a node has ended, if it is still active; for a task with steps, how it last ended."""
    return task_memory(brain).endings.get(node) if brain._memory else None


def claims_of(brain: Core) -> list[tuple[Node, str]]:
    """The key of each item that the brain holds, with the state that holds it."""
    held = brain._memory.tokens.items() if brain._memory else ()
    return [(node, each.key) for node, leases in held for each in leases if each.key is not None]


def kept_events(brain: Core) -> list[KeptEvent]:
    return list(brain._memory.tasks.events) if brain._memory and brain._memory.tasks else []


def appraise(twin: Core, choice: Node) -> list[Appraisal]:
    """Each option of an awake choice, as a pick would find it now. Give a dry twin."""
    kind, members = choice.kind, twin._config.at(choice).members
    assert isinstance(kind, ChoiceKind)
    running = members[0].node if members and kind.every is not None else None
    return kind.appraise(twin, choice.stages[-1], running)[0]


def unstarted(machine: Runnable[Any], ctx: object, name: str) -> Brain[Any]:
    """A brain that is in no state, for a snapshot to be installed in."""
    return Brain(program_of(machine).runtime, ctx, name)


def revived(machine: Runnable[Any], ctx: object, name: str, snapshot: Snapshot) -> Brain[Any]:
    """A new brain in the state of a snapshot, which must be legal in the machine's chart."""
    brain = unstarted(machine, ctx, name)
    install(brain, snapshot)
    if me := me_in(ctx):
        attach(me, brain)
    return brain


def move_of_command(machine: Runnable[Any], node: Node, command: object, hook: str) -> Move:
    """What a hook of `node` asks for by returning `command`. A wrong one raises."""
    return read_command(unstarted(machine, None, ""), node, command, hook)[0]


# The name of a hook, or of a chore in `transitions`, with the node that it is for.
Step = tuple[str, Node]


def steps_of(
    runtime: Runtime, route: Route, move: Move | None
) -> tuple[Sequence[Node], list[Step], list[Step]]:
    """Who may veto a route, and its steps before and after the configuration changes."""
    transition = write_transition(route, runtime.chart.root, move, runtime)

    def name_of_chore(call: Any) -> str:
        return str((call.func if isinstance(call, partial) else call).__name__).lstrip("_")

    def named(actions: Sequence[Action]) -> list[Step]:
        return [(hook or name_of_chore(call), node) for call, _, node, hook in actions]

    return transition.vetoers, named(transition.leave), named(transition.arrive)


def check_needs(brain: Core) -> None:
    """Raise if the brain's context lacks what a state `needs`."""
    steps.check_needs(brain._ctx, chart_of(machine_of(brain)).needs)


def check_me(brain: Core) -> None:
    """Raise if the context's `Me` is another running brain's."""
    if me := me_in(brain._ctx):
        check_free(me, brain)


def retire(brain: Core) -> None:
    """Stop a brain without running any hook."""
    drop_pending(brain)
    redeem_promises(brain)
    release_all(brain)
    install(brain, Snapshot(brain._now, []))
    drop_observers(brain)


def install_all(plan: Sequence[tuple[Fitter, Snapshot]]) -> None:
    """Put fitted brains in place together, as they may be swapping tokens. This cannot fail."""
    for fitter, _ in plan:
        drop_pending(fitter.brain)
        redeem_promises(fitter.brain)
    for fitter, _ in plan:
        fitter.promise_tokens()  # first, or a pool would forget an item that has been discarded
        release_all(fitter.brain)
    for fitter, snapshot in plan:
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
    """Starts brains for dry runs of a machine, which stays unfrozen.

    `chart` is one to run in place of the machine's own.
    """

    def __init__(self, machine: Runnable[Any], chart: Chart | None = None) -> None:
        self.chart = chart or chart_of(machine)
        self._runtime = Program(machine, self.chart).runtime.variant(muted=True)

    def start(self, ctx: object, at: Node, subscriber: Subscriber) -> Brain[Any] | None:
        """None if no brain can start there, for lack of arguments or of a token."""
        brain: Brain[Any] = Brain(self._runtime, ctx, self.chart.root.name)
        brain._stream = 0
        if (me := me_in(ctx)) and ((other := holder_of(me)) is None or other._config.runtime.muted):
            attach(me, brain)
        subscribe(brain, subscriber)
        try:
            steps.start(brain, _entry_towards(at, self.chart.root))
            for step in (node for node in at.lineage if node.is_step):
                steps.request(brain, "go", step.path, _skip_to, brain, step)
                if (inside := _entry_towards(at, step)) and brain._config.awake(step):
                    brain.go(inside, force=True)
        except (DefinitionError, UsageError) as error:
            if getattr(error, "__notes__", None):  # the user's limit is at fault
                raise
            return None
        return brain


def _entry_towards(at: Node, top: Node) -> str | None:
    """The path to aim at from `top`. It ends at the next task, which alone may enter its steps."""
    below = at.lineage[len(top.lineage) - 1 :]
    node = next((each for each in below if each.kind.has_steps), at)
    return None if node is top else node.path


def _skip_to(brain: Core, step: Node) -> None:
    """Have an awake task enter one of its steps."""
    task = step.parent
    if task is not None and brain._config.awake(task) and not brain._config.awake(step):
        apply(brain, move_of(brain, "step", task.stages[-1], "a dry run starts here", step))
