"""How a brain's tasks stand, and the events that it keeps, to a record and back."""

from attrs import evolve

from aikit.engine.tooling import Ending, KeptEntry, Snapshot
from aikit.saves.places import Location
from aikit.saves.records import SavedBrain, SavedEnding, SavedEvent, SavedProgress, SavedTasks
from aikit.saves.renames import Renames
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.writing import ValueWriter
from aikit.states import Fail, Succeed


def write_tasks(snapshot: Snapshot, name: str, writer: ValueWriter) -> SavedTasks:
    anything = writer.registry.anything
    return SavedTasks(
        {
            key: SavedProgress(float(used), rounds)
            for key, (used, rounds) in sorted(snapshot.progress.items())
        },
        dict(sorted(snapshot.woke.items())),
        {
            path: SavedEnding(
                isinstance(each.outcome, Succeed), each.origin, getattr(each.outcome, "reason", "")
            )
            for path, each in sorted(snapshot.endings.items())
        },
        dict(sorted(snapshot.picks.items())),
        [
            SavedEvent(
                writer.write(e.event, anything, _place(name, e.path)), e.path, e.stage, e.alone
            )
            for e in snapshot.events
        ],
        snapshot.offer_due,
    )


def with_tasks(snapshot: Snapshot, saved: SavedBrain, reader: ValueReader) -> Snapshot:
    """The snapshot with what the save says of tasks, under today's names."""
    tasks, renames, anything = saved.tasks, reader.renames, reader.registry.anything
    _check(saved)

    def path(old: str) -> str:
        new = renames.path(old)
        return "/" if new is None else new  # no state has that path

    return evolve(
        snapshot,
        progress={
            stage_key(key, renames): (each.used, each.rounds)
            for key, each in tasks.progress.items()
        },
        woke={stage_key(key, renames): time for key, time in tasks.woke.items()},
        endings={
            path(old): Ending(
                Succeed() if each.succeeded else Fail(each.reason), path(each.origin), 0.0
            )
            for old, each in tasks.endings.items()
        },
        picks={path(old): [*map(path, picks)] for old, picks in tasks.picks.items()},
        events=[
            KeptEntry(
                reader.read(each.event, anything, _place(saved.name, each.path)),
                path(each.path),
                each.step and stage_key(each.step, renames),
                each.alone,
            )
            for each in tasks.events
        ],
        offer_due=tasks.offer_due,
    )


def stage_key(old: str, renames: Renames) -> str:
    path, _, kind = old.rpartition(": ")
    new = renames.path(path)
    return f"{'/' if new is None else new}: {kind}"


def _place(name: str, path: str) -> Location:
    return Location(f"brain {name!r}, the event kept for {path!r}")


def _check(saved: SavedBrain) -> None:
    place, tasks = Location(f"brain {saved.name!r}"), saved.tasks
    for key, each in tasks.progress.items():
        if each.used < 0 or each.rounds < 0:
            raise place.error(f"the progress of {key!r} is negative. The save is damaged.")
    for state in saved.states:
        if state.ended is not None and state.path not in tasks.endings:
            raise place.error(f"{state.path!r} has ended, but not how. The save is damaged.")
