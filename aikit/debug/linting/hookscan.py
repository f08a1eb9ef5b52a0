"""Which commands a state's hooks can return, read from their source. No user code is run."""

import ast
import inspect
import linecache
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

from attrs import Factory, define, frozen

from aikit.chart.definition import History, Named, Op, history, state
from aikit.states import HOOKS, Go, Pop, Push, State, hook_in, hooks_of

UNKNOWN: Any = object()
_MAX_CALL_DEPTH = 20
_BRAIN_CALLS = ("go", "push", "start", "set_global")


@frozen(eq=False)
class Order:
    """A command that may be given. Its target is UNKNOWN where only a run could tell."""

    op: Op
    target: object = None


_ANYTHING = (Order("go", UNKNOWN), Order("push", UNKNOWN), Order("pop"))


@define
class _File:
    # What each function or lambda returns, by its name and first line.
    returns: dict[tuple[str, int], list[ast.expr]] = Factory(dict)
    calls: list[ast.Call] = Factory(list)


@frozen
class _Scope:
    """What the names in one function stand for."""

    module: dict[str, Any]
    function: FunctionType | None = None
    owner: type | None = None  # the class of `self`

    def look_up(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return self._named(node.id)
        if not isinstance(node, ast.Attribute):
            return UNKNOWN
        if self.is_self(node.value):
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

    def is_self(self, node: ast.expr) -> bool:
        if not (self.owner and self.function and isinstance(node, ast.Name)):
            return False
        return self.function.__code__.co_varnames[:1] == (node.id,)

    def places(self, node: ast.expr) -> Iterator[object]:
        """The references that a target may be."""
        if isinstance(node, ast.IfExp):
            yield from self.places(node.body)
            yield from self.places(node.orelse)
        elif isinstance(node, ast.Tuple):
            for each in node.elts:
                yield from self.places(each)
        elif not isinstance(node, ast.Call):
            yield self.look_up(node)
        elif isinstance(called := self.look_up(node.func), type) and issubclass(called, State):
            yield called
        elif called is history and node.args and all(k.arg == "deep" for k in node.keywords):
            machine = self.look_up(node.args[0])
            yield UNKNOWN if machine is UNKNOWN else History(machine, False, None)
        else:
            yield UNKNOWN

    def _named(self, name: str) -> Any:
        if self.function is not None:
            code = self.function.__code__
            if name in code.co_freevars and self.function.__closure__:
                with suppress(ValueError):  # a cell that is still empty
                    return self.function.__closure__[code.co_freevars.index(name)].cell_contents
            if name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
                return UNKNOWN
        return self.module.get(name, UNKNOWN)


class HookScanner:
    """Errs one way only: a hook that it cannot follow may return any command."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self._modules: dict[str, dict[str, Any]] = {}
        self._orders: dict[tuple[FunctionType, type | None], tuple[Order, ...]] = {}
        self._classes: dict[type, list[Order]] = {}

    def orders_of(self, member: object) -> list[Order]:
        """What `update` and `handle` of a State class, an instance or a `state(...)` can return."""
        member = member.member if isinstance(member, Named) else member
        if isinstance(member, state):
            return self._scan({hook: getattr(member, hook) for hook in HOOKS}, None)
        cls = member if isinstance(member, type) else type(member)
        if not issubclass(cls, State):
            return []
        if cls not in self._classes:
            hooks = {hook: hook_in(cls, hook) for hook in sorted(hooks_of(cls))}
            self._classes[cls] = self._scan(hooks, cls)
        return self._classes[cls]

    def calls_on_brains(self) -> Iterator[Order]:
        """What the files scanned so far ask of a brain: `go`, `push`, `set_global` and `at=`."""
        for filename, module in list(self._modules.items()):
            scope = _Scope(module)
            for call in self._file(filename, module).calls:
                assert isinstance(call.func, ast.Attribute)
                method, keywords = call.func.attr, {k.arg: k.value for k in call.keywords}
                given = [keywords["at"]] if "at" in keywords else call.args[:1]
                if "to" in keywords or (method == "start" and "at" not in keywords):
                    continue
                for place in (place for each in given for place in scope.places(each)):
                    if method == "set_global":
                        yield from self.orders_of(place)
                    elif place is not UNKNOWN:
                        yield Order("push" if method == "push" else "go", place)

    def _scan(self, hooks: dict[str, object], owner: type | None) -> list[Order]:
        for function in hooks.values():
            if isinstance(function, FunctionType):
                self._modules[function.__code__.co_filename] = function.__globals__
        returning = [hooks.get("update"), hooks.get("handle")]
        return [o for each in returning if each is not None for o in self._returned(each, owner, 0)]

    def _returned(self, function: object, owner: type | None, depth: int) -> tuple[Order, ...]:
        if isinstance(function, MethodType):
            owner, function = type(function.__self__), function.__func__
        elif isinstance(function, staticmethod):
            function, owner = function.__func__, None
        elif isinstance(function, partial):
            function, owner = function.func, None
        if not isinstance(function, FunctionType) or depth > _MAX_CALL_DEPTH:
            return _ANYTHING
        if (function, owner) not in self._orders:
            self._orders[function, owner] = _ANYTHING  # the answer to a call that recurs
            code, scope = function.__code__, _Scope(function.__globals__, function, owner)
            returns = self._file(code.co_filename, function.__globals__).returns
            if (found := returns.get((code.co_name, code.co_firstlineno))) is not None:
                orders = (order for each in found for order in self._evaluate(each, scope, depth))
                self._orders[function, owner] = tuple(dict.fromkeys(orders))
        return self._orders[function, owner]

    def _evaluate(self, node: ast.expr, scope: _Scope, depth: int) -> Iterator[Order]:
        if isinstance(node, ast.IfExp | ast.BoolOp):
            for each in [node.body, node.orelse] if isinstance(node, ast.IfExp) else node.values:
                yield from self._evaluate(each, scope, depth)
        elif isinstance(node, ast.Call):
            called = scope.look_up(node.func)
            if called is Pop:
                yield Order("pop")
            elif called is Go or called is Push:
                for place in scope.places(node.args[0]) if node.args else [UNKNOWN]:
                    yield Order("go" if called is Go else "push", place)
            else:
                on_self = isinstance(node.func, ast.Attribute) and scope.is_self(node.func.value)
                yield from self._returned(called, scope.owner if on_self else None, depth + 1)
        elif not isinstance(node, ast.Constant | ast.Compare | ast.UnaryOp):
            command = scope.look_up(node)
            if isinstance(command, Go | Push):
                yield Order("go" if isinstance(command, Go) else "push", command.target)
            else:
                yield from [Order("pop")] if isinstance(command, Pop) else _ANYTHING

    def _file(self, filename: str, module: dict[str, Any]) -> _File:
        if filename not in self._files:
            self._files[filename] = _File()
            with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the import has given them already
                self._files[filename] = _index("".join(linecache.getlines(filename, module)))
        return self._files[filename]


def _index(source: str) -> _File:
    file = _File()
    pending: list[tuple[ast.AST, list[ast.expr]]] = [(ast.parse(source), [])]
    while pending:
        node, returns = pending.pop()
        if isinstance(node, ast.FunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            returns = file.returns.setdefault((node.name, line), [])
        elif isinstance(node, ast.Lambda):
            file.returns.setdefault(("<lambda>", node.lineno), []).append(node.body)
        elif isinstance(node, ast.Return) and node.value:
            returns.append(node.value)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _BRAIN_CALLS:
            file.calls.append(node)
        pending += [(child, returns) for child in ast.iter_child_nodes(node)]
    return file
