"""From a definition to a checked chart, with every problem reported at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, EnumType
from typing import Any

from attrs import frozen

from aikit.chart.blueprint import Blueprint, blueprint_of, copyable, swappable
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
from aikit.chart.nodes import Node, Rule, Sampler, Site, Timer
from aikit.chart.references import Directory
from aikit.chart.routes import plan_entry
from aikit.chart.rules import RuleReader, assign_keys
from aikit.chart.sites import Memories
from aikit.errors import DefinitionError, list_problems
from aikit.reflection.signatures import check_takes
from aikit.states import State, label


@frozen(eq=False)
class Chart:
    """A whole machine, resolved. Each table is keyed by what identifies its items in a save."""

    definition: Definition[Any]
    root: Node
    nodes: dict[str, Node]  # by path, in document order; the root's path is ""
    rules: dict[str, Rule]  # in declaration order, an outer machine's first
    samplers: dict[str, Sampler]
    timers: dict[str, Timer]
    draws: bool  # whether any of it takes numbers from the brain's stream
    sites: list[Site]  # by their numbers
    events: tuple[object, ...]  # all that any `on` names
    directory: Directory
    settle: bool
    slots: int
    needs: tuple[tuple[Node, object], ...]


@frozen
class Problem:
    """One thing that is wrong in the machine at `node`: in `what`, which may be a `rule`."""

    node: Node
    what: str
    text: str
    rule: DeclaredRule | None = None

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.node.full_path, self.what, self.text]))


def check(definition: Definition[Any]) -> Chart | list[Problem]:
    """The chart of a machine as it is, or all that is wrong with it."""
    return _Builder(definition).build()


def build_chart(definition: Definition[Any]) -> Chart:
    """The chart of a machine as it is. One DefinitionError lists all that is wrong with it."""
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

    def build(self) -> Chart | list[Problem]:
        root = self._add(self._definition, None)
        directory = Directory(self._nodes)
        machines = [(node, node.declaration) for node in self._nodes if node.declaration]
        for node, declaration in machines:
            self._read_options(node, declaration, directory)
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
                with self._noting(rule.owner, rule.text):
                    memories.add_site(site, rule.key)
        if self._problems:
            return self._problems
        return Chart(
            self._definition,
            root,
            {node.path: node for node in self._nodes},
            {rule.key: rule for rule in self._rules},
            {sampler.key: sampler for sampler in memories.samplers.values()},
            memories.timers,
            memories.draws,
            memories.sites,
            (*{event_key(on): on for rule in self._rules for on in rule.on}.values(),),
            directory,
            bool(declaration_of(self._definition).settle),
            _assign_slots(root, 0),
            tuple((node, need) for node in self._nodes for need in node.blueprint.needs),
        )

    @contextmanager
    def _noting(self, node: Node, what: str, rule: DeclaredRule | None = None) -> Iterator[None]:
        try:
            yield
        except DefinitionError as error:
            self._problems.append(Problem(node, what, str(error), rule))

    def _add(self, member: object, parent: Node | None) -> Node:
        member, content = layers_of(member)[0], layers_of(member)[-1]
        declared = given_name(member)
        node = Node(name_of(member), member, declared, parent, len(self._nodes))
        self._nodes.append(node)
        node.lineage = (*parent.lineage, node) if parent else (node,)
        if parent:
            node.path = f"{parent.path}/{node.name}" if parent.parent else node.name
            node.position = len(parent.children)

        with self._noting(parent or node, label(member)):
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
        if isinstance(content, Definition):
            node.declaration = declaration_of(content)
            node.kind = node.declaration.kind
            for child in node.declaration.members:
                self._add(child, node)
        node.end = len(self._nodes)
        return node

    def _blueprint(self, content: object) -> Blueprint:
        if not isinstance(content, type):
            return copyable(blueprint_of(content))
        if content not in self._classes:
            self._classes[content] = blueprint_of(content)
        return self._classes[content]

    def _read_options(self, node: Node, declaration: Declaration, directory: Directory) -> None:
        if not declaration.members:
            self._problems.append(Problem(node, "", "it has no members. Give it a state."))
        if declaration.settle and node.parent:
            self._problems.append(Problem(node, "", "settle=True is for the root. Move it there."))
        if declaration.global_state is not None:
            with self._noting(node, f"global_state={label(declaration.global_state)}"):
                blueprint = copyable(swappable(declaration.global_state))
                node.blueprint = (
                    blueprint_of(declaration.global_state) if node.parent else blueprint
                )
        if declaration.initial is not None:
            with self._noting(node, f"initial={label(declaration.initial)}"):
                node.initial = directory.targets(declaration.initial, node)
        final = declaration.final
        for reference in final if isinstance(final, list | tuple | set | frozenset) else [final]:
            with self._noting(node, f"final={label(reference)}"):
                member = directory.resolve(reference, node)
                if member.parent is not node:
                    raise DefinitionError(
                        "not a direct member. List it in its own machine's final."
                    )
                member.final = True
        limits: list[tuple[object, Any]] = declaration.limits
        for reference, tokens in limits:
            with self._noting(node, f"limit({label(reference)})"):
                check_takes(tokens, "tokens", ("ctx",))
                directory.resolve(reference, node).limits.append(tokens)

    def _read_rules(self, node: Node, declaration: Declaration, directory: Directory) -> None:
        names: set[str] = set()
        for declared in declaration.rules:
            reader = RuleReader(declared, node, directory, len(self._rules))
            self._problems += [
                Problem(node, str(declared), text, declared) for text in reader.problems
            ]
            self._rules += reader.rules
            for rule in reader.rules[:1]:
                with self._noting(node, str(declared), declared):
                    if rule.name in names:
                        raise DefinitionError(f"two rules are called {rule.name!r}. Rename one.")
                    if rule.name:
                        names.add(rule.name)
                    _check_enterable(rule)


def _check_member(member: object, declared: object) -> None:
    if isinstance(member, State):
        raise DefinitionError("an instance needs a name. Wrap it in named('name', ...).")
    if isinstance(member, list | tuple | EnumType):
        raise DefinitionError("give the members one by one, or unpack them with *.")
    if member is ANY:
        raise DefinitionError("ANY is a source for rules, not a member. Leave it out.")
    if isinstance(member, MemberObject | str | Enum):
        name = name_of(declared)
        if not isinstance(declared, str | Enum) or not name or "/" in name:
            raise DefinitionError("a name is text, not empty, and without '/'. Rename it.")


def _check_enterable(rule: Rule) -> None:
    """Raise if the rule would enter a state without the arguments that it needs."""
    for move in rule.moves:
        if move.targets:
            plan_entry(move.first_entered, move.targets)


def _assign_slots(node: Node, slot: int) -> int:
    """Give out slots from `slot` on, and return the first that is still free."""
    node.slot = slot
    free = slot + 2
    for child in node.children.values():
        free = max(free, _assign_slots(child, free if node.parallel else slot + 2))
    return free
