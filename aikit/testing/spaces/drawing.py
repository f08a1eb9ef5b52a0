"""From annotations to the shape of a context."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from enum import Enum, Flag
from functools import partial
from inspect import Parameter, isabstract
from types import NoneType, SimpleNamespace
from typing import Any, Literal, NewType, get_args, get_origin

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from typing_extensions import get_protocol_members, is_protocol

from aikit.binding.plans import self_made_class
from aikit.blackboard import FactMap
from aikit.blackboard.sharing import shared_fields
from aikit.pool import Pool
from aikit.reflection.annotations import type_name
from aikit.reflection.fields import Field, constructor_fields, is_record
from aikit.reflection.forms import alternatives
from aikit.reflection.typecheck import fits
from aikit.testing.spaces.constructors import may_alter
from aikit.testing.spaces.defaults import (
    admitting,
    attributes_of,
    default_of_key,
    made_by_default,
    numbers_in,
)
from aikit.testing.spaces.limits import limits_of
from aikit.testing.spaces.shapes import (
    ANYWHERE,
    Collection,
    Constructed,
    Drawn,
    Fixed,
    OneOf,
    ScalarLeaf,
    Shape,
    Unfilled,
)
from aikit.testing.spaces.squads import board_keywords, new_board, new_facts, share
from aikit.testing.spaces.vectors import AXES, vector_shape

_COLLECTIONS: dict[object, type] = {
    **{cls: cls for cls in (list, tuple, set, frozenset, dict)},
    Sequence: list,
    Mapping: dict,
    MutableMapping: dict,
}


class DrawingPlan:
    """Works out the shape of one context type, and lists the fields and scalars in it.

    `compared` has the types that some paths are compared with, which an untyped field then has.
    """

    def __init__(self, overrides: Mapping[str, object], compared: Mapping[str, list[type]]) -> None:
        self.paths: list[str] = []
        self.scalars: list[ScalarLeaf] = []
        self.drawn: dict[str, Drawn] = {}  # the fields that have a strategy of the user's
        self._overrides, self._compared = overrides, compared
        self._within: list[object] = []
        # By path, the type of each collection's items or keys, and the parts of one item.
        self._members: defaultdict[str, list[tuple[object, list[Shape]]]] = defaultdict(list)
        self._defaults: defaultdict[str, list[object]] = defaultdict(list)  # by path

    def record(self, annotation: object, path: str) -> Constructed | None:
        """Return the shape of a class, from its constructor, or of a stand-in for a Protocol."""
        cls = get_origin(annotation) or annotation
        if not isinstance(cls, type) or cls in self._within:
            return None
        fields = _fields(annotation, cls)
        if fields is None:
            return None
        self._within.append(cls)
        boards, shared = board_keywords(cls), shared_fields(cls)
        built = Constructed(_builder(cls))
        # The default of a whole object, such as `Body(hp=inf)`, has one for each of its fields.
        wholes = [each for each in self._defaults[path] if cls in type(each).__mro__]

        def add(keyword: str, name: str, shape: Shape, *, has_default: bool) -> None:
            built.parts[keyword], built.paths[keyword] = shape, (below := _joined(path, name))
            if has_default and not any(f"{x}.".startswith(f"{below}.") for x in self._overrides):
                built.optional.add(keyword)

        for field in fields:
            hint, below = field.annotation(annotation), _joined(path, field.name)
            if field.keyword in boards and below not in self._overrides:
                continue
            make = None if below in self._overrides else field.make_default
            defaults = made_by_default(make and partial(make, None))
            defaults += attributes_of(wholes, field.name)
            shape = self.field(hint, below, owner=cls, defaults=defaults)
            if shape or field.required or is_protocol(cls):
                shape = shape or Fixed(Unfilled(below, type_name(hint)))
                add(field.keyword, field.name, shape, has_default=make is not None)
                if field.stored:
                    built.attributes[field.name] = shape
                if not is_protocol(cls) and may_alter(cls, field):
                    built.altered.add(field.name)
        for name, (key, _) in shared.items():
            defaults = default_of_key(key)
            if shape := self.field(key.type, _joined(path, name), defaults=defaults):
                add(name, name, shape, has_default=bool(defaults))
                built.attributes[name] = shape
        self._within.pop()
        return built

    def field(
        self,
        annotation: object,
        path: str,
        *,
        owner: type = object,
        defaults: Sequence[object] = (),
    ) -> Shape | None:
        """Return the shape of a field of `owner`, or of its override. None if it cannot be drawn.

        It has room for each of `defaults`, whatever the annotation says.
        """
        self.paths.append(path)
        if path in self._overrides:
            given = self._overrides[path]
            if not isinstance(given, st.SearchStrategy):
                return Fixed(given)
            return self.drawn.setdefault(path, Drawn(given, annotation))
        if made := self_made_class(annotation):
            return Constructed(lambda parts: made())
        self._defaults[path] = list(defaults)
        shape, name = self.any_of(annotation, path), path.rpartition(".")[2]
        for each in shape.options if isinstance(shape, OneOf) else [shape]:
            if isinstance(each, ScalarLeaf):
                each.limits = limits_of(owner, name, each.kind)
                each.axis = name if name in AXES and each.kind is not str else None
        return shape and admitting(shape, defaults)

    def any_of(self, annotation: object, path: str) -> Shape | None:
        """Return the shape of any value of a type, or None if it cannot be drawn."""
        options = list(alternatives(annotation))
        if options in ([Any], [object]):
            options = list(self._compared.get(path, options))
        options.sort(key=lambda option: option is not NoneType)
        shapes = [self._one(option, path) for option in options]
        if len(options) == 1:
            return shapes[0]
        pairs = zip(shapes, options, strict=True)
        return OneOf([shape or Fixed(Unfilled(path, type_name(each))) for shape, each in pairs])

    def offer_item(self, path: str, item: object) -> None:
        """Let the collections at a path hold an item that a condition looks for, if it fits."""
        for annotation, parts in self._members[path]:
            if fits(item, annotation):
                options = parts[0].options if isinstance(parts[0], OneOf) else parts[:1]
                parts[0] = OneOf([*options, Fixed(item)])

    def _one(self, option: Any, path: str) -> Shape | None:
        if isinstance(option, NewType):
            return self.any_of(option.__supertype__, path)
        if option is Any or option is object:
            return self.any_of(option, path) if path in self._compared else None
        cls, arguments = get_origin(option) or option, get_args(option)
        if (values := _every_value(cls, arguments)) is not None:
            return OneOf([Fixed(each) for each in values]) if len(values) > 1 else Fixed(values[0])
        if not isinstance(cls, type):
            return None
        if cls in ANYWHERE:
            return self._listed(ScalarLeaf(path, cls))
        if cls in _COLLECTIONS:
            return self._collection(_COLLECTIONS[cls], arguments, path)
        if cls is FactMap:
            entries = self._collection(dict, arguments, path)
            return Constructed(lambda made: new_facts(option, made["all"]), {"all": entries})
        if cls is Pool:
            return self._pool(arguments, path)
        if vector := vector_shape(option, path, next(iter(self._defaults[path]), None)):
            for each in vector.parts.values():
                assert isinstance(each, ScalarLeaf)
                self._listed(each)
            return vector
        is_standard = cls.__module__.partition(".")[0] in sys.stdlib_module_names
        if not issubclass(cls, Enum) and (is_record(cls) or not is_standard):
            return self.record(option, path)
        try:
            strategy = st.from_type(option)
            strategy.validate()
        except InvalidArgument:
            return None
        return Drawn(strategy, option)

    def _listed(self, scalar: ScalarLeaf) -> ScalarLeaf:
        if scalar.kind is not str:
            scalar.defaults = list(numbers_in(self._defaults[scalar.path]))
        self.scalars.append(scalar)
        return scalar

    def _pool(self, arguments: tuple[object, ...], path: str) -> Shape | None:
        """Return the shape of a `Pool`, or None unless its items are their own keys."""
        item = (*arguments, str)[0]
        items = self._collection(list, (item,), path) if _is_own_key(item) else None
        return items and Constructed(lambda made: Pool(made["items"]), {"items": items})

    def _collection(self, cls: type, arguments: tuple[object, ...], path: str) -> Shape:
        planned = [self.any_of(each, path) for each in arguments if each is not ...]
        parts = [part for part in planned if part]
        if not parts or len(parts) < len(planned):
            return Constructed(lambda parts: cls())
        if cls is not tuple or ... in arguments:
            self._members[path].append((arguments[0], parts))
            return Collection(cls, parts)
        # A short tuple of numbers is most likely a position.
        for part, axis in zip(parts, AXES, strict=False):
            if isinstance(part, ScalarLeaf) and part.kind is not str:
                part.axis = axis
        return Constructed(
            lambda made: tuple(made.values()), {str(x): y for x, y in enumerate(parts)}
        )


def _is_own_key(item: object) -> bool:
    if get_origin(item) is tuple:
        return all(_is_own_key(each) for each in get_args(item) if each is not ...)
    return item in (str, int) or (isinstance(item, type) and issubclass(item, Enum))


def _every_value(cls: object, arguments: tuple[object, ...]) -> Sequence[object] | None:
    """List all the values of a bool, an enum, a `Literal` or None. Return None for other types."""
    if cls is Literal:
        return arguments
    if cls is bool:
        return False, True
    if cls is NoneType:
        return (None,)
    is_enum = isinstance(cls, type) and issubclass(cls, Enum) and not issubclass(cls, Flag)
    return (list(cls) or None) if is_enum else None  # type: ignore[call-overload]


def _fields(annotation: object, cls: type) -> list[Field] | None:
    """List the fields to draw for a class or a Protocol, or return None if it cannot be built."""
    if is_protocol(cls):
        return [Field(x, x) for x in sorted(get_protocol_members(cls)) if not x.startswith("__")]
    fields = []
    for each in constructor_fields(cls).values():
        if each.parameter and each.parameter.kind is not Parameter.POSITIONAL_ONLY:
            fields.append(each)
        elif each.required:
            return None
    # A class that does not say what it takes may be a handle on anything, such as a window.
    needed = [x for x in fields if x.required and x.keyword not in board_keywords(cls)]
    typed = (fields or shared_fields(cls)) and all(
        x.annotation(annotation) is not Any for x in needed
    )
    return fields if is_record(cls) or (typed and not isabstract(cls)) else None


def _builder(cls: type) -> Callable[[dict[str, Any]], object]:
    """Return a function that makes an instance from its arguments and its shared fields."""
    make = type(cls.__name__, (SimpleNamespace,), {}) if is_protocol(cls) else cls
    shared, boards = shared_fields(cls), board_keywords(cls)
    if not shared:
        return lambda parts: make(**parts)

    def build(parts: dict[str, Any]) -> object:
        board = new_board(cls)
        arguments = {name: part for name, part in parts.items() if name not in shared}
        ctx = make(**dict.fromkeys(boards, board) | arguments)
        # A key's type is checked, so the placeholder for what cannot be drawn stays out.
        values = {x: y for x, y in parts.items() if x in shared and type(y) is not Unfilled}
        share(ctx, values, board)
        return ctx

    return build


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}".removeprefix(".")
