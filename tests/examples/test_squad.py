import pytest

from examples import squad


def test_the_timeline_is_repeatable_and_says_why(capsys):
    squad.main([])
    timeline = capsys.readouterr().out
    squad.main([])
    assert capsys.readouterr().out == timeline
    squad.main(["--seed", "2"])
    assert capsys.readouterr().out != timeline
    assert "Patrol -> combat/Chase           alerted; leaves waypoint" in timeline
    assert timeline.endswith("Never alerted: ana, bo.\n")


@pytest.mark.parametrize("seed", range(1, 6))
def test_one_sighting_moves_the_squad_and_no_one_else(seed):
    world, intruder = squad.build(seed)
    changes, sightings, attackers = [], [], []
    for brain in world:
        brain.observe(
            lambda c: changes.append(
                (c.op, c.brain.name, c.brain.find(squad.Patrol).waypoint, world.time)
            )
        )
        brain.observe(lambda _: attackers.append(sum(b.is_in(squad.Attack) for b in world)))
    while not changes:
        squad.play(world, intruder, squad.DT)
    for _ in range(500):
        squad.play(world, intruder, squad.DT)
        if any(squad.sees_intruder(brain.ctx) for brain in world):
            sightings.append(world.time)

    left, back = (
        {name: point for op, name, point, _ in changes if op == kind} for kind in ("push", "pop")
    )
    assert left == back
    assert set(left) == {"cy", "di", "ed"}
    assert max(attackers) == 2
    assert changes[-1][3] - sightings[-1] == pytest.approx(5, abs=2 * squad.DT)


@pytest.mark.parametrize("name", ["cy", "di", "ed"])
def test_a_guard_of_any_style_tells_the_squad_and_the_squad_forgets(name):
    world, intruder = squad.build(1)
    intruder.inside = False
    world[name].ctx.seen = (12, 6)
    squad.play(world, intruder, 4)
    assert [brain.name for brain in world if brain.is_in("combat")] == ["cy", "di", "ed"]
    squad.play(world, intruder, 2)
    assert {brain.stack for brain in world} == {("Patrol",)}


def test_a_guard_who_changes_sides_is_alerted_with_the_new_squad():
    world, intruder = squad.build(1)
    intruder.inside = False
    ana, cy = world["ana"].ctx, world["cy"].ctx
    cy.board = ana.board
    ana.seen = (3, 2)
    squad.play(world, intruder, 1)
    assert [brain.name for brain in world if brain.is_in("combat")] == ["ana", "bo", "cy"]


def test_it_writes_a_replay_of_the_same_game(capsys, tmp_path):
    squad.main([])
    timeline = capsys.readouterr().out
    squad.main(["--replay", str(tmp_path / "squad.html")])
    assert capsys.readouterr().out.startswith(timeline)
    assert "<title>Squad</title>" in (tmp_path / "squad.html").read_text(encoding="utf-8")
