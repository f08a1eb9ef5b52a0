"""What a crowd does not run. Each such feature is refused by its name."""

from collections.abc import Iterator
from enum import Enum, Flag

from aikit.chart.build import Chart
from aikit.chart.nodes import Node, Rule

MAX_STATES = 10_000
HISTORY = "a crowd does not run history. Push over the machine instead."


def rules_of(chart: Chart) -> list[Rule]:
    return [*chart.rules.values(), *chart.reactions.values()]


def unsupported(chart: Chart) -> Iterator[str]:
    """Yield a message for each part of the chart that a crowd would not run as a brain does."""
    if len(chart.nodes) > MAX_STATES:
        yield (
            f"it has {len(chart.nodes):,} states, and a crowd compiles up to {MAX_STATES:,}. Use a "
            "World."
        )
    if chart.settle:
        yield (
            f"{chart.root.name}: a crowd does not run settle=True. Give each chain of rules one "
            "rule that goes to its end, or use a World."
        )
    for node in chart.nodes.values():
        yield from (f"{node.full_path}: {problem}" for problem in _in_node(node))
    for rule in rules_of(chart):
        yield from (f"{rule.owner.full_path}: {rule.text}: {problem}" for problem in _in_rule(rule))


def _in_node(node: Node) -> Iterator[str]:
    for limit in node.limits:
        what = "claims" if limit.is_claim else "tokens, which limit() takes"
        yield f"a crowd does not run {what}. Count in a shared array."
    if node.is_task and not (node.parent and node.parent.in_task):
        yield f"a crowd does not run tasks, such as this {node.stages[0].kind.name}. Use rules."
    if node.failing:
        yield "a crowd does not run outcomes, such as failing=. Use final=, and is_in()."
    if any(target.history for target in node.initial):
        yield HISTORY


def _in_rule(rule: Rule) -> Iterator[str]:
    if rule.requirement and rule.op == "push":
        yield "a crowd does not run requirements. Write a push and a pop."
    if rule.op == "defer":
        yield "a crowd does not run defer(). Note the event in a field, with react()."
    if any(target.history for move in rule.moves for target in move.targets):
        yield HISTORY
    for on in rule.on:
        if isinstance(on, type) and (issubclass(on, Flag) or not issubclass(on, Enum)):
            yield f"a crowd does not run class events, such as {on.__name__}. Use text or an enum."
