"""A `Program` is what a started machine has that outlasts the reloads of its chart."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from aikit.chart.build import Chart, build_chart
from aikit.chart.definition import Declaration, Definition, declaration_of, layers_of
from aikit.chart.variants import Recipe
from aikit.engine.brain.runtime import Runtime
from aikit.engine.core import Core
from aikit.engine.trace import Subscriber

C_contra = TypeVar("C_contra", contravariant=True)


class Runnable(Definition[C_contra]):
    """A machine as the engine knows it."""

    def __init__(self, declaration: Declaration) -> None:
        super().__init__(declaration)
        self._program: Program | None = None  # from the first start
        # If the machine may be reloaded: every program that has it in its tree.
        self._hosts: WeakKeyDictionary[Program, None] | None = None
        # If it may be reloaded: the variants that have a copy of it, which a reload must make
        # again.
        self._variants: WeakKeyDictionary[Runnable[Any], Recipe] | None = None

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_program": None, "_hosts": None, "_variants": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        waiting = self.__dict__.pop("_waiting", ())
        self.__dict__.update(state)
        for finish_loading in waiting:
            finish_loading()


class Program:
    def __init__(self, machine: Runnable[Any], chart: Chart) -> None:
        self.machine = machine
        self.subscribers: list[Subscriber] = []  # those that follow all its brains
        # Its brains, oldest first. They are only kept track of if a reload may need them.
        self.brains: WeakKeyDictionary[Core, None] | None = None
        self.removed: set[str] = set()  # the paths that reloads have taken away
        self.refusals: dict[str, str] = {}  # by file, why an edit of it has not been reloaded
        # Whether any of its brains has had a context that allows sleep.
        self.has_steady_contexts = False
        self.runtime = Runtime(chart, self)

    def take_charge(self) -> None:
        """Freeze the machines in the chart, and ask to be told when one of them is reloaded."""
        for node in self.runtime.chart.nodes.values():
            for machine in layers_of(node.member):
                if isinstance(machine, Runnable):
                    declaration_of(machine).frozen = True
                    if machine._hosts is not None:
                        machine._hosts[self] = None
                        self.brains = WeakKeyDictionary() if self.brains is None else self.brains


def program_of(machine: Runnable[Any]) -> Program:
    """Return a machine's program. The first call checks the machine and freezes its whole tree."""
    if machine._program is None:
        machine._program = Program(machine, build_chart(machine))
        machine._program.take_charge()
    return machine._program


def make_variant(recipe: Recipe) -> Any:
    """Make a variant, and register it to follow the reloads of each machine that it copied."""
    variant = recipe.make()
    for source in recipe.sources:
        if isinstance(source, Runnable) and source._hosts is not None:
            source._variants = source._variants or WeakKeyDictionary()
            source._variants[variant] = recipe
            variant._hosts = WeakKeyDictionary()
    return variant


def chart_of(machine: Definition[Any]) -> Chart:
    """Return the chart that a machine's brains run. If it has none yet, build one, unfrozen."""
    program = machine._program if isinstance(machine, Runnable) else None
    return program.runtime.chart if program else build_chart(machine)


def when_unpickled(machine: Runnable[Any], then: Callable[[], None]) -> None:
    """Call `then` once `machine` is unpickled. Its rules may lead to brains, which load first."""
    if "_program" in vars(machine):
        then()
    else:
        vars(machine).setdefault("_waiting", []).append(then)
