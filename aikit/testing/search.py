"""The search for the smallest context that shows a fault."""

from collections.abc import Callable
from typing import Any, get_origin

from hypothesis import Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from aikit.errors import DefinitionError, WrongTypeError, add_note
from aikit.states import label
from aikit.testing.strategies import contexts

EXAMPLES = 500


def strategy_for(given: Any, *conditions: Any) -> st.SearchStrategy[Any]:
    """The strategy itself, or for a class, one that knows the thresholds of `conditions`."""
    if isinstance(given, st.SearchStrategy):
        return given
    if isinstance(get_origin(given) or given, type):
        return contexts(given, *conditions)
    raise WrongTypeError(
        f"contexts is {label(given)}. Give a context class, or a strategy such as contexts(Guard)."
    )


def smallest_fault(
    strategy: st.SearchStrategy[Any], examine: Callable[[Any], str | None], examples: int
) -> str | None:
    """What `examine` says of the smallest context that it objects to; the same on every run."""
    if not isinstance(examples, int) or examples < 1:
        raise DefinitionError(f"examples is {examples!r}. Give a whole number, 1 or more.")
    faults: list[str] = []

    def is_faulty(ctx: object) -> bool:
        try:
            fault = examine(ctx)
        except Exception as error:
            add_note(error, f"with the context {ctx!r}")
            raise
        if fault is not None:
            faults[:] = [fault]  # Hypothesis tries the smallest last
        return fault is not None

    options = settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.shrink),
        verbosity=Verbosity.quiet,
    )
    try:
        find(strategy, is_faulty, settings=options)
    except NoSuchExample:
        return None
    except Unsatisfiable as error:
        raise DefinitionError(
            "no context could be built: a validator or a filter turned down every one. "
            "Override the fields that it checks, as in contexts(Guard, hp=st.integers(1, 100))."
        ) from error
    return faults[0]
