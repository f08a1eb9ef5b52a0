"""The functions that are being written for one chart."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeAlias

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node
from aikit.crowd.storage.context import Context
from aikit.crowd.storage.placement import Placement, lane_of
from aikit.crowd.storage.table import FIXED, WordTable, attribute
from aikit.crowd.translate.attributes import get_attribute
from aikit.crowd.translate.calls import call
from aikit.crowd.translate.operands import InColumns, Operand, Unreachable, Untranslatable, constant
from aikit.crowd.translate.statements import (
    Block,
    Comment,
    Effect,
    Statements,
    depth_of,
    lines_of,
    tidied,
    walk,
)
from aikit.crowd.translate.unit import Unit
from aikit.engine.tooling import Runnable

# Offsets of the questions among the scripts. Each takes two words, and the moves come last.
START, STOP, FIRST_MOVE = 2, 4, 6

# Numba's time grows faster than a function does, so code is split into functions of this size.
MAX_STATEMENTS = 500
_MAX_CHAIN = 12
_MAX_DEPTH = 60  # Python allows 100 levels of indentation

Case: TypeAlias = tuple[int, Statements]  # the first of the numbers that the code is for


class ChartWriter:
    def __init__(
        self,
        machine: Runnable[Any],
        chart: Chart,
        context: Context,
        placement: Placement,
        table: WordTable,
    ) -> None:
        self.machine, self.chart, self.placement, self.table = machine, chart, placement, table
        self.unit = Unit(table, call)
        self.ctx = Operand(InColumns(context.record, context.columns, "ctx"))
        self.functions: dict[str, str] = {}
        self.questions: dict[Move, int] = {}
        # For each action's subject and name: the word with its function's address, and its number.
        self.actions: dict[tuple[object, str], tuple[int, int]] = {}
        # The first of the words in which a command leaves an instance for a node.
        self.staged: dict[tuple[Move, Node], int] = {}
        self.sampled: dict[object, int] = {}  # the word with the row that last sampled a latch
        self.problems: dict[object, str] = {}

    @contextmanager
    def piece(self, node: Node, doing: str) -> Iterator[None]:
        """Translate one hook or condition inside this block, and record a refusal as a problem."""
        self.unit.begin(node.full_path, doing)
        try:
            with suppress(Unreachable):
                yield
        except (Untranslatable, RecursionError) as error:
            place = getattr(error, "place", None)
            reason = (
                str(error)
                if isinstance(error, Untranslatable)
                else "this is nested too deeply. Split it into several functions."
            )
            line = self.unit.problem(reason, place)
            self.problems.setdefault((place, reason) if place else line, line)

    def has_hook(self, node: Node, hook: str) -> bool:
        return hook in self.placement.blueprints[node].hooks

    def call_hook(
        self, node: Node, hook: str, use: Callable[[Operand], object], *more: Operand
    ) -> None:
        data = self.placement.data.get(node)
        if data is None:
            state = constant(self.placement.blueprints[node].shared)
        else:
            state = Operand(InColumns(data.record, data.columns, "self"))
        self.unit.call_then(use, get_attribute(self.unit, state, hook), self.ctx, *more)

    def question(self, move: Move) -> int:
        return self.questions.setdefault(move, FIRST_MOVE + 2 * len(self.questions))

    def action(self, subject: object, name: str) -> str:
        """Return the code that calls an action."""
        word, number = self.actions[subject, name]
        return f"call(agent, {attribute('actions', FIXED, word, 'i8')}, {number})"

    def return_unless_nothing(self, code: str) -> None:
        result = self.unit.run(code)
        self.unit.body.append(Block(result, [Effect(f"return {result}")]))

    def return_if_failed(self, code: str) -> str:
        result = self.unit.run(code)
        self.unit.body.append(Block(f"{result} < 0", [Effect(f"return {result}")]))
        return result

    def body_of(self, write: Callable[[], object]) -> Statements:
        with self.unit.inside([], 0) as body:
            write()
        return body

    def define(self, name: str, body: Statements) -> None:
        lines = [f"def {name}(agent: AgentRef, number: int) -> int:", *lines_of(tidied(body))]
        self.functions[name] = "\n".join([*lines, "    return NOTHING"])

    def call_of(self, stem: str, body: Statements) -> str:
        """Define `body` as a function that is compiled apart, and return the code that calls it."""
        name = f"{stem}_{len(self.functions)}"
        self.define(name, body)
        return f"call(agent, {self.table.function(name)}, 0)"

    def by_member(
        self,
        machine: Node,
        write: Callable[[Node], object],
        has_code: Callable[[Node], object] = bool,
    ) -> None:
        """Write a branch on which member of `machine` is on top, with `write(member)` in each case.

        A member that has no code but that of its own members is replaced by those, as one choice
        among many is mispredicted less than two among few.
        """

        def members_of(node: Node) -> Iterator[Node]:
            for each in node.children.values():
                yield from members_of(each) if each.has_stack and not has_code(each) else [each]

        def call_group(group: list[Case]) -> None:
            if size_of([body for _, body in group]):
                self.return_unless_nothing(self.call_of("members", by_ranges(leaf, group)))

        leaf = self.placement.leaf[lane_of(machine)].code
        cases: list[Case] = [
            (each.index, [Comment(each.full_path), self.body_of(partial(write, each))])
            for each in members_of(machine)
        ]
        groups = in_groups(cases)
        if len(groups) > 1 or depth_of([body for _, body in cases]) > _MAX_DEPTH:
            cases = [(group[0][0], self.body_of(partial(call_group, group))) for group in groups]
        self.unit.body.append(by_ranges(leaf, cases))


def size_of(body: Statements) -> int:
    """How many statements there are, not counting the `if`s, which may be empty."""
    return sum(not isinstance(each, Block) for each in walk(body))


def in_groups(cases: Sequence[Case]) -> list[list[Case]]:
    groups: list[list[Case]] = []
    room = 0
    for case in cases:
        size = size_of(case[1])
        if size > room or not groups:
            groups.append([])
            room = MAX_STATEMENTS
        groups[-1].append(case)
        room = max(room - size, 0)
    return groups


def by_ranges(number: str, cases: Sequence[Case]) -> Statements:
    """Return code that runs the last case whose first number is not above `number`."""
    if len(cases) == 1:
        return cases[0][1]
    # A chain is mispredicted once at most, and a balanced tree at every other level.
    split = 1 if len(cases) <= _MAX_CHAIN else len(cases) // 3
    low, high = by_ranges(number, cases[:split]), by_ranges(number, cases[split:])
    return [Block(f"{number} < {cases[split][0]}", low, high)]
