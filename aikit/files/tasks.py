"""The entries of `[tasks]`, which are written as the calls of `aikit.tasks` are."""

from collections.abc import Callable
from functools import partial
from typing import Any

from aikit import tasks
from aikit.errors import DefinitionError
from aikit.files.arguments import convert
from aikit.files.expressions import Vocabulary, each
from aikit.files.members import Members
from aikit.files.problems import brief, suggestion
from aikit.files.syntax import Call, Items, Literal, Name, Parsed, parse

_ENDS = ("until", "on", "where", "future", "do", "timeout", "fail_if")
# For each call: what may be given by position, and what by keyword alone. A star takes the rest.
_SIGNATURES = {
    "step": (("task",), ("seconds", *_ENDS)),
    "wait": (("seconds",), ("name", *_ENDS)),
    "call": (("fn",), ("name",)),
    "check": (("cond",), ("name",)),
    "loop": (("task",), ()),
    "repeat": (("task", "times"), ()),
    "retry": (("task", "times"), ()),
    "option": (("task", "score"), ("when", "cooldown")),
    "sequence": (("*",), ("name", "global_state", "restart")),
    "fallback": (("*",), ("name", "global_state", "restart")),
    "choice": (("*",), ("name", "by", "no_repeat", "every", "margin")),
}


class TaskReader:
    """`member` gives the member of a name, and `event` the event of one. `empty` gives the empty
    state of a quoted name.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        members: Members,
        member: Callable[[str], object],
        empty: Callable[[str], object],
        event: Callable[[str], object],
    ) -> None:
        self._members, self._member, self._empty, self._event = members, member, empty, event

        def constant(annotation: object, tree: Parsed) -> object:
            return convert(vocabulary.meaning(tree), annotation)

        self._readers: dict[str, Callable[[Parsed], object]] = {
            **dict.fromkeys(
                ("seconds", "timeout", "score", "cooldown", "every"), vocabulary.amount
            ),
            **dict.fromkeys(("until", "fail_if", "cond", "when"), vocabulary.condition),
            **dict.fromkeys(("where", "future", "do", "fn"), vocabulary.function),
            **dict.fromkeys(("name", "by"), partial(constant, str)),
            **dict.fromkeys(("times", "no_repeat"), partial(constant, int)),
            "margin": partial(constant, float),
            "restart": partial(constant, bool),
            "on": self._events,
            "task": self.task,
            "global_state": self.task,
        }

    def read(self, text: str) -> object:
        task = self.task(parse(text))
        if isinstance(task, tasks.option):
            raise DefinitionError("option() goes only in a choice. Write it there.")
        return task

    def task(self, tree: Parsed) -> Any:
        """A task, or any other member. A name in quotes is an empty state."""
        if isinstance(tree, Literal) and isinstance(tree.value, str):
            return self._empty(tree.value)
        if isinstance(tree, Name):
            return self._member(tree.text)
        if not isinstance(tree, Call):
            raise DefinitionError(
                "a step is a state's name or a call. Wrap a condition in check()."
            )
        if tree.name not in _SIGNATURES:
            return self._members.configured(tree, others=_SIGNATURES)
        positional, keywords = _SIGNATURES[tree.name]
        given = self._bound(tree, positional, keywords)
        options = dict(
            zip(given, each(lambda name: self._readers[name](given[name]), given), strict=True)
        )
        function = getattr(tasks, tree.name)
        if positional == ("*",):
            if len(tree.arguments) > 1 and isinstance(lead := tree.arguments[0], Literal):
                raise DefinitionError(
                    f"{tree.name}: {brief(lead.value)} would be a step that never ends. "
                    "Leave it out, or write it last as name='...'."
                )
            return function(
                options.pop("name", tree.name), *each(self.task, tree.arguments), **options
            )
        first = [options.pop(positional[0])] if positional[0] in options else []
        return function(*first, **options)

    def _bound(
        self, call: Call, positional: tuple[str, ...], keywords: tuple[str, ...]
    ) -> dict[str, Parsed]:
        names = [name for name in positional if name != "*"]
        given = dict(zip(names, call.arguments, strict=False))
        is_short = not call.arguments and call.name != "wait"
        if names and (is_short or len(call.arguments) > len(names)):
            raise DefinitionError(
                f"write {call.name}({', '.join(names)}), and any option as name=value."
            )
        for name, tree in call.keywords:
            if name in given:
                raise DefinitionError(f"{call.name}: {name} is given twice. Keep one.")
            if name not in (*names, *keywords):
                fix = suggestion(name, (*names, *keywords))
                raise DefinitionError(f"{call.name} has no option {brief(name)}.{fix}")
            given[name] = tree
        return given

    def _events(self, tree: Parsed) -> object:
        if isinstance(tree, Items) and tree.bracket != "{":
            return each(self._events, tree.items)
        if isinstance(tree, Literal) and isinstance(tree.value, str):
            return self._event(tree.value)
        if not isinstance(tree, Name):
            raise DefinitionError("on: give an event's name, or a list of them.")
        return self._event(tree.text)
