"""Claims about two conditions, tested on generated contexts."""

from collections.abc import Callable
from typing import Any, TypeAlias

from hypothesis.strategies import SearchStrategy

from aikit.conditions.tree import When
from aikit.conditions.values import as_condition
from aikit.testing.search import EXAMPLES, smallest_fault, strategy_for

Contexts: TypeAlias = type[Any] | SearchStrategy[Any]


def assert_equivalent(
    a: When[Any], b: When[Any], contexts: Contexts, *, examples: int = EXAMPLES
) -> None:
    """Fail if one holds where the other does not. `contexts` is a class or a strategy."""
    __tracebackhide__ = True
    _check(a, "is not equivalent to", b, lambda x, y: x == y, contexts, examples)


def assert_implies(
    a: When[Any], b: When[Any], contexts: Contexts, *, examples: int = EXAMPLES
) -> None:
    """Fail if `a` holds where `b` does not. `contexts` is a class or a strategy."""
    __tracebackhide__ = True
    _check(a, "does not imply", b, lambda x, y: y or not x, contexts, examples)


def assert_exclusive(
    a: When[Any], b: When[Any], contexts: Contexts, *, examples: int = EXAMPLES
) -> None:
    """Fail if both hold at once. `contexts` is a class or a strategy."""
    __tracebackhide__ = True
    _check(a, "does not exclude", b, lambda x, y: not (x and y), contexts, examples)


def _check(
    a: object,
    verb: str,
    b: object,
    claim: Callable[[bool, bool], bool],
    contexts: Contexts,
    examples: int,
) -> None:
    __tracebackhide__ = True
    first, second = as_condition(a), as_condition(b)

    def examine(ctx: object) -> str | None:
        x, y = first.explain(ctx), second.explain(ctx)
        if claim(bool(x.holds), bool(y.holds)):
            return None
        return f"`{first}` {verb} `{second}`\nin {ctx!r}\n{x}\n{y}"

    if fault := smallest_fault(strategy_for(contexts, first, second), examine, examples):
        raise AssertionError(fault)
