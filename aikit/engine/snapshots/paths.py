"""Translating a snapshot's paths and keys from an earlier machine to the present one."""

import re
from collections.abc import Collection, Mapping

from attrs import evolve

from aikit.chart.build import Chart
from aikit.chart.nodes import NOTHING_PLACED
from aikit.engine.snapshots.snapshot import Snapshot

# Added to the name of a step that has gone, if a namesake has its path by now.
REMOVED = " (removed)"
_NO_STATE = "/"  # a path that no state has

# The sources in a rule's key, which are sorted by path.
_SOURCES = re.compile(r"\b(go|push|pop|require) (.+?)(?= -> | on | after | @ | \(| #|$)")


class PathMap:
    """Maps an old path to the new one, or to None for what is to be forgotten.

    `renamed` is what the user has said, and `moved` where steps have been found.
    """

    def __init__(
        self, renamed: Mapping[str, str | None], moved: Mapping[str, str] = NOTHING_PLACED
    ) -> None:
        self.renamed, self._moved, self._all = dict(renamed), moved, {**moved, **renamed}
        paths = "|".join(map(re.escape, sorted(self._all, key=len, reverse=True)))
        self._in_keys = re.compile(rf"(?<![^ ])(?:{paths})(?![^ ,/:])")

    def path(self, old: str) -> str | None:
        return follow(old, self._all)

    def stage(self, old: str) -> str:
        """Return the new key of a stage."""
        path, _, kind = old.rpartition(": ")
        return f"{self._somewhere(path)}: {kind}"

    def key(self, old: str, keys: Collection[str]) -> str | None:
        """Return the one of `keys` that the rule or timer `old` has now, or None."""
        new = self._in_keys.sub(lambda m: self._all[m[0]] or m[0], old) if self._all else old
        if new != old and new not in keys:
            # A rule's name may look like a path. But a step's old path is another step's by now.
            has_moved = any(path in self._moved for path in self._in_keys.findall(old))
            wanted = _with_sorted_sources(new)
            found = (key for key in keys if _with_sorted_sources(key) == wanted)
            new = next(found, new if has_moved else old)
        return new if new in keys else None

    def applied(self, old: Snapshot, chart: Chart) -> Snapshot:
        """Return the snapshot with the present machine's paths and keys."""
        if not self._all:
            return old
        somewhere = self._somewhere

        def by_key(times: dict[str, float], keys: Collection[str]) -> dict[str, float]:
            return {new: time for key, time in times.items() if (new := self.key(key, keys))}

        return evolve(
            old,
            active=[
                evolve(
                    each,
                    path=path,
                    pushed_by=(key := each.pushed_by) and (self.key(key, chart.rules) or key),
                    ended=each.ended and self.stage(each.ended),
                )
                for each in old.active
                if (path := self.path(each.path)) is not None
            ],
            previous=old.previous and self.path(old.previous),
            history={
                somewhere(machine): [new for leaf in leaves if (new := self.path(leaf))]
                for machine, leaves in old.history.items()
            },
            fired=by_key(old.fired, chart.timers),
            since=by_key(old.since, chart.samplers),
            drawn=by_key(old.drawn, chart.timers),
            clocks={self.stage(key): clock for key, clock in old.clocks.items()},
            notes={
                self.stage(key): {
                    name: [*map(somewhere, note)] if isinstance(note, list) else note
                    for name, note in notes.items()
                }
                for key, notes in old.notes.items()
            },
            endings={
                somewhere(ended): each._replace(origin=somewhere(each.origin))
                for ended, each in old.endings.items()
            },
            events=[
                evolve(
                    each,
                    path=somewhere(each.path),
                    stage=each.stage and self.stage(each.stage),
                    wanted={self.key(k, chart.reactions) or k: x for k, x in each.wanted.items()},
                )
                for each in old.events
            ],
            claimants=[*map(somewhere, old.claimants)],
        )

    def _somewhere(self, old: str) -> str:
        new = self.path(old)
        return _NO_STATE if new is None else new


def follow(old: str, paths: Mapping[str, str | None]) -> str | None:
    """Return the new path for `old`. What lies below a machine or a board moves with it."""
    head = old if paths else ""
    while head:
        if head in paths:
            new = paths[head]
            return None if new is None else new + old[len(head) :]
        head = head.rpartition("/")[0]
    return old


def _with_sorted_sources(key: str) -> str:
    return _SOURCES.sub(lambda m: f"{m[1]} {', '.join(sorted(m[2].split(', ')))}", key)
