"""A script's reads, writes and calls of Python objects, and what a confined one may reach."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from inspect import Parameter
from types import BuiltinMethodType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from aikit.errors import DefinitionError
from aikit.files.lua.crossing import Method
from aikit.files.lua.scalars import SCALARS, LuaScalar, Unfit, looks_like
from aikit.reflection.annotations import annotation_of_parameter, annotation_or_any
from aikit.reflection.signatures import signature_of
from aikit.reflection.typecheck import classes_of

if TYPE_CHECKING:
    from aikit.files.lua.interpreter import Interpreter


class PythonObjects:
    """The handlers for a script's use of Python objects. Each takes and returns Lua values."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._lua = interpreter
        self._field_classes: Callable[[type, str], list[type]] = lru_cache(1024)(_field_classes)
        self._parameter_classes = lru_cache(1024)(_parameter_classes)

    def to_python(self, item: object, declared: Sequence[type] = ()) -> object:
        """Convert an argument that a script gives to Python. Unlike data, it may be a function."""
        kind = self._lua.type_of(item)
        if kind == "function":
            return Callback(self._lua, item)
        if kind in (None, "table"):
            return self._lua.crossing.from_lua(item, declared=declared)
        return item

    def to_lua(self, item: object) -> object:
        """Convert a value that Python gives to a script."""
        if type(item) is Callback and item._interpreter is self._lua:
            return item._function
        value = self._lua.crossing.to_lua(item)
        if type(value) is bytes:
            self._lua.check_room(value)
        return value

    def get(self, owner: Any, key: object) -> object:
        if type(owner) is Method:
            owner = owner.value
        if isinstance(owner, Mapping):
            name = self._key_in(owner, key)
            if not isinstance(name, str) or name in owner:
                return self.to_lua(owner[name])
            found = None if self._is_hidden(owner, name) else getattr(owner, name, None)
        elif type(key) is bytes:
            found = getattr(owner, self._attribute(owner, key))
        else:
            return self.to_lua(owner[self._lua.crossing.from_lua(key)])
        is_method = isinstance(found, MethodType | BuiltinMethodType)
        return self.to_lua(Method(found, owner) if is_method else found)

    def set(self, owner: Any, key: object, item: object) -> None:
        # What the place holds is looked at only where that runs none of the user's code.
        from_lua, held = self._lua.crossing.from_lua, None
        if type(key) is bytes and not isinstance(owner, Mapping):
            name = self._attribute(owner, key)
            with suppress(AttributeError):
                held = object.__getattribute__(owner, "__dict__").get(name)
            setattr(owner, name, from_lua(item, held, self._field_classes(type(owner), name)))
            return
        index = self._key_in(owner, key) if isinstance(owner, Mapping) else from_lua(key)
        if type(owner) is dict or type(owner) is list:
            with suppress(LookupError):
                held = owner[index]  # type: ignore[call-overload]
        owner[index] = from_lua(item, held)

    def call(self, callee: Any, /, *arguments: object, **keywords: object) -> object:
        if type(callee) is MethodType:
            callee = Method(callee, callee.__self__)
        if type(callee) is Method:
            if arguments and _is_owner(arguments[0], callee.owner):
                arguments = arguments[1:]
            callee = callee.value
        declared: Mapping[int | str, list[type]] = {}
        if arguments or keywords:
            if type(callee) is MethodType and type(callee.__func__) is FunctionType:
                declared = self._parameter_classes(callee.__func__, 1)
            elif type(callee) is FunctionType or isinstance(callee, type):
                declared = self._parameter_classes(callee, 0)
        given = [self.to_python(item, declared.get(at, ())) for at, item in enumerate(arguments)]
        named = {key: self.to_python(item, declared.get(key, ())) for key, item in keywords.items()}
        return self.to_lua(callee(*given, **named))

    def are_equal(self, one: object, other: object) -> bool:
        """Lua's `==` for two distinct objects. An unhashable one equals only itself."""
        return isinstance(one, Hashable) and isinstance(other, Hashable) and bool(one == other)

    def show(self, item: object) -> bytes:
        text = str(item).encode()
        self._lua.check_room(text)
        return text

    def items(self, iterable: Iterable[object], unpacks: bool) -> Iterator[object]:
        if type(iterable) in SCALARS or self._lua.type_of(iterable):
            raise Unfit("only a Python object can be looped over in this way. Use pairs or ipairs")
        return map(partial(self._item, unpacks), iterable)

    def attribute_of_scalar(self, scalar: LuaScalar, key: object) -> object:
        for original in self._lua.crossing.given.originals(scalar):
            if type(original) in SCALARS or type(key) is not bytes:
                continue
            if hasattr(original, self._attribute(original, key)):
                return self.get(original, key)
        kind = "boolean" if type(scalar) is bool else "number"
        name = key.decode(errors="replace") if type(key) is bytes else key
        shown = self._lua.type_of(name) or repr(name)
        raise Unfit(f"attempt to index a {kind} value, with {shown}")

    def _item(self, unpacks: bool, item: object) -> object:
        if not (unpacks and isinstance(item, tuple)):
            return self.to_lua(item)
        values = tuple(map(self.to_lua, item))
        self._lua.check_room(*values)
        return values

    def _key_in(self, mapping: Mapping[Any, object], key: object) -> object:
        """Convert a script's key for a mapping. A word in its source, as in `a.hp`, is text."""
        crossing = self._lua.crossing
        if type(key) is bytes:
            for original in crossing.given.originals(key):
                if original in mapping:
                    return original
            if key in self._lua.source:
                return crossing.from_lua(key, declared=(str,))
        return crossing.from_lua(key)

    def _attribute(self, owner: object, key: bytes) -> str:
        name = key.decode()
        if self._is_hidden(owner, name):
            raise Unfit(
                f"a confined script cannot use the attribute {name!r}. Give the context a public "
                "one for it"
            )
        return name

    def _is_hidden(self, owner: object, name: str) -> bool:
        return not self._lua.is_trusted and (name.startswith("_") or _exposes_private(owner, name))


class Callback:
    """A Lua function that was passed to Python, as in a `key` to sort by."""

    def __init__(self, interpreter: Interpreter, function: Any) -> None:
        self._interpreter, self._function = interpreter, function

    def __call__(self, *arguments: object) -> object:
        return self._interpreter.visit(self._function, "a callback", self._call, arguments)

    def _call(self, arguments: tuple[object, ...]) -> object:
        objects = self._interpreter.objects
        given = self._interpreter.call(self._function, *map(objects.to_lua, arguments))
        results = tuple(map(objects.to_python, given))
        return results if len(results) > 1 else next(iter(results), None)


def _exposes_private(owner: object, name: str) -> bool:
    """Whether this public attribute of a builtin type would give access to private ones."""
    if name in ("format", "format_map"):  # a template can read any attribute
        return issubclass(owner if isinstance(owner, type) else type(owner), str)
    if name == "obj":
        return isinstance(owner, AttributeError)
    return name == "mro" and isinstance(owner, type)


def _is_owner(argument: Any, owner: object) -> bool:
    if type(argument) in SCALARS:
        return looks_like(owner, argument)
    return argument is owner


def _field_classes(cls: type, name: str) -> list[type]:
    """The classes that an attribute is annotated with."""
    # A subclass may put a property without an annotation in a field's place, as `bind` does.
    declared = (classes_of(annotation_or_any(base, name)) for base in cls.__mro__)
    return next(filter(None, declared), [])


def _parameter_classes(function: Any, bound: int) -> dict[int | str, list[type]]:
    """The classes that each parameter is annotated with, by its name and by its position."""
    signature = signature_of(function)
    found: dict[int | str, list[type]] = {}
    for at, parameter in enumerate(signature.parameters.values() if signature else (), -bound):
        with suppress(DefinitionError):  # the annotation names what only a type checker imports
            found[parameter.name] = classes_of(annotation_of_parameter(function, parameter))
            if parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD):
                found[at] = found[parameter.name]
    return found
