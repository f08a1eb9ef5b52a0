"""What `bind` works out once for a class."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, get_origin

from aikit.binding.live import ABSENT, Live
from aikit.errors import DefinitionError, WrongTypeError, did_you_mean, list_problems
from aikit.reflection.annotations import UnresolvedError, own_field_names, type_name
from aikit.reflection.fields import Field, constructor_fields, is_record, undecorated
from aikit.reflection.forms import annotated_with
from aikit.reflection.typecheck import classes_of, misfit, note_class, remembered, stands_in


class SelfMade:
    """The base of types such as `Me`, of which each context gets a new instance of its own.

    `bind`, wired factories and `contexts` fill a field annotated with a subclass by calling that
    subclass with no arguments. They never ask a provider for it, though a keyword still wins.
    """

    __slots__ = ()


@remembered
def self_made_class(annotation: object) -> type | None:
    """The subclass of `SelfMade` that an annotation names, alone or as optional."""
    classes = classes_of(annotation)
    return classes[0] if len(classes) == 1 and issubclass(classes[0], SelfMade) else None


class FieldPlan:
    """One field of one context class, with all that can be known before a provider is asked."""

    def __init__(self, context: Any, field: Field) -> None:
        self.field, self.keyword = field, field.keyword
        self.required, self.in_init = field.required, field.in_init
        self.make_default = field.make_default
        self.place = f"{(get_origin(context) or context).__name__}.{field.keyword}"
        self.unresolved: UnresolvedError | None = None
        try:
            # A value is checked against `annotation`, and a provider is asked for `wanted`.
            self.annotation = self.wanted = field.annotation(context, strict=True)
        except UnresolvedError as error:
            self.unresolved, self.annotation, self.wanted = error, Any, error.guess or Any
            # A plan lasts, and must not keep the frames of the first call, with their providers.
            error.__traceback__ = error.__cause__ = error.__context__ = None
        self.self_made = self_made_class(self.wanted) if field.in_init else None
        self.has_extras = bool(annotated_with(self.wanted))
        # The classes whose instances are known to fit, so that most values skip the check.
        self.fitting: set[type] = set()

    def accepts(self, value: object) -> bool:
        """Whether this can be the field's value. A converter is left to judge for itself."""
        if isinstance(value, Live):
            return True
        annotation = Any if self.field.converted else self.annotation
        note_class(value, annotation, self.fitting)
        return stands_in(value, annotation)

    def cannot_resolve(self) -> DefinitionError:
        """The error for a field that cannot be filled, because its annotation is `unresolved`."""
        return DefinitionError(f"{self.unresolved} Or pass {self.keyword}=... to bind().")


class Plan:
    """How to bind one context class. Get one from `plan_for`."""

    def __init__(self, context: Any) -> None:
        cls = get_origin(context) or context
        if not (isinstance(cls, type) and is_record(cls)) or issubclass(cls, tuple):
            raise _cannot_build(context)
        self.cls: Any = cls
        self.subject = f"bind({cls.__name__})"
        self.fields = {x: FieldPlan(context, field) for x, field in constructor_fields(cls).items()}
        self.self_made = [(x, each.self_made) for x, each in self.fields.items() if each.self_made]
        self.unresolved = [each.unresolved for each in self.fields.values() if each.unresolved]
        # Attributes that look like fields, in a subclass that has no decorator of its own.
        known = {each.field.name for each in self.fields.values()}
        annotated = (name for base in undecorated(cls) for name in own_field_names(base))
        self.strays = [name for name in annotated if name not in known]
        self._origins: dict[tuple[str, ...], dict[str, str]] = {}

    def is_routine(self, given: Mapping[str, object]) -> bool:
        """Whether `check` can be skipped: each keyword's value is of a class that passed before."""
        for keyword, value in given.items():
            field = self.fields.get(keyword)
            if field is None or type(value) not in field.fitting:
                return False
        return True

    def check(self, given: Mapping[str, object]) -> None:
        """Raise one error for all the keywords that are unknown, or of the wrong type."""
        taken = {keyword: field for keyword, field in self.fields.items() if field.in_init}
        problems = []
        for keyword, value in given.items():
            if (field := taken.get(keyword)) is None:
                problems.append(f"{keyword}: no such field.{self._hint(keyword, taken)}")
            elif value is ABSENT:
                problems.append(f"{keyword}: ABSENT is not a value. Leave the keyword out.")
            elif not field.accepts(value):
                got, wanted = misfit(value, field.annotation), type_name(field.annotation)
                problems.append(f"{keyword}: got {got}. Give {wanted}.")
        if problems:
            error = WrongTypeError if given.keys() <= taken.keys() else DefinitionError
            raise error(list_problems(self.subject, problems))

    def shared_origins(self, origins: list[str]) -> dict[str, str]:
        """Map attributes to origins, with one shared dict for all contexts that have the same."""
        if (key := tuple(origins)) not in self._origins:
            names = (each.field.name for each in self.fields.values())
            self._origins[key] = dict(zip(names, origins, strict=True))
        return self._origins[key]

    def _hint(self, keyword: str, taken: Mapping[str, object]) -> str:
        if keyword in self.strays:
            return f" Decorate {self.cls.__name__} as its base is, to make it one."
        return did_you_mean(keyword, taken) or f" It takes: {', '.join(taken) or 'nothing'}."


_cached_plan = lru_cache(maxsize=1024)(Plan)


def plan_for(context: Any) -> Plan:
    """The plan for an attrs class or a dataclass; anything else is a `WrongTypeError`."""
    if not isinstance(context, type) and get_origin(context) is None:
        raise _cannot_build(context)
    plan = _cached_plan(context)
    if plan.unresolved and any(error.is_outdated() for error in plan.unresolved):
        _cached_plan.cache_clear()
        return _cached_plan(context)
    return plan


def _cannot_build(context: object) -> WrongTypeError:
    return WrongTypeError(
        f"bind() cannot build {context!r}. Give a class decorated with @attrs.define or "
        "@dataclass. Any other class can use its constructor, register_factory() and shared()."
    )
