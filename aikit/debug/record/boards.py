"""Following blackboards: every write, with who made it, and objects that change in place."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import chain, starmap
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from attrs import Factory, define

from aikit.binding.live import ABSENT, onlooking
from aikit.blackboard import Blackboard, Facts, Write
from aikit.blackboard.beliefs import Belief
from aikit.blackboard.inspection import (
    age_of,
    belief_of,
    boards_of,
    declares,
    entries,
    is_closed,
    path_of,
    tap,
)
from aikit.common.scopes import lineage, root_of, subtree
from aikit.conditions.readings import PLAIN, recalled
from aikit.conditions.showing import Printer, cut, show
from aikit.debug.record.window import RecordedFrame, Window, unpacked

if TYPE_CHECKING:
    from aikit.debug.record.capture import Capture

NO_AGENT = -1  # the group of the entries that no agent wrote
NO_VALUE = ...  # stands for ABSENT, which cannot be packed
# In each frame, objects are read again until about this many characters have been printed. Each
# also counts as the second number.
_READING_BUDGET, _READING_COST = 6000, 100
_UNUSED_FRAMES = 64  # how long a tree that no agent is bound to is still followed
_WIDTH_IN_HISTORY = 200
_SAME_TIME = 1e-6  # times that are this close differ only by rounding


# Unpacked entries, by frame and group, and then by key.
Logs: TypeAlias = dict[tuple[int, int], dict[int, list[Any]]]
# A key's name, and the id of one of its facts or else ABSENT. Each fact is recorded as a key is.
KeyAddress: TypeAlias = tuple[str, Hashable]


class KeyEntry(NamedTuple):
    """What became known of one key. A frame's log holds these as plain tuples."""

    key: int
    order: int  # among the entries of its frame
    # A write, deletion or expiry; a value that was there at the start or after a restore; an
    # object that has changed in place; or one that was read again and has not.
    kind: Literal["write", "found", "changed", "read"]
    value: object  # a plain value, a text, or NO_VALUE
    may_change: bool
    time: float  # of the write
    agent: str | None = None
    through: str = ""  # the path of the board that it was written through
    # For a fact: its confidence at the write, and the time in which that falls to 0, if it does.
    confidence: float | None = None
    lasts: float | None = None

    @property
    def writer(self) -> str:
        if self.agent is not None:
            return self.agent
        return f"the game, through {self.through}" if self.through else ""


@define(eq=False)
class RecordedBoard:
    """A board as a recording knows it, which outlasts the board's closing."""

    path: str
    keys: dict[KeyAddress, RecordedKey] = Factory(dict)


@define(eq=False)
class RecordedKey:
    number: int
    board: RecordedBoard
    address: KeyAddress
    name: str
    # Where in the window its entries are: the frames in order, and for each, the group's log.
    frames: array[int] = Factory(lambda: array("q"))
    groups: array[int] = Factory(lambda: array("i"))
    latest: tuple[Any, ...] | None = None  # its last KeyEntry from `value` on, if it has a value
    earlier: tuple[int, KeyEntry] | None = None  # its last before the window, with the frame

    def describe(self, entry: KeyEntry) -> str:
        subject, writer = f"{self.name} on {self.board.path}", entry.writer
        if entry.value is NO_VALUE:
            return f"{subject} deleted by {writer}" if writer else f"{subject} expired"
        is_text = isinstance(entry.value, str)
        text = cut(str(entry.value), _WIDTH_IN_HISTORY) if is_text else show(recalled(entry.value))
        return f"{subject} = {text}, by {writer}"


@define(eq=False)
class _Tree:
    untap: Callable[[], None]
    users: set[object] = Factory(set)


class BoardLog:
    """Follows whole trees of boards. `keys` has all that had a value in the window, by number."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self.keys: dict[int, RecordedKey] = {}
        self._keys_made = 0
        self._boards: dict[Blackboard, RecordedBoard] = {}
        self._trees: dict[Blackboard, _Tree] = {}  # by their roots
        self._roots_of: dict[object, list[Blackboard]] = {}  # by user
        self._unused: OrderedDict[Blackboard, int] = OrderedDict()  # since which frame
        self._restored: dict[Blackboard, None] = {}
        self.moved: set[RecordedBoard] = set()  # since the capture last emptied this
        # The values that may change in place, with the one that was read longest ago first.
        self._objects: OrderedDict[RecordedKey, object] = OrderedDict()
        self._credit = 0

    def follow_for_good(self, board: Blackboard) -> None:
        self.follow(self, board)

    def follow(self, user: object, ctx: object) -> tuple[RecordedBoard, ...]:
        """Follow the trees that a context is bound to. Returns its boards, nearest first."""
        try:
            with onlooking(reads_live_fields=True):
                boards = [board for board in boards_of(ctx) if not is_closed(board)]
        except Exception:  # a property that gives the board may not work yet, or any more
            boards = []
        roots = list(dict.fromkeys(map(root_of, boards)))
        if roots != self._roots_of.get(user, []):
            self.unfollow(user)
            self._roots_of[user] = roots
            for root in roots:
                if root not in self._trees:
                    untap = tap(root, self._hear, moved=self._hear_move, reset=self._hear_reset)
                    self._trees[root] = _Tree(untap)
                    self._read(root, self._capture.now())
                self._trees[root].users.add(user)
                self._unused.pop(root, None)
        return tuple({self._board(each): None for board in boards for each in lineage(board)})

    def unfollow(self, user: object) -> None:
        for root in self._roots_of.pop(user, ()):
            self._trees[root].users.discard(user)
            if not self._trees[root].users:
                self._unused[root] = self._capture.frame.number

    def catch_up(self, time: float, *, is_last: bool) -> bool:
        """Note what has changed with no write, and return whether every object was read.

        `time` is the recorder's reading of the boards' present. `is_last` is for a frame's end.
        """
        while self._restored:
            self._read(self._restored.popitem()[0], time)
        while is_last and self._unused:
            root, since = next(iter(self._unused.items()))
            if since > max(self._capture.window.first, self._capture.frame.number - _UNUSED_FRAMES):
                break
            del self._unused[root]
            self._trees.pop(root).untap()
            for board in subtree(root):
                self._drop(board)
        return not self._objects or self._read_objects(is_last)

    def forget(self, frame: RecordedFrame) -> None:
        """Keep of a frame that has left the window only what is still on the boards."""
        for number, entry in {each[0]: each for each in _in_order(frame, frame.writes)}.items():
            key = self.keys[number]
            count = bisect_right(key.frames, frame.number)
            del key.frames[:count], key.groups[:count]
            last = KeyEntry(*entry)
            key.earlier = None if last.value is NO_VALUE else (frame.number, last)
            if not (key.earlier or key.frames):
                del self.keys[number], key.board.keys[key.address]

    def history(self, key: RecordedKey, span: range, logs: Logs) -> list[tuple[int, KeyEntry]]:
        """A key's last entry before these frames and those in them, each with its frame.

        `logs` keeps what has been unpacked, for the next key.
        """
        start, stop = bisect_left(key.frames, span.start), bisect_left(key.frames, span.stop)
        begin = bisect_left(key.frames, key.frames[start - 1]) if start else 0
        found = [key.earlier] if key.earlier else []
        for place in dict.fromkeys(
            zip(key.frames[begin:stop], key.groups[begin:stop], strict=True)
        ):
            frame, group = place
            if key.number not in logs.get(place, ()):
                logs[place] = {}
                for each in unpacked(self._capture.window[frame].writes[group]):
                    logs[place].setdefault(each[0], []).append(each)
            found += [(frame, KeyEntry(*each)) for each in logs[place].pop(key.number)]
        found.sort(key=lambda each: (each[0], each[1].order))
        return found[max(bisect_left(found, span.start, key=itemgetter(0)) - 1, 0) :]

    def is_declared(self, name: str) -> bool:
        """Whether any board that is followed has a key of this name."""
        return any(declares(board, name) for root in self._trees for board in subtree(root))

    def close(self) -> None:
        for tree in self._trees.values():
            tree.untap()
        self._trees, self._boards, self._roots_of, self._restored = {}, {}, {}, {}
        self._unused.clear()
        self._objects.clear()

    def _hear(self, home: Blackboard, write: Write[Any]) -> None:
        board, address, writer = self._board(home), (write.key.name, write.id), write.writer
        track = self._capture.before_write(board, _name_of(address), by_someone=writer is not None)
        through = "" if track or writer is None else self._board(writer).path
        origin: tuple[Any, ...] = self._capture.now(), track and track.name, through
        if write.id is not ABSENT:
            origin += _fading(belief_of(home, write.key, write.id))
        self._add(board, address, "write", write.new, origin, track.group if track else NO_AGENT)

    def _hear_move(self, top: Blackboard) -> None:
        """A board stays the same one when it moves, so its past is shown under its new path."""
        for each in subtree(top):
            if board := self._boards.get(each):
                board.path = f"{path_of(each)}"
                self.moved.add(board)

    def _hear_reset(self, board: Blackboard) -> None:
        self._capture.steps += 1
        if is_closed(board):
            self._drop(board)
        else:
            self._restored[board] = None  # the world's clock may not be restored yet

    def _drop(self, board: Blackboard) -> None:
        recorded = self._boards.pop(board, None)
        for key in list(recorded.keys.values()) if recorded else ():
            if key.latest:
                self._add(key.board, key.address, "found", ABSENT, (self._capture.now(), None, ""))

    def _read(self, top: Blackboard, time: float) -> None:
        """Note each value, age or writer that is not what the entries so far have left."""
        writers = _Writers(self, self._capture.window)
        for each in subtree(top):
            for address, value, written, belief in self._held(each):
                board = self._board(each)
                key = board.keys.get(address)
                known = key.latest if key else None
                if known is None and value is ABSENT:
                    continue
                since = time if written is None else time - age_of(each, written)
                atom = _kept(value)[0]
                writer = writers.find(key, atom, since) if key else (None, "")
                rest = (*writer, *_fading(belief))
                if not (known and _is_alike(known, atom, since) and known[3:] == rest) or known[1]:
                    self._add(board, address, "found", value, (since, *rest))

    def _held(
        self, board: Blackboard
    ) -> Iterator[tuple[KeyAddress, object, float | None, Belief | None]]:
        """Each key and fact with its value and time, and each recorded fact that is gone."""
        for entry in entries(board):
            name = entry.key.name
            if not isinstance(entry.key, Facts):
                yield (name, ABSENT), entry.value, entry.written, None
                continue
            for address in list(self._board(board).keys):
                if address[0] == name and address[1] not in entry.beliefs:
                    yield address, ABSENT, None, None
            for id, belief in entry.beliefs.items():
                yield (name, id), belief.value, belief.written, belief

    def _read_objects(self, is_last: bool) -> bool:
        self._credit = min(self._credit + _READING_BUDGET, _READING_BUDGET)
        left, unchanged = len(self._objects), []
        while left and self._objects and self._credit > 0:
            key, value = next(iter(self._objects.items()))
            self._objects.move_to_end(key)
            printer, left = Printer(), left - 1
            text = printer.fields(value)
            self._credit -= printer.work + _READING_COST
            if key.latest and text != key.latest[0]:
                self._log(key, "changed", (text, *key.latest[1:]))
            else:
                unchanged.append(key)
        # Where not all were read, a reader must be told which were.
        for key in unchanged if left and is_last else ():
            if key.latest:
                self._log(key, "read", key.latest)
        return not left

    def _add(
        self,
        board: RecordedBoard,
        address: KeyAddress,
        kind: str,
        value: object,
        origin: tuple[Any, ...],
        group: int = NO_AGENT,
    ) -> None:
        """`origin` is an entry's fields from `time` on."""
        atom, may_change = _kept(value)
        key = board.keys.get(address)
        if key is None:
            self._keys_made += 1
            key = RecordedKey(self._keys_made, board, address, _name_of(address))
            self.keys[key.number] = board.keys[address] = key
        if may_change:
            self._objects[key] = value
        else:
            self._objects.pop(key, None)
        self._log(key, kind, (atom, may_change, *origin), group)

    def _log(
        self, key: RecordedKey, kind: str, rest: tuple[Any, ...], group: int = NO_AGENT
    ) -> None:
        frame = self._capture.frame
        if not key.frames or key.frames[-1] != frame.number or key.groups[-1] != group:
            key.frames.append(frame.number)
            key.groups.append(group)
        key.latest = None if rest[0] is NO_VALUE else rest
        entry = (key.number, self._capture.next_order(), kind, *rest)
        frame.writes.setdefault(group, []).append(entry)

    def _board(self, board: Blackboard) -> RecordedBoard:
        if board not in self._boards:
            self._boards[board] = RecordedBoard(f"{path_of(board)}")
        return self._boards[board]


class _Writers:
    """Finds who wrote a value that a restore has brought back, which a save does not say."""

    def __init__(self, boards: BoardLog, window: Window) -> None:
        self._boards, self._window = boards, window
        self._logs: Logs = {}

    @cached_property
    def _frames(self) -> list[tuple[float, int]]:
        return sorted((frame.time, frame.number) for frame in self._window)

    def find(self, key: RecordedKey, atom: object, time: float) -> tuple[str | None, str]:
        """An entry's `agent` and `through`, from the key's entries of that very value and time.

        If there is none, or if two runs had different writers then, it names nobody.
        """
        frames, lasts = self._frames, {}
        at = bisect_left(frames, (time - _SAME_TIME,))
        stop = bisect_left(frames, (frames[at][0] + _SAME_TIME,)) if at < len(frames) else at
        for _, frame in frames[at:stop]:
            for number, entry in self._boards.history(key, range(frame, frame + 1), self._logs):
                if _is_alike(entry[3:], atom, time):
                    lasts[number] = entry.agent, entry.through
        found = set(lasts.values())
        for known in (key.latest, key.earlier and key.earlier[1][3:]) if not found else ():
            if known and _is_alike(known, atom, time):
                return known[3], known[4]
        found.discard((None, ""))
        return found.pop() if len(found) == 1 else (None, "")


def _is_alike(known: tuple[Any, ...], atom: object, time: float) -> bool:
    """`known` is an entry from its `value` on. Texts are compared, as NaN equals nothing."""
    return repr(known[0]) == repr(atom) and abs(known[2] - time) <= _SAME_TIME


def _fading(belief: Belief | None) -> tuple[float | None, ...]:
    if belief is None:
        return ()
    return float(belief.confidence), None if belief.lasts is None else float(belief.lasts)


def writes_in(frame: RecordedFrame, groups: Iterable[int], agent: str | None) -> list[KeyEntry]:
    """The writes in these groups' logs, in order; with `agent`, only that one's."""
    found = starmap(KeyEntry, _in_order(frame, groups))
    return [each for each in found if each.kind == "write" and agent in (None, each.agent)]


def _in_order(frame: RecordedFrame, groups: Iterable[int]) -> list[Any]:
    logs = [unpacked(frame.writes[group]) for group in groups if group in frame.writes]
    return sorted(chain.from_iterable(logs), key=itemgetter(1))


def _name_of(address: KeyAddress) -> str:
    name, id = address
    return name if id is ABSENT else f"{name}[{show(id)}]"


def _kept(value: object) -> tuple[object, bool]:
    """An atom for a value, and whether the value may change in place."""
    if type(value) in PLAIN:
        return value, False
    if value is ABSENT:
        return NO_VALUE, False
    printer = Printer()
    return printer.fields(value), printer.may_change
