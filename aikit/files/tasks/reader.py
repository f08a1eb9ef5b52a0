"""The entries of `[tasks]`, which are written as the calls of `aikit.tasks` are."""

from collections.abc import Callable
from typing import Any, get_args, get_origin
from typing import Literal as OneOf

from aikit.errors import DefinitionError
from aikit.files.arguments import convert
from aikit.files.expressions import Vocabulary, each
from aikit.files.members import Members, renamed
from aikit.files.problems import Faults, brief, messages_of, suggestion
from aikit.files.syntax import Call, Expansion, Items, Literal, Name, Parsed, parse
from aikit.files.tasks.calls import (
    FIRST_CALLS,
    ArgumentSort,
    TaskCall,
    TaskParameter,
    calls_that_take,
    task_calls,
)
from aikit.files.tasks.templates import Templates


class TaskReader:
    """Builds tasks from their text.

    `member` and `event` look up a name, and `empty` makes the empty state for a quoted name.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        members: Members,
        templates: Templates,
        member: Callable[[str], object],
        empty: Callable[[str], object],
        event: Callable[[str], object],
    ) -> None:
        self._vocabulary, self._members, self._templates = vocabulary, members, templates
        self._member, self._empty, self._event = member, empty, event

    def read(self, text: str) -> object:
        tree = parse(text)
        task = self.task(self._templates.expand(tree))
        if isinstance(tree, Call) and (homes := calls_that_take(task)):
            raise DefinitionError(
                f"{tree.name}() goes only in a {' or a '.join(homes)}. Write it there."
            )
        return task

    def task(self, tree: Parsed) -> Any:
        """Read a task, or any other member. A name in quotes is an empty state."""
        if isinstance(tree, Literal) and isinstance(tree.value, str):
            return self._empty(tree.value)
        if isinstance(tree, Name):
            return self._member(tree.text)
        if isinstance(tree, Expansion):
            return self._expanded(tree)
        if not isinstance(tree, Call):
            raise DefinitionError(
                "a step is a state's name or a call. Wrap a condition in check()."
            )
        is_hidden = tree.name not in FIRST_CALLS and self._members.is_class(tree.name)
        if is_hidden or tree.name not in task_calls():
            return self._members.configured(tree, others=[*self._templates, *task_calls()])
        call = task_calls()[tree.name]
        trees, steps = _bound(tree, call)
        given = each(lambda name: self._argument(call.parameters[name], trees[name]), trees)
        return call.make(dict(zip(trees, given, strict=True)), each(self.task, steps))

    def _expanded(self, use: Expansion) -> object:
        """Read a use of a template. It takes the template's name, unless it is only a part."""
        try:
            task = self.task(use.task)
        except DefinitionError as error:
            raise Faults(*(f"in {use.name}(): {each}" for each in messages_of(error))) from None
        return task if calls_that_take(task) else renamed(use.name, task)

    def _argument(self, parameter: TaskParameter, tree: Parsed) -> object:
        vocabulary = self._vocabulary
        readers: dict[ArgumentSort, Callable[[Parsed], object]] = {
            "task": self.task,
            "condition": vocabulary.condition,
            "amount": vocabulary.amount,
            "function": vocabulary.function,
            "events": self._events,
            "table": vocabulary.table,
            "constant": lambda tree: _constant(vocabulary.meaning(tree), parameter.annotation),
        }
        return readers[parameter.sort](tree)

    def _events(self, tree: Parsed) -> object:
        if isinstance(tree, Items) and tree.bracket != "{":
            return each(self._events, tree.items)
        if isinstance(tree, Literal) and isinstance(tree.value, str):
            return self._event(tree.value)
        if not isinstance(tree, Name):
            raise DefinitionError("on: give an event's name, or a list of them.")
        return self._event(tree.text)


def _bound(tree: Call, call: TaskCall) -> tuple[dict[str, Parsed], tuple[Parsed, ...]]:
    """Bind a call's arguments: return them by parameter name, and the steps that follow them."""
    names = call.positional
    given, steps = dict(zip(names, tree.arguments, strict=False)), tree.arguments[len(names) :]
    known = [name for name in call.parameters if name != call.rest]
    for name, argument in tree.keywords:
        if name in given:
            raise DefinitionError(f"{call.name}: {name} is given twice. Keep one.")
        if name not in known:
            raise DefinitionError(
                f"{call.name} has no option {brief(name)}.{suggestion(name, known)}"
            )
        given[name] = argument
    lead = tree.arguments[0] if call.rest and len(tree.arguments) > 1 else None
    if isinstance(lead, Literal) and isinstance(lead.value, str):
        taken_for = f"its {names[0]}" if names else "a step that never ends"
        raise DefinitionError(
            f"{call.name}: {brief(lead.value)} would be {taken_for}. "
            "Leave it out, or write it last as name='...'."
        )
    if (steps and not call.rest) or not given.keys() >= {*call.required}:
        written = [*names, *(f"{name}=..." for name in call.required if name not in names)]
        raise DefinitionError(
            f"write {call.name}({', '.join(written)}), and any option as name=value."
        )
    return given, steps


def _constant(given: object, annotation: object) -> object:
    """Convert a constant argument. For a `Literal`, the call itself checks which word it is."""
    is_word = get_origin(annotation) is OneOf
    return convert(given, type(get_args(annotation)[0]) if is_word else annotation)
