"""The Lua interpreter of one script: setting it up, calling into it, and explaining its errors."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from threading import RLock
from time import thread_time
from typing import Any, NoReturn, TypeVar
from weakref import WeakValueDictionary

from aikit.engine.tooling import Dice, running_dice
from aikit.errors import AikitError, add_note
from aikit.files.formats.documents import decode, read_bytes
from aikit.files.lua.bridge import BASE, CHUNK, OBJECTS, REPEATABLE, RUNNING
from aikit.files.lua.crossing import Crossing, StandIn
from aikit.files.lua.freezing import FREEZING
from aikit.files.lua.library import LIBRARY, WITHHELD
from aikit.files.lua.limits import LIMITS, MAX_MEMORY, MEMORY_CEILING, TOO_LARGE
from aikit.files.lua.objects import PythonObjects
from aikit.files.lua.patterns import PATTERNS
from aikit.files.lua.scalars import Unfit, literals_of
from aikit.files.problems import Unreadable, brief

T = TypeVar("T")

_TRUSTED = (BASE, OBJECTS, RUNNING, REPEATABLE)
_CONFINED = (BASE, LIMITS, OBJECTS, LIBRARY, PATTERNS, FREEZING, RUNNING, REPEATABLE)
_USED_OF_KIT = (
    *(b"globals", b"run_source", b"protected", b"place_of", b"contents", b"note_gaps", b"empty"),
    *(b"freeze", b"allow", b"stop_counting", b"verdict"),
)
_MODULE_NAME = re.compile(r"[\w -]+([./][\w -]+)*")
_MAX_MESSAGE = 2000
_MAX_LEFTOVERS = 1_000_000
_WRAPPER_BYTES = 100  # about what a Python object takes in Lua
_NO_HOOK = object()


class ScriptError(AikitError, RuntimeError):
    """A Lua hook failed, passed a limit, or gave a value that Python cannot take.

    The message begins with the script's file and line. The state's `data` is as it was before the
    hook; what the hook did to the context stays done. An exception of Python code that the script
    called is not turned into this one, but passes through, with the file and line as a note.
    """


class _Raised(Exception):
    """A call into Lua raised `problem`, a message or an exception, at `place` if that is known."""

    def __init__(self, problem: object, place: bytes | None = None) -> None:
        self.problem, self.place = problem, place


class Interpreter:
    """One script's interpreter. Making it raises `ImportError` without the extra `lua`.

    One thread at a time is inside it. A hook may call Python that runs another hook, and the two
    then share one allowance of instructions.
    """

    def __init__(self, path: Path, *, is_trusted: bool) -> None:
        from lupa import lua54  # type: ignore[import-untyped]

        self.is_trusted = is_trusted
        self.source = b""  # of the script and its modules together
        self.literals: frozenset[Hashable] = frozenset()
        self.crossing, self.objects = Crossing(self), PythonObjects(self)
        self._paths = [path]  # by the number of each file's chunk
        self._read: Callable[[Path], bytes | str] | None = None  # set while the top level runs
        self._lock, self._depth = RLock(), 0
        self._ctx: object = _NO_HOOK
        self._dice: Dice | None = None  # of that context's brain, once the hook has drawn
        self._held = 0  # the memory of the script's constants, which no hook is charged for
        self._stand_ins: WeakValueDictionary[object, StandIn] = WeakValueDictionary()
        self._lua_errors = lua54.LuaError
        # With no encoding, lupa leaves strings as bytes, and a crossing decides which are text.
        self._lua = lua = lua54.LuaRuntime(
            encoding=None,
            register_eval=False,
            register_builtins=False,
            attribute_filter=_refuse_attribute,
            max_memory=None if is_trusted else 0,
        )
        self.new_table: Callable[[], Any] = lua.table
        self.type_of: Callable[[object], str | None] = lua54.lua_type
        handlers = ("get", "set", "call", "are_equal", "show", "items", "attribute_of_scalar")
        kit = lua.table_from(
            {name.encode(): getattr(self.objects, name) for name in handlers},
            {b"draw": self._draw, b"read_module": self._read_module, b"sorted": self._sorted},
            {b"is_fatal": _is_fatal, b"thread_time": thread_time},
        )
        for piece in _TRUSTED if is_trusted else _CONFINED:
            lua.execute(piece, kit, is_trusted, name="=<library>")
        # It is not looped over, as lupa aborts at a table that holds a result of `as_function`.
        self._kit = {name: kit[name] for name in _USED_OF_KIT}

    def load(
        self, source: str, read: Callable[[Path], bytes | str], offered: Mapping[str, object]
    ) -> dict[str, object]:
        """Run the script's top level, and return the global functions that it has defined.

        `read` gives the content of a module's file. `offered` are further global functions.
        """
        names, run_source = self._kit[b"globals"], self._kit[b"run_source"]
        for name, function in offered.items():
            names[name.encode()] = names[b"python"][b"as_function"](function)
        built_in = set(names)
        self._read = read
        try:
            self.visit(None, "", self.call, run_source, self._add_source(source))
        finally:
            self._read = None
        own = {
            name.decode(errors="replace"): function
            for name, function in names.items()
            if type(name) is bytes and name not in built_in and self.type_of(function) == "function"
        }
        if not self.is_trusted:
            if problem := self._kit[b"freeze"]():
                raise ScriptError(f"{self._paths[0]}: {problem.decode()}")
            self._held = self._used_after_collecting()
            self._kit[b"allow"](self._held + MAX_MEMORY)
        return dict(sorted(own.items()))

    def visit(self, function: object, role: str, work: Callable[..., T], *arguments: object) -> T:
        """Call `work(*arguments)` under the lock, with a new `Crossing`. Raises `ScriptError`.

        `work` calls the Lua `function`. An error with no line of its own is reported at that
        function's first line, under `role`.
        """
        with self._lock:
            outer, self.crossing = self.crossing, Crossing(self)
            is_nested = self._depth > 0
            self._depth += 1
            try:
                if is_nested:
                    self._limit_memory(False)
                elif not self.is_trusted:
                    self._drop_leftovers()
                return work(*arguments)
            except (Unfit, UnicodeError) as error:
                problem = self._explain(_Raised(Unfit(error)), function, role)
            except _Raised as raised:
                problem = self._explain(raised, function, role)
            finally:
                self.crossing = outer
                self._depth -= 1
                if is_nested:
                    self._limit_memory(True)
        # It is raised out here, so that it keeps the cause and the context that it had.
        raise problem

    def call(self, function: object, *arguments: object) -> list[Any]:
        """Call a Lua function with Lua values, and give its results. Use it inside `visit`."""
        self.check_room(*arguments)
        is_outermost = self._depth == 1
        try:
            self._limit_memory(True)
            outcome = self._kit[b"protected"](is_outermost, function, *arguments)
        except self._lua_errors as error:  # a limit was passed outside the protected part
            outcome = False, TOO_LARGE if isinstance(error, MemoryError) else str(error), None
        finally:
            self._limit_memory(False)
            offence = self._close_limits() if is_outermost and not self.is_trusted else None
        ok, *results = outcome if type(outcome) is tuple else (outcome,)
        if offence and (ok or not _is_fatal(results[0])):
            raise _Raised(*offence)
        if not ok:
            raise _Raised(*results)
        return results

    def call_hook(self, function: object, table: object, *arguments: object) -> list[Any]:
        """Like `call`, with the table `self` and then Python's arguments, the context first."""
        outer, self._ctx, self._dice = (self._ctx, self._dice), arguments[0], None
        try:
            return self.call(function, table, *map(self.crossing.to_lua, arguments))
        except BaseException:
            self.crossing.discard(table)
            raise
        finally:
            self._ctx, self._dice = outer

    def check_room(self, *values: object) -> None:
        """Raise `Unfit` unless lupa can give these values to Lua well within `max_memory`."""
        if self.is_trusted:
            return
        room = self._held + MAX_MEMORY
        for value in values:
            room -= len(value) if type(value) is bytes else _WRAPPER_BYTES
        if self._lua.get_memory_used() > room and self._used_after_collecting() > room:
            raise Unfit(TOO_LARGE)

    def place_of(self, function: object) -> str:
        """The file and line at which a function is defined."""
        place = self._kit[b"place_of"](function).decode(errors="replace") if function else ""
        return self._with_paths(place) if re.match(CHUNK, place) else str(self._paths[0])

    def entries(self, table: Any) -> list[tuple[Any, object]]:
        """List a table's keys with their items. A frozen table has them in its `contents`."""
        entries = list(table.items())
        contents = None if entries else self._kit[b"contents"][table]
        return entries if contents is None else list(contents.items())

    def note_gaps(self, table: object, gaps: list[int]) -> None:
        """Have a list's table refuse to give its length while one of these items is nil."""
        self._kit[b"note_gaps"](table, self._lua.table_from(gaps))

    def empty(self, table: object) -> None:
        """Remove all that a table holds."""
        self._kit[b"empty"](table)

    def stand_in(self, value: object) -> StandIn:
        """Return one `StandIn` for all equal values, so that Lua's `==` holds between them."""
        return self._stand_ins.setdefault((type(value), value), StandIn(value))

    def _limit_memory(self, is_on: bool) -> None:
        if not self.is_trusted:
            self._lua.set_max_memory(self._held + MEMORY_CEILING if is_on else 0)

    def _close_limits(self) -> tuple[bytes, bytes | None] | None:
        # This is a C function, so it runs even when every instruction of Lua raises.
        self._kit[b"stop_counting"]()
        problem, place = self._kit[b"verdict"]()
        return (problem, place) if problem else None

    def _drop_leftovers(self) -> None:
        """Collect garbage between hooks. During one, stale slots of Lua's stack keep it alive."""
        if self._lua.get_memory_used() > self._held + _MAX_LEFTOVERS:
            self._lua.gccollect()

    def _used_after_collecting(self) -> int:
        self._lua.gccollect()
        return int(self._lua.get_memory_used())

    def _add_source(self, source: str) -> bytes:
        # Lua skips a first line such as #!/usr/bin/lua in a file, but not in a string.
        text = ("--" + source if source.startswith("#") else source).encode()
        self.source += b"\n" + text
        self.literals |= literals_of(text)
        return text

    def _read_module(self, given: object) -> object:
        """Return a module's text and chunk number, or None to leave it to Lua's own `require`."""
        name = given.decode(errors="replace") if type(given) is bytes else ""
        path = self._paths[0].parent / f"{name.replace('.', '/')}.lua"
        if not _MODULE_NAME.fullmatch(name):
            problem = "a module is named by its path in the script's folder, as in 'lib.steer'"
        elif self._read is None and not self.is_trusted:
            problem = "a hook cannot load a module. Require it at the top of the script"
        elif isinstance(content := (self._read or read_bytes)(path), str):
            problem = f"{path}: {content}"
        else:
            try:
                text = self._add_source(decode(content))
            except Unreadable as error:
                raise Unfit(error.located(path)) from None
            self._paths.append(path)
            return self._lua.table(text, len(self._paths) - 1)
        if self.is_trusted:
            return None
        raise Unfit(f"require({brief(name)}): {problem}")

    def _sorted(self, keys: Any) -> object:
        return self._lua.table_from(sorted(keys.values(), key=self.crossing.order))

    def _draw(self, *ends: int) -> float | None:
        """Return the brain's next random number, or None to leave it to Lua's own generator."""
        dice = self._dice = self._dice or running_dice(self._ctx)
        if dice is not None:
            return dice.randint(*ends) if ends else dice.random()
        if self.is_trusted:
            return None
        raise Unfit("math.random draws from a brain's stream. Call it in a hook that a brain runs")

    def _explain(self, raised: _Raised, function: object, role: str) -> BaseException:
        problem = raised.problem
        place = raised.place and self._with_paths(raised.place.decode())
        if isinstance(problem, BaseException) and not isinstance(problem, Unfit):
            add_note(problem, f"in the script {place or self.place_of(function)}")
            return problem
        text = _reworded(problem, is_trusted=self.is_trusted)
        if own_place := re.match(rf"({CHUNK}:\d+): ", text):
            # A module that does not compile has no frame, and so only the message has its line.
            place, text = self._with_paths(own_place[1]), text[own_place.end() :]
        if not place:
            place = f"{self.place_of(function)}: {role}".removesuffix(": ")
        return ScriptError(f"{place}: {self._with_paths(text)}")

    def _with_paths(self, text: str) -> str:
        paths = {str(number): str(path) for number, path in enumerate(self._paths)}
        return re.sub(CHUNK, lambda chunk: paths.get(chunk[1], chunk[0]), text)


def _reworded(problem: object, *, is_trusted: bool) -> str:
    """Reword an error of Lua's or of ours for someone who writes a script."""
    if isinstance(problem, Exception):
        return f"{str(problem).removesuffix('.')}."
    text = (
        problem[:_MAX_MESSAGE].decode(errors="replace") if type(problem) is bytes else str(problem)
    )
    text = re.sub(r"^<library>:\d+: ", "", text)
    if text == "not enough memory" and not is_trusted:
        return TOO_LARGE
    missing = re.search(r"a nil value \((?:global|field) '(\w+)'\)", text)
    if missing and missing[1] in WITHHELD and not is_trusted:
        text += (
            f". A confined script has no {missing[1]}. To trust it, give trusted=True in Python."
        )
    return re.sub(r"(a )?POBJECT( value)?", "a Python object", text)


def _is_fatal(problem: object) -> bool:
    """Whether it is Ctrl-C or the like, which no script may catch."""
    return isinstance(problem, BaseException) and not isinstance(problem, Exception)


def _refuse_attribute(owner: object, name: object, is_setting: bool) -> NoReturn:
    """Refuse lupa's own attribute access. It has been replaced, so this is only a safeguard."""
    raise AttributeError(name)
