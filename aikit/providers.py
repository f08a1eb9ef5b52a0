"""`bind`: fill a context from providers, so that states never learn where it came from."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from inspect import Parameter, signature
from typing import Any, Protocol, TypeVar, cast, get_origin

import attrs

from aikit.errors import (
    AikitError,
    DefinitionError,
    MissingError,
    WrongTypeError,
    add_note,
    did_you_mean,
    list_problems,
)
from aikit.live import ABSENT, Live, blank_context, connect
from aikit.reflection.annotations import annotation_of, type_name
from aikit.reflection.typecheck import fits, misfit, stands_in

__all__ = ["ABSENT", "Live", "Provider", "bind"]

C = TypeVar("C")


class Provider(Protocol):
    """Anything that can fill the fields of a context."""

    def provide(self, name: str, type: object, /) -> object:
        """The value for a field of this name and annotation, a `Live`, or `ABSENT` to pass."""
        ...


@attrs.frozen
class _Field:
    """A parameter of a context's constructor, or a field that the constructor does not take."""

    keyword: str
    # None for a parameter that is not stored, such as an InitVar.
    attribute: str | None
    required: bool
    # A converter takes other types than the field's.
    converted: bool = False
    # Takes the context, since an attrs factory may ask for it.
    make_default: Callable[[object], object] = lambda _: ABSENT
    in_init: bool = True


def bind(context: type[C], /, *providers: Provider, **given: object) -> C:
    """Build a context: an attrs class or a dataclass.

    Each field comes from `given`, else from the first provider that has it, else from its
    default. One `MissingError` lists every field that stays unfilled. A field that a provider
    answers with a `Live`, as a blackboard does, stays connected to it.
    """
    cls = _checked_class(context)
    fields = _fields(cls)
    subject = f"bind({cls.__name__})"
    for provider in providers:
        if isinstance(provider, type) or not callable(getattr(provider, "provide", None)):
            raise WrongTypeError(
                f"{subject}: {misfit(provider, object)} is not a provider. Give a ServiceLocator, "
                "a Blackboard or an object with provide(name, type); pass values by keyword."
            )
    _check_given(context, subject, fields, given)

    values = dict(given)
    supplied = [0] * len(providers)
    not_live: dict[str, object] = {}
    problems: list[str] = []
    for field in fields.values():
        if field.keyword in given or not (providers or field.required):
            continue
        needed = providers and field.in_init
        annotation = _annotation(context, field) if needed else _if_resolved(context, field)
        for index, provider in enumerate(providers):
            # A field that the class sets for itself can be shared, but not filled.
            if not field.in_init and not _shares(provider):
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
        if _shares(provider):
            problems += cast(Any, provider)._audit(count, not_live)
    if problems:
        raise MissingError(list_problems(subject, problems))
    return cast(C, _build(cls, fields, values))


def _shares(provider: Provider) -> bool:
    """Whether this is a blackboard, which may object to the outcome through its `_audit`."""
    return hasattr(type(provider), "_audit")


def _checked_class(context: object) -> type:
    cls = get_origin(context) or context
    if isinstance(cls, type) and (attrs.has(cls) or dataclasses.is_dataclass(cls)):
        return cls
    raise WrongTypeError(
        f"bind() cannot build {context!r}. Give a class decorated with @attrs.define or @dataclass."
    )


def _check_given(
    context: object, subject: str, fields: Mapping[str, _Field], given: Mapping[str, object]
) -> None:
    fields = {keyword: field for keyword, field in fields.items() if field.in_init}
    problems: list[str] = []
    for keyword, value in given.items():
        field = fields.get(keyword)
        if field is None:
            hint = did_you_mean(keyword, fields) or f" It takes: {', '.join(fields) or 'nothing'}."
            problems.append(f"{keyword}: no such field.{hint}")
        elif value is ABSENT:
            problems.append(f"{keyword}: ABSENT is not a value. Leave the keyword out.")
        elif not field.converted and not isinstance(value, Live):
            annotation = _if_resolved(context, field)
            if not fits(value, annotation):
                problems.append(
                    f"{keyword}: got {misfit(value, annotation)}. Give {type_name(annotation)}."
                )
    if problems:
        error = WrongTypeError if given.keys() <= fields.keys() else DefinitionError
        raise error(list_problems(subject, problems))


def _ask(provider: Provider, cls: type, field: _Field, annotation: object) -> object:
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


def _build(cls: Any, fields: Mapping[str, _Field], values: dict[str, object]) -> object:
    live = {
        field: value._source(f"{cls.__name__}.{keyword}")
        for keyword, field in fields.items()
        if isinstance(value := values.get(keyword), Live)
    }
    scratch: dict[str, object] = {}
    for field, source in list(live.items()):
        if field.attribute is None:
            values[field.keyword] = live.pop(field).read(ABSENT)
            continue
        values[field.keyword] = scratch[field.attribute] = source.peek()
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
    connect(ctx, [(source, field.make_default(ctx)) for field, source in live.items()])
    return ctx


def _annotation(context: Any, field: _Field) -> object:
    try:
        return _resolved(context, field.attribute or field.keyword)
    except DefinitionError as error:
        raise DefinitionError(f"{error} Or pass {field.keyword}=... to bind().") from error


def _if_resolved(context: Any, field: _Field) -> object:
    """The annotation where it is only a help: a given value needs none to be passed on."""
    try:
        return _resolved(context, field.attribute or field.keyword)
    except AikitError:
        return Any


@lru_cache(maxsize=4096)
def _resolved(context: Any, name: str) -> object:
    annotation: Any = annotation_of(context, name)
    return cast(Any, annotation).type if type(annotation) is dataclasses.InitVar else annotation


@lru_cache(maxsize=1024)
def _fields(cls: Any) -> dict[str, _Field]:
    stored: dict[str, Any] = (
        {field.alias: field for field in attrs.fields(cls)}
        if attrs.has(cls)
        else {field.name: field for field in dataclasses.fields(cls)}
    )
    fields: dict[str, _Field] = {}
    for keyword, parameter in list(signature(cls.__init__).parameters.items())[1:]:
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            continue
        field = stored.get(keyword)
        # attrs shows a factory as the default NOTHING, so only `empty` means required.
        required = parameter.default is Parameter.empty
        if field is None:
            fields[keyword] = _Field(keyword, None, required)
        else:
            converted = getattr(field, "converter", None) is not None
            fields[keyword] = _Field(keyword, field.name, required, converted, _default_of(field))
    for keyword, field in stored.items():
        if not field.init:
            own = _Field(keyword, field.name, False, False, _default_of(field), in_init=False)
            fields.setdefault(keyword, own)
    return fields


def _default_of(field: Any) -> Callable[[object], object]:
    def make(ctx: object) -> object:
        value = field.default
        if getattr(field, "default_factory", dataclasses.MISSING) is not dataclasses.MISSING:
            return field.default_factory()
        if value is dataclasses.MISSING or value is attrs.NOTHING:
            return ABSENT
        if isinstance(value, cast(Any, attrs.Factory)):
            value = value.factory(ctx) if value.takes_self else value.factory()
        converter: Any = getattr(field, "converter", None)
        if hasattr(converter, "takes_field"):
            extras = [ctx] * converter.takes_self + [field] * converter.takes_field
            return converter.converter(value, *extras)
        return value if converter is None else converter(value)

    return make
