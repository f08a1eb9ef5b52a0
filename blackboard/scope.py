"""A board's place in its tree, and how it finds a key up the chain."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Self

from aikit.blackboard.cells import Cell
from aikit.blackboard.key import Key, checked_key, clash, option_clash
from aikit.blackboard.port import Port
from aikit.blackboard.tree import BoardTree
from aikit.common.scopes import ScopeNode, attach, lineage, parent_of
from aikit.errors import (
    DefinitionError,
    MissingKeyError,
    UsageError,
    WrongTypeError,
    did_you_mean,
    with_details,
)


class BoardScope(ScopeNode):
    """The data of a `Blackboard`, which is its only subclass, and the look-ups in that data."""

    __slots__ = ("_cells", "_closed", "_links", "_name", "_origin", "_ports", "_tree", "_writes")
    _copied = __slots__

    def _set_up(self, name: str, parent: Self | None, writes: Iterable[Key[Any]] | None) -> None:
        attach(self, parent, name)
        self._name = name
        self._tree: BoardTree = BoardTree() if parent is None else parent._tree
        self._writes = None if writes is None else frozenset(writes)
        self._closed = False
        # Both go by the key's name, whose hash is cached; hashing a Key would be a Python call.
        self._cells: dict[str, Cell] = {}
        self._ports: dict[str, Port] = {}
        # The ports that bound and shared fields have used.
        self._links: dict[str, Port] = {}
        # The path at which the board was made, once it has moved. A restore identifies it by that.
        self._origin: str | None = None

    @property
    def name(self) -> str:
        """The name that this board was made with."""
        return self._name

    @property
    def _path(self) -> str:
        """The names from the root down, which identify a board: `root/red/ana`."""
        return "/".join(board._name for board in reversed([*lineage(self)]))

    @property
    def _place(self) -> str:
        return f"board {self._path!r}"

    def _check_open(self) -> None:
        if self._closed:
            raise UsageError(
                f"{self._place} is closed. Stop the brains that use a board before closing it."
            )

    def _find(self, key: Key[Any]) -> Port | None:
        """Return the port for a key, or None if it is undeclared. Raise if it clashes."""
        try:
            port = self._ports[key.name]
            if port.cell.asked_with is key:
                return port
        except (KeyError, AttributeError):
            pass
        cell = self._cell_for(key)
        return None if cell is None else self._port_to(cell)

    def _port_to(self, cell: Cell) -> Port:
        name = cell.key.name
        if name not in self._ports:
            self._ports[name] = cell.new_port(self)
        return self._ports[name]

    def _cell_for(self, key: Key[Any]) -> Cell | None:
        """Like `_cell_of_type`, but also raise if the key has other options than declared."""
        cell = self._cell_of_type(key)
        if cell is not None and cell.asked_with is not key:
            if problem := option_clash(key, cell.key):
                raise DefinitionError(
                    f"{self._place}: {problem} on {cell.board._place}. Make the key once, and use "
                    "that one everywhere."
                )
            cell.asked_with = key
        return cell

    def _cell_of_type(self, key: Key[Any]) -> Cell | None:
        """Return the nearest cell with the key's name, or None. Raise if it has another type."""
        self._check_open()
        if type(key) is not Key:
            checked_key(key, self._place)
        cell = self._cell_named(key.name)
        if cell is not None and cell.asked_with is not key:
            self._check_type(key, cell)
        return cell

    def _cell_named(self, name: str) -> Cell | None:
        board: BoardScope | None = self
        while board is not None and name not in board._cells:
            board = parent_of(board)
        return None if board is None else board._cells[name]

    def _visible(self) -> list[Cell]:
        self._check_open()
        cells: dict[str, Cell] = {}
        for board in lineage(self):
            for name, cell in board._cells.items():
                cells.setdefault(name, cell)
        return list(cells.values())

    def _find_cells_again(self) -> None:
        """Point each port at the cell that its key has now, and drop those whose key has gone."""
        for name, port in list(self._ports.items()):
            cell = self._cell_named(name)
            if cell is not None and cell.key == port.cell.key:
                port.aim(cell)
            else:
                self._ports.pop(name).close()
                self._links.pop(name, None)

    def _check_type(self, key: Key[Any], cell: Cell) -> None:
        if key != cell.key:
            raise WrongTypeError(
                f"{self._place}: {clash(key, cell.key)} on {cell.board._place}. "
                "Use one type for the name, or rename one of the keys."
            )

    def _key_names(self) -> Iterator[str]:
        return (name for board in lineage(self) for name in board._cells)

    def _undeclared(self, key: Key[Any], lead: str = "", *, by_use: bool = True) -> MissingKeyError:
        """The error for a key that no board has. `by_use` is whether a write would declare it."""
        fix = (
            "Write a value first, or declare() the key."
            if by_use and self._parent is None
            else "Add it to keys=[...] of this board to keep it here, or of one above to share it."
        )
        return with_details(
            MissingKeyError(
                f"{lead}key {key.name!r} is not declared on {self._place} or above it."
            ),
            lambda: f"{did_you_mean(key.name, self._key_names())} {fix}",
        )
