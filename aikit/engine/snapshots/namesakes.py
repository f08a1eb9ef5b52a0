"""Finding a task's steps again after an edit.

Steps that share a name are numbered in their paths, as `wait` and `wait 2`. Inserting one more
renumbers them, so a path alone would lead an agent to the wrong one.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from aikit.chart.build import Chart
from aikit.engine.snapshots.descriptions import ListedStep, steps_of
from aikit.engine.snapshots.paths import REMOVED, PathMap, follow

Steps: TypeAlias = Sequence[ListedStep]
Pairs: TypeAlias = dict[ListedStep, ListedStep]


def paths_since(old: Steps, chart: Chart, renamed: Mapping[str, str | None]) -> PathMap:
    """Map the paths of a machine with the steps `old` to the chart's. `renamed` takes priority."""
    new, moved = steps_of(chart), dict[str, str]()
    if not renamed and tuple(old) == new:
        return PathMap(renamed)
    targets, known = set(renamed.values()), dict(renamed)
    new_tasks = _by_task(each for each in new if each.path not in targets)
    for task, steps in _by_task(each for each in old if each.path not in renamed).items():
        if (now := follow(task, known)) is None or now not in new_tasks:
            continue
        pairs, paths = _matched(steps, new_tasks[now]), {}
        unmoved = {e.path: f"{now}/{e.path.rpartition('/')[2]}".lstrip("/") for e in steps}
        for step in steps:
            path = unmoved[step.path]
            paths[step.path] = (
                pairs[step].path if step in pairs else path + REMOVED * (path in chart.nodes)
            )
        if paths != unmoved:
            moved |= paths
            known |= paths
    return PathMap(renamed, moved)


def _by_task(steps: Iterable[ListedStep]) -> dict[str, list[ListedStep]]:
    tasks: dict[str, list[ListedStep]] = {}
    for step in steps:
        tasks.setdefault(step.path.rpartition("/")[0], []).append(step)
    return tasks


def _matched(old: Steps, new: Steps) -> Pairs:
    """Map each of a task's old steps that is still there to the step that it is now."""
    pairs: Pairs = {}
    # Names whose steps have at most been reordered leave no doubt.
    before, after = Counter(map(_content, old)), Counter(map(_content, new))
    edited = {name for name, _ in (before - after) + (after - before)}
    _pair_in_order([each for each in old if each.name not in edited], new, _content, pairs)
    counts = Counter(each.name for each in old), Counter(each.name for each in new)
    if any(count[name] > 1 for count in counts for name in edited):
        aligned = {a: b for a, b in _aligned(old, new).items() if a.name in edited}
        # Retuning several steps may give one the old arguments of another. If each keeps its place,
        # to follow those past a step of another name would repeat or skip that step's work.
        places = dict(zip(old, new, strict=False))
        in_place = len(counts[0]) > 1 and counts[0] == counts[1] and places == pairs | aligned
        pairs |= {a: b for a, b in aligned.items() if in_place or a.digest == b.digest}
        _pair_in_order(old, new, _content, pairs)
        taken = set(pairs.values())
        pairs |= {a: b for a, b in aligned.items() if a not in pairs and b not in taken}
    # Where a name has as many steps as before, the rest have been retuned, and none is new.
    as_many = [each for each in old if counts[0][each.name] == counts[1][each.name]]
    _pair_in_order(as_many, new, lambda step: step.name, pairs)
    return pairs


def _content(step: ListedStep) -> tuple[str, str]:
    return step.name, step.digest


def _pair_in_order(
    old: Steps, new: Steps, key: Callable[[ListedStep], object], pairs: Pairs
) -> None:
    """Add pairs with equal keys, of the steps that have no partner yet."""
    taken, waiting = set(pairs.values()), dict[object, deque[ListedStep]]()
    for step in new:
        if step not in taken:
            waiting.setdefault(key(step), deque()).append(step)
    for step in old:
        if step not in pairs and waiting.get(key(step)):
            pairs[step] = waiting[key(step)].popleft()


def _aligned(old: Steps, new: Steps) -> Pairs:
    """Pair steps of one name, keeping their order: first as many equal ones as possible.

    This is a weighted longest common subsequence. The steps of other names take part too, so that
    a retuned step stays between its neighbours.
    """
    pairs: Pairs = {}
    ours, theirs = deque(old), deque(new)
    while ours and theirs and _content(ours[0]) == _content(theirs[0]):
        pairs[ours.popleft()] = theirs.popleft()
    while ours and theirs and _content(ours[-1]) == _content(theirs[-1]):
        pairs[ours.pop()] = theirs.pop()
    old, new = list(ours), list(theirs)

    def worth(a: ListedStep, b: ListedStep) -> int:
        return 0 if a.name != b.name else 1 + len(old) * (a.digest == b.digest)

    best = [[0] * (len(new) + 1) for _ in range(len(old) + 1)]  # for old[i:] and new[j:]
    for i in reversed(range(len(old))):
        for j in reversed(range(len(new))):
            paired = best[i + 1][j + 1] + worth(old[i], new[j])
            best[i][j] = max(paired, best[i + 1][j], best[i][j + 1])
    i = j = 0
    while best[i][j]:
        if (gain := worth(old[i], new[j])) and best[i][j] == best[i + 1][j + 1] + gain:
            pairs[old[i]] = new[j]
            i, j = i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            i += 1
        else:
            j += 1
    return pairs
