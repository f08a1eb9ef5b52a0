"""A slow, obvious interpreter of charts. It imports nothing from aikit and caches nothing.

Each of these modules adds one job to the class before it: agent, changes, polling, agenda, ticks,
tasks, choices, scripts, events, and this one, which has the calls that a game makes.
"""

from tests.model.agent import WorkOff, attempt, raise_first
from tests.model.configuration import Live, Plan, construct, grow
from tests.model.events import Events
from tests.model.luck import exact, shown
from tests.model.spec import (
    CALLS_PER_STEP,
    Boom,
    Flip,
    Move,
    Outcome,
    Restart,
    Send,
    SetGlobal,
    SitOut,
    Stock,
    Stop,
    Tick,
)


class Reference(Events):
    """One brain. `start` and `apply` return what the engine should show after the same call."""

    def start(self):
        try:
            self.start_afresh(self.chart.at)
        except Boom as error:
            self.exit_all()
            return self.outcome(raised=str(error))
        return self.outcome()

    def start_afresh(self, at=(), *, is_restart=False):
        root = grow(self.chart.root, None, at, {})
        plan = Plan("start", root, exits=[self.root] if self.root else [], enters=[root])
        if not self.has_tokens(plan):
            raise Boom("no token")
        construct(plan.entered())
        old, errors = self.root and self.active(), self.run_hooks(plan)
        self.forget()
        self.root = root
        if is_restart and self.observed:
            self.trace.append(("change", "go", old, self.active()))
            attempt(errors, self.quirks, "observer", "change")
        raise_first(errors)

    def apply(self, step):
        self.calls_left = CALLS_PER_STEP
        errors, results = [], []
        if self.is_behind and self.root and self.wakes_it(step):
            self.queue.append(Tick(0))
            self.work_off_queue(errors)
        attempt(errors, lambda: results.append(self.perform(step)))
        self.work_off_queue(errors)
        return self.outcome(raised=str(errors[0])) if errors else self.outcome(result=results[0])

    def wakes_it(self, step):
        """Whether a paced brain is first given the time that it is owed."""
        if isinstance(step, Send):
            return self.could_ever_take(step.event)
        return isinstance(step, Move | SetGlobal | Stop | Restart)

    def work_off_queue(self, errors):
        while self.queue and self.root:
            attempt(errors, self.perform, self.queue.pop(0))
        self.queue = []

    def perform(self, step):
        self.begin_step()
        try:
            return self.dispatch(step)
        except Boom:
            self.keep_ends()
            raise

    def dispatch(self, step):
        match step:
            case Flip(flag):
                self.flip(flag)
            case WorkOff():
                self.work_off()
            case Stock(item, add):
                self.squad.stock(item, add)
            case Send(event):
                return bool(self.root) and self.send(event)
            case Move():
                return bool(self.root) and self.run(self.order(step, self.root.leaves()[0]))
            case Tick(dt) if self.root:
                self.tick(exact(dt))
            case SitOut(dt) if self.root:
                self.owed, self.is_behind = self.owed + exact(dt), True
            case SetGlobal(state) if self.root:
                self.set_global(state)
            case Stop():
                raise_first(self.exit_all())
            case Restart():
                self.start_afresh(is_restart=True)
                return True
        return None

    def exit_all(self):
        if not self.root:
            return []
        errors = self.run_hooks(Plan("stop", self.root, exits=[self.root]))
        self.root, self.observed = None, False
        return errors

    def set_global(self, state):
        if self.root.is_vacant:
            return
        old, new = self.root.global_state, Live(state, self.root)
        construct([new])
        self.root.global_state = new
        raise_first(self.run_hooks(Plan("set_global", self.root, exits=[old], enters=[new])))

    def outcome(self, **how):
        trace, self.trace = self.trace, []
        seen = Outcome(trace=trace, held=self.squad.held(), **how)
        seen.free = self.squad.free(self.chart.capacities)
        if self.root:
            leaf = self.root.leaves()[0]
            seen.running, seen.ending = True, self.root.ended()
            seen.done = seen.ending is not None
            seen.state, seen.previous = leaf.name, self.previous
            seen.active, seen.time_in_state = (
                self.active(),
                shown(self.time_awake(leaf) + self.owed),
            )
            if self.root.node.kind == "machine":
                seen.stack = tuple(live.name for live in self.root.members)
            seen.awake = tuple(
                live.name for live in self.root.outside_in()[1:] if live.name in self.lines
            )
            for live in self.root.outside_in(covered=True):
                layers = [*live.layers, *([live.run.wait] if live.run and live.run.wait else [])]
                seen.waiting += sum(layer.waiting and not layer.is_seen_done for layer in layers)
        return seen
