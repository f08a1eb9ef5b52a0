"""Claims about two conditions."""

from collections.abc import Callable
from typing import Any

from aikit.conditions.tree import When
from aikit.conditions.values import as_condition
from aikit.testing.claims import EXAMPLES, Contexts, settle
from aikit.testing.searching.goals import Goal, Suspects
from aikit.testing.spaces.space import describe


def assert_equivalent(
    a: When[Any], b: When[Any], contexts: Contexts, *, examples: int = EXAMPLES, prove: bool = False
) -> None:
    """Assert that two conditions agree in every context.

    a, b: conditions, or functions of the context.
    contexts: a class, the result of `contexts(...)`, or any other Hypothesis strategy. With the
        first two, Z3 tries for a proof, and what it cannot settle is searched.
    examples: how many contexts a search draws.
    prove: whether to fail unless there is a proof.

    Raises `AssertionError`, with a small context, if one holds and the other does not. It also does
    if a search never saw some term come out both ways. What a condition raises is passed on, with
    its context in a note.

    >>> from attrs import define
    >>> from aikit import value
    >>> @define
    ... class Guard:
    ...     hp: int
    >>> hp = value(Guard, "hp")
    >>> assert_equivalent(hp < 20, ~(hp * 2 > 38), Guard, prove=True)
    >>> assert_equivalent(hp < 20, hp <= 20, Guard)
    Traceback (most recent call last):
    AssertionError: `hp < 20` is not equivalent to `hp <= 20`
    in Guard(hp=20)
    ...
    """
    __tracebackhide__ = True
    _check(a, "is not equivalent to", b, [(True, False), (False, True)], contexts, examples, prove)


def assert_implies(
    a: When[Any], b: When[Any], contexts: Contexts, *, examples: int = EXAMPLES, prove: bool = False
) -> None:
    """Assert that `b` holds in every context in which `a` does.

    Raises `AssertionError`, with a small context, if `a` holds where `b` does not. `contexts`,
    `examples`, `prove` and the other failures are as for `assert_equivalent`.
    """
    __tracebackhide__ = True
    _check(a, "does not imply", b, [(True, False)], contexts, examples, prove)


def assert_exclusive(
    a: When[Any], b: When[Any], contexts: Contexts, *, examples: int = EXAMPLES, prove: bool = False
) -> None:
    """Assert that there is no context in which both `a` and `b` hold.

    Raises `AssertionError`, with a small context, if there is one. `contexts`, `examples`, `prove`
    and the other failures are as for `assert_equivalent`.
    """
    __tracebackhide__ = True
    _check(a, "does not exclude", b, [(True, True)], contexts, examples, prove)


def _check(
    a: object,
    verb: str,
    b: object,
    wrong: list[tuple[bool, bool]],
    contexts: Contexts,
    examples: int,
    prove: bool,
) -> None:
    """Assert that `a` and `b` never have one of the pairs of truth values in `wrong`."""
    __tracebackhide__ = True
    first, second = as_condition(a), as_condition(b)

    def examine(ctx: object) -> Callable[[], str] | None:
        if (bool(first.evaluate(ctx)), bool(second.evaluate(ctx))) not in wrong:
            return None
        return lambda: (
            f"`{first}` {verb} `{second}`\nin {describe(ctx)}\n"
            f"{first.explain(ctx)}\n{second.explain(ctx)}"
        )

    goals: list[Goal] = [[(first, x), (second, y)] for x, y in wrong]
    # A climb gives more weight to the first condition of a goal, and either may be the harder one.
    goals += [goal[::-1] for goal in goals]
    goals += [[(first, None)], [(second, None)]]
    doubt = settle(
        contexts, [first, second], examine, Suspects(goals), examples=examples, prove=prove
    )
    if prove and doubt:
        raise AssertionError(
            f"no context was found in which `{first}` {verb} `{second}`, but that is not proved: "
            f"{doubt}."
        )
