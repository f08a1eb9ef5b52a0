"""The boundaries between packages. The modules directly in aikit/ count as one package."""

import ast
import re
import subprocess
import sys
from collections import Counter, defaultdict
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import networkx
import pytest

ROOT = Path(__file__).parent.parent
TOOLS = {"saves", "files", "debug", "testing", "crowd", "cli", "__main__"}
LAYERS = [
    TOOLS,
    {"__init__"},
    {"world"},
    {"machine", "tasks"},
    {"engine"},
    {"chart"},
    {"conditions"},
]
PROVIDERS = {"blackboard", "services"}
# Named tuples and enums have these.
PYTHONS_OWN = {"_fields", "_field_defaults", "_replace", "_asdict", "_value_", "_getframe"}


@cache
def modules():
    """Each module's dotted name and syntax tree."""
    found = {}
    for folder in ("aikit", *PROVIDERS):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT).with_suffix("").parts
            parts = parts if folder == "aikit" else ("aikit", *parts)
            found[".".join(parts)] = ast.parse(path.read_text(encoding="utf-8"))
    return found


def part_of(module):
    return [*module.split("."), "__init__"][1]


def package_of(module):
    return part_of(module) if module.count(".") > 1 else ""


def imports(tree, *, at_run_time=False):
    """Each module of aikit's that is imported, with the name that is taken from it."""
    for node in ast.iter_child_nodes(tree):
        if at_run_time and isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            continue
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "write the import in full"
            base = getattr(node, "module", None)
            for alias in node.names:
                whole = f"{base}.{alias.name}" if base else alias.name
                options = [whole, f"{whole}.__init__", base, f"{base}.__init__"]
                if module := next((each for each in options if each in modules()), None):
                    yield module, alias.name
        yield from imports(node, at_run_time=at_run_time)


def edges():
    return {(name, *each) for name, tree in modules().items() for each in imports(tree)}


def layer(part):
    return next((i for i, parts in enumerate(LAYERS) if part in parts), len(LAYERS))


def may_import(importer, imported):
    if imported in PROVIDERS:
        return importer in (imported, *TOOLS) or (importer, imported) == ("world", "blackboard")
    return layer(imported) >= layer(importer)


@pytest.mark.slow
def test_no_import_runs_against_the_layers():
    assert ("aikit.world.api", "aikit.blackboard.__init__", "Blackboard") in edges()
    assert [(a, b) for a, b, _ in edges() if not may_import(part_of(a), part_of(b))] == []


def test_tools_reach_the_engine_through_one_module():
    used = {b for a, b, _ in edges() if part_of(a) in TOOLS and part_of(b) == "engine"}
    assert used == {"aikit.engine.tooling"}


@pytest.mark.slow
def test_no_imports_form_a_circle():
    graph = {
        name: {module for module, _ in imports(tree, at_run_time=True)}
        for name, tree in modules().items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)


def named_in_strings(tree):
    """The modules that `import_module` could be given."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from {node.value, f"{node.value}.__init__"} & modules().keys()


@pytest.mark.slow
def test_no_circle_has_more_than_three_modules_with_imports_for_typing_and_by_string():
    by_string = {
        (name, module)
        for name, tree in modules().items()
        for call in ast.walk(tree)
        if isinstance(call, ast.Call) and "import" in ast.unparse(call.func)
        for module in named_in_strings(call)
    }
    assert ("aikit.__init__", "aikit.debug.diagram.api") in by_string
    graph = networkx.DiGraph([*by_string, *((a, b) for a, b, _ in edges())])
    assert [each for each in networkx.strongly_connected_components(graph) if len(each) > 3] == []


def test_no_folder_has_more_than_sixteen_modules():
    folders = Counter(name.rpartition(".")[0] for name in modules() if name[-2:] != "__")
    assert {folder: count for folder, count in folders.items() if count > 16} == {}


def type_names(tree):
    """Its classes, and the aliases at its top level, which are written in CamelCase."""
    yield from (node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            yield from re.findall(r"^_?[A-Z]+[a-z][A-Za-z0-9]*$", name)


def test_no_type_name_is_defined_twice():
    counts = Counter(name for tree in modules().values() for name in type_names(tree))
    assert counts["Brain"] == counts["Member"] == 1
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.slow
def test_only_the_clock_moves_a_brains_time():
    assigning = {
        (name, function.name)
        for name, tree in modules().items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if (isinstance(node, ast.Attribute) and node.attr == "_now" and type(node.ctx) is ast.Store)
        or (isinstance(node, ast.Constant) and re.search(r"\._now [-+]?= ", str(node.value)))
    }
    # A new brain starts at 0.
    elsewhere = {each for each in assigning if each[0] != "aikit.engine.clock"}
    assert elsewhere == {("aikit.engine.core", "__init__")} != assigning


def test_no_package_imports_the_private_names_of_another():
    private = [(a, b, name) for a, b, name in edges() if name.startswith("_")]
    assert [each for each in private if package_of(each[0]) != package_of(each[1])] == []


def is_own(node):
    return isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")


def private_names_defined(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and is_own(node):
            yield node.attr
        if isinstance(node, ast.Dict):  # the body of a class that is made at run time
            yield from (key.value for key in node.keys if isinstance(key, ast.Constant))
        for statement in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(statement, ast.FunctionDef):
                yield statement.name
            elif isinstance(statement, ast.AnnAssign):
                yield statement.target.id
            elif isinstance(statement, ast.Assign):
                yield ast.unparse(statement.targets[0])
                constants = (n.value for n in ast.walk(statement) if isinstance(n, ast.Constant))
                yield from constants if "__slots__" in ast.unparse(statement) else ()


@pytest.mark.slow
def test_no_package_reaches_into_the_private_attributes_of_another():
    defined = defaultdict(set)
    for name, tree in modules().items():
        defined[package_of(name)].update(private_names_defined(tree))
    reaches = [
        f"{name}:{node.lineno}: {ast.unparse(node)}"
        for name, tree in modules().items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and node.attr[0] == "_" and node.attr[-2:] != "__"
        if not is_own(node) and node.attr not in defined[package_of(name)] | PYTHONS_OWN
    ]
    assert "_config" in defined["engine"] - defined["debug"]
    assert reaches == []


@pytest.mark.parametrize("module", ["aikit", "aikit.services"])
def test_importing_the_core_loads_no_tool(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"cattrs", "hypothesis", "numba", "numpy", "websockets", "z3"}
    assert {*heavy, *(f"aikit.{tool}" for tool in TOOLS)}.isdisjoint(loaded)
