"""Save, restore and revive."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import check_quiet
from aikit.common.saving import SavesItself, restore_into, save_of
from aikit.engine.tooling import (
    Brain,
    Fitter,
    Snapshot,
    check_me,
    check_needs,
    install_all,
    kept_events,
    returned_by,
    unstarted,
)
from aikit.errors import WrongTypeError
from aikit.machine import Startable
from aikit.saves.boards import restore_board, write_tree
from aikit.saves.brains import chart_in, check_idle, keep_shared_fields, read_brains, write_brains
from aikit.saves.contexts import ContextWriter, name_boards
from aikit.saves.holders import Assignments, find_holders
from aikit.saves.records import (
    SavedBrain,
    SavedPart,
    SavedTables,
    SavedTree,
    SavedWorld,
    from_data,
    tables_in,
    to_data,
)
from aikit.saves.renames import Renames
from aikit.saves.restoring import check_whole, read_over, restoring
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.registry import Listed, Registry
from aikit.saves.values.sharing import move_to_table
from aikit.saves.values.writing import ValueWriter
from aikit.saves.worlds import Spawn, check_resting, restore_world, write_world
from aikit.states import label
from aikit.world.api import World

C = TypeVar("C")

Saveable: TypeAlias = Brain[Any] | Blackboard | World | SavesItself  # a Crowd


def save(
    subject: Saveable, *, types: Iterable[Listed] = (), only_marked: bool = False
) -> dict[str, Any]:
    """Return plain JSON data for a brain, a board and those below it, a world or a crowd.

    types: the classes and `state(...)` objects that no annotation or machine mentions, and a
        `Hook` for each class that needs one.
    only_marked: for a game that saves its own objects. A context's field with no mark then
        counts as `Unsaved`.

    Call it between ticks, or it raises `UsageError`. Raises `SaveError` for a value that would not
    come back, a context's field that needs a mark and has none, and a `Script` that is not
    `restartable`.

    >>> from aikit import StateMachine
    >>> from aikit.saves import restore
    >>> brain = StateMachine("door", "shut", "open").start(None)
    >>> quick_save = save(brain)
    >>> brain.go("open"), brain.state
    (True, 'open')
    >>> restore(brain, quick_save); brain.state
    'shut'
    """
    _check_between_steps(subject, "save")
    writer = ValueWriter(Registry(types))
    if isinstance(subject, SavesItself):
        return save_of(subject)
    check_whole(subject)
    if isinstance(subject, Blackboard):
        name_boards(subject, writer)
        return _finished(write_tree(subject, writer), [], [], writer)
    if isinstance(subject, World):
        name_boards(subject.board, writer)
        contexts = ContextWriter(subject, writer, subject.board, only_marked)
        world = write_world(subject, contexts, writer)
        return _finished(world, [each.brain for each in world.agents], contexts.parts(), writer)
    writer.registry.learn(chart_in(subject))
    if kept_events(subject):
        writer.registry.learn_events(())
    contexts = ContextWriter([subject], writer, None, only_marked)
    brains = write_brains([subject], contexts, writer)
    return _finished(brains[0], brains, contexts.parts(), writer)


def restore(
    subject: Saveable,
    data: dict[str, Any],
    *,
    types: Iterable[Listed] = (),
    renamed: Mapping[str, str | None] | None = None,
    spawn: Spawn | None = None,
) -> None:
    """Put `subject` back as it was when `save` gave `data`. No hook or observer runs.

    types: as for `save`. It may also list keys that a root board has not declared yet.
    renamed: maps old paths and names to new ones, or to None to forget them.
    spawn: for a world, `spawn(name)` gives the (machine, context) of each saved agent that is not
        there now.

    A world's waiting messages become those of the save. A state gets its token back even from a
    pool that is full by now, and nobody else then gets one until the pool is within its capacity.

    Raises `SaveError` if the save does not fit, and then nothing has changed. What a running
    script's `finally` raises comes once the restore is complete.
    """
    _check_between_steps(subject, "restore")
    if spawn is not None and not (callable(spawn) and isinstance(subject, World)):
        raise WrongTypeError(
            f"restore({subject!r}, spawn={label(spawn)}): only a world takes spawn, "
            "as a function from a name to its (machine, context)."
        )
    registry, renames = Registry(types), Renames(renamed)
    if isinstance(subject, SavesItself):
        restore_into(subject, data, renamed)
        return
    with restoring(subject) as failures:
        if isinstance(subject, World):
            world = from_data(data, SavedWorld)
            reader = ValueReader(registry, renames, tables_in(data))
            restore_world(subject, world, reader, spawn, failures)
        elif isinstance(subject, Blackboard):
            tree = from_data(data, SavedTree)
            restore_board(subject, tree, ValueReader(registry, renames, tables_in(data)))
        else:
            brain = from_data(data, SavedBrain)
            reader = ValueReader(registry, renames, tables_in(data))
            _restore_brain(subject, brain, reader, failures)


def revive(
    machine: Startable[C],
    ctx: C,
    data: dict[str, Any],
    *,
    name: str | None = None,
    types: Iterable[Listed] = (),
    renamed: Mapping[str, str | None] | None = None,
) -> Brain[C]:
    """Make a new brain of `machine` on `ctx`, in the state that `data` holds. No hook runs.

    It has the saved name, unless `name` gives another. `types` and `renamed` are as for `restore`.
    Raises `SaveError` if the save does not fit the machine.
    """
    if not isinstance(machine, Startable):
        raise WrongTypeError(f"revive({label(machine)}): give a StateMachine or a Parallel.")
    if name is not None and not isinstance(name, str):
        raise WrongTypeError(f"revive(name={name!r}): give the name as text.")
    saved = from_data(data, SavedBrain)
    brain: Brain[C] = unstarted(machine, ctx, name or saved.name)
    check_needs(brain)
    reader = ValueReader(Registry(types), Renames(renamed), tables_in(data))
    _restore_brain(brain, saved, reader, [])
    return brain


def _finished(
    record: SavedBrain | SavedTree | SavedWorld,
    brains: list[SavedBrain],
    parts: list[SavedPart],
    writer: ValueWriter,
) -> dict[str, Any]:
    """Return the data of a save, in which a value held in several places is written once."""
    if repeated := writer.repeated():
        keep_shared_fields(brains, repeated)
    steps = [[list(step) for step in listed] for listed in writer.step_lists]
    data = to_data(record, SavedTables(parts, steps=steps))
    if repeated and (table := move_to_table(data, repeated)):
        data["shared"] = table
    return data


def _restore_brain(
    brain: Brain[Any], saved: SavedBrain, reader: ValueReader, failures: list[Exception]
) -> None:
    check_me(brain)
    reader.registry.learn(chart_in(brain))
    if saved.tasks.events:
        reader.registry.learn_events(())

    def read(fields: Assignments) -> list[tuple[Fitter, Snapshot]]:
        # The fields go first, as a limit may read them.
        fields.read(find_holders([(brain.ctx, saved)], reader), reader)
        return read_brains([(brain, saved)], reader, returned_by([brain]))

    install_all(read_over([brain], read, failures))


def _check_between_steps(subject: object, verb: str) -> None:
    if isinstance(subject, World):
        check_resting(subject, verb)
    elif isinstance(subject, Blackboard):
        check_quiet(subject, verb)
    elif isinstance(subject, Brain):
        check_idle(subject, verb)
    elif not isinstance(subject, SavesItself):
        raise WrongTypeError(
            f"{verb}({label(subject)}): give a Brain, a Blackboard, a World or a Crowd."
        )
