"""`bind`: fill a context from providers, so that states never learn where it came from."""

from collections.abc import Mapping, Sequence
from operator import is_
from typing import Any, Protocol, TypeVar

from aikit.binding.live import ABSENT, FieldSource, Live, source_of
from aikit.binding.plans import FieldPlan, Plan, SelfMade, plan_for
from aikit.binding.recipes import BindRecipe
from aikit.errors import DefinitionError, MissingError, WrongTypeError, add_note, list_problems
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import made_for, misfit

__all__ = ["ABSENT", "Live", "Provider", "SelfMade", "bind"]

C = TypeVar("C")


class Provider(Protocol):
    """Anything that can fill the fields of a context, for `bind`.

    A `ServiceLocator` and a `Blackboard` are providers. Yours needs only the one method, which is
    asked anew for each context:

    >>> from dataclasses import dataclass
    >>> from aikit import ABSENT, bind
    >>> class Settings:
    ...     def provide(self, name, type, /):
    ...         return 2.5 if name == "speed" else ABSENT
    >>> @dataclass
    ... class Drone:
    ...     speed: float
    >>> bind(Drone, Settings())
    Drone(speed=2.5)
    """

    def provide(self, name: str, type: object, /) -> object:
        """Return the value for the field `name` of this `type`, a `Live`, or `ABSENT` to pass."""
        ...


# A provider's answer for a field: the value or `FieldSource`, whether it is live, and its origin.
_Answer = tuple[Any, bool, str]
_NO_ANSWER: _Answer = (ABSENT, False, "its default")


class OwnProvider:
    """The base of aikit's own providers, whose answers `bind` may cache for the next context."""

    __slots__ = ()

    def _answers(self) -> dict[object, Any] | None:
        """Return a cache that is replaced whenever an answer may change; None to forbid caching."""
        raise NotImplementedError

    def _version(self) -> int:
        """Return a counter. If it changes during `provide`, that answer is not cached."""
        raise NotImplementedError

    def _origin_of(self, name: str, annotation: object) -> str:
        """Say where the answer for this field came from, for `origins`."""
        return f"a {type(self).__name__}"


class SharingProvider(OwnProvider):
    """A provider whose fields are all live, as a blackboard's are.

    It is also asked for fields with `init=False`, and may reject the finished binding.
    """

    __slots__ = ()

    def _check_supplied(self, field: FieldPlan) -> None:
        """Raise if the provider supplied this field only because a name happened to match."""
        raise NotImplementedError

    def _audit(self, supplied: bool, not_live: Mapping[str, object]) -> list[str]:
        """List what is wrong with a binding, such as a board that `supplied` no field.

        `not_live` has the annotations of the fields that came out plain, and may name a key.
        """
        raise NotImplementedError


def bind(context: type[C], /, *providers: Provider, **given: object) -> C:
    """Build a context, which is an attrs class or a dataclass, from providers and keywords.

    Each field comes from `given`, else from the first provider that has it, else from its
    default. A field that a provider answers with a `Live`, as a blackboard does, stays connected
    to that provider: each read and write goes there. The context is then an instance of a
    subclass, for which your `__init_subclass__` runs. Any other field is filled once. Fields go by
    the constructor's names, so attrs' `_nav` is `nav`.

    >>> from dataclasses import dataclass
    >>> from aikit import bind
    >>> from aikit.blackboard import Blackboard, Key
    >>> @dataclass
    ... class Guard:
    ...     hp: int
    ...     alarm: bool = False
    >>> squad = Blackboard(keys=[Key("alarm", bool)])
    >>> ana, bo = bind(Guard, squad, hp=30), bind(Guard, squad, hp=20)
    >>> ana.alarm = True
    >>> bo
    Guard(hp=20, alarm=True)

    Raises one `MissingError` that lists every field that stays unfilled, or a board that supplies
    no field. An unknown keyword, or a value of the wrong type, is a `DefinitionError`.
    """
    plan = plan_for(context)
    if not (is_routine := plan.is_routine(given)):
        plan.check(given)
    tables, keeper = [], None
    for provider in providers:
        table = _answers_of(provider, plan)
        tables.append(table)
        # A recipe refers to boards, so a board's cache should hold it: it goes when that closes.
        if keeper is None or isinstance(provider, SharingProvider):
            keeper = table
    key = (plan, len(tables), *given)
    recipe = keeper.get(key) if keeper and is_routine else None
    if recipe is None or not all(map(is_, tables, recipe.tables)):
        recipe, will_hold = _recipe(plan, list(zip(providers, tables, strict=True)), given)
        if will_hold and is_routine and keeper is not None:
            keeper[key], recipe.tables = recipe, tables
    ctx: C = recipe.build(given)
    return ctx


def _answers_of(provider: Any, plan: Plan) -> dict[object, Any]:
    """Return a provider's cache of answers, or a throwaway dict if it allows none."""
    if issubclass(type(provider), OwnProvider):
        answers: dict[object, Any] | None = provider._answers()
        return {} if answers is None else answers
    if isinstance(provider, type) or not callable(getattr(provider, "provide", None)):
        raise WrongTypeError(
            f"{plan.subject}: {misfit(provider, object)} is not a provider. Give a ServiceLocator, "
            "a Blackboard or an object with provide(name, type); pass values by keyword."
        )
    return {}


def _recipe(
    plan: Plan, asked: list[tuple[Any, dict[object, _Answer]]], given: Mapping[str, object]
) -> tuple[BindRecipe, bool]:
    """Ask the providers for each field. Return the recipe, and whether it can be cached."""
    if plan.strays and asked:
        raise DefinitionError(
            f"{plan.subject}: no provider can fill or share {', '.join(plan.strays)}, because "
            f"{plan.cls.__name__} has no decorator of its own to make fields of its annotations. "
            "Decorate it as its base is, or annotate a constant as ClassVar."
        )
    values: dict[str, object] = {}
    live: dict[FieldPlan, FieldSource] = {}
    origins, suppliers, will_hold = [], set[int](), True
    # The fields that are left unfilled, or plain though they may name a key.
    doubtful: list[FieldPlan] = []
    for keyword, field in plan.fields.items():
        if keyword in given or field.self_made:
            origins.append("a keyword" if keyword in given else "made for it")
            if isinstance(argument := given.get(keyword), Live):
                live[field] = source_of(argument, field.place)
            continue
        value, is_live, origin = _NO_ANSWER
        for provider, answers in asked:
            value, is_live, origin = answers.get(field) or _ask(provider, field, answers)
            will_hold = will_hold and field in answers
            if value is not ABSENT:
                suppliers.add(id(provider))
                break
        origins.append(origin)
        if is_live:
            live[field] = value
        elif value is not ABSENT:
            values[keyword] = value
        if not is_live and (field.has_extras or (field.required and value is ABSENT)):
            doubtful.append(field)
    if doubtful or len(suppliers) < len(asked):
        _check_outcome(plan, [provider for provider, _ in asked], suppliers, doubtful, values)
    return BindRecipe(plan, values, live, origins), will_hold


def _ask(provider: Any, field: FieldPlan, answers: dict[object, _Answer]) -> _Answer:
    """Ask a provider for a field and check the answer. Cache it in `answers` if it is stable."""
    is_ours = issubclass(type(provider), OwnProvider)
    shares = is_ours and isinstance(provider, SharingProvider)
    # A field that the class sets for itself can be shared, but not filled.
    if not field.in_init and not shares:
        return answers.setdefault(field, _NO_ANSWER)
    if field.unresolved and field.unresolved.guess is None and field.in_init:
        raise field.cannot_resolve()
    version = provider._version() if is_ours else None
    try:
        value = provider.provide(field.keyword, field.wanted)
    except Exception as error:
        add_note(error, f"while bind() asked {provider!r} for {field.place}")
        raise
    answer = _NO_ANSWER if value is ABSENT else _checked(provider, field, value, is_ours)
    if shares and value is not ABSENT:
        provider._check_supplied(field)
    if is_ours and provider._version() == version:
        answers[field] = answer
    return answer


def _checked(provider: Any, field: FieldPlan, value: object, is_ours: bool) -> _Answer:
    name = type(provider).__name__
    origin = provider._origin_of(field.keyword, field.wanted) if is_ours else f"the provider {name}"
    if isinstance(value, Live):
        return source_of(value, field.place), True, origin
    if type(value) not in field.fitting:
        made_for(field.annotation, value, f"{field.place}: {name}.provide")
        if not field.accepts(value):
            raise WrongTypeError(
                f"{field.place}: {provider!r} gave {misfit(value, field.annotation)}. "
                f"It must give {type_name(field.annotation)}, or ABSENT to pass."
            )
    return value, False, origin


def _check_outcome(
    plan: Plan,
    providers: Sequence[Any],
    suppliers: set[int],
    doubtful: list[FieldPlan],
    values: Mapping[str, object],
) -> None:
    problems = []
    for field in doubtful:
        if field.required and field.keyword not in values:
            if field.unresolved and providers:
                raise field.cannot_resolve()
            problems.append(_unfilled(field.keyword, field.annotation, providers))
    not_live = {field.keyword: field.wanted for field in doubtful}
    for provider in providers:
        if issubclass(type(provider), SharingProvider):
            problems += provider._audit(id(provider) in suppliers, not_live)
    if problems:
        raise MissingError(list_problems(plan.subject, problems))


def _unfilled(keyword: str, annotation: object, providers: Sequence[Provider]) -> str:
    places = ", ".join(["the keywords", *map(repr, providers)])
    typed = keyword if annotation is Any else f"{keyword}: {type_name(annotation)}"
    return f"{typed}: not found in {places}. Pass {keyword}=..., provide it, or give it a default."
