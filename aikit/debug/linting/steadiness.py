"""Whether a term is sure to give the same answer twice, read from its source."""

import ast
from inspect import getattr_static
from types import BuiltinFunctionType, FunctionType
from typing import Any

from aikit.conditions.functions import Predicate
from aikit.conditions.paths import check_path
from aikit.conditions.timed import NeedsBrain
from aikit.conditions.tree import Constant, Expr, parts_of
from aikit.conditions.values import (
    Arithmetic,
    Compare,
    FunctionValue,
    Has,
    PathValue,
    Truthy,
    Value,
)
from aikit.debug.linting.sources import Scope, Sources, scope_of
from aikit.reflection.typecheck import classes_of

_MAX_CALL_DEPTH = 20
_PURE_BUILTINS = (
    *(abs, all, any, bool, divmod, float, frozenset, int, isinstance, len, list),
    *(max, min, pow, range, round, set, sorted, str, sum, tuple, zip),
)
_EFFECTS = (ast.Global, ast.Nonlocal, ast.Await, ast.Yield, ast.YieldFrom, ast.With)


class Steadiness:
    """Judges whether code always gives the same answer. Code that it cannot read does not.

    A steady function stores nothing, and calls only pure builtins, `math` and other steady
    functions. Reading an attribute is taken to be steady, unless a path shows it to be a property
    that is not.
    """

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._functions: dict[tuple[FunctionType, type | None], bool] = {}

    def is_steady(self, thing: object, depth: int = 0) -> bool:
        """Whether a condition, a value or a constant stays the same while the context does."""
        if isinstance(thing, Expr) and (parts := parts_of(thing)):
            draws = isinstance(thing, NeedsBrain) and thing.draws
            return not draws and all(self.is_steady(part, depth) for part in parts)
        match thing:
            case NeedsBrain():
                return not thing.draws
            case Compare():
                return self.is_steady(thing.left, depth) and self.is_steady(thing.right, depth)
            case Has():
                return self.is_steady(thing.container, depth) and self.is_steady(thing.item, depth)
            case Truthy():
                return self.is_steady(thing.value, depth)
            case Arithmetic():
                return all(self.is_steady(each, depth) for each in thing.operands)
            case Predicate() | FunctionValue():
                return self._is_steady_function(thing.function, None, depth)
            case PathValue():
                return self._has_steady_properties(thing, depth)
            case Constant():
                return True
            case Expr():
                evaluate = getattr_static(thing, "evaluate")
                return self._is_steady_function(evaluate, type(thing), depth)
        return not isinstance(thing, Value)

    def _has_steady_properties(self, path: PathValue, depth: int) -> bool:
        annotation: Any = path.context
        for step in path.path.split("."):
            for cls in classes_of(annotation):
                member = getattr_static(cls, step, None)
                # A `shared` field is a subclass of property, and only reads its board.
                if type(member) is property and not self._is_steady_function(
                    member.fget, cls, depth
                ):
                    return False
            annotation = check_path(annotation, step)
        return True

    def _is_steady_function(self, function: object, owner: type | None, depth: int) -> bool:
        if depth > _MAX_CALL_DEPTH:
            return False
        if isinstance(function, Expr | Value):
            return self.is_steady(function, depth + 1)
        if any(function is each for each in _PURE_BUILTINS):
            return True
        if isinstance(function, BuiltinFunctionType):
            return function.__module__ == "math"
        scope = scope_of(function, owner)
        if scope is None:
            return False
        key = scope.function, scope.owner
        if key not in self._functions:
            # A function that calls itself gets this answer, as does one without source.
            self._functions[key] = False
            if body := self._sources.body(scope.function):
                nodes = (node for each in body.statements for node in ast.walk(each))
                self._functions[key] = all(self._is_steady_code(n, scope, depth) for n in nodes)
        return self._functions[key]

    def _is_steady_code(self, node: ast.AST, scope: Scope, depth: int) -> bool:
        if isinstance(node, ast.Call):
            # A builtin such as `max` calls its `key`, which could be anything.
            return all(each.arg != "key" for each in node.keywords) and self._is_steady_function(
                scope.look_up(node.func), scope.owner_for(node), depth + 1
            )
        if isinstance(node, ast.Attribute | ast.Subscript):
            return isinstance(node.ctx, ast.Load)
        return not isinstance(node, _EFFECTS)
