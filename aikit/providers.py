"""`bind`: fill a context from providers, so that states never learn where it came from."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeVar, cast, get_origin

from aikit.errors import (
    DefinitionError,
    MissingError,
    WrongTypeError,
    add_note,
    did_you_mean,
    list_problems,
)
from aikit.live import ABSENT, Live, blank_context, connect, source_of
from aikit.reflection.annotations import type_name
from aikit.reflection.fields import Field, constructor_fields, is_record
from aikit.reflection.typecheck import fits, misfit, stands_in

__all__ = ["ABSENT", "Live", "Provider", "bind"]

C = TypeVar("C")


class Provider(Protocol):
    """Anything that can fill the fields of a context, for `bind`.

    A `ServiceLocator` and a `Blackboard` are providers. Yours needs only the one method:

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
        """The value for a field of this name and annotation, a `Live`, or `ABSENT` to pass."""
        ...


class SharingProvider:
    """A provider whose fields are all live, as a blackboard's are.

    It is also asked for fields with `init=False`, and may object to how a `bind` came out.
    """

    __slots__ = ()

    def _audit(self, supplied: int, not_live: Mapping[str, object]) -> list[str]:
        """Its objections, given how many fields it supplied and the annotations of plain ones."""
        raise NotImplementedError


def bind(context: type[C], /, *providers: Provider, **given: object) -> C:
    """Build a context, which is an attrs class or a dataclass, from providers and keywords.

    Each field comes from `given`, else from the first provider that has it, else from its
    default. A field that a provider answers with a `Live`, as a blackboard does, stays connected
    to that provider: each read and write goes there.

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
    fields = checked_fields(context, given)
    cls = get_origin(context) or context
    subject = f"bind({cls.__name__})"
    for provider in providers:
        if isinstance(provider, type) or not callable(getattr(provider, "provide", None)):
            raise WrongTypeError(
                f"{subject}: {misfit(provider, object)} is not a provider. Give a ServiceLocator, "
                "a Blackboard or an object with provide(name, type); pass values by keyword."
            )

    values = dict(given)
    supplied = [0] * len(providers)
    not_live: dict[str, object] = {}
    problems: list[str] = []
    for field in fields.values():
        if field.keyword in given or not (providers or field.required):
            continue
        needed = providers and field.in_init
        annotation = _annotation(context, field) if needed else field.annotation(context)
        for index, provider in enumerate(providers):
            # A field that the class sets for itself can be shared, but not filled.
            if not field.in_init and not isinstance(provider, SharingProvider):
                continue
            value = _ask(provider, cls, field, annotation)
            if value is not ABSENT:
                values[field.keyword] = value
                supplied[index] += 1
                break
        if not isinstance(values.get(field.keyword), Live):
            not_live[field.keyword] = annotation
        if field.required and field.keyword not in values:
            problems.append(_unfilled(field.keyword, annotation, providers))

    for provider, count in zip(providers, supplied, strict=True):
        if isinstance(provider, SharingProvider):
            problems += provider._audit(count, not_live)
    if problems:
        raise MissingError(list_problems(subject, problems))
    return cast(C, _build(cls, fields, values))


def checked_fields(context: object, given: Mapping[str, object]) -> dict[str, Field]:
    """The fields of a context by keyword, once it and `given` have passed `bind`'s checks."""
    cls = get_origin(context) or context
    if not (isinstance(cls, type) and is_record(cls)) or issubclass(cls, tuple):
        raise WrongTypeError(
            f"bind() cannot build {context!r}. "
            "Give a class decorated with @attrs.define or @dataclass."
        )
    fields = {keyword: field for keyword, field in constructor_fields(cls).items() if field.in_init}
    problems: list[str] = []
    for keyword, value in given.items():
        field = fields.get(keyword)
        if field is None:
            hint = did_you_mean(keyword, fields) or f" It takes: {', '.join(fields) or 'nothing'}."
            problems.append(f"{keyword}: no such field.{hint}")
        elif value is ABSENT:
            problems.append(f"{keyword}: ABSENT is not a value. Leave the keyword out.")
        elif not field.converted and not isinstance(value, Live):
            annotation = field.annotation(context)
            if not fits(value, annotation):
                problems.append(
                    f"{keyword}: got {misfit(value, annotation)}. Give {type_name(annotation)}."
                )
    if problems:
        error = WrongTypeError if given.keys() <= fields.keys() else DefinitionError
        raise error(list_problems(f"bind({cls.__name__})", problems))
    return constructor_fields(cls)


def _annotation(context: object, field: Field) -> object:
    try:
        return field.annotation(context, strict=True)
    except DefinitionError as error:
        raise DefinitionError(f"{error} Or pass {field.keyword}=... to bind().") from error


def _ask(provider: Provider, cls: type, field: Field, annotation: object) -> object:
    try:
        value = provider.provide(field.keyword, annotation)
    except Exception as error:
        add_note(error, f"while bind() asked {provider!r} for {cls.__name__}.{field.keyword}")
        raise
    unchecked = value is ABSENT or isinstance(value, Live) or field.converted
    if not unchecked and not stands_in(value, annotation):
        raise WrongTypeError(
            f"{cls.__name__}.{field.keyword}: {provider!r} gave {misfit(value, annotation)}. "
            f"It must give {type_name(annotation)}, or ABSENT to pass."
        )
    return value


def _unfilled(keyword: str, annotation: object, providers: Sequence[Provider]) -> str:
    places = ", ".join(["the keywords", *map(repr, providers)])
    typed = keyword if annotation is Any else f"{keyword}: {type_name(annotation)}"
    return f"{typed}: not found in {places}. Pass {keyword}=..., provide it, or give it a default."


def _build(cls: Any, fields: Mapping[str, Field], values: dict[str, object]) -> object:
    live = {
        field: source_of(value, f"{cls.__name__}.{keyword}")
        for keyword, field in fields.items()
        if isinstance(value := values.get(keyword), Live)
    }
    scratch: dict[str, object] = {}
    for field, source in list(live.items()):
        if not field.stored:
            values[field.keyword] = live.pop(field).read(ABSENT)
            continue
        values[field.keyword] = scratch[field.name] = source.peek()
        if not field.in_init or (values[field.keyword] is ABSENT and not field.required):
            del values[field.keyword]
    if not live:
        return cls(**values)

    ctx = blank_context(cls, scratch)
    try:
        cls.__init__(ctx, **values)
    except Exception as error:
        if empty := [keyword for keyword, value in values.items() if value is ABSENT]:
            add_note(
                error,
                f"{cls.__name__} was built with ABSENT for {', '.join(empty)}, which had no value "
                "yet. Write one before bind(), or give the key or the field a default.",
            )
        raise
    defaults = [field.make_default(ctx) if field.make_default else ABSENT for field in live]
    connect(ctx, list(zip(live.values(), defaults, strict=True)))
    return ctx
