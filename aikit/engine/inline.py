"""A rule's condition as one Python expression over `brain` and `ctx`."""

from typing import Any

from aikit.chart.nodes import Move, Node, Sampler
from aikit.common.clock import earliest
from aikit.conditions.functions import Predicate
from aikit.conditions.readings import PLAIN, shown
from aikit.conditions.timed import After, Done, HeldFor, IsIn, Latch
from aikit.conditions.tree import Constant, Expr, Junction, Not
from aikit.conditions.values import Compare, PathValue, Truthy, Value
from aikit.engine.core import Core, memory
from aikit.engine.source import Source


class Inliner:
    """Traced code also tells `log` what each term saw, in the way that Tracer describes."""

    def __init__(self, source: Source, move: Move, traced: bool) -> None:
        assert move.source
        self._source, self._move, self._node, self._traced = source, move, move.source, traced

    def condition(self) -> str:
        when = self._move.rule.when if self._move.rule else None
        return self._announced(self._move, "rule", "True" if when is None else self._term(when))

    def sampling(self, sampler: Sampler) -> str:
        """A call that samples a `held_for` or a latch."""
        bind = self._source.bind
        terms = ", ".join(self._term(part) for part in sampler.cond._parts())
        sample = _sample_latch if isinstance(sampler.cond, Latch) else _sample_hold
        call = f"{bind(sample)}(brain, {bind(sampler, 'sampler')}, {terms})"
        return self._announced(sampler, "sampler", call)

    def _announced(self, subject: object, stem: str, code: str) -> str:
        return f"(log({self._source.bind(subject, stem)}) or {code})" if self._traced else code

    def _term(self, cond: Expr[Any]) -> str:
        if isinstance(cond, Junction):
            return "(" + f" {cond.word} ".join([self._term(term) for term in cond.terms]) + ")"
        if isinstance(cond, Not):
            return f"not {self._term(cond.term)}"
        test = self._test(cond)
        return f"((log(True) or True) if ({test}) else log(False))" if self._traced else test

    def _test(self, cond: Expr[Any]) -> str:
        bind = self._source.bind
        if isinstance(cond, Compare):
            left, right = self._seen(cond.left, "left"), self._seen(cond.right, "right")
            return f"{left} {cond.symbol} {right}"
        if isinstance(cond, After):
            # The members of a machine share a slot, so under ANY any of them will do.
            member = next(iter(self._node.children.values())) if self._move.from_any else self._node
            return self._lasted(f"brain._now - brain._slots[{member.slot + 1}]", cond.seconds)
        if isinstance(cond, HeldFor):
            return self._lasted(f"{bind(_time_held)}(brain, {self._sampler(cond)})", cond.seconds)
        if isinstance(cond, Predicate):
            return f"{bind(cond.function, 'condition')}(ctx)"
        if isinstance(cond, Truthy):
            return self._seen(cond.value, "left")
        if isinstance(cond, Constant):
            return "True" if cond.holds else "False"
        if isinstance(cond, Latch):
            return f"({bind(_time_held)}(brain, {self._sampler(cond)}) >= 0)"
        if isinstance(cond, IsIn):
            node = bind(self._move.mentions[id(cond)], "node")
            return f"(brain._config.awake({node}) is not None)"
        if isinstance(cond, Done):
            return f"{bind(_is_done)}(brain, {bind(self._node, 'node')}, {self._move.from_any})"
        return f"{bind(cond.evaluate, 'condition')}(ctx)"

    def _lasted(self, elapsed: str, seconds: float) -> str:
        if self._traced:
            elapsed = f"(log(left if (left := {elapsed}) >= 0 else None) or left)"
        return f"{elapsed} >= {self._source.bind(earliest(seconds), 'seconds')}"

    def _seen(self, operand: object, local: str) -> str:
        """An operand. Tracing is inlined too, since a call would cost more than the rule."""
        code, bind = self._value(operand), self._source.bind
        if not (self._traced and isinstance(operand, Value)):
            return code
        is_plain = f"type({local} := {code}) in {bind(PLAIN, 'plain')}"
        return f"(log({local} if {is_plain} else {bind(shown)}({local})) or {local})"

    def _value(self, operand: object) -> str:
        if isinstance(operand, PathValue):
            return f"ctx.{operand.path}"
        if isinstance(operand, Value):
            return f"{self._source.bind(operand._reader(), 'value')}(ctx)"
        return self._source.bind(operand, "constant")

    def _sampler(self, cond: Expr[Any]) -> str:
        return self._source.bind(self._move.samplers[id(cond)], "sampler")


def _is_done(brain: Core, node: Node, of_top_member: bool) -> bool:
    part = brain._config.at(node)
    return (part.members[-1] if of_top_member else part).done


def _sample_hold(brain: Core, sampler: Sampler, holds: object) -> None:
    kept = memory(brain)
    if holds:
        kept.since.setdefault(sampler, brain._now)
    else:
        kept.since.pop(sampler, None)
    kept.sampled.add(sampler)


def _sample_latch(brain: Core, sampler: Sampler, on: object, off: object) -> None:
    _sample_hold(brain, sampler, not off and (on or sampler in memory(brain).since))


def _time_held(brain: Core, sampler: Sampler) -> float:
    """How long a sampled term has held; negative if it does not hold."""
    since = memory(brain).since.get(sampler)
    return -1.0 if since is None else brain._now - since
