import pytest
from attrs import define, evolve

from aikit.blackboard import Blackboard, Key, Write
from aikit.blackboard.inspection import Entry, boards_of, entries, stage, tap, time_of
from aikit.errors import AikitError, UsageError
from aikit.providers import ABSENT, bind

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
    now, saved = time_of(root), [each for board in root._walk() for each in entries(board)]
    assert saved == [Entry(root, SEEN, "thief", 1), Entry(ana, HP, ABSENT, None)]
    root.advance(9)
    ctx.hp = 3
    heard = []
    root.observe(SEEN, heard.append)
    commit = stage(root, saved, now=now)
    assert ctx.hp == 3
    commit()
    assert (ctx.hp, ctx.seen, root.age(SEEN), heard) == (0, "thief", 0.5, [])
    root.advance(1.5)
    assert heard == [Write(SEEN, "thief", ABSENT, None)]


def test_unlisted_keys_keep_their_ages_and_overdue_values_are_dropped(root, ana):
    ana[HP] = 3
    root.advance(1)
    stage(root, [Entry(root, SEEN, "stale", 0)], now=50)()
    assert (ana.age(HP), SEEN in root) == (1, False)


@pytest.mark.parametrize(
    "flaw", [{"value": 1}, {"written": 9.0}, {"written": None}, {"key": Key("other", str)}]
)
def test_one_bad_entry_changes_nothing(root, ana, flaw):
    with pytest.raises(AikitError):
        stage(root, [Entry(ana, HP, 3, 0), evolve(Entry(root, SEEN, "x", 0), **flaw)], now=1)
    assert (HP in ana, time_of(root)) == (False, 0)


def test_an_observer_cannot_restore(root):
    root.observe(SEEN, lambda write: stage(root, [], now=0))
    with pytest.raises(UsageError, match="from an observer"):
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
