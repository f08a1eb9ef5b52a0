"""Writing a Python function line by line.

Constants and callables are bound under made-up names, never printed, so a user's text cannot
become code.
"""

import linecache
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from aikit.chart.nodes import Node
from aikit.engine.core import Core, blame


class Source:
    def __init__(self, parameters: str) -> None:
        self._lines = [f"def run({parameters}):"]
        self._depth = 1
        self._names: dict[str, Any] = {}
        self._bound: dict[int, str] = {}
        self._culprits: dict[int, tuple[Node, str]] = {}

    def bind(self, thing: object, stem: str | None = None) -> str:
        """The name under which the function sees `thing`; an engine function keeps its own."""
        if id(thing) not in self._bound:
            name = f"{stem}_{len(self._names)}" if stem else thing.__name__  # type: ignore[attr-defined]
            self._names[name], self._bound[id(thing)] = thing, name
        return self._bound[id(thing)]

    def line(self, text: str, culprit: tuple[Node, str] | None = None) -> None:
        """Add a line. `culprit` is the state and the hook to blame if user code in it raises."""
        self._lines.append("    " * self._depth + text)
        if culprit:
            self._culprits[len(self._lines)] = culprit

    @contextmanager
    def block(self, opening: str, culprit: tuple[Node, str] | None = None) -> Iterator[None]:
        self.line(f"{opening}:", culprit)
        self._depth += 1
        yield
        self._depth -= 1

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """One `try` around the whole body, which finds the culprit by the line that raised."""
        with self.block("try"):
            yield
        with self.block("except BaseException as error"):
            self.line(
                f"{self.bind(_blame_line)}(error, brain, {self.bind(self._culprits, 'lines')})"
            )
            self.line("raise")

    def finish(self, node: Node) -> Callable[..., Any]:
        """Compile it, so that a traceback shows its lines under the machine's and state's names."""
        text = "\n".join(self._lines) + "\n"
        filename = f"<aikit {node.full_path!r} at {id(self._names):#x}>"
        exec(compile(text, filename, "exec"), self._names)
        function: Callable[..., Any] = self._names.pop("run")
        linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
        weakref.finalize(function, linecache.cache.pop, filename, None).atexit = False
        return function


def _blame_line(error: BaseException, brain: Core, culprits: dict[int, tuple[Node, str]]) -> None:
    if error.__traceback__ and (culprit := culprits.get(error.__traceback__.tb_lineno)):
        blame(error, brain, *culprit)
