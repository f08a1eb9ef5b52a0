"""The table: one array of 64-bit words, through which compiled code finds everything.

Addresses are never compiled in, so columns can grow, and one compiled machine serves many crowds.
Compiled code sees the table and a row as an `AgentRef`, whose attributes are words and columns.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from math import nan
from typing import Any, Final, TypeAlias, get_type_hints

from attrs import Factory, define, frozen
from numpy.typing import NDArray

from aikit.crowd.storage.assumptions import Assumptions
from aikit.crowd.storage.kinds import EveryAgent, ValueKind
from aikit.crowd.storage.origins import Origins

Words: TypeAlias = list[int]  # in compiled code, a pointer to more words

MAX_DETAILS = 32  # the most numbers that a failure can pass to its exception
MAX_SQUADS = 2**24
MAX_REPORTED = 10  # the most exceptions that one call raises

# The ways to reach an attribute of an AgentRef. A FIXED word does not change while compiled code
# runs.
COLUMN, WORD, FIXED, POINTER = "c", "w", "k", "p"


class AgentRef:
    """An agent as compiled code sees it. These attributes are the first words of every table.

    Generated code adds attributes such as `hp__c61f8`, whose names say where they are: this one is
    the column of float64 whose address is in word 61.
    """

    row: int  # passed beside the table, and not stored in it
    id: int  # a column
    stream: int  # a column

    now: float  # the time of the agent that is running
    dt: Final[float] = 0
    board_time: Final[float] = 0
    count: Final[int] = 0

    # Agents that were spawned between the same two ticks are a cohort, and share one time.
    cohorts: Final[int] = 0
    starts: Words  # the first row of each cohort, and then `count`
    times: Final[int] = 0  # the address of a time for each cohort
    rows: Words  # the rows that `visit` goes through
    row_times: Final[int] = 0  # the address of a time for each of those
    visits: Final[int] = 0  # the number of `rows`
    task: Final[int] = 0  # the function that `visit` calls
    results: Final[int] = 0  # the address of a byte for each of `rows`

    directory: Words  # the address of each column, by its number
    scripts: Words
    scripts_at: int  # the address of `scripts`
    entries: Words  # a hash table of (key, script)
    last_entry: int
    planner: Final[int] = 0  # the Python function that writes a missing script
    stack: Words  # where each script resumes after its visit to a region
    changes: int
    changed: Words  # the node range of each machine that has changed in this tick or event
    reacted: int  # CHANGED once a reaction has run
    choices: int
    chosen: Words  # the moves that an event has chosen
    failures: int
    failed: Words  # the row, the cause and the details of the first few
    words: Words  # the table itself
    result: int  # where a call by address leaves its result
    exception: int  # where Numba leaves what a user's helper has raised

    # The functions of `runtime` that are called by their addresses.
    attempt: Final[int] = 0
    look_up: Final[int] = 0
    log: Final[int] = 0
    run: Final[int] = 0
    visit: Final[int] = 0


def _header() -> dict[str, tuple[str, int, str]]:
    ways: dict[object, tuple[str, str]] = {
        int: (WORD, "i8"),
        float: (WORD, "f8"),
        Final[int]: (FIXED, "i8"),
        Final[float]: (FIXED, "f8"),
        Words: (POINTER, "i8"),
    }
    found = {name: ways[hint] for name, hint in get_type_hints(AgentRef).items() if name != "row"}
    found |= {"id": (COLUMN, "i8"), "stream": (COLUMN, "u8")}
    return {name: (way, word, dtype) for word, (name, (way, dtype)) in enumerate(found.items())}


HEADER = _header()
ALWAYS_CALLED = ("attempt", "look_up", "log", "run", "visit")
DETAILS = len(HEADER)  # the first of the words in which a failure leaves its details


def locate(attribute: str) -> tuple[str, int, str]:
    """Return an AgentRef attribute's way of access, its word in the table, and its dtype."""
    if attribute in HEADER:
        return HEADER[attribute]
    way, word, dtype = re.findall(r"__([a-z])(\d+)([a-z]\d)$", attribute)[0]
    return way, int(word), dtype


def attribute(label: str, way: str, word: int, dtype: str) -> str:
    """Return the code for a word or a column. The label only makes that code readable."""
    name = "_".join(re.findall("[A-Za-z][A-Za-z0-9]*", label))[-40:].lstrip("_0123456789")
    return f"agent.{name or 'it'}__{way}{word}{dtype}"


def spare_word(label: str, word: int, dtype: str) -> str:
    """Return the code for a scratch word, in which compiled code leaves a number for later."""
    return attribute(label, WORD, word, "f8" if dtype == "f8" else "i8")


@frozen(eq=False)
class Column:
    """One number for each agent, or for each squad."""

    label: str
    dtype: str
    word: int  # where the table has its address; -1 if only scripts use it
    fill: float = 0  # what a new row holds
    per_squad: bool = False

    @property
    def code(self) -> str:
        return attribute(self.label, COLUMN, self.word, self.dtype)


@frozen
class Cause:
    """One way for compiled code to fail. `make` returns or raises the exception."""

    make: Callable[..., object]
    # The kinds of the arguments of `make`, which a failure leaves in the details.
    kinds: tuple[ValueKind, ...]
    blame: str
    place: str


@define(eq=False)
class WordTable:
    """What the words of one crowd's table are for."""

    size: int = DETAILS + MAX_DETAILS
    columns: list[Column] = Factory(list)
    # By id, each shared array with the first of the words that describe it.
    arrays: dict[int, tuple[NDArray[Any], int]] = Factory(dict)
    written_arrays: set[int] = Factory(set)  # the ids of those that hooks may write to
    # For each column of another crowd, the first of two words: its address and its length.
    borrowed: dict[EveryAgent, int] = Factory(dict)
    adapters: dict[int, int] = Factory(dict)  # for each adapter's address, the word that holds it
    assumptions: Assumptions = Factory(Assumptions)
    origins: Origins = Factory(Origins)
    causes: list[Cause] = Factory(list)
    # Each word that `send` fills in, with the function of the event that gives it.
    event_tests: dict[object, tuple[int, Callable[[Any], int]]] = Factory(dict)
    # For each function that is called by address, the word that holds the address.
    functions: dict[str, int] = Factory(lambda: {name: HEADER[name][1] for name in ALWAYS_CALLED})
    by_path: dict[str, Column] = Factory(dict)  # the context's plain numbers
    squad: Column | None = None
    # When each squad's field was written, by its first column.
    written: dict[Column, Column] = Factory(dict)

    def reserve(self, count: int = 1) -> int:
        self.size += count
        return self.size - count

    def column(self, label: str, dtype: str, fill: float = 0, *, per_squad: bool = False) -> Column:
        self.columns.append(Column(label, dtype, self.reserve(), fill, per_squad))
        return self.columns[-1]

    def time_column(self, label: str) -> Column:
        """Add a column of times, in which NaN means none."""
        return self.column(label, "f8", nan)

    def address_of(self, column: Column) -> str:
        return attribute(column.label, FIXED, column.word, "i8")

    def share(self, array: NDArray[Any]) -> list[str]:
        """Return the code for a shared array's address, shape and strides."""
        labels = ["array", *["size"] * array.ndim, *["stride"] * array.ndim]
        if id(array) not in self.arrays:
            self.arrays[id(array)] = array, self.reserve(len(labels))
        first = self.arrays[id(array)][1]
        return [attribute(label, FIXED, first + at, "i8") for at, label in enumerate(labels)]

    def borrow(self, column: EveryAgent) -> list[str]:
        """Return the code for the address and the length of another crowd's column."""
        if column not in self.borrowed:
            self.borrowed[column] = self.reserve(2)
        return [attribute(column.path, FIXED, self.borrowed[column] + at, "i8") for at in (0, 1)]

    def adapter(self, address: int) -> str:
        """Return the code for an adapter's address, which differs from one process to the next."""
        if address not in self.adapters:
            self.adapters[address] = self.reserve()
        return attribute("adapter", FIXED, self.adapters[address], "i8")

    def written_by_name(self) -> dict[str, NDArray[Any]]:
        """The shared arrays that hooks may write to, by the names that they have in a save."""
        named: dict[str, NDArray[Any]] = {}
        for array in (x for x, _ in self.arrays.values() if id(x) in self.written_arrays):
            name = self.origins.name_of(array)
            named[f"{name} {len(named)}" if name in named else name] = array
        return named

    def event_test(self, key: object, test: Callable[[Any], int]) -> str:
        """Return the code for the result of `test(event)`, which `send` computes in Python."""
        if key not in self.event_tests:
            self.event_tests[key] = self.reserve(), test
        return attribute("event", FIXED, self.event_tests[key][0], "i8")

    def function(self, name: str) -> str:
        """Return the code for the address of a compiled function."""
        if name not in self.functions:
            self.functions[name] = self.reserve()
        return attribute(name, FIXED, self.functions[name], "i8")

    def cause(self, cause: Cause) -> int:
        """Register a way to fail, and return the result by which compiled code reports it."""
        self.causes.append(cause)
        return -1 - len(self.causes)
