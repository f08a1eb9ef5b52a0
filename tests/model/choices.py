"""How the reference's choices pick."""

from functools import partial
from math import inf

from tests.model.spec import End
from tests.model.tasks import Tasks


class Choices(Tasks):
    def check_choice(self, live, since):
        for node in live.node.members:
            self.sample_in_tick(node.option.when, live)
        if not live.members:
            self.go_on_at(since, live, len(live.layers), partial(self.score_now, live))
        else:
            self.await_scoring(live, since)
            self.check_member(live.members[0], since)

    def await_scoring(self, live, since):
        if self.window and live.next_scoring <= self.horizon(live):
            moment, self.has_timers = max(live.next_scoring, since), True
            self.schedule(moment, live, len(live.layers), partial(self.score_now, live))

    def score_now(self, live):
        if live.members:
            self.failures[live.name] = []
        live.every = self.duration(live.node.choosing.every)
        live.next_scoring = inf if live.every is None else self.time + live.every
        if live.every:
            self.await_scoring(live, self.time)
        self.pick(live)

    def note_outcome(self, live, node, ending):
        failures = self.failures.setdefault(live.name, [])
        if ending.succeeded:
            failures.clear()
        elif live.node.choosing.by == "score" and node.option.cooldown is None:
            failures[:] = [*(each for each in failures if each is not node), node]

    def pick(self, live):
        choosing = live.node.choosing
        running = live.members[0].node if live.members else None
        scores = {node: self.score(live, node, node is running) for node in live.node.members}
        scores = {node: score for node, score in scores.items() if score > 0}
        failures = self.failures.setdefault(live.name, [])
        while scores and all(node in failures for node in scores):
            del failures[0]
        scores = {node: score for node, score in scores.items() if node not in failures}
        picks = self.picks.setdefault(live.name, [])
        barred = picks[-choosing.no_repeat :] if choosing.no_repeat else []
        while scores and all(node in barred and node is not running for node in scores):
            barred = barred[1:]
        scores = {n: score for n, score in scores.items() if n not in barred or n is running}
        if running in scores:
            bar = scores[running] + self.number(choosing.margin)
            scores = {node: score for node, score in scores.items() if score > bar}
            if not scores:
                return
        node = self.winner(scores, choosing.by) if scores else None
        if self.is_vetoed(self.plan_step(live, None)):
            return
        if not node:
            self.end(live, len(live.layers), End(False))
        else:
            self.switch(live, node)

    def switch(self, live, node):
        if self.is_held_up(live, len(live.layers)):
            return
        if live.members and self.cut_short(live.members[0]):
            self.schedule(self.time, live, len(live.layers), partial(self.switch, live, node))
        else:
            self.enter_step(live, node)

    def score(self, live, node, is_running):
        """An option's score, or 0 if it is out."""
        if not is_running and self.is_cooling(node.name, node.option.cooldown):
            return 0
        if not self.holds(node.option.when, live, (live, "task")):
            return 0
        score = self.number(node.option.score)
        return score if score > 0 and (is_running or self.can_enter(live, node)) else 0

    def winner(self, scores, by):
        if by == "score" or len(scores) == 1:
            return max(scores, key=scores.get)
        mark = self.stream.draw() * float(sum(scores.values()))
        for node, score in scores.items():
            mark -= float(score)
            if mark < 0:
                return node
        raise AssertionError
