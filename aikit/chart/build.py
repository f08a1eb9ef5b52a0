"""From a definition to a checked chart, with every problem reported at once."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, EnumType
from typing import Any

from attrs import frozen

from aikit.chart.blueprint import Blueprint, blueprint_of, copyable, kind_of_state, swappable
from aikit.chart.definition import (
    ANY,
    Declaration,
    DeclaredRule,
    Definition,
    MemberObject,
    declaration_of,
    given_name,
    layers_of,
    name_of,
)
from aikit.chart.matching import event_key
from aikit.chart.nodes import Node, Rule, Sampler, Site, Stage, Timer
from aikit.chart.references import Directory
from aikit.chart.routes import plan_entry
from aikit.chart.rules import RuleReader, assign_keys
from aikit.chart.sites import Memories
from aikit.chart.stages import StageReader, TaskKind, first_members, link_stages, stages_of
from aikit.errors import DefinitionError, list_problems
from aikit.reflection.signatures import check_takes
from aikit.states import State, label


@frozen(eq=False)
class Chart:
    """A whole machine, checked and resolved. Each table is keyed as its items are in a save."""

    definition: Definition[Any]
    root: Node
    nodes: dict[str, Node]  # by path, in document order; the root's path is ""
    rules: dict[str, Rule]  # in declaration order, an outer machine's first
    reactions: dict[str, Rule]  # the `react` and `defer` rules, which change no state
    stages: dict[str, Stage]  # only the stages that are tasks
    samplers: dict[str, Sampler]
    timers: dict[str, Timer]
    draws: bool  # whether anything in it uses the brain's random numbers
    sites: list[Site]  # indexed by `Site.number`
    events: tuple[object, ...]  # every event that an `on` names
    defers: bool
    directory: Directory
    settle: bool
    slots: int
    needs: tuple[tuple[Node, object], ...]


@frozen
class Problem:
    """A mistake in the machine at `node`. `what` names the option, member or `rule` at fault."""

    node: Node
    what: str
    text: str
    rule: DeclaredRule | None = None

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.node.full_path, self.what, self.text]))


def check(definition: Definition[Any]) -> Chart | list[Problem]:
    """Return the chart of a machine, or else the list of its problems."""
    return _Builder(definition).build()


def directory_of(definition: Definition[Any]) -> tuple[Directory, Node]:
    """Return a machine's `Directory` and root node, without checking that it can start."""
    return _Builder(definition).outline()


def build_chart(definition: Definition[Any]) -> Chart:
    """Return the chart of a machine, or raise one `DefinitionError` with all its problems."""
    found = check(definition)
    if isinstance(found, Chart):
        return found
    subject = f"machine {name_of(definition)!r}"
    raise DefinitionError(list_problems(subject, [str(problem) for problem in found]))


class _Builder:
    def __init__(self, definition: Definition[Any]) -> None:
        self._definition = definition
        self._nodes: list[Node] = []
        self._rules: list[Rule] = []
        self._problems: list[Problem] = []
        self._classes: dict[type, Blueprint] = {}

    def outline(self) -> tuple[Directory, Node]:
        root = self._add(self._definition, None, name_of(self._definition))
        root.aliases = declaration_of(self._definition).predecessors.get(-1, ())
        return Directory(self._nodes), root

    def build(self) -> Chart | list[Problem]:
        directory, root = self.outline()
        machines = [(node, node.declaration) for node in self._nodes if node.declaration]
        for node, declaration in machines:
            self._read_options(node, declaration, directory.as_of(len(declaration.generations)))
        for node in self._nodes:
            self._read_limits(node, directory)
        for node in reversed(self._nodes):
            with self._collecting_problems(node, node.kind.name):
                node.first_members = first_members(node)
        for node, declaration in machines:
            self._read_rules(node, declaration, directory)
        if self._problems:
            return self._problems
        assign_keys(self._rules)
        memories = Memories()
        # In the order of their keys, so that reordering the rules renames and redraws nothing.
        for rule in sorted(self._rules, key=lambda rule: rule.key):
            if rule.cooldown:
                memories.add_timer(rule.cooldown, rule.key)
            for site in filter(None, (move.site for move in rule.moves)):
                with self._collecting_problems(rule.owner, rule.text):
                    memories.add_site(site, rule.key)
        stages = [stage for node in self._nodes for stage in node.stages if stage.kind.is_task]
        for stage in stages:
            layer = _declarations_of(stage.node)[stage.depth : stage.depth + 1]
            age = len(layer[0].generations) if layer else 0
            self._read_stage(StageReader(stage, directory.as_of(age), memories))
        events = [on for each in self._rules for on in each.on]
        events += [on for stage in stages for on in stage.kind.events()]
        if self._problems:
            return self._problems
        link_stages(root)
        return Chart(
            self._definition,
            root,
            {node.path: node for node in self._nodes},
            {rule.key: rule for rule in self._rules if rule.op not in ("react", "defer")},
            {rule.key: rule for rule in self._rules if rule.op in ("react", "defer")},
            {stage.key: stage for stage in stages},
            {sampler.key: sampler for sampler in memories.samplers.values()},
            memories.timers,
            memories.draws,
            memories.sites,
            (*{event_key(on): on for on in events}.values(),),
            any(rule.op == "defer" for rule in self._rules),
            directory,
            bool(declaration_of(self._definition).settle),
            _assign_slots(root, 0),
            tuple((node, need) for node in self._nodes for need in node.blueprint.needs),
        )

    @contextmanager
    def _collecting_problems(
        self, node: Node, what: str, rule: DeclaredRule | None = None
    ) -> Iterator[None]:
        try:
            yield
        except DefinitionError as error:
            self._problems.append(Problem(node, what, str(error), rule))

    def _add(self, member: object, parent: Node | None, name: str) -> Node:
        member, content = layers_of(member)[0], layers_of(member)[-1]
        declared = given_name(member)
        node = Node(name, member, declared, parent, len(self._nodes))
        self._nodes.append(node)
        node.lineage = (*parent.lineage, node) if parent else (node,)
        if parent:
            node.path = f"{parent.path}/{node.name}" if parent.parent else node.name
            node.position = len(parent.children)
            if parent.children:
                next(reversed(parent.children.values())).next_sibling = node

        with self._collecting_problems(parent or node, label(member)):
            if parent and parent.children.setdefault(node.name, node) is not node:
                raise DefinitionError(
                    f"two members are called {node.name!r}. Wrap one in named('other', ...)."
                )
            _check_member(member, declared)
            if not isinstance(content, Definition | str | Enum):
                node.blueprint = self._blueprint(content)
                cls = node.blueprint.cls
                if cls and type(declared) is str and declared == cls.__name__:
                    node.declared = cls  # giving a state arguments does not rename it
        if node.blueprint.cls is not None:
            node.kind = kind_of_state(node.blueprint.cls)
        if isinstance(content, Definition):
            node.declaration = declaration_of(content)
            node.kind = node.declaration.kind
        node.stages = stages_of(node)
        if len(node.stages) > 1:
            with self._collecting_problems(node, "make"):
                node.maker = _maker_of(node)
        if node.declaration:
            names = [name_of(layers_of(each)[0]) for each in node.declaration.members]
            names = _number_duplicates(names) if node.kind.has_steps else names
            for index, child in enumerate(node.declaration.members):
                aliases = node.declaration.predecessors.get(index, ())
                self._add(child, node, names[index]).aliases = aliases
        node.end = len(self._nodes)
        return node

    def _blueprint(self, content: object) -> Blueprint:
        if not isinstance(content, type):
            return copyable(blueprint_of(content))
        if content not in self._classes:
            self._classes[content] = blueprint_of(content)
        return self._classes[content]

    def _read_options(self, node: Node, declaration: Declaration, directory: Directory) -> None:
        if not declaration.members and not node.kind.is_task:
            self._problems.append(Problem(node, "", "it has no members. Give it a state."))
        if declaration.settle and node.parent:
            self._problems.append(Problem(node, "", "settle=True is for the root. Move it there."))
        elif declaration.settle and node.is_task:
            text = "settle=True does nothing inside a task. Leave it out."
            self._problems.append(Problem(node, "", text))
        if declaration.global_state is not None:
            with self._collecting_problems(node, f"global_state={label(declaration.global_state)}"):
                blueprint = copyable(swappable(declaration.global_state))
                node.blueprint = (
                    blueprint_of(declaration.global_state) if node.parent else blueprint
                )
        if declaration.initial is not None:
            with self._collecting_problems(node, f"initial={label(declaration.initial)}"):
                node.initial = directory.targets(declaration.initial, node)
        for option, given in (("final", declaration.final), ("failing", declaration.failing)):
            for reference in (
                given if isinstance(given, list | tuple | set | frozenset) else [given]
            ):
                with self._collecting_problems(node, f"{option}={label(reference)}"):
                    member = directory.resolve(reference, node)
                    if member.parent is not node:
                        raise DefinitionError(
                            f"not a direct member. List it in its own machine's {option}."
                        )
                    member.final, member.failing = True, option == "failing"

    def _read_limits(self, node: Node, directory: Directory) -> None:
        limits = [
            (reference, limit, sum(index < each.limits for each in declaration.generations))
            for declaration in _declarations_of(node)
            for index, (reference, limit) in enumerate(declaration.limits)
        ]
        for reference, limit, age in limits:
            with self._collecting_problems(
                node, f"{'claim' if limit.is_claim else 'limit'}({label(reference)})"
            ):
                check_takes(limit.pool, "pool" if limit.is_claim else "tokens", ("ctx",))
                for role, function in (("where", limit.where), ("best", limit.best)):
                    if function is not None:
                        check_takes(function, role, ("ctx", "item"))
                directory.as_of(age).resolve_or_own(reference, node).limits.append(limit)

    def _read_stage(self, reader: StageReader) -> None:
        node, kind = reader.stage.node, reader.stage.kind
        assert isinstance(kind, TaskKind)
        with self._collecting_problems(node, kind.name):
            kind.place(reader)
            for step in node.children.values() if kind.has_steps else ():
                plan_entry(step)
        self._problems += [Problem(node, kind.name, text) for text in reader.problems]

    def _read_rules(self, node: Node, declaration: Declaration, directory: Directory) -> None:
        names: set[str] = set()
        for index, declared in enumerate(declaration.rules):
            age = sum(index < each.rules for each in declaration.generations)
            reader = RuleReader(declared, node, directory.as_of(age), len(self._rules))
            self._problems += [
                Problem(node, str(declared), text, declared) for text in reader.problems
            ]
            self._rules += reader.rules
            for rule in reader.rules[:1]:
                with self._collecting_problems(node, str(declared), declared):
                    if rule.name in names:
                        raise DefinitionError(f"two rules are called {rule.name!r}. Rename one.")
                    if rule.name:
                        names.add(rule.name)
                    _check_enterable(rule)


def _declarations_of(node: Node) -> list[Declaration]:
    """List the declarations of the tasks that wrap a node, outermost first, then its own."""
    return [declaration_of(each) for each in layers_of(node.member) if isinstance(each, Definition)]


def _maker_of(node: Node) -> Callable[[Any], object] | None:
    kinds = [stage.kind for stage in node.stages if isinstance(stage.kind, TaskKind)]
    makers = [maker for kind in kinds if (maker := kind.maker()) is not None]
    if len(makers) > 1:
        raise DefinitionError("two steps around one state each have a `make`. Keep one.")
    if makers and not node.blueprint.holds_data:
        raise DefinitionError("`make` builds one state. Give the step a class that has data.")
    return makers[0] if makers else None


def _number_duplicates(names: list[str]) -> list[str]:
    """Number the steps that share a name: the second `wait` becomes `wait 2`."""
    taken, counts, unique = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name} {counts[name]}" in taken:
            counts[name] += 1
        unique.append(name if counts[name] == 1 else f"{name} {counts[name]}")
    return unique


def _check_member(member: object, declared: object) -> None:
    if isinstance(member, State):
        raise DefinitionError("an instance needs a name. Wrap it in named('name', ...).")
    if isinstance(member, list | tuple | EnumType):
        raise DefinitionError("give the members one by one, or unpack them with *.")
    if member is ANY:
        raise DefinitionError("ANY is a source for rules, not a member. Leave it out.")
    if isinstance(member, MemberObject | str | Enum):
        name = name_of(declared)
        is_named = isinstance(declared, str | Enum) or isinstance(member, Definition)
        if not is_named or not name or "/" in name:
            raise DefinitionError("a name is text, not empty, and without '/'. Rename it.")


def _check_enterable(rule: Rule) -> None:
    """Raise if the rule would enter a state without the arguments that it needs."""
    for move in rule.moves:
        if move.targets:
            plan_entry(move.first_entered, move.targets)


def _assign_slots(node: Node, slot: int) -> int:
    """Number the `Node.slot`s of a subtree from `slot` on, and return the first unused number."""
    node.slot = slot
    below = slot + 2
    for stage in node.stages:
        if stage.keeps_time:
            stage.slot, below = below, below + 1
    free = below
    for child in node.children.values():
        free = max(free, _assign_slots(child, free if node.parallel else below))
    return free
