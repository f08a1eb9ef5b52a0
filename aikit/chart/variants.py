"""Variants: copies of a tree of machines, with some members added or replaced."""

from collections.abc import Mapping, Sequence
from copy import copy
from enum import Enum
from typing import Any

from attrs import Factory, define, evolve

from aikit.chart.build import directory_of
from aikit.chart.definition import (
    Declaration,
    Definition,
    Generation,
    MemberObject,
    Named,
    declaration_of,
    layers_of,
    name_of,
    redeclare,
)
from aikit.chart.nodes import Node
from aikit.errors import DefinitionError
from aikit.states import State, label


class Recipe:
    """How a variant is made of its original, so that it can be made again after a reload."""

    def __init__(
        self,
        original: Definition[Any],
        name: str,
        add: Sequence[object],
        replace: Mapping[Any, Any],
    ) -> None:
        self._original, self._name, self._add, self._replace = original, name, (*add,), {**replace}
        self.sources: list[Definition[Any]] = []  # the machines that were copied at first
        # For those that were not yet frozen, how many rules and limits of their own they had then.
        # The variant does not get the ones that are added later.
        self._counts: dict[Definition[Any], tuple[int, int]] = {}

    def make(self) -> Any:
        """Build the variant, unfrozen. It relies on `copy.copy` of a machine being unfrozen."""
        try:
            copier = _Copier(*_changes(self._original, self._replace), self._counts)
            twin = copier.variant(self._name, self._add)
        except DefinitionError as error:
            place = f"{self._original.name}: variant({label(self._name)})"
            raise DefinitionError(f"{place}: {error}") from None
        if not self.sources:
            self.sources = copier.sources
            for machine in self.sources:
                declared = declaration_of(machine)
                if not declared.frozen:
                    rules, limits = _inherited(declared)
                    self._counts[machine] = (
                        len(declared.rules) - rules,
                        len(declared.limits) - limits,
                    )
        return twin

    def remake(self, variant: Definition[Any]) -> Declaration:
        """Build the variant from the original as that is now, keeping the variant's own rules."""
        old, new = declaration_of(variant), declaration_of(self.make())
        rules, limits = _inherited(old)
        new.rules += old.rules[rules:]
        new.limits += old.limits[limits:]
        new.frozen = old.frozen
        return new


def _inherited(declared: Declaration) -> tuple[int, int]:
    """How many of a machine's rules, and of its limits, come from the one that it is a copy of."""
    last = declared.generations[-1:]
    return (last[0].rules, last[0].limits) if last else (0, 0)


def _changes(
    machine: Definition[Any], replace: Mapping[Any, Any]
) -> tuple[Node, dict[Node, tuple[object, object]], dict[Node, object]]:
    """Resolve `replace`: return the root, each node's (old, new), and the new global states."""
    directory, root = directory_of(machine)
    nodes = [root]
    for node in nodes:
        nodes += node.children.values()
    changes: dict[Node, tuple[object, object]] = {}
    global_states: dict[Node, object] = {}
    for old, new in replace.items():
        owners = [node for node in nodes if _is_global_state(old, node)]
        global_states.update(dict.fromkeys(owners, new))
        if owners:
            continue
        try:
            node = directory.resolve(old, root)
        except DefinitionError as error:
            raise DefinitionError(f"replace={label(old)}: {error}") from None
        if changes.setdefault(node, (old, new))[0] is not old:
            raise DefinitionError(f"replace names {node.path!r} twice. Keep one.")
    for node in changes:
        if outer := next((each for each in node.lineage[:-1] if each in changes), None):
            raise DefinitionError(
                f"replace names {node.path!r} and all of {outer.path!r}. Keep one."
            )
    return root, changes, global_states


@define
class _Copier:
    _root: Node
    _changes: dict[Node, tuple[object, object]]
    _global_states: dict[Node, object]
    _counts: Mapping[Definition[Any], tuple[int, int]]
    sources: list[Definition[Any]] = Factory(list)

    def variant(self, name: str, add: tuple[object, ...]) -> Any:
        twin = self.member(self._root)
        declared = declaration_of(twin)
        redeclare(twin, evolve(declared, name=name, members=(*declared.members, *add)))
        return twin

    def member(self, node: Node) -> Any:
        layers = layers_of(node.member)
        if node in self._changes:
            old, new = self._changes[node]
            depth = _layers_kept(layers, old, new)
            made = Named(type(new).__name__, new) if isinstance(new, State) else new
        else:
            depth = len(layers) - 1
            made = (
                self._machine(layers[-1], node)
                if isinstance(layers[-1], Definition)
                else layers[-1]
            )
        for layer in reversed(layers[:depth]):
            made = self._rewrap(layer, made)
        return made

    def _machine(self, machine: Any, node: Node) -> Any:
        twin = self._copy(machine, tuple(node.children))
        declared = declaration_of(twin)
        if len(declared.members) != len(node.children):
            raise DefinitionError(f"two members of {node.name!r} have one name. Rename one.")
        members = [self.member(child) for child in node.children.values()]
        predecessors = dict(declared.predecessors)
        for index, (old, new) in enumerate(zip(declared.members, members, strict=True)):
            if new is not layers_of(old)[0]:
                predecessors[index] = (*predecessors.get(index, ()), old)
        predecessors[-1] = (*predecessors.get(-1, ()), machine)
        declared.members, declared.predecessors = tuple(members), predecessors
        declared.global_state = self._global_states.get(node, declared.global_state)
        return twin

    def _rewrap(self, layer: Any, inner: object) -> object:
        if isinstance(layer, Named):
            return layer if inner is layer.member else Named(layer.name, inner)
        twin = self._copy(layer, ())
        declared = declaration_of(twin)
        declared.name, declared.members = name_of(inner), (inner,)
        return twin

    def _copy(self, machine: Definition[Any], names: tuple[str, ...]) -> Any:
        self.sources.append(machine)
        twin = copy(machine)
        declared = declaration_of(twin)
        if machine in self._counts:
            (rules, limits), own = _inherited(declared), self._counts[machine]
            del declared.rules[rules + own[0] :], declared.limits[limits + own[1] :]
        declared.generations += (Generation(len(declared.rules), len(declared.limits), names),)
        return twin


def _layers_kept(layers: Sequence[object], old: object, new: object) -> int:
    """Count the wrappers that stay around a replacement: those that `new` does not bring itself."""
    if isinstance(old, str | Enum):
        named = (isinstance(each, MemberObject) and each._owns_name for each in layers)
    else:
        named = (each is old for each in layers)
    depth = next((at for at, is_it in enumerate(named) if is_it), len(layers) - 1)
    brought = next(filter(None, map(_wrapper_family, layers_of(new))), None)
    rivals = [at for at in range(depth + 1) if brought and _wrapper_family(layers[at]) == brought]
    return max(rivals, default=depth)


def _wrapper_family(layer: object) -> str | None:
    if not isinstance(layer, Definition) or not declaration_of(layer).kind.wraps:
        return None
    return declaration_of(layer).kind.family


def _is_global_state(reference: object, node: Node) -> bool:
    layers = [] if node.global_state is None else layers_of(node.global_state)
    return any(reference is each or reference is type(each) for each in layers)
