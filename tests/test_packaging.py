"""A wheel, and a game that PyInstaller has frozen, get every part of the package."""

import re
import runpy
import sys
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
SETUP = PROJECT["tool"]["setuptools"]
# Each file of the package, with its path once it is installed.
FILES = {
    path: Path(*package.split("."), path.relative_to(ROOT / folder)).as_posix()
    for package, folder in SETUP["package-dir"].items()
    for path in (ROOT / folder).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
}
DATA = {path for path in FILES if path.suffix != ".py"}


@pytest.fixture(scope="module")
def hook():
    target = PROJECT["project"]["entry-points"]["pyinstaller40"]["hook-dirs"]
    (folder,) = EntryPoint("hook-dirs", target, "pyinstaller40").load()()
    return runpy.run_path(str(Path(folder, "hook-aikit.py")))


def test_the_wheel_lists_every_package():
    folders = {name.rpartition("/")[0] for name in FILES.values() if name.endswith(".py")}
    assert {folder.replace("/", ".") for folder in folders} == set(SETUP["packages"])


def test_the_wheel_lists_every_data_file():
    listed = {
        path
        for package, patterns in SETUP["package-data"].items()
        for pattern in patterns
        for path in ROOT.joinpath(*package.split(".")).glob(pattern)
    }
    assert listed == DATA


def test_the_hook_collects_every_data_file(hook):
    collected = {Path(folder, Path(source).name).as_posix() for source, folder in hook["datas"]}
    assert "aikit/debug/replay/assets/replay.html" in collected
    assert {FILES[path] for path in DATA} <= collected


def test_the_hook_names_every_module_that_is_imported_by_name(hook):
    sources = [path.read_text(encoding="utf-8") for path in FILES if path.suffix == ".py"]
    named = {name for text in sources for name in re.findall(r'import_module\(\s*"(.+?)"', text)}
    assert named - set(sys.builtin_module_names) == set(hook["hiddenimports"])
