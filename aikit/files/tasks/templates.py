"""Tasks with parameters. Each use is written out in full before any of its names is looked up."""

from collections.abc import Iterator, Mapping
from unicodedata import is_normalized, normalize

from attrs import frozen

from aikit.conditions.tree import MAX_DEPTH, MAX_TERMS
from aikit.errors import DefinitionError
from aikit.files import tables
from aikit.files.keys import TEMPLATE_KEYS
from aikit.files.problems import Unreadable, brief, suggestion
from aikit.files.syntax import (
    CONSTANTS,
    LOGIC,
    Call,
    Expansion,
    Literal,
    Name,
    Parsed,
    branches,
    parse,
    with_branches,
)
from aikit.files.tables import FileTable


@frozen
class _Template:
    params: list[str]
    body: Parsed


@frozen
class _Written:
    """A tree with no parameter left in it. It may share branches, which `size` counts each time."""

    tree: Parsed
    size: int = 1
    depth: int = 1


class Templates:
    """The entries of `[tasks]` that are tables, with `params` and a `task`."""

    def __init__(self, tasks: FileTable) -> None:
        self._tasks = tasks
        # A template that could not be read is None, so that its uses are not reported as well.
        self._templates = {
            name: _read(tasks.table(name)) for name in tasks if tasks.has_table(name)
        }
        self._open: list[str] = []  # those that are being written out, outermost first
        self._terms = 0  # how many all uses have added to the file so far

    def __contains__(self, name: str) -> bool:
        return name in self._templates

    def __iter__(self) -> Iterator[str]:
        return iter(self._templates)

    def check(self) -> None:
        """Report each template's problems that no argument could mend, even if it is unused."""
        for name, template in self._templates.items():
            with self._tasks.problems.at((*self._tasks.path, name)):
                params = template.params if template else ()
                self.expand(Call(name, tuple(map(Name, params)), ()))

    def usage(self, name: str) -> str:
        """Return a sentence that says how to call the template."""
        template = self._templates[name]
        return f"Write {name}({', '.join(template.params) if template else '...'})."

    def expand(self, tree: Parsed) -> Parsed:
        """Return the tree with an `Expansion` in place of each use of a template."""
        return self._write(tree, {}, 0).tree if self._templates else tree

    def _write(self, tree: Parsed, arguments: Mapping[str, _Written], level: int) -> _Written:
        if isinstance(tree, Call) and tree.name in arguments:
            raise DefinitionError(
                f"the parameter {tree.name} takes no arguments. Give it the whole call instead."
            )
        if isinstance(tree, Name) and tree.text in arguments:
            self._spend(arguments[tree.text].size, level + arguments[tree.text].depth)
            return arguments[tree.text]
        self._spend(1, level)
        parts = []
        for branch in branches(tree):  # A comprehension would take one more frame for each level.
            parts.append(self._write(branch, arguments, level + 1))
        if isinstance(tree, Call) and tree.name in self._templates:
            return self._use(tree, parts, level)
        tree = with_branches(_with_field_of_argument(tree, arguments), [x.tree for x in parts])
        depth = 1 + max((each.depth for each in parts), default=0)
        return _Written(tree, 1 + sum(each.size for each in parts), depth)

    def _use(self, call: Call, given: list[_Written], level: int) -> _Written:
        name, template = call.name, self._templates[call.name]
        if template is None:
            return _Written(Expansion(name, Literal(name)))
        if name in self._open:
            loop = " -> ".join([*self._open[self._open.index(name) :], name])
            raise DefinitionError(f"a task contains itself: {loop}. Use loop() or repeat().")
        names = [*template.params[: len(call.arguments)], *(key for key, _ in call.keywords)]
        for stranger in sorted({*names} - {*template.params}):
            fix = suggestion(stranger, template.params)
            raise DefinitionError(f"{name} has no parameter {brief(stranger)}.{fix}")
        if len(given) != len(template.params) or len(set(names)) != len(given):
            raise DefinitionError(
                f"{name} needs one argument for each parameter. {self.usage(name)}"
            )
        self._open.append(name)
        try:
            body = self._write(template.body, dict(zip(names, given, strict=True)), level + 1)
        finally:
            self._open.pop()
        return _Written(Expansion(name, body.tree), body.size + 1, body.depth + 1)

    def _spend(self, terms: int, level: int) -> None:
        """Count what a use adds, so that one which doubles at each level is stopped early."""
        if not self._open:
            return
        self._terms += terms
        if level > MAX_DEPTH:
            raise DefinitionError(
                f"written out, {self._open[0]} is nested over {MAX_DEPTH} levels deep. Flatten it."
            )
        if self._terms > MAX_TERMS:
            raise Unreadable(
                f"with {self._open[0]} written out, the tasks that have parameters come to over "
                f"{MAX_TERMS:,} terms. Use repeat(), or give a use that recurs a name of its own.",
                self._tasks.problems.line_of((*self._tasks.path, self._open[0])),
            )


def _read(table: FileTable) -> _Template | None:
    name = str(table.path[-1])
    if not (name.isidentifier() and is_normalized("NFKC", name)):
        table.problems.add(table.path, "a call cannot spell this name. Use letters, digits and _.")
    if not table.allow(TEMPLATE_KEYS):
        return None
    for key in (key for key in TEMPLATE_KEYS if key not in table):
        table.problems.add(table.path, f"a task that is a table needs `{key}`. Add it.")
        return None
    params = table.each("params", _parameter_name)
    body = table.get("task", lambda given: parse(tables.text(given)))
    if body is None or len(params) < len(table.items("params")):
        return None
    used = _first_words(body)
    firsts: dict[str, int] = {}
    for at, each in enumerate(params):
        with table.problems.at((*table.path, "params", at)):
            if firsts.setdefault(each, at) < at:
                raise DefinitionError(f"{each} is listed twice. Keep one.")
            if each not in used:
                raise DefinitionError(f"the task does not use {each}. Use it, or leave it out.")
    return _Template(params, body) if len(firsts) == len(params) else None


def _parameter_name(given: object) -> str:
    name = normalize("NFKC", tables.text(given))
    if not name.isidentifier() or name.lower() in (*LOGIC, *CONSTANTS, "in", "ctx"):
        raise DefinitionError(
            f"{brief(name)} cannot be a parameter. List each name by itself, of letters, digits "
            "and _, and no built-in word."
        )
    return name


def _spelling(tree: Parsed) -> str:
    return tree.text if isinstance(tree, Name) else tree.name if isinstance(tree, Call) else ""


def _first_words(tree: Parsed) -> set[str]:
    """Each name in the tree, up to its first dot."""
    trees = [tree]
    for each in trees:
        trees += branches(each)
    return {_spelling(each).partition(".")[0] for each in trees}


def _with_field_of_argument(tree: Parsed, arguments: Mapping[str, _Written]) -> Parsed:
    """Substitute a parameter in a dotted name: with `enemy` for `who`, `who.hp` is `enemy.hp`."""
    head, _, rest = _spelling(tree).partition(".")
    if head not in arguments:
        return tree
    if not isinstance(owner := arguments[head].tree, Name):
        raise DefinitionError(f"{head}.{rest} is read. Give a field's name for {head}.")
    path = f"{owner.text}.{rest}"
    return Call(path, tree.arguments, tree.keywords) if isinstance(tree, Call) else Name(path)
