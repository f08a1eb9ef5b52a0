"""`Crowd`, the public face of this package."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from enum import Enum
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aikit.binding.providers import Provider
from aikit.blackboard import Key
from aikit.common.clock import checked_duration
from aikit.common.saving import SavesItself
from aikit.common.streams import checked_seed, unseeded
from aikit.crowd import views
from aikit.crowd.compiled.cache import addresses_of
from aikit.crowd.copies.contents import capture
from aikit.crowd.copies.copying_out import brain_of
from aikit.crowd.copies.installing import installed
from aikit.crowd.exclusion import Exclusion
from aikit.crowd.population import Population
from aikit.crowd.spawning import starting_values
from aikit.crowd.storage.cells import ContextField
from aikit.crowd.storage.context import ColumnOf, column_for, read_context
from aikit.crowd.storage.table import WordTable
from aikit.crowd.writing.program import write_program
from aikit.engine.tooling import Brain, Runnable, chart_of, program_of
from aikit.errors import DefinitionError, UsageError, WrongTypeError
from aikit.machine import Machine
from aikit.states import label

C = TypeVar("C")

_MAX_SPAWNED = 2**31


class Crowd(SavesItself, Generic[C]):
    """Very many agents of one machine, compiled, with their fields in NumPy columns.

    A tick gives what a `World` of the same agents would. Hooks and conditions must be numeric.

    machine, context: a machine, and the attrs class or dataclass of its context.
    providers, given: as for `bind`. An immutable value is each agent's first value for that field.
        An array is shared by all agents.
    squad_keys: the keys of the fields that have one value for each squad.
    seed: as for a `World` whose brains are named by their ids.
    shuffle: tick the agents in a new random order each time, as `World(shuffle=True)` does.
    cache: a folder in which compiled code is kept between runs.

    One `DefinitionError` lists all that a crowd cannot run, each with its file and line. If a
    global that a hook reads changes, or the machine is reloaded, the next call raises `UsageError`.

    >>> from attrs import define
    >>> from aikit import StateMachine, value
    >>> @define
    ... class Cell:
    ...     heat: float
    >>> forest = StateMachine[Cell]("forest", "green", "burning")
    >>> forest.go("green", to="burning", when=value(Cell, "heat") > 300)
    >>> crowd = Crowd(forest, Cell)
    >>> ids = crowd.spawn(3, heat=[20, 250, 400])
    >>> crowd["heat"] += 100
    >>> crowd.tick(1)
    >>> crowd.counts()
    {'green': 1, 'burning': 2}
    """

    _population: Population

    def __init__(
        self,
        machine: Machine[C],
        context: type[C],
        /,
        *providers: Provider,
        squad_keys: Iterable[Key[Any]] = (),
        seed: int | None = None,
        shuffle: bool = False,
        cache: str | os.PathLike[str] | None = None,
        **given: object,
    ) -> None:
        if not isinstance(machine, Runnable):
            raise WrongTypeError(
                f"Crowd({label(machine)}): give a machine, and then its context class."
            )
        counter = unseeded() if seed is None else checked_seed(seed, "Crowd()")
        self._compile(
            machine, context, providers, squad_keys, given, _checked_folder(cache), counter
        )
        self._population.shuffle = bool(shuffle)

    @property
    def ids(self) -> NDArray[np.int64]:
        """The agents' ids, in rising order. Every view and mask has its items in this order."""
        return views.frozen(self._population.ids[:])

    @property
    def time(self) -> float:
        """The sum of every `dt` so far."""
        return self._population.time

    @property
    def ticks(self) -> int:
        """How many ticks there have been."""
        return self._population.ticks

    def spawn(self, count: int, /, **values: object) -> NDArray[np.int64]:
        """Start `count` agents, and return their ids, which count from 0 and are never reused.

        Each keyword is a field, with `__` for a dot, and takes one value or one for each agent.
        With `squad_keys`, `squad=` gives each agent's squad as a number from 0.

        A wrong keyword raises `DefinitionError`, and nothing changes. An agent whose `enter` hook
        raises is left out, and the exceptions are raised as a group once the others have started.
        """
        if (
            not hasattr(count, "__index__")
            or isinstance(count, bool)
            or not 0 <= count < _MAX_SPAWNED
        ):
            raise DefinitionError(f"crowd.spawn({count!r}): give the number of agents, from 0.")
        count, program = int(count), self._population.program
        squads = None
        if program.table.squad:
            squads = views.checked_squads(values.get("squad", 0), count, "crowd.spawn(): squad")
            values = {k: v for k, v in values.items() if k != "squad" or not self._means_squad(k)}
        columns = starting_values(program.context, values, count)
        with self._running():
            self._end_views()
            if program.table.squad and squads is not None:
                self._population.store.have_squads(int(squads.max(initial=0)) + 1)
                columns[program.table.squad] = squads
            return self._population.spawn(count, columns)

    def despawn(self, who: ArrayLike, /) -> None:
        """Stop the agents of a mask, or of some ids, and remove them. Their `exit` hooks run.

        An id that is not there raises `MissingKeyError`, and nothing changes. This copies every
        column, so remove many agents at once.
        """
        if who is None:
            raise WrongTypeError(
                "crowd.despawn(None): give a mask, or ids. For all, give crowd.ids."
            )
        with self._running():
            rows = views.rows_of(self._population, who, "crowd.despawn()")
            if not len(rows):
                return
            self._end_views()
            is_sorted = np.all(rows[1:] > rows[:-1])
            self._population.despawn(
                rows if is_sorted else rows[np.sort(np.unique(rows, return_index=True)[1])]
            )

    def tick(self, dt: float) -> None:
        """Advance time by `dt`, and tick every agent in the order of their ids, or shuffled.

        Other threads can run meanwhile. An exception costs no other agent its turn, and the first
        ten are raised at the end as an ExceptionGroup, each with its agent, state and hook.
        """
        dt = checked_duration(dt, "crowd.tick: dt")
        with self._running():
            self._population.tick(dt)

    def send(self, event: str | Enum, /, *, to: ArrayLike | None = None) -> NDArray[np.bool_]:
        """Send an event now to all, or `to` a mask or some ids. Return the mask of who took it.

        The event is text or an enum member. Exceptions are raised as in `tick`.
        """
        if not isinstance(event, str | Enum):
            raise WrongTypeError(
                f"crowd.send({label(event)}): a crowd does not run class events. Send text or an "
                "enum member, and put any data into fields."
            )
        with self._running():
            rows = views.rows_of(self._population, to, "crowd.send()")
            taken = np.zeros(len(self), bool)
            taken[rows[self._population.send(event, rows)]] = True
        if len(rows) and not taken.any():
            program_of(self._population.program.machine).runtime.refuse_near_miss(event)
        return taken

    def rows(self, ids: ArrayLike, /) -> NDArray[np.intp]:
        """Return the index of each id in the views. An unknown id raises `MissingKeyError`."""
        rows = views.rows_of(self._population, ids, "crowd.rows()")
        return rows.reshape(np.shape(ids)) if np.size(ids) == len(rows) else rows

    def is_in(self, ref: object, /) -> NDArray[np.bool_]:
        """Return the mask of the agents in which a state or a machine is awake.

        `ref` is as for `brain.is_in`. One that the machine does not have raises `DefinitionError`.
        """
        chart = self._population.program.chart
        try:
            node = (
                chart.root if ref is chart.definition else chart.directory.resolve(ref, chart.root)
            )
        except DefinitionError as error:
            raise DefinitionError(f"crowd.is_in({label(ref)}): {error}") from None
        return views.awake_in(self._population, node)

    def counts(self) -> dict[str, int]:
        """Map the path of each leaf state to the number of agents in which it is awake."""
        nodes = self._population.program.placement.nodes
        return {
            node.path: int(np.count_nonzero(views.awake_in(self._population, node)))
            for node in nodes
            if not node.children
        }

    def brain(self, id: int, /) -> Brain[C]:
        """Return a copy of one agent as an ordinary brain, for `why_not` or to promote it.

        No hook runs. The brain has its own copy of its fields, and of the arrays that hooks write
        to. An unknown id raises `MissingKeyError`.
        """
        if not isinstance(id, int | np.integer) or isinstance(id, bool):
            raise WrongTypeError(f"crowd.brain({label(id)}): give one id.")
        self._check_not_reloaded()
        with self._exclusion:
            return brain_of(
                self._population, int(views.rows_of(self._population, id, "crowd.brain()")[0])
            )

    def column(self, path: str, /, *, write: bool = False) -> Any:
        """Return a keyword value that gives another `Crowd`'s hooks this one's `path` as an array.

        It is like `aikit.crowd.column`, and stays live when this crowd spawns, despawns or is
        restored. With `write=True`, those hooks may assign its items.
        """
        lent = ColumnOf(path, bool(write), self)
        place = f"crowd.{lent!r}"
        column_for(self._population.program.context.field(path, place), lent.write, place)
        return lent

    def recompile(self) -> None:
        """Compile again, after a reload or a change to a global that hooks read.

        The agents keep their fields and their states' data, so a state whose arguments were edited
        gets them when it is next entered. If they do not fit the machine as it is now, this raises
        `DefinitionError`, and nothing changes. Old views end, as at a spawn.
        """
        population = copy.copy(self)._population
        with self._exclusion:
            self._population = population
            self._end_views()

    def __getitem__(self, key: str | tuple[str, ArrayLike], /) -> NDArray[Any]:
        """Every agent's value of a field, such as "hp" or "body.x"; or with a mask or ids, some.

        For a number this is a view, which lasts until the next spawn or despawn. If the number may
        be None, it is a masked array. For anything else it is a read-only array of objects.
        """
        path, rows = self._path_and_rows(key)
        if path in self._views:
            array = self._views[path]
        elif self._means_squad(path):
            array = views.frozen(self._population.store[self._squad()].astype(np.int64))
        else:
            array = views.read(self._population, self._field(path))
            if array.flags.writeable:
                self._views[path] = array
        return array if rows is None else array[rows]

    def __setitem__(self, key: str | tuple[str, ArrayLike], value: object, /) -> None:
        """Assign a field of all agents, or with a mask or ids of some: one value, or one each."""
        (path, rows), population = self._path_and_rows(key), self._population
        place = f"crowd[{path!r}]"
        if rows is None and value is self._views.get(path, self):
            return  # as after `crowd["hp"] -= 1`
        with self._exclusion:
            if self._means_squad(path):
                squads = views.checked_squads(
                    value, len(self) if rows is None else len(rows), place
                )
                population.store.have_squads(int(squads.max(initial=0)) + 1)
                population.store[self._squad()][slice(None) if rows is None else rows] = squads
            else:
                views.write(population, self._field(path), rows, value, place)

    def __len__(self) -> int:
        return self._population.store.count

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> NoReturn:
        raise WrongTypeError(
            "a crowd has no items. Use crowd.ids, and crowd.brain(id) for one agent."
        )

    def __repr__(self) -> str:
        name = self._population.program.machine.name
        return f"<Crowd of {name!r}: {len(self):,} agents at tick {self.ticks}>"

    def __getstate__(self) -> tuple[Any, ...]:
        program = self._population.program
        arguments = program.machine, self._context, program.context.squad_keys, self._cache
        with self._exclusion:
            return *arguments, program.context.keywords, capture(self._population)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        machine, context, squad_keys, cache, keywords, contents = state
        self._compile(machine, context, (), squad_keys, keywords, cache, 0)
        self._population = installed(self._population, contents)

    def _saved(self) -> dict[str, Any]:
        from aikit.saves.crowds import write_crowd

        with self._exclusion:
            return write_crowd(self._population)

    def _restore(self, data: dict[str, Any], renamed: Mapping[str, str | None] | None) -> None:
        from aikit.saves.crowds import read_crowd

        with self._exclusion:
            self._population = read_crowd(data, self._population, renamed)
            self._end_views()

    def _compile(
        self,
        machine: Machine[C],
        context: type[C],
        providers: Sequence[Provider],
        squad_keys: Iterable[Key[Any]],
        given: dict[str, object],
        cache: Path | None,
        seed: int,
    ) -> None:
        table = WordTable()
        program = write_program(
            machine, read_context(context, providers, squad_keys, given, table), table
        )
        addresses = addresses_of(program.source, list(table.functions), cache)
        self._population = Population(program, addresses, seed, shuffle=False)
        self._context, self._cache = context, cache
        self._exclusion = Exclusion()
        self._views: dict[str, NDArray[Any]] = {}

    @contextmanager
    def _running(self) -> Iterator[None]:
        """Guard a call of compiled code: check that it is current, and lock the columns it uses."""
        table = self._population.program.table
        with self._exclusion, ExitStack() as others:
            for lender in {each.lender for each in table.borrowed}:
                assert isinstance(lender, Crowd)
                others.enter_context(lender._exclusion)
            self._check_not_reloaded()
            table.assumptions.check()
            self._population.scripts.keep_within_bounds()
            self._population.store.describe_shared()
            yield

    def _lend(self, path: str) -> NDArray[Any]:
        return self._population.store[self._field(path).columns[0]]

    def _end_views(self) -> None:
        """Make the views that were handed out read-only, since a write to them would be lost."""
        for array in self._views.values():
            views.frozen(array)
        self._views = {}

    def _path_and_rows(self, key: Any) -> tuple[str, NDArray[np.intp] | None]:
        path, who = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
        if not isinstance(path, str):
            raise WrongTypeError(
                f"crowd[{label(key)[:40]}]: give a field, as in crowd['hp'] or crowd['hp', ids]. "
                "For one agent, use crowd.brain(id)."
            )
        return path, None if who is None else views.rows_of(
            self._population, who, f"crowd[{path!r}]"
        )

    def _field(self, path: str) -> ContextField:
        field = self._population.program.context.field(path, f"crowd[{path!r}]")
        if not field.columns:
            raise DefinitionError(
                f"crowd[{path!r}]: it is {field.kind} for all agents, and no column."
            )
        return field

    def _squad(self) -> Any:
        return self._population.program.table.squad

    def _means_squad(self, path: str) -> bool:
        """Whether `path` means the agents' squad numbers, and not a field called "squad"."""
        record = self._population.program.context.record
        own = dict(zip(record.names, record.kinds, strict=True)).get(path)
        return path == "squad" and self._squad() is not None and not (own and own.dtypes)

    def _check_not_reloaded(self) -> None:
        program = self._population.program
        if chart_of(program.machine) is not program.chart:
            raise UsageError(
                f"machine {program.machine.name!r} has been reloaded since its crowd was compiled. "
                "Call crowd.recompile(), which keeps the agents."
            )


def _checked_folder(cache: object) -> Path | None:
    if cache is None:
        return None
    if not isinstance(cache, str | os.PathLike) or Path(cache).is_file():
        raise WrongTypeError(f"Crowd(): cache is {cache!r}. Give the path of a folder.")
    return Path(cache).absolute()
