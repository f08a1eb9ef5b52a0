"""How the reference runs a script: as a list of things to await, with no coroutine."""

from contextlib import contextmanager

from attrs import define

from tests.model.agent import attempt
from tests.model.choices import Choices
from tests.model.configuration import Layer
from tests.model.luck import shown
from tests.model.spec import Boom, End, Move
from tests.model.tasks import MOST_ROUNDS
from tests.model.ticks import spent


@define
class Run:
    passed: int = 0  # how many awaits it has behind it
    wait: Layer | None = None  # None while it awaits the next tick


class Scripts(Choices):
    def tick_script(self, live, dt):
        is_fresh = not live.run  # whether it has come to its await in this tick
        if is_fresh:
            with self.earlier_by(dt), self.failing_if_it_raises(live):
                live.run = Run()
                self.function("run", live.name)
                self.next_await(live)
        began, rounds = {}, 0  # for each await, the time that was left when it began
        while dt is not None and live.run and not live.ending:
            wait, place = live.run.wait, live.run.passed % len(live.node.program.awaits)
            if place in began:
                rounds += 1
                if rounds == MOST_ROUNDS or not 0 < dt < began[place]:
                    break
            began[place] = dt + (wait.used if wait else 0)
            if wait:
                found = self.tick_wait(wait, dt)
            else:
                found = (dt or not is_fresh) and (End(True), shown(dt), 0)
            if not found:
                break
            ending, value, dt = found
            with self.earlier_by(dt):
                self.wake(live, ending, value)
            is_fresh = True
        return dt if live.ending else spent(dt)

    def tick_wait(self, wait, dt):
        """How it ends, with what value, and the time that is left; or None."""
        inside = self.inside(wait, dt)
        if found := self.verdict(wait, inside, dt - inside, in_script=True):
            return *found, dt
        wait.used += inside
        if wait.used == wait.seconds:
            return End(True), None, dt - inside
        return (End(False), "timeout", dt - inside) if wait.used == wait.timeout else None

    def wake(self, live, ending, value):
        """Go on from an await that has ended so."""
        wait, live.run.wait = live.run.wait, None
        self.kept = [each for each in self.kept if not wait or each.layer is not wait]
        if not ending.succeeded and value != "timeout":
            live.ending = ending
            return
        with self.failing_if_it_raises(live):
            if wait:
                self.end_step(wait, ending, value)
            if not ending.succeeded and not live.node.program.catches:
                self.close_script(live)
                live.ending = ending
                return
            live.run.passed += 1
            live.count += 1
            self.function("woke", live.name, value)
            self.next_await(live)

    def next_await(self, live):
        run, program = live.run, live.node.program
        if program.laps is None or run.passed < program.laps * len(program.awaits):
            wrap = program.awaits[run.passed % len(program.awaits)]
            run.wait = wrap and Layer(wrap)
            if wrap:
                self.begin(run.wait)
            return
        reply = self.function("return", live.name)
        self.close_script(live)
        if not isinstance(reply, Move):
            live.ending = reply or End(True)
        elif not self.run(self.answer(live, reply)):
            live.ending = End(False)

    @contextmanager
    def failing_if_it_raises(self, live):
        try:
            yield
        except Boom as error:
            errors = [error]
            if live.run:
                attempt(errors, self.close_script, live)
            if live.awake:
                live.ending = End(False)
                self.rest_if_ended(live)
            # What `finally` raises takes the place of what the script's own code had raised.
            is_own = not str(error).endswith(("length", ".ask"))
            raise errors[-1 if is_own else 0] from None

    def close_script(self, live):
        wait, live.run = live.run.wait, None
        self.kept = [each for each in self.kept if not wait or each.layer is not wait]
        self.function("finally", live.name)
