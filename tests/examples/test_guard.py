from unittest.mock import Mock

import pytest

from aikit import Pop
from examples import guard
from examples.guard import Enemy, Host, Investigate, Noise, Sprite

TRACE = """\
ana at 2: rest at waypoint 0
ana: push Patrol -> Investigate (on Noise)
ana: push Investigate -> combat/Chase (PlayerInRange(reach=8))
ana at 4: strike
ana: go combat/Chase -> combat/Attack (PlayerInRange(reach=5) and CooldownReady())
ana: go combat/Attack -> combat/Chase (always)
ana: pop combat/Chase -> Investigate (not PlayerInRange(reach=12))
ana: pop Investigate -> Patrol (Investigate returned Pop)
ana at 4: rest at waypoint 1
ana: go Patrol -> Dead (hp <= 0)
bo at 0: run
bo: go Patrol -> Flee (HpBelow(threshold=20))
cy at 0: roar
cy: go Patrol -> Enrage (HpBelow(threshold=20))
"""


def test_the_guard_investigates_fights_and_returns_to_the_waypoint_that_it_left(capsys):
    guard.main()
    assert capsys.readouterr().out == TRACE


def test_a_state_is_tested_with_a_mock_context_and_no_machine():
    ctx = Mock(noise_at=7)
    ctx.body.step_towards.side_effect = [False, True]
    assert [Investigate().update(ctx, 0.016) for _ in range(2)] == [None, Pop()]
    ctx.body.step_towards.assert_called_with(7)


@pytest.mark.parametrize("at", ["Patrol", "Investigate", "Chase", "Attack", "Flee"])
@pytest.mark.parametrize(("hp", "winner"), [(0, "Dead"), (19, "Flee")])
def test_the_highest_any_rule_wins_in_every_state(at, hp, winner):
    brain = guard.guard.start(Enemy(Host(Sprite("ana"), Sprite("player")), hp=hp), at=at)
    brain.tick(1)
    assert brain.stack == (winner,)


def test_the_guard_waits_out_its_cooldown_between_strikes():
    brain = guard.guard.start(Enemy(Host(Sprite("ana"), Sprite("player"))), at="Chase")
    assert not brain.send(Noise(3))
    states = [(brain.tick(1), brain.state.__name__)[1] for _ in range(5)]
    assert states == ["Attack", "Chase", "Chase", "Chase", "Attack"]
