"""Events that are kept for later, and what else must follow a change once its step is complete."""

from collections.abc import Iterator
from functools import partial

from aikit.chart.configuration import Configuration
from aikit.chart.nodes import Node, Stage
from aikit.engine.core import Core, KeptEvent, Request, enqueue, is_traced, task_memory, tell
from aikit.engine.tasks.base import task_of
from aikit.engine.tasks.driver import hurry
from aikit.engine.trace import Kept
from aikit.errors import warn
from aikit.states import label

MAX_KEPT = 1000


def keep(brain: Core, entry: KeptEvent, at: int | None = None) -> None:
    """Keep an event: last, or back `at` the place that it had."""
    events = task_memory(brain).events
    events.insert(len(events) if at is None else at, entry)
    if is_traced(brain):
        tell(brain, Kept(entry.node, entry.stage is not None))
    if len(events) > MAX_KEPT:
        oldest = next((each for each in events if each.stage is None), events[0])
        events.remove(oldest)
        warn(
            f"{oldest.node.full_path}: a brain keeps {MAX_KEPT:,} events at most, so the oldest "
            f"{label(type(oldest.event))} is dropped. Defer fewer, or give a state that takes them."
        )


def note_change(brain: Core, node: Node) -> None:
    """A chore of every change in a chart that can keep events."""
    kept = brain._memory.tasks if brain._memory else None
    if kept is not None and kept.events:
        kept.offer_due = True
        ask_to_offer(brain)


def ask_to_offer(brain: Core) -> None:
    enqueue(brain, Request(None, None, partial(brain._config.runtime.offer_kept, brain)))


def note_final(brain: Core, scope: Node) -> None:
    """A chore of a change that may end a machine in a task. In a tick the lane has seen to that."""
    enqueue(brain, Request(None, None, partial(hurry, brain, (scope,))))


def keep_for_suspended_steps(brain: Core, event: object) -> bool:
    """Keep the event for the topmost suspended step that waits for it, or one in each region."""
    keepers: list[Node] = []
    for stage in reversed(list(_suspended_stages(brain._config, True))):
        node = stage.node
        if any(not _in_two_regions(node, other) for other in keepers):
            continue
        is_served = any(each.stage is stage for each in task_memory(brain).events)
        if not is_served and task_of(stage).hears(brain, stage, event):
            keepers.append(node)
            keep(brain, KeptEvent(event, node, stage))
    return bool(keepers)


def open_stages(part: Configuration) -> tuple[Stage, ...]:
    """The stages of a node that have not ended."""
    return part.node.stages[: part.ended[0].depth] if part.ended else part.node.stages


def is_listening(config: Configuration, stage: Stage) -> bool:
    part = config.awake(stage.node)
    is_cut_off = part is None or any(config.at(above).ended for above in stage.node.lineage[:-1])
    return part is not None and not is_cut_off and stage in open_stages(part)


def _suspended_stages(part: Configuration, awake: bool) -> Iterator[Stage]:
    if not awake:
        yield from (stage for stage in open_stages(part) if stage.kind.is_task)
    for member in () if part.ended else part.members:
        yield from _suspended_stages(member, awake and member in part.awake_members)


def _in_two_regions(one: Node, other: Node) -> bool:
    common = next(node for node in reversed(one.lineage) if node.contains(other))
    return common.parallel and common is not one and common is not other
