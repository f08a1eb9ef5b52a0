"""What holds for every turn of a generated machine. TURN_MACHINES sets how many there are."""

import os
from collections import Counter
from functools import cache
from math import ceil

import pytest

from tests.runs import ways
from tests.runs.cases import shrunk
from tests.runs.comparing import compare
from tests.runs.turn_games import InTurns, TurnGenerator, build

SEEDS = range(int(os.environ.get("TURN_MACHINES", 120)))
STRIDE = 3
WATCHING = (ways.Observed, ways.Recorded, ways.Questioned)
INTERRUPTING = (ways.RestoredInPlace, ways.RestoredAfresh, ways.Copied, ways.Pickled)


@cache
def cases():
    return [TurnGenerator(seed).case() for seed in SEEDS]


def hooks_of(case):
    """Each entry is an agent, its time, a verb and details; or else marks a round or an error."""
    return InTurns().play(case, build(case.machine)).hooks


@cache
def plain_runs():
    return [(case, hooks_of(case)) for case in cases()]


def has_call(case, function):
    return any(each.function == function for each in case.machine.walk())


def check_all(faults_in):
    for case, hooks in plain_runs():
        if any(faults_in(case, hooks)):
            small = shrunk(case, lambda each: any(try_to(faults_in, each)))
            pytest.fail(f"{next(faults_in(small, hooks_of(small)))}\n{small}", pytrace=False)


def try_to(faults_in, case):
    try:
        return list(faults_in(case, hooks_of(case)))
    except Exception:  # A smaller case may be no machine at all.
        return []


@pytest.mark.slow
def test_the_machines_act_are_refused_and_have_every_kind_of_timer_run_out():
    entries = [entry for _, hooks in plain_runs() for entry in hooks if len(entry) > 3]
    verbs = Counter(entry[2] for entry in entries)
    rung = Counter(entry[4] for entry in entries if entry[2] == "rings")
    assert min(verbs[each] for each in ("performed", "refused", "suspend")) > 20, verbs
    assert min(rung[each] for each in ("seconds", "timeout", "after", "cooldown")) > 5, rung


@pytest.mark.slow
def test_a_turn_ends_and_has_at_most_one_action_after_which_nothing_updates():
    def faults_in(case, hooks):
        acted_at, later = {}, []
        for entry in hooks:
            match entry:
                case ("round", "begins"):
                    acted_at, later = {}, []
                case (agent, time, "tries" | "update", *_) if acted_at.get(agent) == time:
                    yield f"{entry} comes after the turn's action"
                case (agent, time, "performed", _):
                    acted_at[agent] = time
                case (agent, time, "update", *_):
                    later.append((agent, time))
                case ("round", "ends", *clocks) if set(clocks) & set(later):
                    yield f"a state has updated after the clock advanced to {clocks}"

    check_all(faults_in)


def test_every_timer_counts_whole_turns():
    def faults_in(case, hooks):
        # A turn goes by without an action after an exception, or while a goal is stalled.
        has_raised = any(entry[0] == "raised" for entry in hooks)
        has_restarted = any(line.startswith(("restart", "hire")) for _, line in case.inputs)
        actions, rung_at = Counter(), {}
        for entry in hooks:
            match entry:
                case (_, float(time), *_) if not time.is_integer():
                    yield f"{entry} is not at a whole turn"
                case (agent, _, "enter", name, *_):
                    actions[agent, name] = 0
                case (agent, _, "performed", name):
                    actions[agent, name] += 1
                case (agent, time, "rings", name, "cooldown", length):
                    passed = time - 1 - rung_at.get((agent, name), -length - 1)
                    if passed < length and not has_restarted:
                        yield f"{entry} comes after a rest of {passed} turns"
                    rung_at[agent, name] = time
                case (agent, _, "rings", name, kind, length):
                    may_idle = has_raised or (kind == "after" and has_call(case, "require"))
                    count = actions[agent, name]
                    if count > ceil(length) or (count < ceil(length) and not may_idle):
                        yield f"{entry} comes after {count} actions"

    check_all(faults_in)


@pytest.mark.slow
@pytest.mark.parametrize("base", [*WATCHING, *INTERRUPTING], ids=lambda base: base.__name__)
def test_watching_or_a_save_between_any_two_turns_changes_nothing(base):
    way = type(base.__name__, (base, InTurns), {})()

    def faults_in(case, hooks=None):
        machine = build(case.machine)
        found = compare(way, InTurns().play(case, machine), way.play(case, machine))
        return (f"{each.kind} differ:\n{each.details}" for each in found)

    # These cost the most, so each way gets its own share of the machines.
    for case in cases()[len(base.__name__) % STRIDE :: STRIDE]:
        if any(faults_in(case)):
            small = shrunk(case, lambda each: any(try_to(faults_in, each)))
            pytest.fail(f"{next(faults_in(small))}\n{small}", pytrace=False)
