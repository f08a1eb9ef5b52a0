"""Copying a tree of machines, with some members replaced."""

from collections.abc import Mapping, Sequence
from copy import copy
from enum import Enum
from typing import Any

from aikit.chart.build import directory_of
from aikit.chart.definition import (
    Definition,
    MemberObject,
    Named,
    declaration_of,
    layers_of,
    name_of,
)
from aikit.chart.nodes import Node
from aikit.errors import DefinitionError
from aikit.states import State, label


def copied(machine: Definition[Any], replace: Mapping[Any, Any]) -> Any:
    """An unfrozen copy of the whole tree. `copy.copy` must give such a copy of one machine."""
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
    return _Copier(changes, global_states).member(root)


class _Copier:
    def __init__(
        self, changes: dict[Node, tuple[object, object]], global_states: dict[Node, object]
    ) -> None:
        self._changes, self._global_states = changes, global_states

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
            made = _around(layer, made)
        return made

    def _machine(self, machine: Any, node: Node) -> Any:
        twin = copy(machine)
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


def _layers_kept(layers: Sequence[object], old: object, new: object) -> int:
    """What wraps the member that was named stays, but for a step or a loop that `new` brings."""
    if isinstance(old, str | Enum):
        named = (isinstance(each, MemberObject) and each._owns_name for each in layers)
    else:
        named = (each is old for each in layers)
    depth = next((at for at, is_it in enumerate(named) if is_it), len(layers) - 1)
    brought = next(filter(None, map(_wrapping, layers_of(new))), None)
    rivals = [at for at in range(depth + 1) if brought and _wrapping(layers[at]) == brought]
    return max(rivals, default=depth)


def _wrapping(layer: object) -> str | None:
    if not isinstance(layer, Definition) or not declaration_of(layer).kind.wraps:
        return None
    return declaration_of(layer).kind.family


def _around(layer: Any, inner: object) -> object:
    if isinstance(layer, Named):
        return layer if inner is layer.member else Named(layer.name, inner)
    twin = copy(layer)
    declared = declaration_of(twin)
    declared.name, declared.members = name_of(inner), (inner,)
    return twin


def _is_global_state(reference: object, node: Node) -> bool:
    layers = [] if node.global_state is None else layers_of(node.global_state)
    return any(reference is each or reference is type(each) for each in layers)
