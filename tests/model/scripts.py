"""How the reference runs a script: as a list of things to await, with no coroutine."""

from contextlib import contextmanager
from functools import partial

from attrs import Factory, define

from tests.model.agenda import Item
from tests.model.agent import attempt
from tests.model.choices import Choices
from tests.model.configuration import Layer
from tests.model.luck import shown
from tests.model.spec import Boom, End, Move


@define
class Run:
    passed: int = 0  # how many awaits it has behind it
    wait: Layer | None = None  # None while it awaits the next tick
    began: dict = Factory(dict)  # for each await, the moment and the tick when it last came to it


class Scripts(Choices):
    def check_script(self, live, since):
        depth = len(live.layers)
        if not live.run:
            self.go_on_at(since, live, depth, partial(self.start_script, live))
        elif self.window and live.run.wait:
            self.check_wait(live, live.run.wait, since, depth, partial(self.wake, live))
        elif self.window:
            wake = partial(self.wake_with_time, live, since)
            self.schedule(self.horizon(live), live, depth, wake, "update")

    def start_script(self, live):
        with self.failing_if_it_raises(live):
            live.run = Run()
            self.function("run", live.name)
            reply = self.next_await(live)
        self.go_on(live, reply)

    def wake_with_time(self, live, since, *, may_end=True):
        self.wake(live, End(True), shown(max(self.time - since, 0)), may_end=may_end)

    def wake(self, live, ending, value, *, may_end=True):
        """Go on from an await that has ended so."""
        wait, live.run.wait = live.run.wait, None
        self.cancel(live, len(live.layers))
        if wait:
            place = live.run.passed % len(live.node.program.awaits)
            live.run.began[place] = wait.began, self.window
        self.kept = [each for each in self.kept if not wait or each.layer is not wait]
        with self.failing_if_it_raises(live):
            if wait:
                self.end_layer(wait, ending, value)
            if ending.succeeded or (value == "timeout" and live.node.program.catches):
                live.run.passed += 1
                live.count += 1
                self.function("woke", live.name, value)
                reply = self.next_await(live)
            else:
                reply = ending
                if value == "timeout":
                    self.close_script(live)
        if may_end:
            self.go_on(live, reply)
        elif isinstance(reply, Move):
            self.obey_script(live, reply)

    def next_await(self, live):
        """Run to the next await and return None, or run to the end and return what it gives."""
        run, program = live.run, live.node.program
        if program.laps is None or run.passed < program.laps * len(program.awaits):
            wrap = program.awaits[run.passed % len(program.awaits)]
            run.wait = wrap and Layer(wrap, began=self.time)
            if wrap:
                self.read_lengths(run.wait)
                if not self.guard_holds(run.wait):
                    self.ask(run.wait)
            return None
        reply = self.function("return", live.name)
        self.close_script(live)
        return reply or End(True)

    def go_on(self, live, reply):
        if isinstance(reply, Move):
            reply = None if self.obey_script(live, reply) else End(False)
        elif not reply:
            self.await_next(live)
        if reply:
            self.end(live, len(live.layers), reply)

    def obey_script(self, live, move):
        """The states that its command exits get their time up to now, whatever the frame rate."""
        plan, owed = self.answer(live, move), []
        for item in sorted(self.agenda, key=Item.order) if plan else ():
            is_update = item.kind == "update" and item.live.node.kind != "Script"
            if (is_update or item.kind == "region") and any(map(item.is_inside, plan.exits)):
                first, since = item.action.args
                states = lively_in(first) if item.kind == "region" else [first]
                owed += [(each, shown(max(self.time - since, 0))) for each in states]
        if plan:
            self.carry_out(plan, by_task=False, owed=owed)
        return bool(plan)

    def await_next(self, live):
        """Coming back to an await is a new round, which waits if the last took no time."""
        run, now = live.run, self.time
        if not run.wait:
            goes_on = now < self.horizon(live)
        else:
            place = run.passed % len(live.node.program.awaits)
            last, run.began[place] = run.began.get(place), (now, self.window)
            goes_on = self.by_event or last != (now, self.window)
            if any(self.is_for(kept, live, run.wait) for kept in self.kept):
                self.note_change()
        if goes_on:
            self.continue_script(live)
        elif run.wait:
            run.wait.began = self.horizon(live)

    def continue_script(self, live):
        depth = len(live.layers)
        if self.is_held_up(live, depth):
            return
        if self.offer_due:
            self.schedule(self.time, live, depth, partial(self.continue_script, live))
        else:
            self.check_script(live, self.time)

    @contextmanager
    def failing_if_it_raises(self, live):
        try:
            yield
        except Boom as error:
            errors = [error]
            if live.run:
                attempt(errors, self.close_script, live)
            live.ending = End(False)
            # What `finally` raises takes the place of what the script's own code had raised.
            is_own = not str(error).endswith(("length", ".ask"))
            raise errors[-1 if is_own else 0] from None

    def close_script(self, live):
        wait, live.run = live.run.wait, None
        self.kept = [each for each in self.kept if not wait or each.layer is not wait]
        self.function("finally", live.name)


def lively_in(live):
    """The states of a region that a tick would update, outermost first."""
    if live.stands_still():
        return []
    return [live.global_state or live, *(x for top in live.lively_tops() for x in lively_in(top))]
