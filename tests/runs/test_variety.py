"""A comparison shows nothing about what the generated runs never do."""

from collections import Counter
from functools import cache

import pytest

from aikit import tasks
from aikit.saves import save
from tests.runs.generator import generate
from tests.runs.vocabulary import RULES, build
from tests.runs.ways import Interrupted

# Names that are no form of task, or that a form is made of.
NOT_FORMS = {"Script", "Task", "Wait", "next_tick"}
FORMS = {*tasks.__all__} - NOT_FORMS | {"script", "machine", "parallel", *RULES}
OPTIONS = {
    *("seconds", "timeout", "until", "fail_if", "on", "future", "do", "otherwise", "make"),
    *("every", "margin", "by", "no_repeat", "cooldown", "restart", "global_state", "settle"),
}
HOOKS = {"enter", "exit", "suspend", "resume", "handle", "woke", "end", "make"}
HOOKS |= {"call", "do", "otherwise", "react", "leave"}
# What must be going on at some of the moments when a run is saved, copied or reloaded.
AT_A_PAUSE = {"a stack", "regions", "a token", "a claim", "a script", "a kept event"}
IN_EVERY_KIND = FORMS | OPTIONS | HOOKS | AT_A_PAUSE | {"computed times", "a timeout in a script"}
ONLY_UNTIMED = {"require", "update", "raised", "a paced brain"}


class Sampled(Interrupted):
    def __init__(self):
        self.met = set()

    def interrupt(self, game, is_long):
        hooks = [line for line in game.record.hooks if line[0] == "ana"]
        scripts = {x.arguments[0] for x in game.case.machine.walk() if x.function == "script"}
        brain = game.world["ana"]
        features = {
            "a stack": len(brain.stack) > 1,
            "regions": len(brain.active) > 1,
            "a token": game.tokens.free < game.tokens.capacity,
            "a claim": game.beds.free < len(game.bed_names),
            "a script": any(brain.is_in(name) for name in scripts),
            "a kept event": keeps_an_event(brain),
            "a paced brain": hooks and game.case.paces[0] > 1,
        }
        self.met.update(name for name, is_met in features.items() if is_met)


def keeps_an_event(brain):
    return bool(save(brain)["brain"].get("tasks", {}).get("events"))


def features_of(case):
    way = Sampled()
    record = way.play(case, build(case.machine))
    met = way.met
    for call in case.machine.walk():
        met.update([call.function, *call.options])
        if call.function in ("repeat", "retry") and isinstance(call.arguments[1], str):
            met.add("computed times")
    for line in record.hooks:
        met.add("raised" if line[0] == "raised" else line[2].split()[0])
        if line[-1] == "timeout":
            met.add("a timeout in a script")
    return met


@cache
def counts(is_timed):
    cases = (case for case in map(generate, range(200)) if case.is_timed == is_timed)
    return Counter(feature for case in cases for feature in features_of(case))


@pytest.mark.parametrize("is_timed", [True, False], ids=["timed", "polled"])
def test_each_feature_is_in_several_of_a_hundred_cases(is_timed):
    wanted = IN_EVERY_KIND - ONLY_UNTIMED if is_timed else IN_EVERY_KIND | ONLY_UNTIMED
    assert {name: counts(is_timed)[name] for name in wanted if counts(is_timed)[name] < 2} == {}


def test_a_seed_always_gives_the_same_case():
    assert str(generate(7)) == str(generate(7)) != str(generate(9))
