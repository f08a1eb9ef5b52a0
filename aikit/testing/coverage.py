"""Chart coverage: the states and rules that a test run never reached."""

from typing import Any, Self

from aikit.engine.tooling import (
    Core,
    Entered,
    Runnable,
    Subscriber,
    TraceRecord,
    chart_of,
    program_of,
)
from aikit.errors import UsageError, WrongTypeError
from aikit.states import label


class _Tally(Subscriber):
    """Collects the entered paths and the fired rules' keys, which stay valid after a reload."""

    def __init__(self) -> None:
        self.entered: set[str] = set()
        self.fired: set[str] = set()

    def told(self, brain: Core, record: TraceRecord) -> None:
        assert isinstance(record, Entered)
        self.entered.update(node.path for node in record.nodes)
        if record.move and record.move.rule:
            self.fired.add(record.move.rule.key)


class Coverage:
    """Records which states and rules of a machine its brains reach inside a `with` block.

    Give the machine that brains are started on; it is checked and frozen, as by `start`. Entering
    the block again adds to the record, and entering it while it is on raises `UsageError`.
    Nested machines are counted with their root. Outside the block, it costs nothing.

    >>> from aikit import StateMachine
    >>> door = StateMachine("door", "shut", "open")
    >>> door.go("shut", to="open", on="knock")
    >>> with Coverage(door) as coverage:
    ...     brain = door.start(None)
    >>> print(coverage)
    door: 1 of 2 states entered, 0 of 1 rules fired
      never entered: open
      never fired: go shut -> open on 'knock'
    """

    def __init__(self, machine: Runnable[Any]) -> None:
        if not isinstance(machine, Runnable):
            raise WrongTypeError(f"Coverage({label(machine)}): give a machine.")
        self._machine, self._tally = machine, _Tally()
        self._subscribers = program_of(machine).subscribers

    def __enter__(self) -> Self:
        if self._tally in self._subscribers:
            raise UsageError(f"coverage of {self._machine.name!r} is on already. Enter it once.")
        self._subscribers.append(self._tally)
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._subscribers.remove(self._tally)

    @property
    def missed_states(self) -> tuple[str, ...]:
        """The paths of the states and nested machines that no brain entered."""
        nodes = chart_of(self._machine).nodes
        return tuple(path for path in nodes if path and path not in self._tally.entered)

    @property
    def missed_rules(self) -> tuple[str, ...]:
        """The rules that never fired, each by its name, or else as in "go shut -> open"."""
        chart = chart_of(self._machine)
        return tuple(
            key for key in (*chart.rules, *chart.reactions) if key not in self._tally.fired
        )

    def assert_complete(self) -> None:
        """Raise `AssertionError`, with the report, if any state or rule was missed."""
        __tracebackhide__ = True
        if self.missed_states or self.missed_rules:
            raise AssertionError(str(self))

    def __str__(self) -> str:
        chart = chart_of(self._machine)
        states, rules = len(chart.nodes) - 1, len(chart.rules) + len(chart.reactions)
        missed_states, missed_rules = self.missed_states, self.missed_rules
        lines = [
            f"{chart.root.name}: {states - len(missed_states)} of {states} states entered, "
            f"{rules - len(missed_rules)} of {rules} rules fired",
            *(f"never entered: {path}" for path in missed_states),
            *(f"never fired: {key}" for key in missed_rules),
        ]
        return "\n  ".join(lines)
