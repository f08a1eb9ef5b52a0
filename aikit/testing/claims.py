"""How every claim about contexts is settled: by the solver if it can, and else by a search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from importlib.util import find_spec
from typing import Any, TypeAlias

from attrs import Factory, define
from hypothesis.strategies import SearchStrategy

from aikit.conditions.tree import Expr
from aikit.errors import WrongTypeError, first_few
from aikit.testing.running import checked_count
from aikit.testing.searching.climbing import Climber
from aikit.testing.searching.goals import GAVE_UP, Gauge, Goal, Suspects, distance
from aikit.testing.searching.search import Search
from aikit.testing.searching.trials import Examiner, Trials
from aikit.testing.spaces.shapes import Choices
from aikit.testing.spaces.space import Space
from aikit.testing.strategies import source_for

Contexts: TypeAlias = type[Any] | SearchStrategy[Any]

EXAMPLES = 500
_SOLVER_EXAMPLES = 20
_NEARBY_TRIES_PER_CHOICE = 5


@define
class _Verdict:
    """The solver's result for a claim."""

    doubt: str | None = None  # why it is not proved; None if it is
    covers_all: bool = False  # whether the proof leaves nothing for a search to find
    goals: Sequence[Goal] = ()
    leads: list[Choices] = Factory(list)
    # Gives choices that may meet a goal, or None if it is proved that no context does.
    lead_to: Callable[[Goal], Choices | None] = lambda goal: {}


def settle(
    contexts: Contexts,
    conditions: list[Expr[Any]],
    examine: Examiner,
    suspects: Suspects | Callable[[Space], Suspects],
    *,
    examples: int,
    prove: bool,
) -> str | None:
    """Raise if `examine` finds a faulty context. Else return why there is no proof, or None.

    A search that leaves some term untested raises too. `suspects` may be a function, if it
    takes the solver to find them.
    """
    __tracebackhide__ = True
    checked_count(examples, "examples")
    if not isinstance(prove, bool):
        raise WrongTypeError(f"prove is {prove!r}. Give True or False.")
    source, gauge, trials = source_for(contexts, conditions), Gauge(conditions), Trials(examine)
    verdict = _Verdict(goals=suspects.goals if isinstance(suspects, Suspects) else ())
    if not isinstance(source, Space):
        verdict.doubt = "the solver cannot look into a strategy. Give a class, or contexts(...)"
    elif find_spec("z3") is None:
        verdict.doubt = 'Z3 is missing. In a clone of aikit, run: pip install ".[testing]"'
    else:
        found = suspects if isinstance(suspects, Suspects) else suspects(source)
        verdict = _ask_solver(source, found, gauge, trials)

    search, missed = Search(source, gauge, trials, verdict.goals), []
    if not trials.faulty and not verdict.covers_all:
        search.draw(examples)
        if verdict.doubt and not trials.faulty:
            search.climb(verdict.leads, examples)
    if isinstance(source, Space):
        search.try_context(source.by_default())
    if verdict.doubt and not prove:
        missed = search.blind_spots(examples, verdict.lead_to)
    if trials.faulty and isinstance(source, Space):
        trials.simplify(source)
    trials.raise_fault()
    if missed:
        raise AssertionError(
            f"the claim was not tested in full: {first_few(missed)} in any context that the search "
            "tried. Give its fields a strategy that gets there, as in contexts(Guard, pos=...), "
            "or one fixed value if it is not meant to vary."
        )
    return verdict.doubt


def _ask_solver(space: Space, suspects: Suspects, gauge: Gauge, trials: Trials) -> _Verdict:
    from aikit.testing.solving.solver import GaveUpError, Solver

    verdict = _Verdict(suspects.doubt, goals=suspects.goals)

    def has_examples(solver: Solver, count: int) -> bool:
        known = len(verdict.leads)
        with closing(solver.examples(suspects.goals, count)) as examples:
            for choices in examples:
                verdict.leads.append(choices)
                if not trials.shows_fault(space.build(choices)) and solver.rounds:
                    _search_nearby(choices, space, suspects.goals, gauge, trials)
                if trials.faulty:
                    break
        return len(verdict.leads) > known

    with suppress(GaveUpError):
        has_examples(Solver(space, proving=False), _SOLVER_EXAMPLES)
    if trials.faulty:
        return verdict

    prover, is_exact_fault = Solver(space, proving=True), bool(verdict.leads)
    prover.prepare(list(gauge.terms.values()))
    opaque = prover.translator.opaque
    try:
        is_possible = has_examples(prover, 1)
    except GaveUpError:
        verdict.doubt = GAVE_UP
        return verdict
    verdict.lead_to = prover.lead_to
    if is_possible and prover.rounds and not is_exact_fault:
        verdict.doubt = "it holds for exact numbers, but may not when floats are rounded"
    elif is_possible and opaque:
        verdict.doubt = f"it may depend on what {first_few(f'`{x}`' for x in opaque)} computes"
    elif is_possible:
        verdict.doubt = "the solver sees a fault in values that no context was found to have"
    trusts = prover.translator.variables.trusts_annotations
    verdict.covers_all = not (verdict.doubt or opaque or trusts)
    return verdict


def _search_nearby(
    choices: Choices, space: Space, goals: Sequence[Goal], gauge: Gauge, trials: Trials
) -> None:
    """Search near the solver's example, which uses exact numbers and may just miss in floats."""
    if sample := space.build(choices):
        readings = gauge.read(sample.ctx)
        goal = min(
            goals, key=lambda each: distance(each, readings) + any(x is None for _, x in each)
        )
        budget = _NEARBY_TRIES_PER_CHOICE * (len(choices) + 10)
        Climber(space, gauge, trials).climb(choices, goal, budget, only_numbers=True)
