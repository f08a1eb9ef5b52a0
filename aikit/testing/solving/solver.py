"""Questions to Z3 about the contexts of one space, each with a bounded effort."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from random import Random
from typing import Any

import z3

from aikit.conditions.tree import Expr
from aikit.testing.searching.goals import Goal
from aikit.testing.solving.numbers import Term
from aikit.testing.solving.translation import Translator
from aikit.testing.spaces.shapes import Choices
from aikit.testing.spaces.space import Space

# Z3's own count of its work, which is the same on every machine. This is a second or two.
_EFFORT = 2_000_000
# Nonlinear arithmetic can stay for long in steps that Z3 does not count.
_MILLISECONDS = 10_000
# A *wish* is a soft constraint. After this many conflicts among wishes, half of them are dropped at
# each further one.
_PATIENT_ROUNDS = 20


class GaveUpError(Exception):
    """The question was not settled within the effort."""


class Solver:
    """With `proving`, its models cover every real context. Without, they make better examples."""

    def __init__(self, space: Space, *, proving: bool) -> None:
        self._space, self._context = space, z3.Context()
        self.translator = Translator(space.root, self._context, proving=proving)
        self._solver = z3.Solver(ctx=self._context)
        self._solver.set(rlimit=_EFFORT, timeout=_MILLISECONDS, ctrl_c=False)

    @property
    def rounds(self) -> bool:
        """Whether any condition so far calculates with floats."""
        return self.translator.variables.numbers.rounds

    def formula_for(self, goal: Goal) -> Term:
        """Return a Z3 formula that holds when each condition has the goal's result for it."""
        parts = []
        for cond, outcome in goal:
            formula = self.translator.formula(cond)
            raises = z3.BoolVal(False, self._context) if formula.raises is None else formula.raises
            result = formula.holds if outcome else z3.Not(formula.holds)
            parts.append(raises if outcome is None else z3.And(z3.Not(raises), result))
        return z3.And(*parts, self._context)

    def outcome_in(self, model: Term, cond: Expr[Any]) -> bool | None:
        """Whether a condition that was `prepare`d holds in a model; None if it raises."""
        formula = self.translator.formula(cond)
        if formula.raises is not None and z3.is_true(model.eval(formula.raises, True)):
            return None
        return bool(z3.is_true(model.eval(formula.holds, True)))

    def prepare(self, conditions: Sequence[Expr[Any]]) -> None:
        """Translate conditions, and add the known facts about their fields to the solver."""
        for cond in conditions:
            self.translator.formula(cond)
        self._solver.add(self.translator.variables.take_facts())

    @contextmanager
    def temporarily(self) -> Iterator[None]:
        """Undo at the block's end what it has ruled out. `prepare` all conditions before it."""
        self._solver.push()
        try:
            yield
        finally:
            self._solver.pop()

    def rule_out(self, goal: Goal) -> None:
        """Give no more models that meet this goal."""
        self._solver.add(z3.Not(self.formula_for(goal)))

    def model(self, wishes: Sequence[Term] = ()) -> Term:
        """Return a model that meets as many soft `wishes` as is easy, or None if none exists."""
        wanted = {}
        for wish in wishes:
            switch = z3.FreshBool(ctx=self._context)
            self._solver.add(z3.Implies(switch, wish))
            wanted[switch.get_id()] = switch
        rounds = 0
        while (answer := self._solver.check(*wanted.values())) == z3.unsat:
            core = self._solver.unsat_core()
            if not core:
                return None
            for switch in core:
                del wanted[switch.get_id()]
            if (rounds := rounds + 1) > _PATIENT_ROUNDS:
                wanted = dict(list(wanted.items())[1::2])
        if answer != z3.sat:
            raise GaveUpError
        return self._solver.model()

    def lead_to(self, goal: Goal) -> Choices | None:
        """Return choices that may meet the goal: None if no context does, and {} if Z3 gives up."""
        try:
            with closing(self.examples([goal], 1)) as examples:
                return next(examples, None)
        except GaveUpError:
            return {}

    def examples(self, goals: Sequence[Goal], count: int) -> Generator[Choices, None, None]:
        """Yield the choices of up to `count` contexts that may meet a goal. Each must be tried.

        With `proving`, there are none only if no context meets any.
        """
        variables, plainest = self.translator.variables, self._space.plainest.choices
        self.prepare([cond for goal in goals for cond, _ in goal])
        wishes, keeping = list(variables.numbers.margins.values()), variables.keeping(plainest)
        self.prepare([])  # `keeping` may have brought in new texts.
        dice = Random(0)
        with self.temporarily():
            self._solver.add(z3.Or(*map(self.formula_for, goals), self._context))
            if (model := self.model()) is None:
                return
            for attempt in range(1, count + 1):
                choices = plainest | variables.choices_in(model)
                yield choices
                if attempt == count:
                    return
                # That example was no good, so the next stays clear of what may have spoilt it:
                # a validator, rounding, the outcomes of opaque terms, or just these numbers.
                if keeping and self._space.build(choices) is None:
                    model, keeping = self.model([*wishes, *keeping]), []
                elif attempt == 1 and wishes:
                    model = self.model(wishes)
                elif attempt % 2 and self.translator.opaque:
                    model = self.model([x != model.eval(x, True) for x in self.translator.atoms])
                else:
                    model = self.model(variables.scattered(dice))
