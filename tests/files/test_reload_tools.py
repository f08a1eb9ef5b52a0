"""Saves, coverage and recordings follow a machine that is reloaded."""

import pytest
from attrs import define

from aikit import State
from aikit.debug import Recorder
from aikit.files import Catalog, Watcher
from aikit.saves import Unsaved, restore, revive, save
from aikit.testing import Coverage


@define
class Cook:
    stocked: Unsaved[bool] = False
    heat: Unsaved[int] = 5


@define
class Stir(State):
    pace: int


@pytest.fixture
def edit(tmp_path):
    """Writes a version of one machine file, and gives the machine that follows it."""
    watchers = []

    def write(*lines):
        (tmp_path / "cook.toml").write_text("\n".join(lines))
        if watchers:
            assert watchers[0].reload(), watchers[0].error
        else:
            watchers.append(Watcher(tmp_path / "cook.toml", Catalog(Cook, Stir)))
        return watchers[0].machine

    return write


KITCHEN = ('states = ["bake", "shop"]', 'empty = ["bake", "shop"]')


def test_a_save_drops_a_via_that_nothing_would_pop(edit):
    brain = edit(*KITCHEN, 'rules = [{require = "bake", when = "stocked", via = "shop"}]').start(
        Cook()
    )
    brain.tick(1)
    assert brain.stack == ("bake", "shop")
    data = save(brain)
    assert revive(edit(*KITCHEN), Cook(), data).stack == ("bake",)


def test_a_stopped_brain_is_restored_on_the_latest_version(edit):
    brain = edit('states = ["Stir(1)"]').start(Cook())
    data = save(brain)
    brain.stop()
    edit('states = ["Stir(4)"]')
    restore(brain, data)
    assert brain.find(Stir) == Stir(4)


def test_coverage_follows_a_reload(edit):
    machine = edit(*KITCHEN)
    with Coverage(machine) as coverage:
        brain = machine.start(Cook())
        edit(*KITCHEN, 'rules = [{from = "bake", go = "shop", when = "heat > 1"}]')
        assert (coverage.missed_states, coverage.missed_rules) == (("shop",), ("go bake -> shop",))
        brain.tick(1)
    coverage.assert_complete()


def test_a_recording_explains_a_region_that_a_reload_added(edit, tmp_path):
    brain = edit('regions = ["hum"]', 'empty = ["hum"]').start(Cook())
    with Recorder(brain) as recorder:
        brain.tick(1)
        rules = 'rules = [{from = "bake", go = "shop", when = "stocked"}]'
        edit(
            'regions = ["hum", "work"]',
            'empty = ["hum", "bake", "shop"]',
            "[machines.work]",
            KITCHEN[0],
            rules,
        )
        brain.tick(1)
    recorder.write_replay(tmp_path / "cook.html")
    assert [each.status for each in recorder.why_not(brain, "shop").verdicts] == ["false"]
