"""The ground of the reference: one agent's data, and its hooks, conditions and durations."""

from itertools import count

from tests.model.luck import Stream, exact
from tests.model.spec import FLAGS, STYLES, Between, Boom, ByFlag, End, Flip
from tests.model.supplies import Squad


class Unspecified(Exception):
    """The run has come to a point at which the manual allows more than one way on."""


class WorkOff:
    """A call that a brain queues for itself: to follow up ends, and to offer the kept events."""


class Agent:
    def __init__(self, chart, squad=None):
        self.chart = chart
        self.squad = squad or Squad()
        self.squad.agents.append(self)
        self.lines = chart.root.lines()
        self.flags = dict.fromkeys(FLAGS, False)
        self.stream = Stream(chart.seed)
        self.trace = []
        self.calls_left = 0
        self.root = None
        self.observed = chart.observed
        self.time = 0  # in mid-tick, the moment that is being worked on
        self.window = None  # the time that the present tick covers
        self.agenda = []
        self.has_agenda = False  # whether anything has been put on it since it was worked off
        self.has_timers = False  # whether a timer has
        self.is_working = False  # whether it is being worked off
        self.item = None  # the item that is being worked on
        self.hurried = set()  # the loops that have had a round, and the tasks that were woken
        self.owed = 0  # the time of the ticks that it has sat out
        self.is_behind = False  # whether there are any
        self.queue = []
        self.serials = count(1)
        self.forget()
        self.sampled, self.fired = set(), set()  # these last for one tick
        self.begin_step()

    def begin_step(self):
        self.changed = []  # the machines that rules and commands have changed
        self.cutoffs = {}  # for a region that is cut short, where its time ends
        self.starting = None  # the member that was last got going after its entry
        self.last_end = None  # the place of an end for which no change has been made yet

    def ask_to_work_off(self):
        if not self.is_working:
            self.queue.append(WorkOff())

    def leave_open(self, what):
        raise Unspecified(what)

    def forget(self):
        self.previous = None
        self.history = {}
        self.cooldowns = {}  # when each began and how long it is, for rules and for options' names
        self.latched = {}
        self.picks = {}
        self.failures = {}  # for each choice, the options that are out for that, oldest first
        self.kept = []
        self.offered = None  # while kept events are offered, those that have been
        self.offers_later = False  # whether they must be offered again in the next tick
        self.offer_due = False  # whether a change has come since the kept events were last offered

    def active(self):
        lines = [leaf.line()[1:] or [leaf] for leaf in self.root.leaves()]
        return tuple("/".join(live.name for live in line) for line in lines)

    def is_in(self, name):
        return any(live.name == name for live in self.root.outside_in())

    def time_awake(self, live):
        return live.earlier + self.time - live.woke_at

    def is_lively(self, live):
        is_there = live in self.root.outside_in()
        return is_there and not any(above.stands_still() for above in live.line()[:-1])

    # The chart's own code

    def flip(self, flag):
        self.flags[flag] = not self.flags[flag]

    def hook(self, live, hook, *details):
        style = STYLES.get(live.node.kind)
        if not style or live.is_vacant or hook not in style.hooks:
            return None
        if hook == "update" and live.count is not None:
            live.count += 1
        if hook != "can_exit":
            self.trace.append((hook, live.name, live.count, *details))
        return self.quirks(live.name, hook)

    def function(self, hook, owner, value=None):
        """Call one of the chart's functions that is no hook of a state."""
        self.trace.append((hook, owner, value))
        return self.quirks(owner, hook)

    def quirks(self, owner, hook):
        for quirk in self.chart.quirks:
            if (quirk.owner, quirk.hook) != (owner, hook):
                continue
            if quirk.flag and not self.flags[quirk.flag]:
                continue
            if quirk.act == "raise":
                raise Boom(f"{owner}.{hook}")
            if quirk.act == "return":
                return quirk.what
            if isinstance(quirk.what, Flip):
                self.flip(quirk.what.flag)
            elif self.calls_left:
                self.calls_left -= 1
                self.queue.append(quirk.what)
        return None

    def number(self, length):
        match length:
            case Between(low, high):
                return exact.__wrapped__(low + (high - low) * self.stream.draw())
            case ByFlag(flag, down, up):
                length = up if self.flags[flag] else down
                if length is None:
                    raise Boom("length")
        return exact(length)

    def duration(self, length):
        return None if length is None else max(self.number(length), 0)

    def poll_guard(self, test, readings, *arguments):
        """Like `holds`, and note in `readings` how the terms with a memory came out."""
        readings.clear()
        return self.judge(
            test, lambda term: readings.setdefault(term, self.holds(term, *arguments))
        )

    def judge(self, test, read):
        """True, False, or None for undecided. `read` answers for the terms with a memory."""
        match test:
            case ("not", inner):
                found = self.judge(inner, read)
                return None if found is None else not found
            case ("and" | "or" as joint, left, right):
                decisive = joint == "or"
                first = self.judge(left, read)
                second = first if first is decisive else self.judge(right, read)
                return second if second is decisive or first is not None else None
            case ("chance" | "held" | "latch" | "after", *_):
                return read(test)
        return self.holds(test)

    def guard_holds(self, layer):
        """Ask a step's `fail_if` outside its poll."""
        test = getattr(layer.wrap, "fail_if", None)
        return bool(test and self.judge(test, layer.readings.get))

    def holds(self, test, source=None, memory=None, dt=0):
        match test:
            case None:
                return True
            case ("flag", flag):
                return self.flags[flag]
            case ("risky", flag):
                if self.flags[flag]:
                    raise Boom("condition")
                return True
            case ("not", inner):
                return not self.holds(inner, source, memory, dt)
            case ("and", *parts):
                return all(self.holds(part, source, memory, dt) for part in parts)
            case ("or", *parts):
                return any(self.holds(part, source, memory, dt) for part in parts)
            case ("in", name):
                return self.is_in(name)
            case ("done",):
                return source.ended() is not None
            case ("succeeded" | "failed" as how,):
                return (source.ended() or End(None)).succeeded is (how == "succeeded")
            case ("chance", p, per):
                return self.stream.draw() < (p if per is None else 1 - (1 - p) ** (float(dt) / per))
            case ("after", length):
                if length not in source.lengths:
                    source.lengths[length] = self.duration(length)
                return self.time_awake(source) >= source.lengths[length]
            case ("latch", index):
                return self.latched.get(index, False)
            case ("held", _, length):
                keeper, role = memory
                hold = keeper.held_since.get((role, test))
                return hold is not None and self.time >= self.end_of(hold, length)
        raise AssertionError(test)

    def sample(self, test, source, memory):
        """Bring the latches and held_fors in a test up to date, inner ones first."""
        if test is None:
            return
        for part in test[1:]:
            if isinstance(part, tuple):
                self.sample(part, source, memory)
        if test[0] == "latch" and test not in self.sampled:
            self.sampled.add(test)
            on, off = (self.holds(part) for part in self.chart.latches[test[1]])
            self.latched[test[1]] = not off and (on or self.holds(test))
        keeper, role = memory
        if test[0] == "held" and (role, test) not in keeper.sampled:
            keeper.sampled.add((role, test))
            if not self.holds(test[1], source, memory):
                keeper.held_since.pop((role, test), None)
            elif (role, test) not in keeper.held_since:
                hold = keeper.held_since[role, test] = {"start": self.time}
                self.end_of(hold, test[2])

    def end_of(self, hold, length):
        """A hold begins even if reading its length raises. That is read when it is next needed."""
        if "end" not in hold:
            hold["end"] = hold["start"] + self.duration(length)
        return hold["end"]


def attempt(errors, function, *arguments):
    try:
        function(*arguments)
    except Boom as error:
        errors.append(error)


def raise_first(errors):
    if errors:
        raise errors[0]
