"""Facts: a key that holds many values, each under an id, with a confidence that fades."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, MutableMapping
from functools import partial
from itertools import islice
from numbers import Real
from reprlib import recursive_repr
from typing import Any, Generic, TypeVar, cast

from attrs import frozen
from typing_extensions import TypeForm

from aikit.binding.live import ABSENT, NO_STORE, Absent
from aikit.blackboard.beliefs import Belief, BeliefCell
from aikit.blackboard.cells import Cell
from aikit.blackboard.key import Key, checked_ttl
from aikit.blackboard.port import Port
from aikit.blackboard.scope import BoardScope
from aikit.errors import DefinitionError, MissingKeyError, WrongTypeError
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import classes_of, is_hashable, misfit

K = TypeVar("K")
V = TypeVar("V")

# Two confidences that differ by less than this differ only by the rounding of the clock.
_ROUNDING = 1e-6
_MAX_PRINTED = 20


@frozen
class Fact(Generic[K, V]):
    """One entry of a `Facts` key: its `id`, its `value`, and its `confidence` when it was read."""

    id: K
    value: V
    confidence: float


class FactMap(MutableMapping[K, V]):
    """The entries of a `Facts` key, as `board[KEY]`, a `shared` attribute or a bound field gives.

    It is live: it reads and writes through the board that it came from, with that board's rights,
    and follows the board when it moves. `facts[id] = value` always writes, with confidence 1 and
    the key's `ttl`. Deleting an id that is not there does nothing, since it may just have expired.
    `dict(facts)` is a snapshot.
    """

    def __init__(self, port: _FactsPort) -> None:
        self._board, self._key, self._last_port = port.board, port.cell.key, port

    def note(
        self, id: K, value: V, *, confidence: float = 1.0, ttl: float | Absent | None = ABSENT
    ) -> None:
        """Write an entry, unless the one that is there has more confidence now.

        `confidence` is from 0 to 1. `ttl` is the key's unless given, and None lasts for good. The
        entry keeps its old expiry if that is the later one, so a note never cuts it short. A wrong
        option, id or value raises `DefinitionError`.
        """
        port = self._port()
        new = port.checked_belief(id, value)
        place = f"note() on key {self._key.name!r}"
        if not (isinstance(confidence, float | Real) and 0 <= confidence <= 1):
            raise DefinitionError(f"{place}: confidence is {confidence!r}. Give 0 to 1.")
        lasts = new.ttl if ttl is ABSENT else checked_ttl(ttl, place)
        new = new._replace(confidence=float(confidence), ttl=lasts)
        if (old := port.cell.beliefs.get(id)) is not None:
            if _is_stronger(old.confidence_at(new.written), new.confidence):
                return
            deadline = port.cell.tree.deadline
            if new.ttl is not None and (
                old.ttl is None or deadline(old.since, old.ttl) > deadline(new.since, new.ttl)
            ):
                new = new._replace(since=old.since, ttl=old.ttl)
        port.store({id: new})

    def best(self) -> Fact[K, V] | None:
        """Return the entry with the most confidence now (of equals, the oldest id), or None."""
        cell = self._port().cell
        best: Fact[Any, V] | None = None
        for id, belief in cell.beliefs.items():
            confidence = belief.confidence_at(cell.tree.now)
            if best is None or _is_stronger(confidence, best.confidence):
                best = Fact(id, belief.value, confidence)
        return best

    def confidence(self, id: K) -> float:
        """Return the confidence that an entry has now, or 0 if there is none."""
        cell = self._port().cell
        return cell.beliefs[id].confidence_at(cell.tree.now) if id in cell.beliefs else 0.0

    def update(self, other: Any = (), /, **more: V) -> None:
        """Write several entries. If one is refused, none is written."""
        port = self._port()
        port.store({id: port.checked_belief(id, x) for id, x in dict(other, **more).items()})

    def clear(self) -> None:
        """Delete every entry."""
        self._port().delete()

    def __getitem__(self, id: K) -> V:
        belief = self._port().cell.beliefs.get(id)
        if belief is None:
            raise MissingKeyError(
                f"{self._board._place}: key {self._key.name!r} has no entry {id!r}. "
                "Use get(), or test with `in` first."
            )
        return belief.value  # type: ignore[no-any-return]

    def __setitem__(self, id: K, value: V) -> None:
        port = self._port()
        belief = port.checked_belief(id, value)
        port.store({id: belief})

    def __delitem__(self, id: K) -> None:
        port = self._port()
        port.check_right()
        port.cell.remove(id, self._board)
        port.cell.tree.deliver()

    def __contains__(self, id: object) -> bool:
        return id in self._port().cell.beliefs

    def __iter__(self) -> Iterator[K]:
        return iter(self._port().cell.beliefs)

    def __len__(self) -> int:
        return len(self._port().cell.beliefs)

    @recursive_repr()
    def __repr__(self) -> str:
        cell = None if self._board._closed else self._board._cell_named(self._key.name)
        if not isinstance(cell, BeliefCell):
            return f"<{self._key!r}, out of reach>"
        shown = [f"{id!r}: {x.value!r}" for id, x in islice(cell.beliefs.items(), _MAX_PRINTED)]
        return "{" + ", ".join(shown + ["..."] * (len(cell.beliefs) > _MAX_PRINTED)) + "}"

    def _port(self) -> _FactsPort:
        port = self._last_port
        # A port is closed with its board, and when a move or a restore takes its key away.
        if port.reads is NO_STORE:
            if (cell := self._board._cell_of_type(self._key)) is None:
                raise self._board._undeclared(self._key)
            port = self._last_port = cast(_FactsPort, self._board._port_to(cell))
        return port


class Facts(Key[FactMap[K, V]], Generic[K, V]):
    """A key that holds many values, each under an id. It reads as a `FactMap`.

    >>> from aikit.blackboard import Blackboard, Facts
    >>> THREATS = Facts("threats", str, tuple[int, int], ttl=8.0)
    >>> board = Blackboard(keys=[THREATS])
    >>> board[THREATS]["player"] = (3, 4)
    >>> board[THREATS].note("dog", (9, 1), confidence=0.4, ttl=3)
    >>> board.advance(2.0)
    >>> board[THREATS].best()
    Fact(id='player', value=(3, 4), confidence=0.75)

    - `id_type` and `value_type` are checked at each write, shallowly. Ids must be hashable.
    - `ttl` is how long each entry lasts after its last write. Its confidence falls in a line to 0
      until then. With None it lasts for good, and does not fall.
    - `save=False` leaves the key out of saves.

    Assigning a mapping to the key replaces all its entries. A wrong option raises
    `DefinitionError`.
    """

    __slots__ = ("_ids", "_values", "id_type", "value_type")

    id_type: object
    value_type: object
    # Plain keys of those two types, which check an id and a value.
    _ids: Key[Any]
    _values: Key[Any]

    def __init__(
        self,
        name: str,
        id_type: TypeForm[K],
        value_type: TypeForm[V],
        *,
        ttl: float | None = None,
        save: bool = True,
    ) -> None:
        ids: Key[Any] = Key(name, id_type)
        values: Key[Any] = Key(name, value_type)
        if any(cls.__hash__ is None for cls in classes_of(id_type)):
            raise WrongTypeError(
                f"key {name!r}: an id of type {type_name(id_type)} cannot be hashed. "
                "Use a type such as str, int, a tuple or a frozen class."
            )
        generic: Any = FactMap
        super().__init__(name, generic[id_type, value_type], ttl=ttl, save=save)
        # This makes the key unequal to a plain key whose type happens to be that `FactMap`.
        own = {"_canonical": (ids._canonical, values._canonical), "_ids": ids, "_values": values}
        for attribute, each in (own | {"id_type": id_type, "value_type": value_type}).items():
            object.__setattr__(self, attribute, each)

    def _check(self, value: object, place: str) -> None:
        if not isinstance(value, Mapping):
            raise WrongTypeError(
                f"{place}: key {self.name!r} cannot be given {misfit(value, Mapping)}. "
                "Give a mapping of ids to values, which replaces all its entries."
            )
        for id, each in value.items():
            if problem := self._entry_problem(id, each):
                raise WrongTypeError(f"{place}: {problem}")

    def _entry_problem(self, id: object, value: object) -> str | None:
        """Return why this id and value cannot be an entry, or None if they can."""
        if not self._ids._accepts(id) or not is_hashable(id):
            return (
                f"key {self.name!r} cannot have the id {misfit(id, self.id_type)}. "
                f"Give {type_name(self.id_type)} that can be hashed."
            )
        if not self._values._accepts(value):
            return (
                f"key {self.name!r} cannot hold {misfit(value, self.value_type)} under {id!r}. "
                f"Give {type_name(self.value_type)}."
            )
        return None

    def __repr__(self) -> str:
        return f"Facts({self.name!r}, {type_name(self.id_type)}, {type_name(self.value_type)})"

    def __reduce__(self) -> tuple[Any, ...]:
        make = partial(Facts, ttl=self.ttl, save=self.save)
        return make, (self.name, self.id_type, self.value_type)


class _FactsCell(BeliefCell):
    __slots__ = ()

    key: Facts[Any, Any]

    def new_port(self, board: BoardScope) -> Port:
        return _FactsPort(board, self)


class _FactsPort(Port):
    """A `Facts` key as one board sees it. Its value is a `FactMap`, and is always there."""

    __slots__ = ("facts",)

    cell: _FactsCell

    def __init__(self, board: BoardScope, cell: Cell) -> None:
        super().__init__(board, cell)
        self.facts: FactMap[Any, Any] = FactMap(self)

    def read(self, default: object) -> object:
        return self.get()

    def get(self) -> object:
        self.board._check_open()
        return self.facts

    def peek(self) -> object:
        return self.facts

    def write(self, value: Any) -> None:
        self.check_right()
        self.cell.key._check(value, self.board._place)
        self.cell.replace({id: self._belief(each) for id, each in value.items()}, self.board)
        self.cell.tree.deliver()

    def delete(self) -> None:
        self.write({})

    def checked_belief(self, id: object, value: object) -> Belief:
        """Make the belief for a plain write. Raise if the board may not write this entry."""
        self.check_right()
        if problem := self.cell.key._entry_problem(id, value):
            raise WrongTypeError(f"{self.board._place}: {problem}")
        return self._belief(value)

    def store(self, beliefs: Mapping[Hashable, Belief]) -> None:
        """Write checked entries, and then tell the observers."""
        cell = self.cell
        for id, belief in beliefs.items():
            cell.store(id, belief, self.board)
        if cell.tree.news:
            cell.tree.deliver()

    def _belief(self, value: object) -> Belief:
        now = self.cell.tree.now
        return Belief(value, 1.0, now, now, self.cell.key.ttl, self.writer)

    def __getstate__(self) -> tuple[object, ...]:
        return super().__getstate__(), self.facts

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        super().__setstate__(state[0])
        self.facts = state[1]


def new_cell(key: Key[Any], board: BoardScope) -> Cell:
    """Make the cell in which a board keeps a plain key or a `Facts` key."""
    return _FactsCell(key, board) if isinstance(key, Facts) else Cell(key, board)


def _is_stronger(one: float, other: float) -> bool:
    return one > other * (1 + _ROUNDING)
