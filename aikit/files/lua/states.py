"""States whose hooks are the functions of a Lua script."""

from __future__ import annotations

import copyreg
import re
from collections.abc import Callable
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakValueDictionary

from attrs import Factory, define

from aikit.errors import AikitError, DefinitionError, add_note, did_you_mean
from aikit.files.formats.documents import decode, read_bytes
from aikit.files.lua.interpreter import CHUNK, Callback, Interpreter, LuaFailure
from aikit.files.lua.scalars import Unfit, as_scalar
from aikit.files.problems import Unreadable, brief
from aikit.states import HOOKS, Command, Fail, Go, Pop, Push, State, Succeed


class ScriptError(AikitError, RuntimeError):
    """A Lua hook failed, or gave a value that Python cannot take.

    The message begins with the script's file and line. The state's `data` is as it was before the
    hook; what the hook did to the context stays done. An exception of Python code that the script
    called is not turned into this one, but passes through.
    """


class LuaScript:
    """One script, running in a Lua interpreter of its own. `hooks` has its functions by name."""

    def __init__(self, path: Path, source: str) -> None:
        self.path, self.source = path, source
        try:
            self._lua = lua = Interpreter(source)
        except ImportError:
            raise DefinitionError(
                f'{path}: Lua needs the extra `lua`. In a clone of aikit, run: pip install ".[lua]"'
            ) from None
        names = lua.globals
        names[b"Go"] = lambda target=None, options=None: _command(Go, options, target)
        names[b"Push"] = lambda target=None, options=None: _command(Push, options, target)
        names[b"Pop"] = lambda options=None: _command(Pop, options)
        names[b"Succeed"] = lambda: Succeed()
        names[b"Fail"] = lambda reason="": _failure(reason)
        built_in = set(names)
        try:
            lua.run_source()
        except LuaFailure as failure:
            if isinstance(failure.problem, KeyboardInterrupt | SystemExit):
                raise failure.problem from None
            raise DefinitionError(self._message(failure)) from None
        own = {
            name.decode(errors="replace"): function
            for name, function in names.items()
            if type(name) is bytes and name not in built_in and lua.type_of(function) == "function"
        }
        self.hooks = {hook: own[hook] for hook in HOOKS if hook in own}
        self._check_hooks(own)

    def __reduce__(self) -> tuple[Any, ...]:
        return LuaScript, (self.path, self.source)

    def run(self, hook: str, state: LuaState, *arguments: object) -> Any:
        """Call a hook with a table of the state's data, and keep what the hook made of it."""
        try:
            return self._lua.visit(self._run, hook, state, arguments)
        except (Unfit, UnicodeError) as error:
            line = self._lua.line_of(self.hooks[hook])
            raise ScriptError(f"{self.path}:{line}: {hook}: {error}.") from None
        except LuaFailure as failure:
            if isinstance(failure.problem, Unfit) or not isinstance(failure.problem, BaseException):
                raise ScriptError(self._message(failure)) from None
            problem, place = failure.problem, self._place(failure.line)
        # It is raised out here, so that it keeps the cause and the context that it had.
        add_note(problem, f"in the script {place}")
        raise problem

    def _run(self, hook: str, state: LuaState, arguments: tuple[object, ...]) -> object:
        crossing, before = self._lua.crossing, state.data
        table = crossing.data_to_lua(before)
        result = self._lua.call(self.hooks[hook], table, *map(crossing.to_lua, arguments))
        data = crossing.data_from_lua(table, before)
        if not isinstance(data, dict):
            raise Unfit("self has numbered items. Keep the list in a field of self")
        if type(result) is bytes:
            result = result.decode(errors="replace")
        if not _may_return(hook, result):
            raise Unfit(f"it returned {brief(result)}. {_RETURNS.get(hook, 'Return nothing')}")
        state.data = data
        # In Lua only nil and false are false, so a can_exit that returns 0 allows the exit.
        return result is not None and result is not False if hook == "can_exit" else result

    def _place(self, line: int | None) -> str:
        return f"{self.path}:{line}" if line else str(self.path)

    def _message(self, failure: LuaFailure) -> str:
        text = re.sub(r"(a )?POBJECT( value)?", "a Python object", str(failure.problem))
        own_place = re.match(rf"{CHUNK}:(\d+): ", text)
        line = failure.line or (own_place and int(own_place[1]))
        cause = text[own_place.end() :] if own_place else text
        return f"{self._place(line)}: {cause.replace(CHUNK, str(self.path))}"

    def _check_hooks(self, functions: dict[str, object]) -> None:
        for name, function in functions.items():
            # A helper may have any name, but not one that reads as a hook which is missing.
            meant = re.sub(r"^on_?", "", name.lower())
            near = get_close_matches(meant, HOOKS.keys() - self.hooks.keys(), n=1, cutoff=0.8)
            if near and name not in HOOKS:
                raise DefinitionError(
                    f"{self.path}:{self._lua.line_of(function)}: {name} is not a hook. "
                    f"Did you mean {near[0]!r}? If it is a helper, make it local."
                )
        if not self.hooks:
            raise DefinitionError(
                f"{self.path}: it has no hook. Define a global function: {', '.join(HOOKS)}."
            )


def _command(kind: Callable[..., object], options: object, *targets: object) -> object:
    known = ("clear", "force") if kind is Go else ("force",)
    given = {} if options is None else options
    if not isinstance(given, dict) or not all(type(as_scalar(x)) is bool for x in given.values()):
        raise Unfit(f"the options are {brief(given)}. Write them as in {{force = true}}.")
    for option in given.keys() - known:
        raise Unfit(f"there is no option {option!r}.{did_you_mean(option, known)}")
    return kind(*map(_target, targets), **{name: bool(on) for name, on in given.items()})


def _failure(reason: object) -> Fail:
    if not isinstance(reason, str):
        raise Unfit(f"the reason is {brief(reason)}. Give it as text.")
    return Fail(reason)


def _target(place: object) -> object:
    if place is None or isinstance(place, dict | Callback):
        raise Unfit("the target is not a name. Give a state's name, in quotes.")
    if isinstance(place, list):
        return tuple(map(_target, place))
    # What is a string in Lua is a state's name, also if it came from a StrEnum or from bytes.
    name = as_scalar(place) if isinstance(place, str | bytes) else None
    return name.decode() if isinstance(name, bytes) else place


_RETURNS = {
    "update": "Return Go(...), Push(...), Pop(), Succeed(), Fail() or nothing",
    "handle": "Return Go(...), Push(...), Pop(), Succeed(), Fail(), true or nothing",
}


def _may_return(hook: str, result: object) -> bool:
    if result is None or hook == "can_exit" or (hook == "handle" and isinstance(result, bool)):
        return True
    return isinstance(result, Command) == (hook in _RETURNS)


@define
class LuaState(State[Any]):
    """The base of the classes that `lua_state` makes.

    `data` is one agent's data, which the script sees as the table `self`. It is a plain dict, so it
    is saved, copied and pickled like any state's fields, and each hook replaces it with a new one.
    Give it to configure a state, as in `Flee({"speed": 3})`.
    """

    data: dict[str, Any] = Factory(dict)

    _script: ClassVar[LuaScript]


class _ScriptClass(type):
    """The metaclass of Lua states, which pickle as their script because no module defines them."""


def _reduce(cls: Any) -> tuple[Any, ...]:
    return _class_for, (cls._script.path, cls._script.source, cls.__name__)


copyreg.pickle(_ScriptClass, _reduce)

# The same script always gives the same class. So an unpickled machine has the very class that the
# program's own modules refer to.
_CLASSES: WeakValueDictionary[tuple[Path, str, str], type[LuaState]] = WeakValueDictionary()


def lua_state(path: str | PathLike[str], *, name: str | None = None) -> type[LuaState]:
    """Make a `State` class whose hooks are the global functions of a Lua 5.4 script.

    The script may define `enter`, `update`, `handle`, `can_exit`, `exit`, `suspend` and `resume`.
    Each takes `self`, which is the state's `data`, and then the arguments of the Python hook. The
    script is trusted code: there is no sandbox. `name` is the state's name, by default the file's
    name without its suffix.

    Raises `DefinitionError` if the extra `lua` is not installed, or if the script cannot be read,
    fails to load, has no hook or misspells one. A hook that fails later raises `ScriptError`.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from aikit import StateMachine
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "flee.lua")
    ...     _ = path.write_text("function update(self, ctx, dt) self.ran = 3 * dt end")
    ...     Flee = lua_state(path)
    >>> brain = StateMachine("thief", Flee).start(None)
    >>> brain.tick(2)
    >>> brain.find(Flee).data
    {'ran': 6}
    """
    if not isinstance(path, str | PathLike) or not isinstance(name, str | None):
        raise DefinitionError(
            f"lua_state({brief(path)}): give the script's path, and name as text."
        )
    return script_class(Path(path), read_bytes(Path(path)), name)


def script_class(path: Path, content: bytes | str, name: str | None = None) -> type[LuaState]:
    """Like `lua_state`, for the `content` that `read_bytes` gave for `path`."""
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
