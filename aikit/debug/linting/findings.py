"""`lint`: mistakes in a machine that are legal, and so pass `start`."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Literal

from attrs import frozen

from aikit.chart.build import Chart
from aikit.chart.definition import Definition, Destination
from aikit.chart.matching import covering_keys, event_key
from aikit.chart.nodes import Move, Node, Rule
from aikit.chart.plan import blocks_in, can_block
from aikit.chart.rules import pushed_member
from aikit.conditions.functions import Predicate
from aikit.conditions.thresholds import Reasoner
from aikit.conditions.timed import After, NeedsBrain
from aikit.conditions.tree import Expr, always, walk
from aikit.debug.linting.flow import Flow
from aikit.engine.tooling import chart_of
from aikit.errors import DefinitionError, WrongTypeError
from aikit.states import label

# How many rules one rule is compared with, so that time stays linear in the size of the chart.
_RIVALS = 30
_DICE = frozenset({"random", "rng", "randint", "randrange", "uniform", "choice", "roll"})


@frozen
class Finding:
    """One likely mistake. `place` is the path of a state or a machine, with the root's name."""

    kind: Literal["unreachable", "dead-end", "never-pops", "shadowed", "overlap"]
    place: str
    problem: str
    fix: str

    def __str__(self) -> str:
        return f"{self.place}: {self.kind}: {self.problem} {self.fix}"


def lint(machine: Definition[Any], *, entries: Sequence[Destination[Any]] = ()) -> list[Finding]:
    """The likely mistakes in a machine, which is neither run nor frozen.

    `entries` lists the states that the game enters itself, with `brain.go` or `start(at=)`.
    A machine that could not start raises its DefinitionError.
    """
    if not isinstance(machine, Definition):
        raise WrongTypeError(f"lint({label(machine)}): give a StateMachine or a Parallel.")
    if not isinstance(entries, list | tuple):
        raise WrongTypeError(f"lint: entries is {label(entries)}. Give a list of states.")
    chart = chart_of(machine)
    try:
        targets = [chart.directory.targets(entry, chart.root) for entry in entries]
    except DefinitionError as error:
        raise DefinitionError(f"lint({machine!r}, entries={label(entries)}): {error}") from None
    flow = Flow(chart, targets)
    return [
        *_unreachable(chart, flow),
        *_dead_ends(flow),
        *_endless_pushes(flow),
        *_Shadows(chart, flow).findings(),
        *_overlaps(chart),
    ]


def _unreachable(chart: Chart, flow: Flow) -> Iterator[Finding]:
    for node in chart.nodes.values():
        if node not in flow.reached and node.parent in flow.reached:
            problem = "no rule or command leads here from the start."
            yield Finding("unreachable", node.full_path, problem, "Add a rule, or remove it.")


def _dead_ends(flow: Flow) -> Iterator[Finding]:
    for node in flow.dead_ends():
        fix = "Add a rule, or list it in its machine's `final`."
        yield Finding("dead-end", node.full_path, "no rule or command leads out of it.", fix)


def _endless_pushes(flow: Flow) -> Iterator[Finding]:
    first = {member: move for move, member in reversed(list(flow.endless_pushes()))}
    for member, move in sorted(first.items(), key=lambda item: item[0].index):
        assert move.source
        pusher = _quoted(move) if move.rule else f"a hook of {move.source.name!r}"
        problem = f"{pusher} pushes it, and nothing pops it."
        yield Finding("never-pops", member.full_path, problem, "Add a pop, or enter it with go.")


class _Shadows:
    """Finds rules that cannot fire, because whenever they hold, an earlier one does."""

    def __init__(self, chart: Chart, flow: Flow) -> None:
        self._chart, self._flow, self._reasoner = chart, flow, Reasoner()
        nodes = chart.nodes.values()
        self._limited = {above for node in nodes if node.limits for above in node.lineage}
        vetoers = (node for node in nodes if "can_exit" in node.blueprint.hooks)
        self._vetoing = {above for node in vetoers for above in node.lineage[:-1]}
        self._shadows: dict[Move, Move] = {}
        self._blockers: dict[tuple[Node, str], Move] = {}
        for node in nodes:
            self._note_blockers(node)

    def findings(self) -> Iterator[Finding]:
        # For each machine, the sure rules that are tried before its members' own, by trigger.
        from_any: dict[Node | None, dict[object, deque[Move]]] = {None: {}}
        outer: dict[Node | None, list[Move]] = {None: []}
        for node in self._chart.nodes.values():
            beside = {} if node.final else from_any[node.parent]
            own = self._check(node.moves, beside, outer[node.parent])
            if node.children:
                # A global state updates between two levels, and may change what they see.
                updates = "update" in node.blueprint.hooks
                inherited = [*outer[node.parent], *beside.get(None, ()), *own.get(None, ())]
                outer[node] = [] if updates else inherited[-_RIVALS:]
                from_any[node] = self._check(node.any_moves, {}, outer[node])
        for rule in self._chart.rules.values():
            if all(move in self._shadows for move in rule.moves):
                move = rule.moves[0]
                assert move.source
                yield Finding(
                    "shadowed",
                    move.source.full_path,
                    f"{_quoted(move)} never fires: {_quoted(self._shadows[move])} always wins.",
                    "Rank it higher, narrow the other rule, or remove it.",
                )

    def _check(
        self, moves: list[Move], beside: dict[object, deque[Move]], outer: list[Move]
    ) -> dict[object, deque[Move]]:
        """Note which of one source's moves are shadowed, and return the sure ones by trigger."""
        sure: dict[object, deque[Move]] = defaultdict(partial(deque, maxlen=_RIVALS))
        for move in sorted(moves, key=lambda move: move.rank):
            if _rule(move).requirement:
                continue
            winners = []
            for on in _rule(move).on or [None]:
                keys = covering_keys(on)
                rivals = [m for key in keys for table in (beside, sure) for m in table.get(key, ())]
                rivals = [
                    *(outer if on is None else ()),
                    *(m for m in rivals if m.rank < move.rank),
                ]
                winners.append(next((rival for rival in rivals if self._beats(rival, move)), None))
            if all(winners) and winners[0]:
                self._shadows[move] = winners[0]
            elif self._is_sure(move):
                for on in _rule(move).on or [None]:
                    sure[event_key(on)].append(move)
        return sure

    def _is_sure(self, move: Move) -> bool:
        """Whether the move fires when it holds, leaving `can_exit` aside."""
        rule = _rule(move)
        if move.op == "pop" or rule.cooldown or rule.where or any(map(_rolls_dice, _terms(move))):
            return False
        for node in (target.node for target in move.targets):
            if node in self._limited or any(above.limits for above in node.lineage):
                return False
            if self._chart.settle and node is move.source:
                return False  # it fires once, and then the next rule has its turn
        if move.op == "go" or move.yields:
            return True
        member = pushed_member(move)
        is_own = move.from_any or (move.source is not None and member.contains(move.source))
        return not (is_own or self._flow.may_be_suspended(member))

    def _beats(self, early: Move, late: Move) -> bool:
        assert early.source and late.source
        if not self._reasoner.implies(_when(late), _when(early)):
            return False
        if early.source is not late.source and any(
            isinstance(term, NeedsBrain) and not isinstance(term, After) for term in _terms(early)
        ):
            return False  # `done` and `held_for` speak of their own source
        scope = early.scope
        if scope in self._vetoing and not early.force:
            vetoed_alike = late.targets and not late.force and late.scope is scope
            if not vetoed_alike:
                return False
        if _rule(early).on:
            return True

        # An ANY rule whose target is there already does not fire, and blocks only some rules.
        among_any = early.from_any and late.from_any and late.source is early.source
        member = early.source
        if early.from_any and not among_any:
            member = member.child_towards(late.source)
        same_level = among_any or (member is late.source and not late.from_any)
        # Whatever keeps `early` back then keeps `late` back too.
        if same_level and (can_block(early, late) if early.from_any else not late.enters_final):
            return True
        if among_any:
            places = [(member, "somewhere")]
        else:
            places = [(member, "here"), (member.parent or member, "everywhere")]
        blockers = filter(None, map(self._blockers.get, places))
        if early.from_any:  # it may be the very rule whose target is there
            return not any(blocker.rank <= early.rank for blocker in blockers)
        return not any(can_block(blocker, early) for blocker in blockers)

    def _note_blockers(self, machine: Node) -> None:
        """Keep the best of the ANY rules that may find their target there, by where they may."""
        for move in sorted(machine.any_moves, key=lambda move: move.rank):
            where = blocks_in(move)
            if where is not None and (where is machine or not where.final):
                self._blockers.setdefault(
                    (where, "everywhere" if where is machine else "here"), move
                )
                self._blockers.setdefault((machine, "somewhere"), move)


def _overlaps(chart: Chart) -> Iterator[Finding]:
    # Moves by their two ends. None is ANY as a source, and whatever lies below as a pop's target.
    joins: defaultdict[tuple[Node | None, Node | None], list[Move]] = defaultdict(list)
    moves = [move for rule in chart.rules.values() for move in rule.moves if _is_instant(move)]
    for move in moves:
        source = None if move.from_any else move.source
        joins[source, move.targets[0].node if move.targets else None].append(move)

    reasoner = Reasoner()
    seen: set[frozenset[Rule]] = set()
    leaving: defaultdict[Node | None, list[Move]] = defaultdict(list)
    for move in moves:
        leaving[None if move.from_any else move.source].append(move)
    for there in (move for move in moves if move.targets):
        target = there.targets[0].node
        if there.from_any:
            backs = [m for m in leaving[target][:_RIVALS] if not can_block(there, m)]
            backs = [m for m in backs if _stays_within(m, there.source)]
        else:
            backs = joins[target, there.source][:_RIVALS] if target is not there.source else []
            backs += joins[target, None][:_RIVALS] if there.op == "push" else []
        for back in backs:
            pair = frozenset((_rule(there), _rule(back)))
            if pair not in seen and (span := reasoner.overlap(_when(there), _when(back))):
                seen.add(pair)
                yield Finding(
                    "overlap",
                    there.scope.full_path,
                    f"{_quoted(there)} and {_quoted(back)} both hold while {span}, so the agent "
                    "changes state on every tick.",
                    "Leave a gap between the thresholds.",
                )


def _stays_within(move: Move, machine: Node | None) -> bool:
    """Whether the move leaves its source for another member of that machine."""
    if not move.targets:
        return True
    return move.scope is machine and move.targets[0].node is not move.source


def _is_instant(move: Move) -> bool:
    """Whether it is a polled rule that no timer holds back."""
    rule = _rule(move)
    timed = rule.cooldown or any(isinstance(term, NeedsBrain) for term in _terms(move))
    return not (timed or rule.on or rule.requirement or move.enters_final)


def _rolls_dice(term: Expr[Any]) -> bool:
    """Whether a term looks random, and so may fail in one rule and hold in the next."""
    function = term.function if isinstance(term, Predicate) else term.evaluate
    names: Iterable[str] = getattr(getattr(function, "__code__", None), "co_names", ())
    return not _DICE.isdisjoint(names)


def _rule(move: Move) -> Rule:
    assert move.rule
    return move.rule


def _when(move: Move) -> Expr[Any]:
    when = _rule(move).when
    return always if when is None else when


def _terms(move: Move) -> Iterator[Expr[Any]]:
    return walk(_when(move))


def _quoted(move: Move) -> str:
    rule = _rule(move)
    text = rule.text if rule.when is None else f"{rule.text} when {rule.when}"
    return f"`{text}`" if rule.name is None else f"{rule.name!r} (`{text}`)"
