import gc
import linecache
import math
import traceback

import pytest

from aikit import StateMachine, value
from aikit.engine.brain import runtime
from tests.support import Probe, fail, logged, started

NASTY = 'x"); import os #'


def generated():
    return {
        name: "".join(entry[2])
        for name, entry in linecache.cache.items()
        if name.startswith("<aikit")
    }


def test_a_traceback_names_the_machine_and_the_state_and_shows_the_line():
    brain, _ = started(StateMachine("guard", StateMachine("combat", logged("Chase", update=fail))))
    with pytest.raises(KeyError) as caught:
        brain.tick(1)
    text = "".join(traceback.format_tb(caught.tb))
    assert "<aikit 'guard/combat/Chase'" in text
    assert "(ctx, dt)" in text.split("<aikit")[1].splitlines()[1]


def test_names_and_thresholds_are_only_data():
    x = value(Probe, "x")
    m = StateMachine(NASTY + "\n\0", NASTY, "b")
    m.go(NASTY, to="b", when=(x < math.inf) & x.ne(NASTY), name=NASTY)
    brain, _ = started(m)
    brain.tick(1)
    assert brain.state == "b"
    assert not any("import os" in source or "inf" in source for source in generated().values())


def test_generated_source_goes_when_its_machine_does():
    brain, _ = started(StateMachine("short-lived", "a"))
    brain.tick(1)
    assert any("short-lived" in name for name in generated())
    del brain, _
    gc.collect()
    assert not any("short-lived" in name for name in generated())


def test_the_caches_are_bounded_and_brains_outlive_their_clearing(monkeypatch):
    monkeypatch.setattr(runtime, "_CACHE_SIZE", 10)
    monkeypatch.setattr(runtime, "_CACHE_SIZE_PER_NODE", 0)
    names = [f"s{i}" for i in range(30)]
    m = StateMachine("m", *names)
    brain, _ = started(m)
    assert all(brain.push(name) for name in names[1:])
    assert len(m._program.runtime._configurations) <= 10
    assert [brain.pop() and brain.state for _ in names[1:]] == names[-2::-1]
