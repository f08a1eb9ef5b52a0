"""States whose hooks are the functions of a Lua script."""

from __future__ import annotations

import copyreg
import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import partial
from os import PathLike
from pathlib import Path
from threading import RLock
from typing import Any, ClassVar
from weakref import WeakSet

from attrs import Factory, define

from aikit.errors import DefinitionError, did_you_mean
from aikit.files.formats.documents import decode, read_bytes
from aikit.files.lua.interpreter import Interpreter, ScriptError
from aikit.files.lua.objects import Callback
from aikit.files.lua.scalars import Unfit, as_scalar
from aikit.files.problems import Unreadable, brief
from aikit.states import HOOKS, Act, Command, Fail, Go, Pop, Push, State, Succeed


class LuaScript:
    """One script, running in a Lua interpreter of its own. `hooks` has its functions by name.

    `read` gives the content of a module's file, and `modules` keeps what it gave.
    """

    def __init__(
        self, path: Path, source: str, read: Callable[[Path], bytes | str], is_trusted: bool
    ) -> None:
        self.path, self.source, self.is_trusted = path, source, is_trusted
        self.modules: dict[Path, bytes | str] = {}
        try:
            self._lua = Interpreter(path, is_trusted=is_trusted)
        except ImportError:
            raise DefinitionError(
                f'{path}: Lua needs the extra `lua`. In a clone of aikit, run: pip install ".[lua]"'
            ) from None
        try:
            own = self._lua.load(
                source, lambda file: self.modules.setdefault(file, read(file)), _COMMANDS
            )
        except ScriptError as error:
            raise DefinitionError(str(error)) from None
        except Exception as error:
            place = getattr(error, "__notes__", [str(path)])[-1].removeprefix("in the script ")
            raise DefinitionError(f"{place}: {error}") from None
        self.hooks = {hook: own[hook] for hook in HOOKS if hook in own}
        self._check_hooks(own)

    def __reduce__(self) -> tuple[Any, ...]:
        return LuaScript, (self.path, self.source, self.read_kept, self.is_trusted)

    @property
    def read_kept(self) -> Callable[[Path], bytes | str]:
        """A picklable function that reads the modules as they were loaded, without any file."""
        return partial(_read_from, self.modules)

    def run(self, hook: str, state: LuaState, *arguments: object) -> Any:
        """Call a hook with a table of the state's data, and keep what the hook made of it."""
        return self._lua.visit(self.hooks[hook], hook, self._run, hook, state, arguments)

    def _run(self, hook: str, state: LuaState, arguments: tuple[object, ...]) -> object:
        crossing, before = self._lua.crossing, state.data
        table = crossing.data_to_lua(before)
        results = self._lua.call_hook(self.hooks[hook], table, *arguments)
        data = crossing.data_from_lua(table, before)
        if not isinstance(data, dict):
            raise Unfit("self has numbered items. Keep the list in a field of self")
        result = results[0] if results else None
        if type(result) is bytes:
            result = result.decode(errors="replace")
        if not _may_return(hook, result):
            kind = self._lua.type_of(result)
            shown = f"a Lua {kind}" if kind else brief(result)
            raise Unfit(f"it returned {shown}. {_RETURNS.get(hook, 'Return nothing')}")
        state.data = data
        if hook == "can_exit":
            # In Lua only nil and false are false, so a can_exit that returns 0 allows the exit.
            return result is not None and result is not False
        return result if hook in _RETURNS else None

    def _check_hooks(self, functions: dict[str, object]) -> None:
        for name, function in functions.items():
            # A helper may have any name, but not one that reads as a hook which is missing.
            meant = re.sub(r"^on_?", "", name.lower())
            near = get_close_matches(meant, HOOKS.keys() - self.hooks.keys(), n=1, cutoff=0.8)
            if near and name not in HOOKS:
                raise DefinitionError(
                    f"{self._lua.place_of(function)}: {name} is not a hook. "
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


def _act(action: object) -> Act:
    if action is None or isinstance(action, Callback):
        raise Unfit("there is no action. Give text, a table, or an object that the context made.")
    return Act(action)


def _target(place: object) -> object:
    if place is None or isinstance(place, dict | Callback):
        raise Unfit("the target is not a name. Give a state's name, in quotes.")
    if isinstance(place, list):
        return tuple(map(_target, place))
    # What is a string in Lua is a state's name, also if it came from a StrEnum or from bytes.
    name = as_scalar(place) if isinstance(place, str | bytes) else None
    return name.decode() if isinstance(name, bytes) else place


_COMMANDS: dict[str, Callable[..., object]] = {
    "Go": lambda target=None, options=None: _command(Go, options, target),
    "Push": lambda target=None, options=None: _command(Push, options, target),
    "Pop": lambda options=None: _command(Pop, options),
    "Succeed": lambda: Succeed(),
    "Fail": lambda reason="": _failure(reason),
    "Act": lambda action=None: _act(action),
}
_RETURNS = {
    "update": "Return Go(...), Push(...), Pop(), Succeed(), Fail(), Act(...) or nothing",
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
    script = cls._script
    return _class_for, (
        script.path,
        script.source,
        cls.__name__,
        script.is_trusted,
        script.read_kept,
    )


def _read_from(modules: dict[Path, bytes | str], path: Path) -> bytes | str:
    return modules.get(path, "it was not pickled with the script.")


copyreg.pickle(_ScriptClass, _reduce)

# The same script always gives the same class. So an unpickled machine has the very class that the
# program's own modules refer to.
_CLASSES: WeakSet[type[LuaState]] = WeakSet()
_CLASSES_LOCK = RLock()


def lua_state(
    path: str | PathLike[str], *, name: str | None = None, trusted: bool = False
) -> type[LuaState]:
    """Make a `State` class whose hooks are the global functions of a Lua 5.4 script.

    The script may define `enter`, `update`, `handle`, `can_exit`, `exit`, `suspend` and `resume`.
    Each takes `self`, which is the state's `data`, and then the arguments of the Python hook.

    name: the state's name, by default the file's name without its suffix.
    trusted: lifts the confinement. Without it, a script has no files or programs, reaches only
        public attributes, is limited in instructions and memory, and cannot change its globals.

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
    if not isinstance(trusted, bool):
        raise DefinitionError(f"lua_state: trusted is {brief(trusted)}. Give True or False.")
    return script_class(Path(path), read_bytes, name, is_trusted=trusted)


def script_class(
    path: Path, read: Callable[[Path], bytes | str], name: str | None = None, *, is_trusted: bool
) -> type[LuaState]:
    """Like `lua_state`, where `read` gives the content of the script and of its modules."""
    try:
        source = decode(read(path))
    except Unreadable as error:
        raise DefinitionError(error.located(path)) from None
    return _class_for(path.absolute(), source, name or path.stem, is_trusted, read)


def _class_for(
    path: Path, source: str, name: str, is_trusted: bool, read: Callable[[Path], bytes | str]
) -> type[LuaState]:
    with _CLASSES_LOCK:
        for known in list(_CLASSES):
            script = known._script
            key = script.path, script.source, known.__name__, script.is_trusted
            if key == (path, source, name, is_trusted) and all(
                read(file) == content for file, content in script.modules.items()
            ):
                return known
        script = LuaScript(path, source, read, is_trusted)
        body = {"__slots__": (), "_script": script, **{h: _method(h) for h in script.hooks}}
        cls: Any = _ScriptClass(name, (LuaState,), body)
        _CLASSES.add(cls)
        return cls  # type: ignore[no-any-return]


def _method(hook: str) -> Callable[..., object]:
    def call(self: LuaState, *arguments: object) -> object:
        return self._script.run(hook, self, *arguments)

    return call
