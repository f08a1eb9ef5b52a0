import pytest

from aikit.testing import assert_no_flicker
from examples import sentry

# The wall hides the intruder until tick 5, and again from tick 7. From tick 15 it stands between
# the two thresholds of Attack.
TRACE = """\
 5 sentry: go patrol -> chase (in_sight and distance < 5)
 9 sentry: go chase -> patrol (held_for(not in_sight or distance > 7, 2))
11 sentry: go patrol -> chase (in_sight and distance < 5)
12 sentry: go chase -> attack (distance < 1.5)
13 sentry: go attack -> attack (strike)
16 sentry: go attack -> attack (strike)
17 sentry: go attack -> flee (hp < 4)
21 sentry: go flee -> patrol (hp > 6)
"""


def test_functions_and_classes_give_the_same_trace(capsys):
    sentry.main()
    assert capsys.readouterr().out == f"With functions:\n{TRACE}With classes:\n{TRACE}"


def test_a_wall_blocks_sight_at_close_range():
    assert not sentry.spotted.evaluate(sentry.Sentry(at=(4, 1), intruder=(4, 3)))
    assert sentry.spotted.evaluate(sentry.Sentry(at=(2, 1), intruder=(2, 3)))


@pytest.mark.parametrize("machine", [sentry.with_functions, sentry.with_classes])
def test_the_sentry_does_not_tremble(machine):
    assert_no_flicker(machine, sentry.Sentry, examples=100)
