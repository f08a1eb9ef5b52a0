"""`to_mermaid` and `to_dot`: a machine as a diagram, or a brain as its machine with its place."""

from typing import Any

from aikit.chart.blueprint import FunctionState
from aikit.chart.definition import Definition
from aikit.chart.nodes import Node
from aikit.debug.diagram import dot, mermaid
from aikit.debug.diagram.model import Diagram, Highlight, global_note, shown
from aikit.engine.tooling import Brain, chart_in, chart_of, configuration_of, instance_of
from aikit.errors import DefinitionError, WrongTypeError
from aikit.states import label

# JupyterLab's limit. Past it, Mermaid draws an error in place of the diagram.
_MAX_CHARACTERS = 100_000


def to_mermaid(subject: Definition[Any] | Brain[Any], /) -> str:
    """Return Mermaid text that draws a machine, or a brain with its active states marked.

    Nothing is run or frozen. Commands that hooks return are not drawn. A machine that could not
    start raises its `DefinitionError`.

    - A box's note gives its kind of task, its global state, and its `react` and `defer` rules.
    - `(for 0.5)`, `(until ...)` and `(on ...)` say what ends a step. `(needs a token)` and
      `(claims an item)` stand for `limit` and `claim`.
    - `ANY` is whichever member of its box is on top. A dotted arrow leads to a history's default.
    - The pop of a `require` is not drawn. Any other leads to `resume`, since only a running brain
      knows what lies below.
    - A caption ends with the options that are not at their defaults. A name with a control
      character, or with a space at either end, is quoted as in Python.

    The text is a flowchart, because Mermaid's state diagrams have one kind of arrow and no history.
    A notebook gets it as `text/vnd.mermaid`, up to JupyterLab's limit of 100,000 characters. A
    front end that does not know that type shows the `repr`.
    """
    # Once an arrow crosses a border, Mermaid 11 piles up captions and runs arrows through states.
    return mermaid.write(_diagram(subject, "to_mermaid", crossing=False))


def to_dot(subject: Definition[Any] | Brain[Any], /) -> str:
    """Return Graphviz text that draws a machine, or a brain with its active states marked.

    Nothing is run or frozen. Commands that hooks return are not drawn. A machine that could not
    start raises its `DefinitionError`.

    The picture is that of `to_mermaid`, but an arrow crosses the borders of boxes, and forks for
    targets in several regions. It runs downwards; for left to right, give `dot` `-Grankdir=LR`.
    """
    return dot.write(_diagram(subject, "to_dot", crossing=True))


def mimebundle(subject: Definition[Any] | Brain[Any]) -> dict[str, str]:
    """Return what a notebook displays: the diagram, or else the reason that there is none."""
    try:
        text = to_mermaid(subject)
    except DefinitionError as error:
        return {"text/plain": str(error)}
    if len(text) > _MAX_CHARACTERS:
        return {"text/plain": f"{subject!r} is too large for Mermaid. Use aikit.debug.to_dot."}
    return {"text/vnd.mermaid": text}


def _diagram(subject: object, caller: str, *, crossing: bool) -> Diagram:
    if isinstance(subject, Definition):
        return Diagram(chart_of(subject), {}, None, crossing=crossing)
    if not isinstance(subject, Brain):
        raise WrongTypeError(
            f"{caller}({label(subject)}): give a StateMachine, a Parallel or a Brain."
        )
    chart = chart_in(configuration_of(subject))
    notes = [] if subject.name == chart.root.name else [f"brain: {shown(subject.name)}"]
    if not subject.running:
        return Diagram(chart, {}, [*notes, "stopped"], crossing=crossing)
    # `set_global` may have replaced the one that was declared.
    state = instance_of(subject, chart.root)
    if state is not None:
        notes.append(global_note(state.declared if isinstance(state, FunctionState) else state))
    statuses: dict[Node, Highlight] = {
        part.node: "awake" if awake else "suspended"
        for part, awake in configuration_of(subject).walk()
        if part.node.parent
    }
    return Diagram(chart, statuses, notes, crossing=crossing)
