"""How a brain's tasks stand, and the events that it keeps, to a record and back."""

from attrs import evolve

from aikit.engine.tooling import Ending, KeptEntry, Snapshot
from aikit.saves.places import Location
from aikit.saves.records import NO_TASKS, SavedBrain, SavedEnding, SavedEvent, SavedTasks
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.writing import ValueWriter
from aikit.states import Fail, Succeed


def write_tasks(snapshot: Snapshot, name: str, writer: ValueWriter) -> SavedTasks:
    has_any = snapshot.clocks or snapshot.notes or snapshot.endings or snapshot.events
    if not has_any and snapshot.owed is None:
        return NO_TASKS
    anything = writer.registry.anything
    return SavedTasks(
        {key: float(clock) for key, clock in sorted(snapshot.clocks.items())},
        {key: dict(sorted(notes.items())) for key, notes in sorted(snapshot.notes.items())},
        {
            path: SavedEnding(
                isinstance(each.outcome, Succeed), each.origin, getattr(each.outcome, "reason", "")
            )
            for path, each in sorted(snapshot.endings.items())
        },
        [
            SavedEvent(
                writer.write(e.event, anything, _place(name, e.path)),
                e.path,
                e.stage,
                e.alone,
                e.wanted,
            )
            for e in snapshot.events
        ],
        snapshot.offer_due,
        snapshot.owed,
    )


def with_tasks(snapshot: Snapshot, saved: SavedBrain, reader: ValueReader) -> Snapshot:
    """Return the snapshot with the saved state of its tasks added."""
    tasks, anything = saved.tasks, reader.registry.anything
    _check(saved)
    if tasks is NO_TASKS:
        return snapshot
    return evolve(
        snapshot,
        clocks=tasks.clocks,
        notes=tasks.notes,
        endings={
            path: Ending(Succeed() if each.succeeded else Fail(each.reason), each.origin)
            for path, each in tasks.endings.items()
        },
        events=[
            KeptEntry(
                reader.read(each.event, anything, _place(saved.name, each.path)),
                each.path,
                each.step,
                each.alone,
                each.wanted,
            )
            for each in tasks.events
        ],
        offer_due=tasks.offer_due,
        owed=tasks.owed,
    )


def _place(name: str, path: str) -> Location:
    return Location(f"brain {name!r}, the event kept for {path!r}")


def _is_note(note: object) -> bool:
    if isinstance(note, list):
        return all(type(path) is str for path in note)
    return type(note) is int and note >= 0


def _check(saved: SavedBrain) -> None:
    place, tasks = Location(f"brain {saved.name!r}"), saved.tasks
    awake = {state.path for state in saved.states if state.awake}
    for key, clock in tasks.clocks.items():
        if (saved.time - clock if key.rpartition(": ")[0] in awake else clock) < 0:
            raise place.error(f"the timer of {key!r} starts in the future. The save is damaged.")
    for key, notes in tasks.notes.items():
        if not all(map(_is_note, notes.values())):
            raise place.error(
                f"a note on {key!r} is no count or list of paths. The save is damaged."
            )
    if (tasks.owed or 0) < 0:
        raise place.error(f"it is owed the time {tasks.owed}. The save is damaged.")
    for state in saved.states:
        has_ended = state.ended is not None
        if (has_ended or state.vacant) and not (has_ended and state.path in tasks.endings):
            raise place.error(f"{state.path!r} has ended, but not how. The save is damaged.")
