"""From a machine file to a machine, with every problem reported at once."""

import os
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from enum import Enum
from functools import partial
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from unicodedata import normalize

from aikit.chart.build import Chart, Problem, check
from aikit.chart.definition import MAX_LEVELS, Definition, declaration_of, name_of
from aikit.chart.routes import plan_entry
from aikit.errors import DefinitionError, WrongTypeError
from aikit.files import tables
from aikit.files.arguments import convert
from aikit.files.catalog import Catalog
from aikit.files.constants import check_constant, composed
from aikit.files.expressions import Vocabulary
from aikit.files.formats.documents import read_bytes, read_document
from aikit.files.keys import FILE_KEYS, FORMAT, MACHINE_KEYS, NOT_FOR_PARAMETERS, NOT_WITH_REGIONS
from aikit.files.lua.states import LuaState, script_class
from aikit.files.members import Members, renamed
from aikit.files.problems import KeyPath, Problems, Unreadable, brief, suggestion
from aikit.files.rules import UNREAD, RuleEntryReader
from aikit.files.tables import FileTable
from aikit.files.tasks.reader import TaskReader
from aikit.files.tasks.templates import Templates
from aikit.machine import Machine, Parallel, StateMachine
from aikit.states import label

C = TypeVar("C")

_MAX_GUESSED_FROM = 500  # the names that are compared with each unknown one
_ABOVE = "a key of the whole file. In TOML, write it above the first [heading]."
# Rewordings for the chart's messages, whose advice is written for Python and not for files.
_REWORDED = {
    r"Use go\(\)": "Use `go`",
    r"Enter it with an instance, as in Go\((.*)\),": r"Write it as \1,",
    r"Give an instance\.": "Write them in brackets after its name.",
    "tuple of targets": "list of targets",
    r"(?<![\w'])ANY(?![\w'])": "'*'",
}


def load_machine(
    path: str | PathLike[str], catalog: Catalog[C], *, params: Mapping[str, object] | None = None
) -> Machine[C]:
    """Load a machine from a TOML, JSON or YAML file. Rules can be added until its first start.

    catalog: the context's type, and the states and functions that the file may name.
    params: values that override those of the file's own `params`.

    Each format only adds to the one before, so a file's `format` merely has an older release refuse
    it. Format 2 added tasks, arithmetic, chance, `failing`, `make`, `react`, `defer` and `claim`.

    Raises one `DefinitionError` that lists all that is wrong with the file. Reading stops where a
    limit is passed, but unknown names are found only once all is parsed. For a megabyte of YAML
    that takes seconds; JSON and TOML are many times quicker.

    >>> from pathlib import Path
    >>> from aikit.files import Catalog
    >>> _ = Path("door.toml").write_text('''
    ... states = ["shut", "open"]
    ... empty = ["shut", "open"]
    ... rules = [{ from = "shut", go = "open", when = "after(2)" }]
    ... ''')
    >>> brain = load_machine("door.toml", Catalog(object)).start(None)
    >>> brain.tick(2); brain.state
    'open'
    """
    return load(checked_path(path), catalog, params, read_bytes)[0]


def checked_path(path: object) -> Path:
    if not isinstance(path, str | PathLike):
        raise WrongTypeError(f"{brief(path)} is not a path. Give a file's name, then the catalog.")
    return Path(path)


def load(
    path: Path,
    catalog: Catalog[C],
    params: Mapping[str, object] | None,
    read: Callable[[Path], bytes | str],
) -> tuple[Machine[C], dict[str, object]]:
    """Return the machine and its parameters. `read` gives the content of each file."""
    if not isinstance(catalog, Catalog):
        raise WrongTypeError(f"{label(catalog)} is not a catalog. Give Catalog(Context, ...).")
    problems = Problems(str(path))
    try:
        top = FileTable(read_document(path, read(path), problems), (), problems)
        _check_format(top)
        loader = _Loader(top, catalog, params or {}, path, read)
        machine = loader.load()
    except Unreadable as last:
        raise problems.error(last) from None
    except RecursionError:  # Each task is within the limit, but one names the next.
        too_deep = Unreadable(f"its tasks are nested over {MAX_LEVELS} deep. Flatten them.")
        raise problems.error(too_deep) from None
    if problems:
        raise problems.error()
    return machine, loader.params


def _check_format(top: FileTable) -> None:
    version = top.get("format", partial(convert, annotation=int))
    if version is not None and not 1 <= version <= FORMAT:
        fix = "Upgrade aikit" if version > FORMAT else f"Write {FORMAT}"
        top.problems.add(
            ("format",), f"it is {version}, and this aikit reads up to {FORMAT}. {fix}."
        )
    if not top.is_table or version not in (None, *range(1, FORMAT + 1)):
        raise Unreadable("")


class _Loader:
    def __init__(
        self,
        top: FileTable,
        catalog: Catalog[Any],
        overrides: Mapping[str, object],
        path: Path,
        read: Callable[[Path], bytes | str],
    ) -> None:
        self._top, self._problems, self._catalog, self._path = top, top.problems, catalog, path
        self._machines, self._named = top.table("machines"), top.table("named")
        self._tasks = top.table("tasks")
        self._templates = Templates(self._tasks)
        self._own = self._own_names()
        self._made: dict[str, Any] = {}  # the member for each name that the file defines
        self._built: list[tuple[Machine[Any], FileTable]] = []
        self._open: list[str] = []  # the machines that are being built, outermost first
        self._places: dict[object, KeyPath] = {}  # by the id of a machine or rule, or for a limit

        def script(name: str) -> type[LuaState]:
            # A disk may store a name's accents in either way.
            spelt = name.strip().replace("\\", "/")
            paths = [path.parent / each for each in (spelt, normalize("NFD", spelt))]
            found = next(filter(os.path.exists, paths), paths[0])
            return script_class(found, read, is_trusted=catalog._is_trusted)

        params = self.params = self._read_params(overrides)
        vocabulary = Vocabulary(catalog, params, self._own)
        self._members = Members(catalog, vocabulary, self._own, script)
        self._rules = RuleEntryReader(catalog, params, vocabulary, self._members)
        self._task_reader = TaskReader(
            vocabulary,
            self._members,
            self._templates,
            self._member,
            self._quoted,
            self._rules.event,
        )

    def load(self) -> Machine[Any]:
        top = self._top
        top.allow(MACHINE_KEYS | FILE_KEYS)
        top.get("$schema", tables.text)  # it is for editors, and is never fetched
        self._templates.check()
        machine = self._machine(top.get("name", _state_name) or self._path.stem, top)
        for name in self._own:
            self._member(name)  # what nothing uses yet is checked too
        for each, table in self._built:
            self._add_rules(each, table)
        found = check(machine)
        if isinstance(found, Chart):
            try:
                plan_entry(found.root)
            except DefinitionError as error:
                self._problems.add(("initial" if "initial" in top else "states",), _reword(error))
        else:
            for problem in found:
                self._report(problem)
        return machine

    def _own_names(self) -> dict[str, KeyPath]:
        own: dict[str, KeyPath] = {}
        written: list[tuple[KeyPath, object]] = self._top.items("empty")
        written += [
            ((*t.path, key), key) for t in (self._machines, self._named, self._tasks) for key in t
        ]
        for path, given in written:
            with self._problems.at(path):
                name = _state_name(given)
                if own.setdefault(name, path) != path:
                    raise DefinitionError(f"{name!r} is in `{own[name][0]}` already. Keep one.")
        return {name: path for name, path in own.items() if name not in self._templates}

    def _read_params(self, overrides: Mapping[str, object]) -> dict[str, object]:
        table, params = self._top.table("params"), {}
        for key in table:
            params[normalize("NFKC", key)] = table.get(key, _parameter)
            if key.isdigit():
                self._problems.add(("params", key), "if it follows a decimal comma, write a point.")
            elif not key.isidentifier():
                self._problems.add(
                    ("params", key),
                    "a condition cannot spell this name. Use letters, digits and _.",
                )
            elif key in NOT_FOR_PARAMETERS:
                self._problems.add(("params", key), f"it is not a parameter but {_ABOVE}")
        for key in overrides.keys() - params.keys():
            fix = suggestion(str(key), params, "Give it a value in the file first.")
            self._problems.add(("params",), f"there is no {brief(key)} to override.{fix}")
        for key, given in overrides.items():
            try:
                check_constant(given)
            except DefinitionError as error:
                self._problems.add(("params", str(key)), f"its override: {error}")
        return {**params, **overrides}

    def _machine(self, name: str, table: FileTable) -> Machine[Any]:
        listed = "regions" if "regions" in table and "states" not in table else "states"
        members: Any = self._listed(table, listed)
        options: dict[str, Any] = {
            "global_state": table.get("global_state", self._global_state),
            "settle": table is self._top
            and bool(table.get("settle", partial(convert, annotation=bool))),
        }
        if listed == "states":
            options["initial"] = table.get("initial", self._members.destination)
            for key in ("final", "failing"):
                options[key] = table.each(key, self._members.reference)
        for key in ("regions",) if listed == "states" else NOT_WITH_REGIONS:
            if key in table:
                self._problems.add((*table.path, key), f"it does not go with `{listed}`. Keep one.")
        kind = StateMachine if listed == "states" else Parallel
        try:
            machine: Machine[Any] = kind(name, *members, **options)
        except DefinitionError as error:
            raise Unreadable(str(error), self._problems.line_of(table.path)) from None
        self._places[id(declaration_of(machine))] = table.path
        self._built.append((machine, table))
        return machine

    def _add_rules(self, machine: Machine[Any], table: FileTable) -> None:
        declared = declaration_of(machine)
        for path, item in table.items("rules"):
            rules, limits = len(declared.rules), len(declared.limits)
            self._rules.add(machine, FileTable(item, path, self._problems))
            for rule in declared.rules[rules:]:
                self._places[id(rule)] = path
            for member, limit in declared.limits[limits:]:
                verb = "claim" if limit.is_claim else "limit"
                self._places[id(declared), f"{verb}({label(member)})"] = path

    def _listed(self, table: FileTable, key: str) -> list[object]:
        members: dict[str, object] = {}
        strangers = []
        for path, item in table.items(key):
            with self._problems.at(path):
                text = tables.text(item)
                try:
                    member = self._member(text)
                except DefinitionError:
                    strangers.append(text.partition("(")[0].strip().replace("/", " ") or "?")
                    raise
                if name_of(member) in members:
                    raise DefinitionError(
                        f"{name_of(member)!r} is listed twice. To use a state twice, give it "
                        "another name under [named]."
                    )
                members[name_of(member)] = member
        if not table.items(key) and table.is_table:
            self._problems.add((*table.path, key), "the machine has none. List at least one.")
            raise Unreadable("")
        # Empty states stand in for what is unknown, and for what was meant, so that the rules that
        # name either are checked and not blamed.
        for name in strangers:
            names = islice(chain(self._own, self._catalog._states), _MAX_GUESSED_FROM)
            known = {each.casefold(): each for each in names}
            for near in (name, *map(known.get, get_close_matches(name.casefold(), known, n=1))):
                members.setdefault(str(near), near)
        return list(members.values()) or ["?"]

    def _member(self, text: str) -> Any:
        name = tables.text(text)
        if name in self._templates:
            raise DefinitionError(f"{name} has parameters. {self._templates.usage(name)}")
        if self._uses_template(name):
            return self._task_reader.read(text)
        if name not in self._own:
            return self._members.member(text if self._members.is_call(text) else name)
        if name in self._open:
            loop = " -> ".join([*self._open[self._open.index(name) :], name])
            raise DefinitionError(f"a machine contains itself: {loop}. Break the loop.")
        if name not in self._made:
            if sum(each not in self._named for each in self._open) >= MAX_LEVELS:
                raise Unreadable(f"its machines are nested over {MAX_LEVELS} deep. Flatten them.")
            self._open.append(name)
            self._made[name] = self._define(name) or name
            self._open.pop()
        return self._made[name]

    def _uses_template(self, text: str) -> bool:
        is_call = self._members.is_call(text)
        return is_call and text.partition("(")[0].strip() in self._templates

    def _quoted(self, name: str) -> str:
        """Return the empty state for a quoted name in a task. Refuse the name of another member."""
        if name in self._own:
            is_other = self._own[name][0] != "empty" and [name] != self._open[-1:]
        else:
            is_other = not isinstance(self._catalog._states.get(name, name), str | Enum)
        if is_other:
            raise DefinitionError(
                f"{name!r} in quotes is an empty state, and not the {name} that is defined "
                "elsewhere. Drop the quotes, or choose another name."
            )
        return name

    def _define(self, name: str) -> object:
        if name in self._machines:
            table = self._machines.table(name)
            table.allow(MACHINE_KEYS, lambda key: f"It is {_ABOVE}" if key in FILE_KEYS else "")
            return self._machine(name, table)
        if name in self._tasks:
            return self._tasks.get(name, partial(self._task, name))
        return self._named.get(name, lambda given: renamed(name, self._content(given)))

    def _task(self, name: str, given: object) -> object:
        return renamed(name, self._task_reader.read(tables.text(given)))

    def _content(self, given: object) -> object:
        text = tables.text(given)
        if text in self._machines or text in self._tasks or self._uses_template(text):
            return self._member(text)
        return self._members.content(text)

    def _global_state(self, given: object) -> object:
        member = self._member(tables.text(given))
        if isinstance(member, str) and member in self._named:
            return None  # its definition has been reported
        if isinstance(getattr(member, "member", member), str | Enum | Definition):
            raise DefinitionError(f"{brief(given)} has no hooks of its own. Name a state that has.")
        return member

    def _report(self, problem: Problem) -> None:
        if problem.rule is not None and problem.text.startswith(label(UNREAD)):
            return
        owner = id(problem.node.declaration)
        path = self._places.get(id(problem.rule), self._places.get((owner, problem.what)))
        if path is None and (problem.node.in_task or problem.node.is_task):
            names = (name_of(node.member) for node in reversed(problem.node.lineage))
            path = next((("tasks", name) for name in names if name in self._tasks), None)
        if path is None and owner in self._places:
            option = problem.what.partition("=")[0]
            path = (*self._places[owner], option if option in MACHINE_KEYS else "states")
        if path is None:
            self._problems.add((), f"in the catalog: {problem}")
        else:
            self._problems.add(path, _reword(f"{_subject(problem)}: {problem.text}"))


def _parameter(given: object) -> object:
    check_constant(given)
    return composed(given)


def _subject(problem: Problem) -> str:
    return problem.what.replace(label(UNREAD), "...") or problem.node.name


def _reword(message: object) -> str:
    text = str(message)
    for python, file in _REWORDED.items():
        text = re.sub(python, file, text)
    return text


def _state_name(given: object) -> str:
    name = tables.text(given)
    if "/" in name or name == "*":
        raise DefinitionError(f"{brief(name)} cannot be a name: / and * have meanings. Rename it.")
    return name
