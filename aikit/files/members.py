"""The states that a file names: as members, as references, and as targets."""

import re
from collections.abc import Callable, Collection
from enum import Enum
from itertools import chain, islice
from typing import Any

from aikit.chart.definition import Named, history, name_of, named
from aikit.errors import DefinitionError
from aikit.files import tables
from aikit.files.arguments import bind_arguments, convert
from aikit.files.catalog import Catalog
from aikit.files.expressions import Vocabulary
from aikit.files.lua.states import LuaState
from aikit.files.problems import brief, suggestion
from aikit.files.syntax import Call, Items, Parsed, parse
from aikit.states import State

_CALL = re.compile(r"[^\s()]++\s*+\(")


class Members:
    """Reads states' names and calls. `own` are the file's own names; `script` loads Lua."""

    def __init__(
        self,
        catalog: Catalog[Any],
        vocabulary: Vocabulary,
        own: Collection[str],
        script: Callable[[str], type[LuaState]],
    ) -> None:
        self._states, self._vocabulary, self._script = catalog._states, vocabulary, script
        self._own = own

    def is_call(self, text: str) -> bool:
        """Whether `text` is a call. A known name is not, even if it has brackets in it."""
        last = text.rpartition("/")[2]
        return bool(_CALL.match(text)) and last not in self._own and last not in self._states

    def is_class(self, name: str) -> bool:
        """Whether the catalog has a state of that name which a file can give arguments."""
        return isinstance(self._states.get(name), type)

    def member(self, text: str) -> Any:
        """Return the member for a catalog's state or a call, named as the file names it."""
        content = self.content(text)
        if self.is_call(text):
            return named(type(content).__name__, content)
        if isinstance(content, Enum):
            # With state(Mode.IDLE, ...) in the catalog too, the member must not lose its hooks.
            dressed = self._states.get(content.name)
            return dressed if getattr(dressed, "name", None) is content else content
        if isinstance(content, State) or name_of(content) != text:
            return renamed(text, content)
        return content

    def content(self, text: str) -> Any:
        if not self.is_call(text):
            return self._listed(tables.text(text))
        call = _call(text)
        if call.name != "lua":
            return self._configured(call)
        arguments, data = self._vocabulary.arguments(call)
        if len(arguments) != 1 or not isinstance(arguments[0], str):
            raise DefinitionError("write lua('script.lua'), with any data as name=value after it.")
        return self._script(arguments[0])(convert(data, dict[str, Any]))

    def reference(self, given: object) -> str:
        """Read a name or a path, in which an enum member may have its class in front."""
        steps = [step.strip() for step in tables.text(given).split("/")]
        known = [None if step in self._own else self._states.get(step) for step in steps]
        pairs = zip(steps, known, strict=True)
        return "/".join(each.name if isinstance(each, Enum) else step for step, each in pairs)

    def destination(self, given: object) -> Any:
        """Read one target, or a list of targets in different regions."""
        if isinstance(given, list):
            return tuple(self._target(item) for item in given)
        return self._target(given)

    def _target(self, given: object) -> object:
        text = tables.text(given)
        return self._place(_call(text)) if self.is_call(text) else self.reference(text)

    def _place(self, tree: Parsed) -> Any:
        if isinstance(tree, Items) and tree.bracket != "{":
            return tuple(map(self._place, tree.items))
        if not isinstance(tree, Call):
            return self._vocabulary.reference(tree)
        if tree.name != "history":
            return self._configured(tree)
        trees = bind_arguments("history", history, tree.arguments, dict(tree.keywords)).arguments
        machine: Any = self._vocabulary.reference(trees["machine"])
        deep = "deep" in trees and convert(self._vocabulary.meaning(trees["deep"]), bool)
        default = self._place(trees["default"]) if "default" in trees else None
        return history(machine, deep=deep, default=default)

    def configured(self, call: Call, *, others: Collection[str]) -> Any:
        """Read a state with arguments, as a step. `others` are calls to suggest for a typo."""
        if call.name not in self._states and call.name != "lua":
            fix = suggestion(call.name, [*others, *islice(self._states, 200)])
            raise DefinitionError(f"{brief(call.name)} is neither a task nor a state.{fix}")
        return self._configured(call)

    def _configured(self, call: Call) -> Any:
        if call.name in ("lua", "history"):
            use = "Define it under [named]" if call.name == "lua" else "Use it as a target"
            raise DefinitionError(f"{call.name}() cannot stand here. {use}.")
        cls = self._listed(call.name)
        if not isinstance(cls, type):
            raise DefinitionError(f"{call.name} takes no arguments. Leave the brackets out.")
        return self._vocabulary.instance(cls, call)

    def _listed(self, name: str) -> object:
        if name not in self._states:
            known = (each for each in chain(self._own, self._states) if each != name)
            fix = suggestion(name, known, "Add it to the catalog, or list it in `empty`.")
            raise DefinitionError(f"the catalog has no state {brief(name)}.{fix}")
        return self._states[name]


def renamed(name: str, content: Any) -> object:
    """Return `content` as a member called `name`, whatever it was called before."""
    if isinstance(content, str | Enum):
        return name
    inner: Any = content.member if isinstance(content, Named) else content
    return named(name, inner)


def _call(text: str) -> Call:
    tree = parse(text)
    if not isinstance(tree, Call):
        raise DefinitionError(f"{brief(text)} is not a state. Give one name or one call.")
    return tree
