"""A condition as one Python expression over `brain` and `ctx`."""

from collections.abc import Callable, Iterator
from typing import Any

from aikit.chart.nodes import Node, Sampler, Site, Stage
from aikit.chart.stages import is_sampled_by_ticks
from aikit.conditions.readings import kept
from aikit.conditions.timed import Sampled
from aikit.conditions.tree import Expr, Junction, Not, code_of, parts_of
from aikit.engine.cached import Generated
from aikit.engine.core import Core, memory, task_memory
from aikit.engine.tasks.forms import notes_of
from aikit.engine.tick.source import FunctionSource, emit_code
from aikit.engine.timers import draw, length_for_top, length_of
from aikit.engine.trace import FAILS, HOLDS
from aikit.states import Fail


def write_test(site: Site, *, traced: bool, samples: bool = False) -> Generated:
    """Generate a function that evaluates one condition, for use outside a lane.

    It gives True or False; or for a site that `heeds_fail`, the `Fail` that made it false.
    """
    source = FunctionSource(traced=traced)
    for each in site.samplings if samples else ():
        source.line(sample_code(source, each), each)
    if site.heeds_fail:
        source.start("refusal", "False")
    otherwise = "refusal" if site.heeds_fail else "False"
    source.line(f"return True if {test_code(source, site)} else {otherwise}", site)
    return source.finish(site.source)


def write_guard(site: Site) -> Generated:
    """Generate a function that asks a guard without taking any sample or drawing any number."""
    assert site.cond is not None
    source = FunctionSource(traced=False)
    source.line(f"return True if {code_of(site.cond, _GuardCoder(source, site))} else False")
    return source.finish(site.source)


def test_code(source: FunctionSource, site: Site) -> str:
    """Return an expression that is truthy if the site's condition holds."""
    coder = _BrainCoder(source, site) if site.guarded is None else _NotingCoder(source, site)
    return coder.finished("True" if site.cond is None else code_of(site.cond, coder))


def sample_code(source: FunctionSource, site: Site) -> str:
    """Return the code for a call that samples one `held_for` or latch."""
    assert site.sampler and isinstance(site.cond, Sampled)
    coder, sampler = _BrainCoder(source, site), source.bind(site.sampler, "sampler")
    is_on = coder.finished(site.cond.sample_code(coder))
    return f"{source.bind(keep_sample)}(brain, {sampler}, {is_on})"


class _BrainCoder:
    """The `Coder` of a brain. Traced code keeps values and results in locals, for a `Reading`."""

    def __init__(self, source: FunctionSource, site: Site) -> None:
        self._source, self._bind, self._site = source, source.bind, site
        self._kept: list[str] = []
        self._draws = 0
        self._results: list[str] = []
        self._readers: dict[str, str] = {}  # for the term being written: each value's code, by name
        # The last term, if it begins by reading a value: that value's name, and the term's code.
        self._last: tuple[str, str] | None = None

    def finished(self, code: str) -> str:
        if not self._source.traced:
            return code
        site, names = str(self._site.number), self._kept
        if self._site.sampler or not self._results:
            emit = emit_code({site: names})
            return f"(({emit} or True) if {code} else {emit})"
        blanks, holds, fails = dict.fromkeys(self._results, "None"), site, site
        if self._last:
            # The last term needs no result of its own: that follows from the whole's, and its value
            # shows that it was reached.
            value, term = self._last
            code = code.replace(f"({names[-1]} := True if {term}", f"(True if {term}")
            self._source.start(names[-1], None)
            self._source.start(value, "...")
            del blanks[names.pop()]
            blanks[value], holds, fails = "...", site + HOLDS, site + FAILS
        # Most rules do not hold, and one reading for all of those costs much less than one each.
        self._source.put_off(fails, names)
        forget = "".join(f"({name} := {blank}), " for name, blank in blanks.items())
        return f"({code} and ({emit_code({holds: names})}, {forget}True)[-1])"

    def constant(self, value: object) -> str:
        return self._bind(value, "constant")

    def path(self, path: str) -> str:
        return f"ctx.{path}"

    def call(self, function: Callable[[Any], object]) -> str:
        code = f"{self._source.bind_checked(function)}(ctx)"
        if not self._site.heeds_fail:
            return code
        is_fail = f"isinstance(returned := {code}, {self._bind(Fail)})"
        return f"((refusal := returned) is None if {is_fail} else returned)"

    def helper(self, function: Callable[..., float]) -> str:
        return self._bind(function)

    def random(self) -> str:
        site = self._site
        if site.move is not None and not self._source.is_turn:
            return f"{self._bind(draw)}(brain)"
        self._draws += 1
        place = self._bind((site.move.rule if site.move else site, self._draws), "place")
        return f"{self._bind(draw_once_in_turn)}(brain, {place})"

    def dt(self) -> str:
        return "1.0" if self._source.is_turn else "dt"

    def length(self, term: Expr[Any]) -> str:
        site, bind = self._site, self._bind
        sampler = site.samplers.get(id(term))
        if sampler is None and site.from_any:
            machine, timers = bind(site.source, "node"), bind(site.timers[id(term)], "timers")
            return f"{bind(length_for_top)}(brain, {machine}, {timers})"
        timer = sampler.timer if sampler else site.timers[id(term)][site.source]
        return f"{bind(length_of)}(brain, {bind(timer, 'timer')})"

    def seen(self, code: str) -> str:
        if not self._source.traced:
            return code
        # The commonest types are tested here, because a call would cost more than the rule does.
        name = self._keep()
        as_kept = f"({name}, {name} := {self._bind(kept)}({name}))[0]"
        other = f"({name} if type({name}) is int else {as_kept})"
        self._readers[name] = f"({other} if type({name} := {code}) is not float else {name})"
        return self._readers[name]

    def result(self, code: str) -> str:
        if not self._source.traced:
            return code
        first, self._readers = next(iter(self._readers.items()), None), {}
        self._last = (first[0], code) if first and code.startswith(first[1]) else None
        self._results.append(self._keep())
        return f"({self._results[-1]} := True if {code} else False)"

    def time_awake(self) -> str:
        node = self._site.source
        # The members of a machine share a slot, so under ANY any of them will do.
        member = next(iter(node.children.values())) if self._site.from_any else node
        return f"(brain._now - brain._slots[{member.slot + 1}])"

    def is_done(self, outcome: bool | None) -> str:
        node, wanted = (
            self._bind(self._site.source, "node"),
            "not None" if outcome is None else outcome,
        )
        return f"({self._bind(outcome_at)}(brain, {node}, {self._site.from_any}) is {wanted})"

    def is_awake(self, term: Expr[Any]) -> str:
        node = self._bind(self._site.mentions[id(term)], "node")
        return f"(brain._config.awake({node}) is not None)"

    def is_on(self, term: Expr[Any]) -> str:
        return f"({self._sampler(term)} in {self._bind(memory)}(brain).since)"

    def time_on(self, term: Expr[Any]) -> str:
        return f"(brain._now - brain._memory.since[{self._sampler(term)}])"

    def _sampler(self, term: Expr[Any]) -> str:
        return self._bind(self._site.samplers[id(term)], "sampler")

    def _keep(self) -> str:
        self._kept.append(self._source.local())
        return self._kept[-1]


class _NotingCoder(_BrainCoder):
    """The coder for a guard's poll, which notes the results of its timed and random terms."""

    def __init__(self, source: FunctionSource, site: Site) -> None:
        super().__init__(source, site)
        self._terms = _sampled_terms(site)

    def finished(self, code: str) -> str:
        stage = self._bind(self._site.guarded, "stage")
        names = self._bind([name for name, _ in _sampled_terms(self._site) if name], "names")
        return f"({self._bind(forget_terms)}(brain, {stage}, {names}) or {super().finished(code)})"

    def result(self, code: str) -> str:
        name, _ = next(self._terms)
        if name:
            place = f"{self._bind(self._site.guarded, 'stage')}, {self._bind(name, 'name')}"
            code = f"{self._bind(note_term)}(brain, {place}, {code})"
        return super().result(code)


class _GuardCoder(_BrainCoder):
    """The coder for asking a guard again, from those notes. A term with none counts against it."""

    def __init__(self, source: FunctionSource, site: Site) -> None:
        super().__init__(source, site)
        self._terms = _sampled_terms(site)

    def result(self, code: str) -> str:
        name, is_negated = next(self._terms)
        if not name:
            return code
        place = f"{self._bind(self._site.guarded, 'stage')}, {self._bind(name, 'name')}"
        return f"{self._bind(noted_term)}(brain, {place}, {is_negated})"


def _sampled_terms(site: Site) -> Iterator[tuple[str | None, bool]]:
    """Yield for each term the name of its note, or None, and whether the term is negated."""

    def terms(cond: Expr[Any], is_negated: bool) -> Iterator[tuple[Expr[Any], bool]]:
        if isinstance(cond, Junction | Not):
            for part in parts_of(cond):
                yield from terms(part, is_negated != isinstance(cond, Not))
        else:
            yield cond, is_negated

    assert site.cond is not None
    for at, (term, is_negated) in enumerate(terms(site.cond, False), 1):
        yield f"term {at} of {site.key}" if is_sampled_by_ticks(term) else None, is_negated


def forget_terms(brain: Core, stage: Stage, names: list[str]) -> None:
    notes = notes_of(brain, stage)
    for name in names:
        notes.pop(name, None)


def note_term(brain: Core, stage: Stage, name: str, holds: object) -> bool:
    notes_of(brain, stage)[name] = int(bool(holds))
    return bool(holds)


def noted_term(brain: Core, stage: Stage, name: str, default: bool) -> bool:
    return bool(task_memory(brain).notes.get(stage, {}).get(name, default))


def draw_once_in_turn(brain: Core, place: object) -> float:
    """Draw a `chance`'s number once in a turn, however often the turn asks its condition."""
    drawn = brain._memory.turn if brain._memory else None
    if drawn is None:
        return draw(brain)
    if place not in drawn:
        drawn[place] = draw(brain)
    return drawn[place]


def outcome_at(brain: Core, node: Node, of_top_member: bool) -> bool | None:
    part = brain._config.at(node)
    return (part.members[-1] if of_top_member and part.members else part).outcome


def keep_sample(brain: Core, sampler: Sampler, is_on: object) -> None:
    kept = memory(brain)
    kept.sampled.add(sampler)
    if not is_on:
        kept.since.pop(sampler, None)
        if sampler.timer:
            kept.drawn.pop(sampler.timer, None)
    elif sampler not in kept.since:
        kept.since[sampler] = brain._now
        if sampler.timer:
            length_of(brain, sampler.timer)
