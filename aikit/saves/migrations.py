"""Bringing the data of an older save to today's format, before it is read.

Format 2 only added to format 1. Format 3 keeps a task's timers as moments and not as sums, what a
task remembers as its notes, and the time that a paced brain is owed with the brain.
"""

from typing import Any

from aikit.saves.places import SaveError


def upgraded(subject: str, content: Any, version: int) -> Any:
    """Convert the content of a save to format 3. What was given is not changed."""
    if version >= 3:
        return content
    try:
        if subject == "brain":
            return _brain(content, 0.0)
        if subject == "world" and isinstance(content["agents"], list):
            return {**content, "agents": [_agent(each) for each in content["agents"]]}
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise SaveError(
            f"the save is not laid out as format {version} is ({error!r}). It is damaged."
        ) from None
    return content


def _agent(old: dict[str, Any]) -> dict[str, Any]:
    agent = {**old, "brain": _brain(old["brain"], old["owed"])}
    del agent["owed"]
    return agent


def _brain(old: dict[str, Any], owed: float) -> dict[str, Any]:
    tasks, now = {**old.get("tasks", {})}, old["time"]
    woke, progress = tasks.pop("woke", {}), tasks.pop("progress", {})
    awake = {state["path"] for state in old["states"] if state["awake"]}
    clocks, notes = {}, {}
    for key in {**woke, **progress}:
        used, rounds = (progress.get(key, {}).get(name, 0) for name in ("used", "rounds"))
        is_awake = key.rpartition(": ")[0] in awake
        # A stage that was entered or resumed since the last tick is owed only the time since then.
        clocks[key] = woke.get(key, now - owed) - used if is_awake else used
        if rounds:
            notes[key] = {"rounds": rounds}
    for path, picks in tasks.pop("picks", {}).items():
        notes[f"{path}: choice"] = {"picks": picks}
    if owed:
        tasks["owed"] = min([owed, *(now - moment for moment in woke.values())])
    # These formats cannot tell whether an inner machine had a global state, so assume it did.
    states = [{**each, "has_global": True} for each in old["states"]]
    return {**old, "states": states, "tasks": {**tasks, "clocks": clocks, "notes": notes}}
