"""Which commands a state's hooks can return, read from their source. No user code is run."""

import ast
from collections.abc import Iterator, Sequence
from inspect import getattr_static
from types import FunctionType
from typing import Any, Literal

from attrs import frozen

from aikit.chart.blueprint import kind_of_state
from aikit.chart.definition import History, Op, history, layers_of, state
from aikit.debug.linting.sources import UNKNOWN, Scope, Sources, scope_of
from aikit.states import HOOKS, Act, Fail, Go, Pop, Push, State, Succeed, hook_in, hooks_of

_MAX_CALL_DEPTH = 20
_BRAIN_CALLS = ("go", "push", "start", "set_global")


@frozen(eq=False)
class Order:
    """A command that a hook may return. Its target is UNKNOWN where only a run could tell.

    An end has no target, but is marked UNKNOWN too if it is only a guess.
    """

    op: Op | Literal["succeed", "fail", "act"]
    target: object = None


_ANYTHING = (
    Order("go", UNKNOWN),
    Order("push", UNKNOWN),
    Order("pop"),
    Order("succeed", UNKNOWN),
    Order("fail", UNKNOWN),
)
_WITHOUT_TARGET = {
    Pop: Order("pop"),
    Succeed: Order("succeed"),
    Fail: Order("fail"),
    Act: Order("act"),
}


class HookScanner:
    """Reads hooks' source for their commands. One that it cannot follow may return any command."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._modules: dict[str, dict[str, Any]] = {}
        self._orders: dict[tuple[FunctionType, type | None], tuple[Order, ...]] = {}
        self._classes: dict[type, list[Order]] = {}

    def orders_of(self, member: object) -> list[Order]:
        """List the commands that a state's `update`, `handle` or `run` can return."""
        member = layers_of(member)[-1]
        if isinstance(member, state):
            return self._scan({hook: getattr(member, hook) for hook in HOOKS}, None)
        cls = member if isinstance(member, type) else type(member)
        if not issubclass(cls, State):
            return []
        if cls not in self._classes:
            hooks = {hook: hook_in(cls, hook) for hook in sorted(hooks_of(cls))}
            self._classes[cls] = self._scan(hooks, cls)
            if kind_of_state(cls).is_task:
                self._classes[cls] += self._from_script(cls)
        return self._classes[cls]

    def orders_from(self, function: object) -> Sequence[Order]:
        """List the commands that a function can return."""
        return self._returned(function, None, 0)

    def _from_script(self, cls: type) -> list[Order]:
        """List the commands that a script's `run` can return. Returning None means success."""
        scope = scope_of(getattr_static(cls, "run"), cls)
        body = self._sources.body(scope.function) if scope else None
        is_plain = body is not None and _can_return_none(body.statements)
        return [*self._returned(getattr_static(cls, "run"), cls, 0), *[Order("succeed")] * is_plain]

    def calls_on_brains(self) -> Iterator[Order]:
        """Yield each `go`, `push`, `set_global` or `start(at=)` in the scanned files."""
        for filename, module in list(self._modules.items()):
            for call in self._sources.file(filename, module).method_calls:
                assert isinstance(call.func, ast.Attribute)
                method, keywords = call.func.attr, {k.arg: k.value for k in call.keywords}
                is_rule_or_plain_start = "to" in keywords or (
                    method == "start" and "at" not in keywords
                )
                if method not in _BRAIN_CALLS or is_rule_or_plain_start:
                    continue
                given = [keywords["at"]] if "at" in keywords else call.args[:1]
                for place in (place for each in given for place in _places(each, Scope(module))):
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
        scope = scope_of(function, owner)
        if scope is None or depth > _MAX_CALL_DEPTH:
            return _ANYTHING
        key = scope.function, scope.owner
        if key not in self._orders:
            # A function that calls itself gets this answer, as does one without source.
            self._orders[key] = _ANYTHING
            if body := self._sources.body(scope.function):
                orders = (o for each in body.returns for o in self._evaluate(each, scope, depth))
                self._orders[key] = tuple(dict.fromkeys(orders))
        return self._orders[key]

    def _evaluate(self, node: ast.expr, scope: Scope, depth: int) -> Iterator[Order]:
        if isinstance(node, ast.IfExp | ast.BoolOp):
            for each in [node.body, node.orelse] if isinstance(node, ast.IfExp) else node.values:
                yield from self._evaluate(each, scope, depth)
        elif isinstance(node, ast.Await):
            yield from self._evaluate(node.value, scope, depth)
        elif isinstance(node, ast.Call):
            called = scope.look_up(node.func)
            if isinstance(called, type) and called in _WITHOUT_TARGET:
                yield _WITHOUT_TARGET[called]
            elif called is Go or called is Push:
                for place in _places(node.args[0], scope) if node.args else [UNKNOWN]:
                    yield Order("go" if called is Go else "push", place)
            else:
                yield from self._returned(called, scope.owner_for(node), depth + 1)
        elif not isinstance(node, ast.Constant | ast.Compare | ast.UnaryOp):
            command = scope.look_up(node)
            if isinstance(command, Go | Push):
                yield Order("go" if isinstance(command, Go) else "push", command.target)
            elif type(command) in _WITHOUT_TARGET:
                yield _WITHOUT_TARGET[type(command)]
            else:
                yield from _ANYTHING


def _can_return_none(statements: Sequence[ast.AST]) -> bool:
    """Whether a body clearly can return None, judging by its last statement."""
    last = statements[-1] if statements else ast.Pass()
    if isinstance(last, ast.If):
        return _can_return_none(last.body) or _can_return_none(last.orelse)
    if isinstance(last, ast.While):
        return not isinstance(last.test, ast.Constant)
    if isinstance(last, ast.Return):
        return last.value is None or getattr(last.value, "value", True) is None
    return not any(isinstance(node, ast.Return | ast.Raise | ast.While) for node in ast.walk(last))


def _places(node: ast.expr, scope: Scope) -> Iterator[object]:
    """Yield the references that a command's target expression may evaluate to."""
    if isinstance(node, ast.IfExp):
        yield from _places(node.body, scope)
        yield from _places(node.orelse, scope)
    elif isinstance(node, ast.Tuple):
        for each in node.elts:
            yield from _places(each, scope)
    elif not isinstance(node, ast.Call):
        yield scope.look_up(node)
    elif isinstance(called := scope.look_up(node.func), type) and issubclass(called, State):
        yield called
    elif called is history and node.args and all(k.arg == "deep" for k in node.keywords):
        machine = scope.look_up(node.args[0])
        yield UNKNOWN if machine is UNKNOWN else History(machine, False, None)
    else:
        yield UNKNOWN
