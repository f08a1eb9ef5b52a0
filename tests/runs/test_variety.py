"""A comparison shows nothing about what the generated runs never do."""

from collections import Counter
from functools import cache

import pytest

from aikit import tasks
from aikit.saves import save
from tests.runs.generator import generate
from tests.runs.vocabulary import RULES, build
from tests.runs.ways import Interrupted, Way
from tests.world.test_sleep import is_asleep

# Names that are no form of task, and `act`, which is for turns.
NOT_FORMS = {"Script", "Task", "Wait", "next_tick", "act"}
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
ONLY_UNTIMED = {"require", "update", "raised", "a paced brain", "a fact", "an alarm"}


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
            "a fact": brain.ctx.threats,
            "an alarm": brain.ctx.alarm,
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
    cases = (case for case in map(generate, range(240)) if case.is_timed == is_timed)
    return Counter(feature for case in cases for feature in features_of(case))


@pytest.mark.slow
@pytest.mark.parametrize("is_timed", [True, False], ids=["timed", "polled"])
def test_each_feature_is_in_several_cases(is_timed):
    wanted = IN_EVERY_KIND - ONLY_UNTIMED if is_timed else IN_EVERY_KIND | ONLY_UNTIMED
    assert {name: counts(is_timed)[name] for name in wanted if counts(is_timed)[name] < 2} == {}


class Napping(Way):
    """It notes how much the brains sleep, and what finds them asleep or wakes them."""

    def __init__(self):
        self.met = Counter()

    def begin(self, case, machine):
        game = super().begin(case, machine)
        tick, apply = game.tick, game.apply

        def noting_tick(dt):
            sleepers = [brain for brain in game.world if is_asleep(brain)]
            self.met.update({"ticks": len(game.world), "ticks asleep": len(sleepers)})
            self.met["a paced sleeper"] += case.paces[0] > 1 and game.world["ana"] in sleepers
            before = [each.ctx.alarm for each in sleepers]
            tick(dt)
            for brain, alarm in zip(sleepers, before, strict=True):
                if any(line[0] == brain.name for line in game.log):
                    self.met["a key expires"] += alarm and not brain.ctx.alarm
                    self.met["another's hook writes"] += brain.ctx.alarm and not alarm
            game.collect_hooks()

        def noting_input(line):
            sleepers = [brain for brain in game.world if is_asleep(brain)]
            apply(line)
            words = line.split()
            has_woken = not all(map(is_asleep, sleepers))
            if words[0] == "post":
                self.met["post"] += bool(sleepers)
            else:
                self.met[words[2 if words[0] == "write" else 0]] += has_woken

        game.tick, game.apply = noting_tick, noting_input
        return game

    def pause(self, game, is_long):
        self.met["a reload" if is_long else "a restore"] += any(map(is_asleep, game.world))


@pytest.mark.slow
def test_brains_really_sleep_and_are_woken_in_every_way():
    way = Napping()
    for case in map(generate, range(1, 300, 3)):
        way.play(case, build(case.machine))
    wanted = ["alarm", "flip", "move", "post", "send", "pace", "a reload", "a restore"]
    wanted += ["a paced sleeper", "a key expires", "another's hook writes"]
    assert {name: way.met[name] for name in wanted if way.met[name] < 2} == {}
    assert way.met["ticks asleep"] > way.met["ticks"] / 4


def test_a_seed_always_gives_the_same_case():
    assert str(generate(7)) == str(generate(7)) != str(generate(9))
