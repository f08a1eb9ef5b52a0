"""Resolving a user's reference (a member, a name or a path) to a node of the chart."""

from bisect import bisect_left
from collections.abc import Iterable
from copy import deepcopy
from enum import Enum
from functools import partial
from itertools import pairwise
from typing import get_origin

from aikit.chart.definition import ANY, History, MemberObject, given_name, layers_of, name_of
from aikit.chart.nodes import Node, Target
from aikit.errors import DefinitionError, did_you_mean
from aikit.states import State, label

_MAX_LISTED = 12
_MAX_COMPARED = 500
# Past this many mistakes in a large chart, the rest get no suggestion, which is slow to find.
_MAX_SUGGESTIONS = 20


class Directory:
    """Finds nodes by name, path or member, in time that does not grow with the chart."""

    def __init__(self, nodes: Iterable[Node], age: int = 0) -> None:
        self._nodes = list(nodes)
        self._unpickled = any(n.declaration and n.declaration.unpickled for n in self._nodes)
        self._mistakes = 0
        self._older: dict[int, Directory] = {}
        names = {node: _names_of(node, age) for node in self._nodes}
        self._by_name: dict[str, list[Node]] = {}
        # A member's present name wins over a name that a sibling once had.
        self._by_parent = {(n.parent, name): n for n in reversed(names) for name in names[n][1:]}
        self._by_parent |= {(node.parent, names[node][0]): node for node in reversed(names)}
        self._by_member: dict[int, list[Node]] = {}
        # By the member inside a wrapper such as named(). It is used only if `_by_member` has
        # nothing.
        self._by_content: dict[int, list[Node]] = {}
        for node in self._nodes:
            for name in set(names[node]):
                self._by_name.setdefault(name, []).append(node)
            for member in {id(node.member), id(node.declared)}:
                self._by_member.setdefault(member, []).append(node)
            for alias in node.aliases:
                for each in {*map(id, layers_of(alias)), id(given_name(alias))} - {id(node.member)}:
                    self._by_content.setdefault(each, []).append(node)
            inner = layers_of(node.member)[1:]
            for content in (
                {*map(id, inner), id(node.blueprint.cls or node.member)} if inner else ()
            ):
                self._by_content.setdefault(content, []).append(node)

    def as_of(self, age: int) -> "Directory":
        """The directory for references that were written this many variants ago.

        An inherited `wait 2` means the step that was the second then, whatever its number is now.
        """
        if age and age not in self._older:
            self._older[age] = Directory(self._nodes, age)
        return self._older.get(age, self)

    def resolve(self, reference: object, scope: Node, *, outwards: bool = False) -> Node:
        """Find the node below `scope`; with `outwards`, below the nearest machine that has one."""
        for machine in reversed(scope.lineage) if outwards else [scope]:
            found = self._matches(reference, machine)
            if len(found) == 1:
                return found[0]
            if found:
                paths = _listed([_relative(node, machine) for node in found])
                raise DefinitionError(f"{label(reference)} is ambiguous. Give a path: {paths}.")
        raise DefinitionError(self._no_such(reference, scope.lineage[0] if outwards else scope))

    def resolve_or_own(self, reference: object, scope: Node) -> Node:
        """Like `resolve`, but a task that wraps a member may mean that member."""
        is_own = len(scope.stages) > 1 and name_of(layers_of(reference)[0]) == name_of(scope.member)
        return (
            scope
            if is_own and not self._matches(reference, scope)
            else self.resolve(reference, scope)
        )

    def targets(
        self, destination: object, scope: Node, *, outwards: bool = False
    ) -> tuple[Target, ...]:
        """Resolve a destination: a reference, an instance, a history, or a tuple of these."""
        places = destination if isinstance(destination, tuple) else (destination,)
        if not places:
            raise DefinitionError("the tuple of targets is empty. Name a state.")
        targets = tuple(self._target(place, scope, outwards) for place in places)
        for a, b in pairwise(sorted((target.node for target in targets), key=_index)):
            shared = next(node for node in reversed(a.lineage) if node.contains(b))
            if shared is a or not shared.parallel:
                raise DefinitionError(
                    f"{a.path!r} and {b.path!r} are not in different regions of a Parallel. "
                    "Name one target in each region."
                )
        return targets

    def _target(self, place: object, scope: Node, outwards: bool) -> Target:
        if isinstance(place, State):
            node = self.resolve(type(place), scope, outwards=outwards)
            if not isinstance(place, node.blueprint.cls or ()):
                raise DefinitionError(
                    f"{type(place).__name__} has been replaced by {node.name!r} in this variant, "
                    "so its instance cannot be entered. Name the state, or use the new class."
                )
            return Target(node, make=partial(deepcopy, place), given=True)
        if not isinstance(place, History):
            return Target(self.resolve(place, scope, outwards=outwards))

        machine = self._machine(place.machine, scope, outwards)
        default = () if place.default is None else self.targets(place.default, machine)
        if any(target.node is machine for target in default):
            raise DefinitionError("a history's default is that history. Name a state inside it.")
        return Target(machine, history=True, deep=bool(place.deep), default=default)

    def _machine(self, reference: object, scope: Node, outwards: bool) -> Node:
        for machine in reversed(scope.lineage) if outwards else [scope]:
            if self._matches(reference, machine):
                break
            names = [machine.name, machine.declaration and machine.declaration.name]
            names += map(name_of, machine.aliases)
            is_name = type(reference) is str and reference in names
            if is_name or any(
                reference is layer
                for each in (machine.member, *machine.aliases)
                for layer in layers_of(each)
            ):
                return machine
        node = self.resolve(reference, scope, outwards=outwards)
        if not (node.has_stack or node.parallel):
            raise DefinitionError(f"{node.path!r} has no history: only a machine has one.")
        return node

    def _matches(self, reference: object, scope: Node) -> list[Node]:
        """List the nodes that a reference may mean. A direct member or a whole path wins."""
        reference = get_origin(reference) or reference  # Wait[Guard] is Wait
        if not isinstance(reference, str) or isinstance(reference, Enum):
            found = _below(self._by_member.get(id(reference), []), scope) or _below(
                self._by_content.get(id(reference), []), scope
            )
            if not found and self._unpickled and isinstance(reference, MemberObject):
                # An unpickled machine has copies of the members, but its hooks name the originals.
                namesakes = _below(self._by_name.get(name_of(reference), []), scope)
                found = [node for node in namesakes if type(node.member) is type(reference)]
            found = list(dict.fromkeys(found))
            return [node for node in found if node.parent is scope] or found
        steps = reference.split("/")
        node: Node | None = scope
        for step in steps:
            node = node and self._by_parent.get((node, step))
        if node:
            return [node]
        candidates = _below(self._by_name.get(steps[-1], []), scope)
        return [node for node in dict.fromkeys(candidates) if self._ends_in(node, steps)]

    def _ends_in(self, node: Node, steps: list[str]) -> bool:
        return len(steps) <= len(node.lineage) and all(
            self._by_parent.get((each.parent, step)) is each
            for each, step in zip(node.lineage[-len(steps) :], steps, strict=True)
        )

    def _no_such(self, reference: object, scope: Node) -> str:
        if reference is ANY:
            return "ANY is a source on its own. Name a state here."
        if not isinstance(reference, str | Enum | type | MemberObject):
            return (
                f"{label(reference)} is not a reference. Give a member, its name or its path "
                "(targets in several regions go in a tuple)."
            )
        wanted = name_of(reference)
        if _below(self._by_name.get(wanted, []), scope):
            return (
                f"no such state: {wanted!r} was declared as another object, as happens when a "
                f"module or a notebook cell is run again. Give that member, or the name {wanted!r}."
            )
        self._mistakes += 1
        if self._mistakes > _MAX_SUGGESTIONS and len(self._nodes) > _MAX_SUGGESTIONS:
            return "no such state."
        inside = self._nodes[scope.index + 1 : min(scope.end, scope.index + 1 + _MAX_COMPARED)]
        known = [_relative(node, scope) if "/" in wanted else node.name for node in inside]
        fix = did_you_mean(wanted, known) or f" {scope.name!r} has {_listed(known)}."
        return f"no such state.{fix}"


def names_one_of(reference: object, paths: Iterable[str]) -> bool:
    """Whether the reference would have meant a state at one of these paths."""
    return any(f"/{path}".endswith(f"/{name_of(reference)}") for path in paths)


def _names_of(node: Node, age: int) -> list[str]:
    """List the node's name of `age` variants ago, and then every name that it has had."""
    if not (node.is_step and node.parent and node.parent.declaration):
        return [node.name, *map(name_of, node.aliases)]
    past = [each.names[node.position] for each in node.parent.declaration.generations]
    names = [node.name, *reversed(past)]
    return [names[min(age, len(past))], *names]


def _index(node: Node) -> int:
    return node.index


def _below(nodes: list[Node], scope: Node) -> list[Node]:
    start = bisect_left(nodes, scope.index + 1, key=_index)
    return nodes[start : bisect_left(nodes, scope.end, key=_index)]


def _relative(node: Node, scope: Node) -> str:
    return "/".join(step.name for step in node.lineage[len(scope.lineage) :])


def _listed(names: list[str]) -> str:
    more = ", ..." if len(names) > _MAX_LISTED else ""
    return ", ".join(map(repr, names[:_MAX_LISTED])) + more
