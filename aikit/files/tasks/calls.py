"""The calls that a task in a file is made of, as read from the signatures in `aikit.tasks`.

Each lower-case name that the package exports is a call, if it has parameters. A parameter's
annotation says how its text is read. So a new form of task needs no code here.
"""

from collections.abc import Callable, Mapping
from functools import cache
from inspect import Parameter, signature
from typing import Any, Literal, TypeAlias

from attrs import frozen

from aikit import tasks
from aikit.conditions.tree import Expr
from aikit.conditions.values import Value
from aikit.reflection.annotations import annotation_of_parameter
from aikit.reflection.forms import alternatives
from aikit.reflection.typecheck import runtime_class
from aikit.states import State

# These came with format 2. A state in the catalog hides any later call of the same name.
FIRST_CALLS = frozenset(
    "step wait call check loop repeat retry option sequence fallback choice".split()  # noqa: SIM905
)
_ABSENT = Parameter.empty

ArgumentSort: TypeAlias = Literal[
    "task", "condition", "amount", "function", "events", "table", "constant"
]
# The first of these classes that an annotation allows decides how the argument is read.
_SORTS: dict[Any, ArgumentSort] = {
    State: "task",
    Expr: "condition",
    Value: "amount",
    Callable: "function",
    type: "events",
    Mapping: "table",
    dict: "table",
}


@frozen
class TaskParameter:
    """One parameter of a call. `parts` are the calls, such as `option`, that may stand for it."""

    declared: Parameter
    annotation: object
    sort: ArgumentSort
    parts: tuple[type, ...]


@frozen
class TaskCall:
    """A function or a class of `aikit.tasks`, with its parameters by name."""

    name: str
    function: Callable[..., object]
    parameters: dict[str, TaskParameter]

    @property
    def rest(self) -> str | None:
        """The parameter that takes any number of steps."""
        return next(iter(self._named(Parameter.VAR_POSITIONAL)), None)

    @property
    def positional(self) -> list[str]:
        """The parameters that a file may give by position. The entry's key gives `name`."""
        names = self._named(Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
        return [name for name in names if name != "name"]

    @property
    def required(self) -> list[str]:
        """The parameters that a file must give."""
        lacking = (k for k, each in self.parameters.items() if each.declared.default is _ABSENT)
        return [name for name in lacking if name not in ("name", self.rest)]

    def make(self, given: dict[str, object], steps: list[object]) -> object:
        """Call the function with the arguments that were read, by position or by keyword."""
        keywords = dict(given)
        if "name" in self.parameters and self.parameters["name"].declared.default is _ABSENT:
            keywords.setdefault("name", self.name)
        leading = self._named(Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
        first = [keywords.pop(name, self.parameters[name].declared.default) for name in leading]
        return self.function(*first, *steps, **keywords)

    def _named(self, *kinds: object) -> list[str]:
        return [name for name, each in self.parameters.items() if each.declared.kind in kinds]


@cache
def task_calls() -> dict[str, TaskCall]:
    """All calls by name."""
    exported = {name: getattr(tasks, name) for name in tasks.__all__ if name.islower()}
    parts = [
        each
        for each in exported.values()
        if isinstance(each, type) and not issubclass(each, tasks.Task)
    ]
    return {
        name: TaskCall(name, each, {p.name: _parameter(each, p, parts) for p in declared})
        for name, each in exported.items()
        if (declared := _declared(each))
    }


def calls_that_take(part: object) -> list[str]:
    """The names of the calls that a part, such as an option, belongs in."""
    return [
        call.name
        for call in task_calls().values()
        if any(isinstance(part, each.parts) for each in call.parameters.values())
    ]


def _declared(function: Any) -> list[Parameter]:
    if isinstance(function, type):
        return [*signature(function.__init__).parameters.values()][1:]  # type: ignore[misc]
    return [*signature(function).parameters.values()]


def _parameter(function: object, declared: Parameter, parts: list[type]) -> TaskParameter:
    annotation = annotation_of_parameter(function, declared)
    allowed = [runtime_class(each) for each in alternatives(annotation)]
    own_parts = tuple(each for each in parts if each in allowed)
    sorts = [sort for cls, sort in _SORTS.items() if cls in allowed]
    sort = sorts[0] if sorts else "constant"
    return TaskParameter(declared, annotation, "task" if own_parts else sort, own_parts)
