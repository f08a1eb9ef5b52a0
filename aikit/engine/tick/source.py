"""Writing a Python function line by line.

Constants and callables are bound under made-up names, never printed, so a user's text cannot
become code.
"""

import linecache
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType
from typing import Any, TypeAlias

from aikit.chart.nodes import Node, Site
from aikit.engine.core import Core, blame
from aikit.engine.trace import OPEN_BUFFER
from aikit.reflection.signatures import refuse_coroutine

# The user code in a line: a condition, or a node and what it is doing.
Culprit: TypeAlias = Site | tuple[Node, str]

_HEADER_LINES = 4


class FunctionSource:
    """The body of `run(brain, dt)`. Traced code reports what its conditions see."""

    def __init__(self, *, traced: bool, is_turn: bool = False) -> None:
        self.traced, self.is_turn = traced, is_turn
        self._lines: list[str] = []
        self._locals: dict[str, str | None] = {}  # each with the code of its first value
        self._put_off: dict[str, list[str]] = {}
        self._depth = 2
        self._names: dict[str, Any] = {}
        self._bound: dict[int, str] = {}
        self._culprits: dict[int, Culprit] = {}

    @property
    def is_empty(self) -> bool:
        return not self._lines

    def bind(self, thing: object, stem: str | None = None) -> str:
        """Return the name under which the code sees `thing`. An engine function keeps its own."""
        if id(thing) not in self._bound:
            name = f"{stem}_{len(self._names)}" if stem else thing.__name__  # type: ignore[attr-defined]
            self._names[name], self._bound[id(thing)] = thing, name
        return self._bound[id(thing)]

    def bind_checked(self, function: Callable[[Any], object]) -> str:
        """Like `bind`, for a condition's function, and check that it gives no coroutine.

        Only its first result is checked, since a check on every tick would be slow.
        """
        names, name = self._names, f"function_{len(self._names)}"

        def first_call(ctx: object) -> object:
            result = refuse_coroutine(function(ctx), "a condition")
            names[name] = function
            return result

        names[name] = first_call
        return name

    def local(self) -> str:
        """Return the name of a new variable, which starts as None."""
        name = f"seen_{len(self._locals)}"
        self._locals[name] = "None"
        return name

    def start(self, name: str, code: str | None) -> None:
        """Give a variable another first value; or with None, drop it as unused."""
        self._locals[name] = code

    def put_off(self, site: str, names: list[str]) -> None:
        """Arrange for a site's variables to be emitted as the function ends."""
        self._put_off[site] = names

    def line(self, text: str, culprit: Culprit | None = None) -> None:
        """Add a line. `culprit` is what to blame if user code in it raises."""
        self._lines.append("    " * self._depth + text)
        if culprit:
            self._culprits[len(self._lines) + _HEADER_LINES] = culprit

    @contextmanager
    def block(self, opening: str, culprit: Culprit | None = None) -> Iterator[None]:
        self.line(f"{opening}:", culprit)
        self._depth += 1
        yield
        self._depth -= 1

    def finish(self, node: Node) -> Callable[[Core, float], Any]:
        """Compile the function, so that a traceback shows its lines under the state's path."""
        blame_line = f"{self.bind(_blame_line)}(error, brain, {self.bind(self._culprits, 'lines')})"
        # Defaults are the quickest way to give many variables their first values.
        defaults = "".join(f", {name}={code}" for name, code in self._locals.items() if code)
        lines = [
            f"def run(brain, dt{defaults}):",
            "    ctx = brain._ctx",
            f"    {OPEN_BUFFER}" if self.traced else "",
            "    try:",  # one for the whole body, which finds the culprit by the line that raised
            *self._lines,
            "    except BaseException as error:",
            f"        {blame_line}",
            "        raise",
            *(["    finally:", f"        {emit_code(self._put_off)}"] if self._put_off else []),
            "",
        ]
        text = "\n".join(lines)
        filename = f"<aikit {node.full_path!r} at {id(self._names):#x}>"
        exec(_compiled(text), self._names)
        function: Callable[..., Any] = self._names.pop("run")
        function.__code__ = function.__code__.replace(co_filename=filename)
        linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
        weakref.finalize(function, linecache.cache.pop, filename, None).atexit = False
        return function


@lru_cache(maxsize=256)
def _compiled(text: str) -> CodeType:
    """Compile source, with a cache: steps of one shape differ only in what is bound by name."""
    return compile(text, "<aikit>", "exec")


def emit_code(sites: dict[str, list[str]]) -> str:
    """Return a call that emits a `Reading` of these variables, which are listed by site."""
    numbers = " ".join(sites)
    names = "".join(f", {name}" for each in sites.values() for name in each)
    return f"entries.append((tag, b'{numbers}'{names}))"


def _blame_line(error: BaseException, brain: Core, culprits: dict[int, Culprit]) -> None:
    if error.__traceback__ and (culprit := culprits.get(error.__traceback__.tb_lineno)):
        if isinstance(culprit, Site):
            blame(error, brain, culprit.source, culprit.role, culprit)
        else:
            blame(error, brain, *culprit)
