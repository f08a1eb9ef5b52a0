"""Following a function's jumps, and writing them as `if` and `while`.

Code that only one jump reaches is written where that jump is. Where several paths meet, each
notes in a variable where it is going, and the code there is guarded by that variable. LLVM turns
this back into jumps.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from attrs import define

from aikit.crowd.storage.kinds import UNSET, ValueKind, join
from aikit.crowd.translate.bytecode import Listing
from aikit.crowd.translate.conversions import fit
from aikit.crowd.translate.operands import Operand, Unreachable, Untranslatable
from aikit.crowd.translate.statements import Block, Effect, Let, Statements
from aikit.crowd.translate.unit import Unit

# A function's variables by name, and its stack by position.
CallFrame: TypeAlias = dict[str | int, Operand]

# Python allows 100 levels of indentation, and 20 of loops.
_MAX_NESTING, _MAX_LOOPS = 30, 12
_MAX_ROUNDS = 20


@define
class Jump:
    frame: CallFrame
    body: Statements  # the end of the code that jumps
    depth: int
    leaves_loop: bool = False


Jumps: TypeAlias = dict[int, list[Jump]]  # those not yet followed, by their target


class ControlFlow:
    """Structures one function's jumps. `run(start, frame)` translates up to the next `jump`."""

    def __init__(self, unit: Unit, listing: Listing, run: Callable[[int, CallFrame], None]) -> None:
        self._unit, self._listing, self._run = unit, listing, run
        self._heading = unit.variable()
        self._jumps: Jumps = {}

    def result(self, frame: CallFrame) -> Operand:
        """Translate the whole function, and return what it returns."""
        end = len(self._listing.operations)
        self.jump(0, frame)
        self._follow(0, end - 1)
        if not self._jumps:
            raise Unreachable
        return self._merged(self._jumps[end])[0]

    def jump(self, target: int, frame: CallFrame) -> None:
        live = self._listing.live.get(target)
        if live is not None:
            frame = {key: x for key, x in frame.items() if isinstance(key, int) or key in live}
        jump = Jump(frame, [], self._unit.depth)
        self._unit.body.append(jump.body)
        self._jumps.setdefault(target, []).append(jump)

    def _follow(self, first: int, last: int) -> None:
        """Translate all that is jumped to from `first` to `last`, in order."""
        unit = self._unit
        while targets := [target for target in self._jumps if first <= target <= last]:
            target = min(targets)
            jumps = self._jumps.pop(target)
            body, depth = unit.body, unit.depth
            if self._jumps and _can_go_on_in_place(jumps):
                body, depth = jumps[0].body, jumps[0].depth
            elif self._jumps:
                self._store_targets(jumps, target)
                unit.body.append(guard := Block(f"{self._heading} == {target}"))
                body, depth = guard.body, depth + 1
            with unit.inside(body, depth), suppress(Unreachable):
                if target in self._listing.loops:
                    self._loop(target, jumps)
                else:
                    self._run(target, self._merged(jumps))

    def _store_targets(self, jumps: list[Jump], target: int) -> None:
        """Make these jumps, and all that are still open, store their target in a variable."""
        for heading, some in [(target, jumps), *self._jumps.items()]:
            for jump in some:
                note = Let(self._heading, str(heading), is_only=False)
                if note not in jump.body:
                    jump.body.append(note)

    def _merged(self, jumps: list[Jump]) -> CallFrame:
        keys = {key: None for jump in jumps for key in jump.frame}
        return {
            key: self._unit.merge([(x.body, x.frame.get(key, Operand(UNSET))) for x in jumps])
            for key in keys
        }

    def _loop(self, start: int, entries: list[Jump]) -> None:
        """Translate a loop, again and again until the kinds of its variables stop changing."""
        unit, outer, end = self._unit, self._jumps, self._listing.loops[start]
        if unit.loops >= _MAX_LOOPS or any(start < target <= end for target in outer):
            raise Untranslatable(
                "these loops are too tangled to compile. Move the inner ones into an @njit helper."
            )
        before: CallFrame = dict.fromkeys(sorted(self._listing.live[start]), Operand(UNSET))
        before.update(self._merged(entries))
        changing: dict[str | int, ValueKind] = {}
        unit.loops += 1
        try:
            for round_ in range(_MAX_ROUNDS):
                self._jumps, replaced = {}, len(unit.replaced)
                carried = {key: self._variables_for(kind) for key, kind in changing.items()}
                frame, loop = {**before, **carried}, Block("True", is_loop=True)
                with unit.inside(loop.body):
                    with suppress(Unreachable):
                        self._run(start, dict(frame))
                    self._follow(start + 1, end)
                again = self._jumps.pop(start, [])
                wider = _changing(frame, again, changing)
                if wider == changing and (round_ or replaced == len(unit.replaced)):
                    break
                changing = wider
            else:
                raise Untranslatable(
                    "a variable in this loop never settles on a type, as a tuple that grows. Use "
                    "an array."
                )
            self._close(loop, start, again, carried)
            self._carry(before, carried)
            unit.body.append(loop)
            for target, jumps in self._jumps.items():
                outer.setdefault(target, []).extend(jumps)
        finally:
            self._jumps = outer
            unit.loops -= 1

    def _close(self, loop: Block, start: int, again: list[Jump], carried: CallFrame) -> None:
        for jump in again:
            with self._unit.inside(jump.body):
                self._carry(jump.frame, carried)
        self._store_targets(again, start)
        for jumps in self._jumps.values():
            for jump in jumps:
                jump.leaves_loop = True
        if self._jumps:
            loop.body.append(Block(f"{self._heading} != {start}", [Effect("break")]))

    def _variables_for(self, kind: ValueKind) -> Operand:
        return Operand(kind, tuple(self._unit.variable() for _ in kind.dtypes))

    def _carry(self, frame: CallFrame, carried: CallFrame) -> None:
        unit = self._unit
        parts = [part for key, x in carried.items() for part in fit(unit, frame[key], x.kind)]
        unit.assign([name for each in carried.values() for name in each.parts], parts)


def _can_go_on_in_place(jumps: list[Jump]) -> bool:
    return len(jumps) == 1 and not jumps[0].leaves_loop and jumps[0].depth < _MAX_NESTING


def _changing(
    frame: CallFrame, again: list[Jump], known: dict[str | int, ValueKind]
) -> dict[str | int, ValueKind]:
    return {
        key: join([value.kind, *(jump.frame[key].kind for jump in again)])
        for key, value in frame.items()
        if key in known or any(jump.frame[key] != value for jump in again)
    }
