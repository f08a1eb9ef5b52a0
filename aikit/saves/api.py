"""Save, restore and revive."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from aikit.blackboard import Blackboard
from aikit.blackboard.inspection import check_quiet, undone_on_error
from aikit.common.saving import SavesItself, restore_into, save_of
from aikit.engine.tooling import (
    Brain,
    Fitter,
    Snapshot,
    check_me,
    check_needs,
    held_by,
    install_all,
    kept_events,
    unstarted,
)
from aikit.errors import WrongTypeError
from aikit.machine import Startable
from aikit.saves.boards import restore_tree, write_tree
from aikit.saves.brains import chart_in, check_idle, read_brain, write_brain
from aikit.saves.contexts import Assignments
from aikit.saves.pending import read_over
from aikit.saves.records import SavedBrain, SavedTree, SavedWorld, from_data, to_data
from aikit.saves.renames import Renames
from aikit.saves.values.reading import ValueReader
from aikit.saves.values.registry import Listed, Registry
from aikit.saves.values.writing import ValueWriter
from aikit.saves.worlds import Spawn, check_resting, restore_world, write_world
from aikit.states import label
from aikit.world.api import World

C = TypeVar("C")

Saveable: TypeAlias = Brain[Any] | Blackboard | World | SavesItself  # a Crowd


def save(subject: Saveable, *, types: Iterable[Listed] = ()) -> dict[str, Any]:
    """Plain JSON data for a brain, a board with those below it, a world or a crowd, between ticks.

    types: the classes and `state(...)` objects that no annotation or machine mentions, and a
        `Hook` for each class that needs one.

    Raises `SaveError` for a value that would not come back, and for a subject in mid-step.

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
    if isinstance(subject, World):
        return to_data(write_world(subject, writer))
    if isinstance(subject, Blackboard):
        return to_data(write_tree(subject, writer))
    writer.registry.learn(chart_in(subject))
    if kept_events(subject):
        writer.registry.learn_events(())
    return to_data(write_brain(subject, writer))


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

    Raises `SaveError` if the save does not fit, and then nothing has changed.
    """
    _check_between_steps(subject, "restore")
    if spawn is not None and not (callable(spawn) and isinstance(subject, World)):
        raise WrongTypeError(
            f"restore({subject!r}, spawn={label(spawn)}): only a world takes spawn, "
            "as a function from a name to its (machine, context)."
        )
    reader = ValueReader(Registry(types), Renames(renamed))
    if isinstance(subject, SavesItself):
        restore_into(subject, data, renamed)
    elif isinstance(subject, World):
        restore_world(subject, from_data(data, SavedWorld), reader, spawn)
    elif isinstance(subject, Blackboard):
        with undone_on_error(subject):
            restore_tree(subject, from_data(data, SavedTree), reader)
    else:
        _restore_brain(subject, from_data(data, SavedBrain), reader)


def revive(
    machine: Startable[C],
    ctx: C,
    data: dict[str, Any],
    *,
    name: str | None = None,
    types: Iterable[Listed] = (),
    renamed: Mapping[str, str | None] | None = None,
) -> Brain[C]:
    """A new brain of `machine` on `ctx`, in the state that `save` gave as `data`. No hook runs.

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
    _restore_brain(brain, saved, ValueReader(Registry(types), Renames(renamed)))
    return brain


def _restore_brain(brain: Brain[Any], saved: SavedBrain, reader: ValueReader) -> None:
    check_me(brain)
    reader.registry.learn(chart_in(brain))
    if saved.tasks.events:
        reader.registry.learn_events(())

    def read(fields: Assignments) -> tuple[Fitter, Snapshot]:
        fields.read(brain.ctx, brain.name, saved.context, reader)  # first, as a limit may read them
        return read_brain(saved, brain, reader, Counter(held_by(brain)))

    install_all([read_over([brain], read)])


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
