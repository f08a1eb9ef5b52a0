"""Compiled code that is kept between runs."""

import gc
import subprocess
import sys

import pytest
from attrs import define

from aikit import AikitWarning, DefinitionError, StateMachine, state
from aikit.crowd import Crowd

# It is read from standard input, so its functions have no source.
GAME = """
import sys
from attrs import define
from aikit import StateMachine, state
from aikit.crowd import Crowd
from aikit.crowd.compiled import native

@define
class Ball:
    x: float = 1.0

if sys.argv[2] == "must not compile":
    native.compile_functions = None
roll = state("roll", update=lambda c, dt: setattr(c, "x", c.x ** 2.5))
machine = StateMachine("ball", "still", roll)
machine.go("still", to="roll", on="kick")
crowd = Crowd(machine, Ball, cache=sys.argv[1])
crowd.spawn(2, x=4)
crowd.send("kick", to=1)
crowd.tick(1)
print(crowd["x"].tolist())
"""


@pytest.mark.slow
def test_a_second_process_compiles_nothing(tmp_path):
    for mode in ("may compile", "must not compile"):
        command = [sys.executable, "-", tmp_path / "new" / "folder", mode]
        assert subprocess.check_output(command, input=GAME, text=True) == "[4.0, 32.0]\n"


@define
class Ball:
    x: float = 0.0


STEP = 1.0


def stride():
    return STEP


def rolled(cache):
    machine = StateMachine("ball", state("roll", update=lambda c, dt: setattr(c, "x", stride())))
    crowd = Crowd(machine, Ball, cache=cache)
    crowd.spawn(1)
    crowd.tick(1)
    return crowd["x"][0]


@pytest.mark.slow
def test_an_edit_to_a_constant_or_a_helper_misses_the_cache(tmp_path, monkeypatch):
    assert (rolled(tmp_path), rolled(tmp_path)) == (1, 1)
    monkeypatch.setitem(globals(), "STEP", 2.0)
    assert rolled(tmp_path) == 2
    monkeypatch.setitem(globals(), "stride", lambda: -STEP)
    assert (rolled(tmp_path), len(list(tmp_path.iterdir()))) == (-2, 3)


@pytest.mark.parametrize(
    "damage", [lambda x: b"", lambda x: x[:-99], lambda x: x[:999] + b"?" + x[1000:]]
)
def test_a_damaged_file_is_named_and_never_run(tmp_path, damage):
    rolled(tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(DefinitionError, match=f"{file.name}: this cached code is damaged"):
        rolled(tmp_path)
    file.unlink()
    assert rolled(tmp_path) == 1


@pytest.mark.parametrize(("was_enabled", "step"), [(True, 3.0), (False, 4.0)])
def test_compiling_leaves_the_collector_as_it_was(was_enabled, step, monkeypatch):
    monkeypatch.setitem(globals(), "STEP", step)
    (gc.enable if was_enabled else gc.disable)()
    try:
        assert (rolled(None), gc.isenabled()) == (step, was_enabled)
    finally:
        gc.enable()


def test_a_folder_that_cannot_be_written_gets_a_warning(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(AikitWarning, match="not cached"):
        assert rolled(tmp_path / "file" / "folder") == 1
