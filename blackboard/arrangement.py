"""Putting boards that have moved back where a save had them.

A board is known again by its *origin*: the path from the root at which it was made. That is the
same in a new process, if the game sets its boards up in the same way.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import count

from aikit.binding.live import sources_of
from aikit.blackboard.board import Blackboard
from aikit.blackboard.inspection import boards_by_path, rename
from aikit.blackboard.moves import check_fit, move, origin_of
from aikit.blackboard.port import Port
from aikit.blackboard.scope import BoardScope
from aikit.common.scopes import children_of, lineage, parent_of


def moved_from(board: Blackboard) -> str | None:
    """Return the board's origin if it has moved, or None if it is where it was made."""
    parent = parent_of(board)
    if board._origin is None or parent is None:
        return None
    is_home = board._origin == f"{origin_of(parent)}/{board.name}".removeprefix("/")
    return None if is_home else board._origin


def rearrange(top: Blackboard, places: Mapping[str, str | None], contexts: list[object]) -> None:
    """Move the boards below `top` to the paths that they had. Call it in `undone_on_error`.

    `places` has each path from `top`, with what `moved_from` gave for it. A path for which there
    is no board is left to the caller. A later board that has taken the name of one that returns
    gets another name. Of two boards with one origin, that to which one of the `contexts` is bound
    is preferred. Raises as `move` does if a key is in the way.
    """
    now = boards_by_path(top)
    if not any(places.values()) and not any(map(moved_from, now.values())):
        return
    found = _boards_for(_origins(top, places), now, _bound_to(contexts))
    placed, parents = {"": top}, {}
    for path in sorted(found):
        above = path.rpartition("/")[0]
        if above in placed:
            placed[path] = found[path]
            if parent_of(found[path]) is not placed[above]:
                parents[found[path]] = placed[above]
    for board, parent in parents.items():
        taken = children_of(parent)
        if (rival := taken.get(board.name)) is not None and rival not in parents:
            names = (f"{board.name} (displaced {number})" for number in count(1))
            rename(rival, next(name for name in names if name not in taken))
    check_fit(parents)
    move(parents)
    # A board that this game made in its later place stands for the one that moved there.
    for path, board in placed.items():
        if path and places[path]:
            board._origin = places[path]


def _origins(top: Blackboard, places: Mapping[str, str | None]) -> dict[str, str]:
    origins = {"": origin_of(top)}
    for path in sorted(places.keys() - {""}):
        above, _, name = path.rpartition("/")
        origins[path] = places[path] or f"{origins.get(above, above)}/{name}".removeprefix("/")
    del origins[""]
    return origins


def _bound_to(contexts: list[object]) -> set[BoardScope]:
    """Return the boards that these contexts are bound to, and all the boards above those."""
    ports = [x for ctx in contexts for x in sources_of(ctx).values() if isinstance(x, Port)]
    boards = {port.board for port in ports} | {x for x in contexts if isinstance(x, Blackboard)}
    return {each for board in boards for each in lineage(board)}


def _boards_for(
    origins: dict[str, str], now: dict[str, Blackboard], bound: set[BoardScope]
) -> dict[str, Blackboard]:
    """Match each saved path to a board: by path and origin if possible, else by either."""
    left = {board: origin_of(board) for path, board in now.items() if path}
    # A board that was made in the place of one that had left is the younger of the two. If the
    # save has room for only one of them, it is from before the younger one was made.
    # But if the agents have gone over to the younger one, it stands for the older.
    room = Counter(origins.values())
    in_use = Counter(origin for board, origin in left.items() if board in bound)
    left = {x: at for x, at in left.items() if x in bound or in_use[at] < room.get(at, 1)}
    room.subtract(origin for board, origin in left.items() if moved_from(board))
    left = {x: origin for x, origin in left.items() if moved_from(x) or room.get(origin, 1) > 0}
    found = {
        path: now[path] for path in origins if path in now and left.get(now[path]) == origins[path]
    }
    for board in found.values():
        del left[board]
    by_origin: dict[tuple[str, str], list[Blackboard]] = {}
    for board, origin in left.items():
        by_origin.setdefault((origin, board.name), []).append(board)
    for path, origin in origins.items():
        if path not in found and (same := by_origin.get((origin, path.rpartition("/")[2]))):
            found[path] = same.pop()
            del left[found[path]]
    return found | {
        path: now[path] for path in origins if path not in found and now.get(path) in left
    }
