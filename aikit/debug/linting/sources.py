"""The source of users' functions, and what the names in it stand for. No user code is run."""

import ast
import inspect
import linecache
import warnings
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from attrs import Factory, define, frozen

UNKNOWN: Any = object()


@define
class Body:
    """The code of one function, or of all the lambdas that begin on one line."""

    statements: list[ast.AST] = Factory(list)
    returns: list[ast.expr] = Factory(list)


@define
class File:
    """The functions of one file by name and first line, and every call of a method in it."""

    bodies: dict[tuple[str, int], Body] = Factory(dict)
    method_calls: list[ast.Call] = Factory(list)


class Sources:
    """Parses each file once."""

    def __init__(self) -> None:
        self._files: dict[str, File] = {}

    def file(self, filename: str, module: dict[str, Any]) -> File:
        """Return the parsed file. One that cannot be found or parsed counts as empty."""
        if filename not in self._files:
            self._files[filename] = File()
            with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # The import has given these warnings already.
                self._files[filename] = _index("".join(linecache.getlines(filename, module)))
        return self._files[filename]

    def body(self, function: FunctionType) -> Body | None:
        """Return the function's code, or None if it has no source."""
        code = function.__code__
        bodies = self.file(code.co_filename, function.__globals__).bodies
        return bodies.get((code.co_name, code.co_firstlineno))


@frozen
class Scope:
    """What the names in one function stand for."""

    module: dict[str, Any]
    function: Any = None  # a FunctionType, which mypy would take for a method here
    owner: type | None = None  # the class of `self`

    def look_up(self, node: ast.expr) -> Any:
        """Evaluate a constant, a name or a dotted name. UNKNOWN if only a run could tell."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return self._named(node.id)
        if not isinstance(node, ast.Attribute):
            return UNKNOWN
        if self._is_self(node.value):
            # Anything but a method may be replaced on the instance.
            found = inspect.getattr_static(self.owner, node.attr, UNKNOWN)
            return found if isinstance(found, FunctionType | staticmethod) else UNKNOWN
        holder = self.look_up(node.value)
        if not isinstance(holder, type | ModuleType):
            return UNKNOWN
        members = getattr(holder, "__members__", {}) if isinstance(holder, type) else {}
        if node.attr in members:
            return members[node.attr]
        return inspect.getattr_static(holder, node.attr, UNKNOWN)

    def owner_for(self, call: ast.Call) -> type | None:
        """Return the class of `self` for a call of the form `self.method()`, and else None."""
        on_self = isinstance(call.func, ast.Attribute) and self._is_self(call.func.value)
        return self.owner if on_self else None

    def _is_self(self, node: ast.expr) -> bool:
        if not (self.owner and self.function and isinstance(node, ast.Name)):
            return False
        return node.id in self.function.__code__.co_varnames[:1]

    def _named(self, name: str) -> Any:
        if self.function is None:
            return self.module.get(name, UNKNOWN)
        code = self.function.__code__
        if name in code.co_freevars and self.function.__closure__:
            with suppress(ValueError):  # The cell may still be empty.
                return self.function.__closure__[code.co_freevars.index(name)].cell_contents
        if name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            return UNKNOWN
        return self.module.get(name, self.function.__builtins__.get(name, UNKNOWN))


def scope_of(function: object, owner: type | None) -> Scope | None:
    """The scope of the Python function behind a callable; None if there is no such function."""
    if isinstance(function, MethodType):
        owner, function = type(function.__self__), function.__func__
    elif isinstance(function, staticmethod):
        function, owner = function.__func__, None
    elif isinstance(function, partial):
        function, owner = function.func, None
    if not isinstance(function, FunctionType):
        return None
    return Scope(function.__globals__, function, owner)


def _index(source: str) -> File:
    file = File()
    pending: list[tuple[ast.AST, Body]] = [(ast.parse(source), Body())]
    while pending:
        node, body = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            body = file.bodies.setdefault((node.name, line), Body())
            body.statements += node.body
        elif isinstance(node, ast.Lambda):
            lambdas = file.bodies.setdefault(("<lambda>", node.lineno), Body())
            lambdas.statements.append(node.body)
            lambdas.returns.append(node.body)
        elif isinstance(node, ast.Return) and node.value:
            body.returns.append(node.value)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            file.method_calls.append(node)
        pending += [(child, body) for child in ast.iter_child_nodes(node)]
    return file
