"""Imports run one way: tools, world, machine, engine, chart, conditions, the ground."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TOOLS = {"saves", "files", "debug", "testing", "cli", "__main__", "storage"}
LAYERS = [
    TOOLS,
    {"__init__"},
    {"world", "mail"},
    {"machine"},
    {"engine"},
    {"chart"},
    {"conditions"},
]
PROVIDERS = {"blackboard", "services"}


def sources():
    for path in sorted((ROOT / "aikit").rglob("*.py")):
        part = path.relative_to(ROOT / "aikit").parts[0].removesuffix(".py")
        if part not in PROVIDERS:
            yield part, path
    for part in sorted(PROVIDERS):
        yield from ((part, path) for path in sorted((ROOT / part).rglob("*.py")))


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path}: write the import in full"
            names = (
                [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
            )
            yield from (
                [*name.split("."), "__init__"][1] for name in names if name.split(".")[0] == "aikit"
            )


def layer(part):
    return next((i for i, parts in enumerate(LAYERS) if part in parts), len(LAYERS))


def may_import(importer, imported):
    if imported in PROVIDERS:
        return (
            importer == imported
            or importer in TOOLS
            or (importer, imported) == ("world", "blackboard")
        )
    return layer(imported) >= layer(importer)


def test_no_import_runs_against_the_layers():
    edges = {
        (part, target, path.name) for part, path in sources() for target in imported_parts(path)
    }
    assert ("world", "blackboard", "world.py") in edges
    assert [edge for edge in sorted(edges) if not may_import(*edge[:2])] == []


@pytest.mark.parametrize("module", ["aikit", "aikit.services"])
def test_importing_the_core_loads_no_tool(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"cattrs", "hypothesis", *(f"aikit.{tool}" for tool in TOOLS)}.isdisjoint(loaded)
