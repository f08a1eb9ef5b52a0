"""Checking a declared rule, and attaching its moves to the nodes that they leave."""

from collections import Counter
from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeVar

from aikit.chart.blueprint import check_copies
from aikit.chart.definition import ANY, DeclaredRule, History
from aikit.chart.matching import checked_events
from aikit.chart.nodes import Move, Node, Rule, Site, Target, Timer
from aikit.chart.references import Directory
from aikit.chart.sites import Keys, read_terms
from aikit.conditions.durations import as_duration
from aikit.conditions.timed import Done
from aikit.conditions.tree import Expr, walk
from aikit.conditions.values import as_condition
from aikit.errors import DefinitionError
from aikit.reflection.signatures import check_takes, wants
from aikit.states import State, label

T = TypeVar("T")

# The order in which rules of equal priority are tried.
_ANY_RANK, _OWN_RANK, _RELEASE_RANK, _REQUIREMENT_RANK = range(4)


class RuleReader:
    """Reads one declared rule. If `problems` stays empty, `rules` holds what it declares."""

    def __init__(self, declared: DeclaredRule, owner: Node, directory: Directory, order: int):
        self.problems: list[str] = []
        self.rules: list[Rule] = []
        self._declared, self._owner, self._directory = declared, owner, directory
        self._order = order
        self._mentions: dict[int, Node] = {}

        rule = self._options()
        sources = self._try(self._sources) or []
        targets = self._try(self._targets) if declared.op in ("go", "push") else ()
        if targets and declared.make is not None:
            targets = self._try(self._made_targets, rule, targets)
        if targets is not None:
            for source in sources:
                self._try(self._add_move, rule, source, targets)
        if not self.problems:
            self._finish(rule)
            if declared.requirement:
                self._add_release(rule)

    def _try(self, read: Callable[..., T], *arguments: object) -> T | None:
        try:
            return read(*arguments)
        except DefinitionError as error:
            self.problems.append(str(error))
            return None

    def _options(self) -> Rule:
        declared: Any = self._declared
        rule = Rule(self._owner, declared.op, requirement=declared.requirement)
        if declared.when is not None or declared.requirement:
            rule.when = self._try(self._condition)
        if declared.on is not None:
            rule.on = self._try(checked_events, declared.on) or ()
        elif declared.op in ("react", "defer"):
            self.problems.append("there is no `on`. Name the events.")
        if declared.op == "react" and declared.do is None:
            self.problems.append("there is no `do`. Give the function to run.")
        if declared.where is not None:
            rule.where = declared.where
            self._try(check_takes, declared.where, "where", ("ctx", "event"))
            if declared.on is None:
                self.problems.append("`where` filters events, but there is no `on`. Use `when`.")
        if declared.do is not None:
            rule.do = declared.do
            rule.do_takes_event = declared.on is not None and wants(declared.do, 2, events=rule.on)
            wanted = ("ctx", "event") if rule.do_takes_event else ("ctx",)
            self._try(check_takes, declared.do, "do", wanted)
        cooldown = self._try(as_duration, declared.cooldown, "cooldown")
        if cooldown is not None and cooldown != 0:
            rule.cooldown = Timer(cooldown, self._owner)
        if isinstance(declared.priority, Integral):
            rule.priority = int(declared.priority)
        else:
            self.problems.append(f"priority is {declared.priority!r}. Give a whole number.")
        for option, given in (("force", declared.force), ("clear", declared.clear)):
            if given is not None and not isinstance(given, bool):
                self.problems.append(f"{option} is {given!r}. Give True or False.")
        if declared.name is None or (isinstance(declared.name, str) and declared.name):
            rule.name = declared.name
        else:
            self.problems.append(f"name is {declared.name!r}. Give some text.")
        return rule

    def _condition(self) -> Expr[Any]:
        when = as_condition(self._declared.when)
        polled = self._declared.on is None
        self._mentions = read_terms(
            when, self._owner, self._directory, self.problems, polled=polled
        )
        return ~when if self._declared.requirement else when

    def _sources(self) -> list[Node]:
        source = self._declared.source
        if source is ANY:
            if self._owner.parallel:
                raise DefinitionError("a Parallel has no ANY. Put the rule on a region, or above.")
            if self._declared.requirement:
                raise DefinitionError("ANY cannot be a goal. Name a state.")
            return [self._owner]
        references = source if isinstance(source, list | tuple) else [source]
        if not references:
            raise DefinitionError("the list of sources is empty. Name a state, or use ANY.")
        found = [self._try(self._directory.resolve, each, self._owner) for each in references]
        return [node for node in dict.fromkeys(found) if node]

    def _targets(self) -> tuple[Target, ...]:
        to = self._declared.to
        _check_instances(to)
        return self._directory.targets(to, self._owner)

    def _made_targets(self, rule: Rule, targets: tuple[Target, ...]) -> tuple[Target, ...]:
        make: Any = self._declared.make
        target = targets[0]
        is_state = not target.node.children and target.node.blueprint.holds_data
        if len(targets) > 1 or target.given or not is_state:
            raise DefinitionError(
                "`make` builds one state. Give the class of one that has data as `to`."
            )
        rule.make, rule.make_takes_event = (
            make,
            callable(make) and bool(rule.on) and wants(make, 2, events=rule.on),
        )
        check_takes(make, "make", ("ctx", "event") if rule.make_takes_event else ("ctx",))
        return (Target(target.node, given=True),)

    def _add_move(self, rule: Rule, source: Node, targets: tuple[Target, ...]) -> None:
        declared = self._declared
        from_any = source is self._owner
        for term in walk(rule.when) if rule.when is not None and source.is_step else ():
            if isinstance(term, Done) and not from_any:
                raise DefinitionError(
                    f"{source.path!r} is a step, which is left as it ends, so `{term}` would never "
                    "hold. Put the rule on its task, or use a fallback."
                )
        rank = _ANY_RANK if from_any else _REQUIREMENT_RANK if rule.requirement else _OWN_RANK
        move = Move(
            rule.op,
            source,
            targets,
            clear=from_any if declared.clear is None else bool(declared.clear),
            force=bool(declared.force),
            from_any=from_any,
            yields=from_any and not rule.on,
            rule=rule,
            rank=(-rule.priority, rank, self._order),
        )
        if targets:
            below = len(move.scope.lineage)
            move.enters_final = any(n.final for t in targets for n in t.node.lineage[below:])
        if rule.op == "push" and pushed_member(move).final:
            raise DefinitionError("a final state cannot be pushed. Use go().")
        rule.moves.append(move)

    def _add_release(self, requirement: Rule) -> None:
        """Add the rule that pops `via` once the requirement holds."""
        rule = Rule(self._owner, "pop", when=as_condition(self._declared.when), requirement=True)
        rule.moves = [
            Move(
                "pop",
                member,
                rule=rule,
                rank=(0, _RELEASE_RANK, self._order),
                releases=requirement,
            )
            for member in dict.fromkeys(map(pushed_member, requirement.moves))
        ]
        self._finish(rule, f" after {requirement.text}")

    def _finish(self, rule: Rule, suffix: str = "") -> None:
        events = " or ".join(map(label, rule.on))
        sources = sorted(
            f"{move.source.path}/*".lstrip("/") if move.from_any else move.source.path
            for move in rule.moves
            if move.source
        )
        targets = ", ".join(map(str, rule.moves[0].targets))
        verb = "require" if rule.requirement and targets else rule.op
        rule.text = f"{verb} {', '.join(sources)}" + (f" -> {targets}" if targets else "")
        causes = [f"on {events}"] if events else []
        rule.text = " ".join([rule.text, *causes]) + suffix
        if rule.when is not None:
            causes.append(f"when {rule.when}" if events else str(rule.when))
        rule.cause = rule.name or " ".join(causes) or "always"
        for move in rule.moves:
            assert move.source
            move.cause = rule.cause
            role = f"the condition of the rule `{rule.text}`"
            # An ANY rule belongs to the machine itself, and starts again with each round of it.
            depth = len(move.source.stages) - 1 if move.from_any else -1
            move.site = Site(
                rule.when, move.source, move.from_any, role, self._mentions, depth=depth, move=move
            )
            if rule.op in ("react", "defer"):
                move.source.reactions.append(move)
            else:
                (move.source.any_moves if move.from_any else move.source.moves).append(move)
        self.rules.append(rule)


def pushed_member(move: Move) -> Node:
    """The member that a rule's push puts on the stack."""
    scope, first = move.scope, move.targets[0].node
    if not scope.has_stack or first is scope:
        raise DefinitionError(
            "no StateMachine lies above both ends, so there is no stack. Use go()."
        )
    return scope.child_towards(first)


def assign_keys(rules: list[Rule]) -> None:
    """Give each rule its key for saves, from what stays the same when rules are reordered."""
    joins = Counter(rule.text for rule in rules if rule.name is None)
    keys = Keys()
    for rule in rules:
        if rule.name is not None:
            key = f"{rule.owner.path}: {rule.name}".removeprefix(": ")
        else:
            key = rule.text if joins[rule.text] == 1 else f"{rule.text} ({rule.cause})"
        rule.key = keys.new(key)


def _check_instances(destination: object) -> None:
    """Raise if a rule leads to an instance of a state that must not be copied."""
    for place in destination if isinstance(destination, tuple) else [destination]:
        if isinstance(place, State):
            check_copies(place)
        elif isinstance(place, History):
            _check_instances(place.default)
