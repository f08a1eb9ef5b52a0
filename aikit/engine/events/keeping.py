"""Keeping events for later: by a `defer`, or for a suspended step that waits for them."""

from collections.abc import Iterator

from aikit.chart.configuration import Configuration
from aikit.chart.matching import NAMED, event_key, matches
from aikit.chart.nodes import Node, Stage
from aikit.engine.cached import BaseRuntime
from aikit.engine.core import Core, is_traced, memory, task_memory, tell
from aikit.engine.kept import KeptEvent
from aikit.engine.tasks.endings import ask_to_run_agenda
from aikit.engine.tasks.forms import form_of
from aikit.engine.trace import Kept
from aikit.errors import UsageError
from aikit.states import label

MAX_KEPT = 10_000


def type_key(runtime: BaseRuntime, event: object) -> object:
    """Return an event's cache key: its class, or its name if a rule names it.

    The event itself is never hashed.
    """
    if type(event) is str:
        return event if event in runtime.named_events else str
    if isinstance(event, NAMED):
        name, named = event_key(event), runtime.named_events
        is_named = name in named or (isinstance(event, str) and str.__str__(event) in named)
        return type(event), name if is_named else None
    return type(event)


def keep(brain: Core, entry: KeptEvent) -> None:
    events = task_memory(brain).events
    if len(events) >= MAX_KEPT and not entry.serial:
        raise UsageError(
            f"{entry.node.full_path}: brain {brain._name!r} cannot keep {label(entry.event)}, "
            f"as it keeps {MAX_KEPT:,} events already. Defer fewer, or enter a state that takes "
            "them."
        )
    events.add(entry, type_key(brain._config.runtime, entry.event))
    if is_traced(brain):
        tell(brain, Kept(entry.node, entry.stage is not None))


def ask_to_offer(brain: Core, node: Node | None = None) -> None:
    """Have the kept events offered again. Where any may be kept, every change has this chore."""
    tasks = brain._memory.tasks if brain._memory else None
    if tasks is not None and tasks.events.count:
        tasks.offer_due = True
        ask_to_run_agenda(brain)


def offer_to_new_wait(brain: Core, node: Node, on: tuple[object, ...]) -> None:
    """Have the kept events offered if one of them may be for what `node` has begun to wait for.

    A script that a restore has restarted comes here again, and must cause no second offer.
    """
    for pile in task_memory(brain).events.piles:
        is_barred = pile.node in memory(brain).parked or pile.stage is not None
        is_barred = is_barred or (pile.alone and _in_two_regions(pile.node, node))
        if not is_barred and matches(on, pile.events[0].event):
            ask_to_offer(brain)
            return


def keep_for_suspended_steps(brain: Core, event: object) -> bool:
    """Keep the event for the topmost suspended step that waits for it, or one in each region."""
    keepers: list[Node] = []
    for stage in reversed(list(_suspended_stages(brain._config, True))):
        node = stage.node
        if any(not _in_two_regions(node, other) for other in keepers):
            continue
        is_served = task_memory(brain).events.has_one_for(stage)
        if not is_served and form_of(stage).hears(brain, stage, event):
            keepers.append(node)
            keep(brain, KeptEvent(event, node, stage))
    return bool(keepers)


def is_listening(config: Configuration, stage: Stage) -> bool:
    part = config.awake(stage.node)
    is_cut_off = part is None or any(config.at(above).ended for above in stage.node.lineage[:-1])
    return part is not None and not is_cut_off and stage in part.open_stages


def _suspended_stages(part: Configuration, awake: bool) -> Iterator[Stage]:
    if not awake:
        yield from (stage for stage in part.open_stages if stage.kind.is_task)
    for member in () if part.ended else part.members:
        yield from _suspended_stages(member, awake and member in part.awake_members)


def _in_two_regions(one: Node, other: Node) -> bool:
    common = next(node for node in reversed(one.lineage) if node.contains(other))
    return common.parallel and common is not one and common is not other
