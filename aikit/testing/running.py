"""Running Hypothesis from inside an assertion: quietly, and the same way each time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, currently_in_test_context, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky, Unsatisfiable

from aikit.errors import DefinitionError


class _FoundError(Exception):
    """Tells Hypothesis to shrink this example."""


def checked_count(count: object, name: str) -> int:
    """Return an option that must be a whole number, 1 or more."""
    if not isinstance(count, int) or count < 1:
        raise DefinitionError(f"{name} is {count!r}. Give a whole number, 1 or more.")
    return count


def hunt(strategy: st.SearchStrategy[Any], is_wanted: Callable[[Any], bool], examples: int) -> None:
    """Draw values until `is_wanted` accepts one, and then shrink that. The smallest comes last."""

    def test(value: object) -> None:
        if is_wanted(value):
            raise _FoundError

    if currently_in_test_context():
        # Hypothesis refuses to apply `given` inside another test, since nested tests can be slow.
        # It checks only the current thread, so apply it in another. No user code runs there.
        with ThreadPoolExecutor(1) as pool:
            decorate = pool.submit(given, strategy).result()
    else:
        decorate = given(strategy)
    options = settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.target, Phase.shrink),
        verbosity=Verbosity.quiet,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    # A value that was wanted only once, as with a random condition, has still been found.
    with suppress(_FoundError, Flaky, Unsatisfiable):
        options(decorate(test))()


def some_values(strategy: st.SearchStrategy[Any], count: int) -> list[Any]:
    """Return up to `count` values of a strategy, the simplest first."""
    values: list[Any] = []

    def keep(value: object) -> bool:
        values.append(value)
        return False

    hunt(strategy, keep, count)
    return values
