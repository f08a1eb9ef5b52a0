"""A Lua interpreter in which every read, write and call of a Python object goes through aikit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from inspect import Parameter
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from aikit.errors import DefinitionError
from aikit.files.lua.crossing import Crossing, Method, StandIn
from aikit.files.lua.scalars import SCALARS, LuaScalar, Unfit, literals_of, looks_like
from aikit.reflection.annotations import annotation_of_parameter, annotation_or_any
from aikit.reflection.signatures import signature_of
from aikit.reflection.typecheck import classes_of

T = TypeVar("T")

# Lua shortens a long chunk name, so the path is put into its messages afterwards.
CHUNK = "<script>"

_SETUP = f"""
local get, set, call, items, attribute = ...
local load, xpcall, getinfo = load, xpcall, debug.getinfo

-- lupa would convert values in its own way, so its handlers for Python objects are replaced.
local as_function, object = python.as_function, debug.getmetatable(call)
object.__index, object.__newindex = as_function(get), as_function(set)
object.__call, items = as_function(call), as_function(items)
python.as_function = function(callee) return function(...) return callee(...) end end
for _, name in ipairs({{"iter", "iterex", "enumerate"}}) do
  local loop = python[name]
  python[name] = function(iterable, ...) return loop(items(iterable, name == "iterex"), ...) end
end

-- A NumPy number is one of Lua's own numbers here, and still has its methods, such as item().
local scalar = {{__index = as_function(attribute)}}
debug.setmetatable(0, scalar)
debug.setmetatable(true, scalar)

local function locate(problem)
  for level = 2, 200 do
    local frame = getinfo(level, "Sl")
    if not frame then break end
    if frame.source == "={CHUNK}" then return {{problem, frame.currentline}} end
  end
  return {{problem}}
end

local function compile(source)
  local chunk, problem = load(source, "={CHUNK}", "t")
  return chunk or problem
end

local function protected(hook, ...)
  local ok, result = xpcall(hook, locate, ...)
  if not ok and type(result) ~= "table" then result = {{result}} end
  return ok, result
end

return compile, protected, function(hook) return getinfo(hook, "S").linedefined end
"""


class LuaFailure(Exception):
    """A call into Lua failed with `problem`, a message or an exception, on `line` of the script."""

    def __init__(self, problem: object, line: int | None = None) -> None:
        super().__init__(problem, line)
        self.problem = problem.decode(errors="replace") if type(problem) is bytes else problem
        self.line = line


class Interpreter:
    """One script's interpreter. Making it raises `ImportError` without the extra `lua`."""

    def __init__(self, source: str) -> None:
        from lupa import lua54  # type: ignore[import-untyped]

        self.source = source.encode()
        self.literals = literals_of(self.source)
        # With no encoding, lupa leaves strings as bytes, and a crossing decides which are text.
        lua = lua54.LuaRuntime(encoding=None, register_eval=False, register_builtins=False)
        self.new_table: Callable[[], Any] = lua.table
        self.type_of: Callable[[object], str | None] = lua54.lua_type
        self.globals = lua.globals()
        self._compile, self._protected, self.line_of = lua.execute(
            _SETUP, self._get, self._set, self._call, self._items, self._attribute_of_scalar
        )
        self._stand_ins: WeakValueDictionary[object, StandIn] = WeakValueDictionary()
        self._field_classes: Callable[[type, str], list[type]] = lru_cache(1024)(_field_classes)
        self._parameter_classes = lru_cache(1024)(_parameter_classes)
        self.crossing = Crossing(self)

    def run_source(self) -> None:
        """Run the script's top level, which defines its functions. Raises `LuaFailure`."""
        chunk = self._compile(self.source)
        if type(chunk) is bytes:
            raise LuaFailure(chunk)
        self.visit(self.call, chunk)

    def visit(self, work: Callable[..., T], *arguments: object) -> T:
        """Do `work` with a new crossing. A hook may call Python that runs another hook."""
        outer, self.crossing = self.crossing, Crossing(self)
        try:
            return work(*arguments)
        finally:
            self.crossing = outer

    def call(self, function: object, *arguments: object) -> Any:
        """Call a Lua function with Lua values, and give its first result. Raises `LuaFailure`."""
        ok, result = self._protected(function, *arguments)
        if not ok:
            raise LuaFailure(result[1], result[2])
        return result

    def stand_in(self, value: object) -> StandIn:
        """The same object for equal values, so that Lua's `==` holds between them."""
        return self._stand_ins.setdefault((type(value), value), StandIn(value))

    def to_python(self, item: object, declared: Sequence[type] = ()) -> object:
        """An argument that a script gives to Python. Unlike data, it may be a function."""
        kind = self.type_of(item)
        if kind == "function":
            return Callback(self, item)
        return self.crossing.from_lua(item, declared=declared) if kind in (None, "table") else item

    def to_lua(self, item: object) -> object:
        """A value that Python gives to a script."""
        if type(item) is Callback and item.interpreter is self:
            return item.function
        return self.crossing.to_lua(item)

    def _get(self, owner: Any, key: object) -> object:
        if type(owner) is Method:
            owner = owner.value
        if isinstance(owner, Mapping):
            name = self._key_in(owner, key)
            if not isinstance(name, str) or name in owner:
                return self.to_lua(owner[name])
            found = getattr(owner, name, None)
        elif type(key) is bytes:
            found = getattr(owner, key.decode())
        else:
            return self.to_lua(owner[self.crossing.from_lua(key)])
        is_method = isinstance(found, MethodType | BuiltinMethodType)
        return Method(found, owner) if is_method else self.to_lua(found)

    def _set(self, owner: Any, key: object, item: object) -> None:
        # What the place holds is looked at only where that runs none of the user's code.
        from_lua, held = self.crossing.from_lua, None
        if type(key) is bytes and not isinstance(owner, Mapping):
            name = key.decode()
            with suppress(AttributeError):
                held = object.__getattribute__(owner, "__dict__").get(name)
            setattr(owner, name, from_lua(item, held, self._field_classes(type(owner), name)))
            return
        index = self._key_in(owner, key) if isinstance(owner, Mapping) else from_lua(key)
        if type(owner) is dict or type(owner) is list:
            with suppress(LookupError):
                held = owner[index]  # type: ignore[call-overload]
        owner[index] = from_lua(item, held)

    def _key_in(self, mapping: Mapping[Any, object], key: object) -> object:
        """The Python key for a script's key. A word of the script, as in `a.hp`, is text."""
        crossing = self.crossing
        if type(key) is bytes:
            for original in crossing.given.originals(key):
                if original in mapping:
                    return original
            if key in self.source:
                return crossing.from_lua(key, declared=(str,))
        return crossing.from_lua(key)

    def _call(self, callee: Any, /, *arguments: object, **keywords: object) -> object:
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

    def _items(self, iterable: Iterable[object], unpacks: bool) -> Iterator[object]:
        if type(iterable) in SCALARS or self.type_of(iterable):
            raise Unfit("only a Python object can be looped over in this way. Use pairs or ipairs")
        return map(partial(self._item, unpacks), iterable)

    def _item(self, unpacks: bool, item: object) -> object:
        if unpacks and isinstance(item, tuple):
            return tuple(map(self.to_lua, item))
        return self.to_lua(item)

    def _attribute_of_scalar(self, scalar: LuaScalar, key: object) -> object:
        for original in self.crossing.given.originals(scalar):
            is_plain = type(original) in SCALARS
            if not is_plain and type(key) is bytes and hasattr(original, key.decode()):
                return self._get(original, key)
        kind = "boolean" if type(scalar) is bool else "number"
        name = key.decode(errors="replace") if type(key) is bytes else key
        raise Unfit(f"attempt to index a {kind} value, with {name!r}")


class Callback:
    """A Lua function that was passed to Python, as in a `key` to sort by."""

    def __init__(self, interpreter: Interpreter, function: Any) -> None:
        self.interpreter, self.function = interpreter, function

    def __call__(self, *arguments: object) -> object:
        return self.interpreter.visit(self._call, arguments)

    def _call(self, arguments: tuple[object, ...]) -> object:
        interpreter = self.interpreter
        result = self.function(*map(interpreter.to_lua, arguments))
        if type(result) is tuple:  # lupa gives several results as a tuple
            return tuple(map(interpreter.to_python, result))
        return interpreter.to_python(result)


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
