"""Chart coverage: the states and rules that a test run never reached."""

from typing import Any, Self

from aikit.chart.definition import Definition
from aikit.chart.nodes import Move, Node, Rule
from aikit.engine.runtime import runtime_of
from aikit.errors import UsageError, WrongTypeError
from aikit.states import label


class Coverage:
    """Inside `with`, notes what every brain of a machine enters and fires, whoever started it.

    Give the machine that brains are started on; it is checked and frozen, as by `start`. Entering
    the block again adds to the record.
    """

    def __init__(self, machine: Definition[Any]) -> None:
        if not isinstance(machine, Definition):
            raise WrongTypeError(f"Coverage({label(machine)}): give a machine.")
        self._runtime = runtime_of(machine)
        self._chart = self._runtime.chart
        self._entered: set[Node] = set()
        self._fired: set[Rule | None] = set()

    def __enter__(self) -> Self:
        if self._note in self._runtime.witnesses:
            raise UsageError(f"coverage of {self._chart.root.name!r} is on already. Enter it once.")
        self._runtime.set_witnesses((*self._runtime.witnesses, self._note))
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._runtime.set_witnesses(tuple(w for w in self._runtime.witnesses if w != self._note))

    @property
    def missed_states(self) -> tuple[str, ...]:
        """The paths of the states and nested machines that no brain entered."""
        nodes = self._chart.nodes.items()
        return tuple(path for path, node in nodes if node.parent and node not in self._entered)

    @property
    def missed_rules(self) -> tuple[str, ...]:
        """The rules that never fired, each by its name, else by what it joins."""
        return tuple(key for key, rule in self._chart.rules.items() if rule not in self._fired)

    def assert_complete(self) -> None:
        """Fail with the report if anything was missed."""
        __tracebackhide__ = True
        if self.missed_states or self.missed_rules:
            raise AssertionError(str(self))

    def __str__(self) -> str:
        states, rules = len(self._chart.nodes) - 1, len(self._chart.rules)
        missed_states, missed_rules = self.missed_states, self.missed_rules
        lines = [
            f"{self._chart.root.name}: {states - len(missed_states)} of {states} states entered, "
            f"{rules - len(missed_rules)} of {rules} rules fired",
            *(f"never entered: {path}" for path in missed_states),
            *(f"never fired: {key}" for key in missed_rules),
        ]
        return "\n  ".join(lines)

    def _note(self, entered: tuple[Node, ...], move: Move | None) -> None:
        self._entered.update(entered)
        self._fired.add(move.rule if move else None)
