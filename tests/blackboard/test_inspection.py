import pytest
from attrs import define

from aikit.binding.providers import ABSENT, bind
from aikit.blackboard import Blackboard, Key, Write
from aikit.blackboard.inspection import (
    Contents,
    Entry,
    boards_of,
    capture,
    install,
    tap,
    time_of,
    undone_on_error,
)
from aikit.errors import UsageError

HP = Key("hp", int, default=0)
SEEN = Key("seen", str, ttl=2.0)


@define
class Guard:
    hp: int
    seen: str


@pytest.fixture
def root():
    return Blackboard(keys=[SEEN])


@pytest.fixture
def ana(root):
    return root.child("ana", keys=[HP])


def test_values_ages_and_time_go_back_silently(root, ana):
    ctx = bind(Guard, ana)
    root.advance(1)
    ctx.seen = "thief"
    root.advance(0.5)
    saved = capture(root)
    assert saved == Contents(1.5, 0, [Entry(root, SEEN, "thief", 1), Entry(ana, HP, ABSENT, None)])
    root.advance(9)
    ctx.hp = 3
    heard = []
    root.observe(SEEN, heard.append)
    install(root, saved)
    assert (ctx.hp, ctx.seen, root.age(SEEN), heard) == (0, "thief", 0.5, [])
    root.advance(1.5)
    assert heard == [Write(SEEN, "thief", ABSENT, None)]


def test_unlisted_keys_keep_their_ages_and_overdue_values_are_dropped(root, ana):
    ana[HP] = 3
    root.advance(1)
    install(root, Contents(50, 0, [Entry(root, SEEN, "stale", 0)]))
    assert (ana.age(HP), SEEN in root) == (1, False)


def test_a_value_that_a_child_gets_back_expires_before_the_one_that_it_replaced(root):
    red, blue = root.child("red", keys=[SEEN]), root.child("blue", keys=[SEEN])
    red[SEEN] = "old"
    root.advance(1.5)
    saved = capture(red)
    root.advance(1)
    red[SEEN] = blue[SEEN] = root[SEEN] = "new"
    for _ in range(100):
        install(red, saved)
    assert (red[SEEN], time_of(root)) == ("old", 2.5)
    assert len(root._tree.due) < 10
    root.advance(0.5)
    assert (SEEN in red, SEEN in blue) == (False, True)
    root.advance(1.5)
    assert SEEN not in blue


def test_an_error_takes_back_values_time_keys_and_boards(root, ana):
    ctx, before = bind(Guard, ana), capture(root)
    with pytest.raises(ZeroDivisionError), undone_on_error(root):
        ana.declare(SEEN)
        ctx.hp, ctx.seen = 3, "thief"
        root.advance(1)
        root.child("bo", keys=[HP])
        _ = 1 / 0
    assert capture(root) == before
    ctx.seen = "cat"
    assert root[SEEN] == "cat"


def test_an_observer_cannot_restore(root):
    root.observe(SEEN, lambda write: install(root, Contents(0, 0, [])))
    with pytest.raises(UsageError, match="telling its observers"):
        root[SEEN] = "x"


def test_a_tap_sees_the_whole_tree_and_later_boards_until_it_ends(root, ana):
    ctx = bind(Guard, ana)
    ctx.hp = ctx.hp = 1
    seen = []
    untap = tap(ana, lambda home, write: seen.append((home, write.new, write.writer)))
    bo = root.child("bo", keys=[HP])
    ctx.hp = 2
    bo[HP], bo[SEEN] = 3, "x"
    del bo[HP]
    root.advance(2)
    untap()
    ctx.hp = 4
    assert seen == [
        (ana, 2, ana),
        (bo, 3, bo),
        (root, "x", bo),
        (bo, ABSENT, bo),
        (root, ABSENT, None),
    ]


def test_a_context_tells_where_it_reads_from(ana):
    ctx = bind(Guard, ana)
    assert boards_of(ctx) == boards_of(ana) == [ana]
    assert boards_of(Guard(1, "x")) == []
