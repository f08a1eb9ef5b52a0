import pickle
from concurrent.futures import Future

import pytest

from aikit import AikitWarning, MissingKeyError, StateMachine, World, errors
from aikit.blackboard import Blackboard, Key
from aikit.errors import did_you_mean, first_few, warn
from aikit.services import ServiceLocator
from aikit.tasks import wait


def misses():
    world, services = World(), ServiceLocator()
    world.spawn("guard", StateMachine("m", "a"), None)
    services.register(int, 1, name="guard")
    board = Blackboard(keys=[Key("guard", int)])
    return [
        lambda: world["gaurd"],
        lambda: board[Key("gaurd", int)],
        lambda: services.get(int, "gaurd"),
    ]


@pytest.mark.parametrize("miss", misses())
def test_a_suggestion_is_worked_out_once_and_only_when_it_is_shown(monkeypatch, miss):
    searches, search = [], errors.get_close_matches
    monkeypatch.setattr(
        errors, "get_close_matches", lambda *a, **k: searches.append(a) or search(*a, **k)
    )
    with pytest.raises(LookupError) as caught:
        miss()
    assert "gaurd" in caught.value.args[0]
    assert searches == []
    assert "Did you mean" in str(caught.value) == str(caught.value)
    assert len(searches) == 1


@pytest.mark.parametrize("miss", misses())
def test_an_error_that_was_never_shown_pickles_with_its_whole_message(miss):
    with pytest.raises(LookupError) as caught:
        miss()
    twin = pickle.loads(pickle.dumps(caught.value))
    assert (type(twin), str(twin)) == (type(caught.value), str(caught.value))


def test_a_key_error_prints_its_lines():
    assert str(MissingKeyError("one\ntwo")) == "one\ntwo"


def test_only_the_start_of_a_long_list_is_read():
    names = (f"guard_{i}" for i in range(10**12))
    assert "'guard_7'" in did_you_mean("gaurd_7", names)
    assert first_few(names).endswith(" and more")
    assert first_few(["a", "b", "a"]) == "a, b"


def test_a_warning_points_at_the_users_line():
    future = Future()
    future.set_exception(OSError("no route"))
    with pytest.warns(AikitWarning) as caught:
        wait(future=lambda ctx: future).start(None).tick(1)
        warn("directly")
    assert [each.filename for each in caught] == [__file__] * 2
