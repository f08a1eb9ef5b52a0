"""States whose hooks are the functions of a Lua script."""

from __future__ import annotations

import copyreg
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from operator import setitem
from os import PathLike
from pathlib import Path
from types import BuiltinMethodType, MethodType
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from attrs import Factory, define

from aikit.errors import AikitError, DefinitionError, add_note, did_you_mean
from aikit.files.documents import decode, read_bytes
from aikit.files.problems import MAX_LEVELS, Unreadable, brief
from aikit.states import HOOKS, Go, Pop, Push, State

# Lua shortens a long chunk name, so the path is put into its messages afterwards.
_CHUNK = "<script>"
# Calls a function. If that fails, it also gives the script's line at which it did.
_CALLER = f"""
local xpcall, getinfo = xpcall, debug.getinfo
local function locate(problem)
  for level = 2, 200 do
    local frame = getinfo(level, "Sl")
    if not frame then break end
    if frame.source == "={_CHUNK}" then return {{problem, frame.currentline}} end
  end
  return {{problem}}
end
return function(hook, ...)
  local ok, result = xpcall(hook, locate, ...)
  if not ok and type(result) ~= "table" then result = {{result}} end
  return ok, result
end, function(hook) return getinfo(hook, "S").linedefined end
"""
_PLAIN = frozenset({bool, int, float, str, type(None)})


class ScriptError(AikitError, RuntimeError):
    """A Lua hook failed. The message begins with the script's file and line."""


class LuaScript:
    """One script, running in a Lua interpreter of its own."""

    def __init__(self, path: Path, source: str) -> None:
        try:
            from lupa import lua54  # type: ignore[import-untyped]
        except ImportError:
            raise DefinitionError(
                f'{path}: Lua needs the extra `lua`. In a clone of aikit, run: pip install ".[lua]"'
            ) from None
        self.path, self.source, self._type_of = path, source, lua54.lua_type
        self._lua = lua54.LuaRuntime(
            register_eval=False, register_builtins=False, attribute_handlers=(self._get, self._set)
        )
        self._call, self._line_of = self._lua.execute(_CALLER)
        names = self._lua.globals()
        names.Go = lambda target=None, options=None: self._command(Go, options, target)
        names.Push = lambda target=None, options=None: self._command(Push, options, target)
        names.Pop = lambda options=None: self._command(Pop, options)
        given = set(names)
        try:
            self._run(self._lua.compile(source, name=f"={_CHUNK}", mode="t"))
        except Exception as error:
            cause = str(error).removeprefix("error loading code: ").replace(_CHUNK, str(path))
            raise DefinitionError(cause if str(path) in cause else f"{path}: {cause}") from None
        own = {k: v for k, v in names.items() if k not in given and self._type_of(v) == "function"}
        self.hooks = {hook: own[hook] for hook in HOOKS if hook in own}
        self._check_hooks(own)

    def __reduce__(self) -> tuple[Any, ...]:
        return LuaScript, (self.path, self.source)

    def run(self, hook: str, state: LuaState, *arguments: object) -> Any:
        """Call a hook with a table of the state's data, and keep what it made of that."""
        try:
            table = self._to_lua(state.data, 0)
            result = self._run(self.hooks[hook], table, *arguments)
            data = self._from_lua(table, 0)
            if not isinstance(data, dict):
                raise _Unfit("self has numbered items. Keep the list in a field of self")
            if not _may_return(hook, result):
                raise _Unfit(f"it returned {brief(result)}. {_RETURNS.get(hook, 'Return nothing')}")
        except (_Unfit, UnicodeError, OverflowError) as error:
            line = self._line_of(self.hooks[hook])
            raise ScriptError(f"{self.path}:{line}: {hook}: {error}.") from None
        state.data = data
        return result is not None and result is not False if hook == "can_exit" else result

    def _run(self, function: object, *arguments: object) -> object:
        ok, result = self._call(function, *arguments)
        if ok:
            return result
        problem, line = result[1], result[2]
        place = f"{self.path}:{line}" if line else str(self.path)
        if isinstance(problem, BaseException) and not isinstance(problem, _Unfit):
            add_note(problem, f"in the script {place}")
            raise problem
        cause = re.sub(rf"^{_CHUNK}:\d+: ", "", str(problem)).replace(_CHUNK, str(self.path))
        raise ScriptError(f"{place}: {cause}")

    def _check_hooks(self, functions: dict[Any, object]) -> None:
        for name, function in functions.items():
            # A helper may have any name, but not one that reads as a hook which is missing.
            meant = re.sub(r"^on_?", "", str(name).lower())
            near = get_close_matches(meant, HOOKS.keys() - self.hooks.keys(), n=1, cutoff=0.8)
            if near and name not in HOOKS:
                raise DefinitionError(
                    f"{self.path}:{self._line_of(function)}: {name} is not a hook. "
                    f"Did you mean {near[0]!r}? If it is a helper, make it local."
                )
        if not self.hooks:
            raise DefinitionError(
                f"{self.path}: it has no hook. Define a global function: {', '.join(HOOKS)}."
            )

    def _command(self, kind: Callable[..., object], options: object, *target: object) -> object:
        known = ("clear", "force") if kind is Go else ("force",)
        given = {} if options is None else self._from_lua(options, 0)
        if not isinstance(given, dict) or not all(isinstance(x, bool) for x in given.values()):
            raise _Unfit(f"the options are {brief(given)}. Write them as in {{force = true}}.")
        for option in given.keys() - known:
            raise _Unfit(f"there is no option {option!r}.{did_you_mean(option, known)}")
        places = [self._from_lua(place, 0) for place in target]
        if any(place is None or isinstance(place, dict) for place in places):
            raise _Unfit("the target is not a name. Give a state's name, in quotes.")
        return kind(*[tuple(p) if isinstance(p, list) else p for p in places], **given)

    def _get(self, owner: Any, name: object) -> object:
        if not isinstance(name, str) or (isinstance(owner, Mapping) and name in owner):
            return owner[name]
        found = getattr(owner, name, None) if isinstance(owner, Mapping) else getattr(owner, name)
        if not isinstance(found, MethodType | BuiltinMethodType):
            return found
        # lupa takes both `a:f()` and `a.f()` only for methods written in Python.
        return MethodType(partial(self._invoke, found), owner)

    def _invoke(self, method: Callable[..., object], owner: object, *arguments: object) -> object:
        return method(
            *[self._from_lua(a, 0) if self._type_of(a) == "table" else a for a in arguments]
        )

    def _set(self, owner: Any, name: object, item: object) -> None:
        if isinstance(name, str) and not isinstance(owner, Mapping):
            setattr(owner, name, self._from_lua(item, 0))
        else:
            setitem(owner, name, self._from_lua(item, 0))

    def _to_lua(self, item: object, level: int) -> object:
        if type(item) not in (dict, list):
            return item
        _check_level(level)
        if isinstance(item, dict):
            return self._lua.table_from({k: self._to_lua(v, level + 1) for k, v in item.items()})
        return self._lua.table_from([self._to_lua(each, level + 1) for each in item])  # type: ignore[attr-defined]

    def _from_lua(self, item: Any, level: int) -> object:
        kind = None if type(item) in _PLAIN else self._type_of(item)
        if kind is None:
            return item
        if kind != "table":
            raise _Unfit(f"a Lua {kind} cannot be kept as data. Keep it in a local of the script")
        _check_level(level)
        table = {key: self._from_lua(each, level + 1) for key, each in item.items()}
        if all(isinstance(key, str) for key in table):
            return dict(sorted(table.items()))  # Lua's own order differs from run to run
        if table.keys() != set(range(1, len(table) + 1)):
            raise _Unfit("a table's keys are neither all text nor 1, 2, 3... Use one or the other")
        return [table[index + 1] for index in range(len(table))]


class _Unfit(Exception):
    """A value cannot pass between Lua and Python."""


_RETURNS = {
    "update": "Return Go(...), Push(...), Pop() or nothing",
    "handle": "Return Go(...), Push(...), Pop(), true or nothing",
}


def _may_return(hook: str, result: object) -> bool:
    if result is None or hook == "can_exit" or (hook == "handle" and isinstance(result, bool)):
        return True
    return isinstance(result, Go | Push | Pop) == (hook in _RETURNS)


def _check_level(level: int) -> None:
    if level > MAX_LEVELS:
        raise _Unfit(f"a table contains itself, or is over {MAX_LEVELS} levels deep. Flatten it")


@define
class LuaState(State[Any]):
    """The base of the classes that `lua_state` makes. `data` is the script's `self`."""

    data: dict[str, Any] = Factory(dict)

    _script: ClassVar[LuaScript]


class _ScriptClass(type):
    """Lets pickle carry a class that no module defines, as its script's text."""


def _reduce(cls: Any) -> tuple[Any, ...]:
    return _class_for, (cls._script.path, cls._script.source, cls.__name__)


copyreg.pickle(_ScriptClass, _reduce)

# One class for one script, so that an unpickled machine has the class that its modules refer to.
_CLASSES: WeakValueDictionary[tuple[Path, str, str], type[LuaState]] = WeakValueDictionary()


def lua_state(path: str | PathLike[str], *, name: str | None = None) -> type[LuaState]:
    """A State class whose hooks are a script's functions. By default it has the file's name."""
    if not isinstance(path, str | PathLike) or not isinstance(name, str | None):
        raise DefinitionError(
            f"lua_state({brief(path)}): give the script's path, and name as text."
        )
    return script_class(Path(path), read_bytes(Path(path)), name)


def script_class(path: Path, content: bytes | str, name: str | None = None) -> type[LuaState]:
    try:
        source = decode(content)
    except Unreadable as error:
        raise DefinitionError(f"{path}{f':{error.line}' if error.line else ''}: {error}") from None
    return _class_for(path.absolute(), source, name or path.stem)


def _class_for(path: Path, source: str, name: str) -> type[LuaState]:
    cls: Any = _CLASSES.get((path, source, name))
    if cls is None:
        script = LuaScript(path, source)
        body = {"__slots__": (), "_script": script, **{h: _method(h) for h in script.hooks}}
        cls = _CLASSES[path, source, name] = _ScriptClass(name, (LuaState,), body)  # type: ignore[assignment]
    return cls  # type: ignore[no-any-return]


def _method(hook: str) -> Callable[..., object]:
    def call(self: LuaState, *arguments: object) -> object:
        return self._script.run(hook, self, *arguments)

    return call
