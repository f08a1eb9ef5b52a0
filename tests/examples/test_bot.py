import pytest

from examples import bot

# What happens in each tick, with settle and without.
TICKS = [
    (["update Idle, player=1"], ["update Idle, player=1"]),
    (["Idle -> Chase", "update Chase, x=9"], ["Idle -> Chase"]),
    (["update Chase, x=8"], ["update Chase, x=9"]),
    (["update Chase, x=7"], ["update Chase, x=8"]),
    (["update Chase, x=6"], ["update Chase, x=7"]),
    (["update Chase, x=5"], ["update Chase, x=6"]),
    (["Chase -> Attack", "update Attack, hp=4"], ["update Chase, x=5"]),
    (["update Attack, hp=3"], ["Chase -> Attack"]),
    (["update Attack, hp=2"], ["update Attack, hp=4"]),
    (["update Attack, hp=1"], ["update Attack, hp=3"]),
    (["update Attack, hp=0"], ["update Attack, hp=2"]),
    (["Attack -> Death", "update Death"], ["update Attack, hp=1"]),
    (["update Death"], ["update Attack, hp=0"]),
    (["update Death"], ["Attack -> Death"]),
]


@pytest.mark.parametrize(("column", "settle"), [(0, True), (1, False)])
def test_the_bot_idles_chases_attacks_and_dies(capsys, column, settle):
    expected = ["  enter Idle"]
    for tick, row in enumerate(TICKS, 1):
        expected += [f"tick {tick}", *(f"  {line}" for line in row[column])]
    bot.main()
    printed = capsys.readouterr().out.split(f"settle={settle}\n")[1].split("settle=")[0]
    assert printed.splitlines() == expected
