"""How the reference's choices pick."""

from tests.model.spec import End
from tests.model.tasks import Tasks
from tests.model.ticks import spent


class Choices(Tasks):
    def tick_choice(self, live, dt):
        for node in live.node.members:
            self.sample_in_tick(node.option.when, live, dt)
        with self.earlier_by(dt):
            if self.is_time_to_pick(live, dt):
                self.pick(live)
        if live.ending:
            return dt
        (step,) = live.members
        left = self.tick_as_step(step, dt)
        if self.is_new(step) or not step.ended():
            return spent(dt)
        live.ending = step.ended()
        return left

    def is_time_to_pick(self, live, dt):
        """It scores again at the start of the time in which `every` runs out."""
        every = live.node.choosing.every
        if live.members and (every is None or dt is None):
            return False
        if not live.members:
            live.scored = dt or 0
        else:
            live.scored += dt
            if live.every is None:  # reading it raised
                live.every = self.duration(every)
            if live.scored < live.every:
                return False
            live.scored = live.every and live.scored % live.every
        live.every = None
        live.every = self.duration(every)
        return True

    def pick(self, live):
        choosing = live.node.choosing
        running = live.members[0].node if live.members else None
        scores = {node: self.score(live, node, node is running) for node in live.node.members}
        scores = {node: score for node, score in scores.items() if score > 0}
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
        plan = self.plan_step(live, node)
        if self.is_vetoed(plan):
            return
        if node:
            picks.append(node)
            self.carry_out(plan)
        else:
            live.ending = End(False)

    def score(self, live, node, is_running):
        """An option's score, or 0 if it is out."""
        if not is_running and self.is_cooling(node.name, node.option.cooldown):
            return 0
        if not self.holds(node.option.when, live, (live, "task")):
            return 0
        score = self.number(node.option.score)
        return score if score > 0 and (is_running or self.plan_step(live, node)) else 0

    def winner(self, scores, by):
        if by == "score" or len(scores) == 1:
            return max(scores, key=scores.get)
        mark = self.stream.draw() * float(sum(scores.values()))
        for node, score in scores.items():
            mark -= float(score)
            if mark < 0:
                return node
        raise AssertionError
