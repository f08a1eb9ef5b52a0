"""All that is worked out once for a machine and a context."""

from typing import Any

from attrs import frozen

from aikit.chart.build import Chart
from aikit.chart.nodes import Move, Node
from aikit.chart.routes import plan_entry
from aikit.crowd.storage.context import Context
from aikit.crowd.storage.placement import Placement
from aikit.crowd.storage.table import WordTable
from aikit.crowd.support import MAX_STATES, unsupported
from aikit.crowd.writing.actions import write_actions
from aikit.crowd.writing.events import write_hearing
from aikit.crowd.writing.ticks import write_tick
from aikit.crowd.writing.writer import ChartWriter
from aikit.engine.tooling import Runnable, Runtime, program_of
from aikit.errors import DefinitionError, list_problems


@frozen(eq=False)
class CrowdProgram:
    """The generated source for one machine and context. `ChartWriter` describes the tables."""

    machine: Runnable[Any]
    runtime: Runtime  # the engine's, as it was when the crowd was made
    chart: Chart
    context: Context
    placement: Placement
    table: WordTable
    source: str
    moves: list[Move]  # in the order of their questions
    actions: dict[tuple[object, str], tuple[int, int]]
    staged: dict[tuple[Move, Node], int]
    sampled: list[int]


def write_program(machine: Runnable[Any], context: Context, table: WordTable) -> CrowdProgram:
    """Generate a crowd's program, or raise one `DefinitionError` with all that it cannot run."""
    runtime = program_of(machine).runtime
    chart = runtime.chart
    subject, problems = f"machine {machine.name!r}, as a crowd,", list(unsupported(chart))
    if len(chart.nodes) > MAX_STATES or chart.stages:
        raise DefinitionError(list_problems(subject, problems))
    try:
        plan_entry(chart.root)
    except DefinitionError as error:
        problems.append(str(error))
    placement = Placement(chart, table, draws=chart.draws or context.me is not None)
    if placement.problems:
        raise DefinitionError(list_problems(subject, problems + placement.problems))

    writer = ChartWriter(machine, chart, context, placement, table)
    write_actions(writer)
    write_tick(writer)
    write_hearing(writer)
    problems += [*writer.problems.values(), *dict.fromkeys(writer.unit.trace.problems())]
    if problems:
        raise DefinitionError(list_problems(subject, problems))
    source = "\n\n\n".join(writer.functions.values()) + "\n"
    tables = list(writer.questions), writer.actions, writer.staged, [*writer.sampled.values()]
    return CrowdProgram(machine, runtime, chart, context, placement, table, source, *tables)
