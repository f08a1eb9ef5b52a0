"""What tasks and claims cost."""

from itertools import count

import py_trees
from attrs import define
from py_trees.common import Status

from aikit import Pool, StateMachine, Succeed, state
from aikit.tasks import act, call, check, choice, fallback, loop, option, sequence, step
from benchmarks import guards
from benchmarks.harness import Contender, ns, race, table, times
from benchmarks.ticks import bare, ticking

BRANCHES, LONG = 4, 1e9
WON = Succeed()


@define
class Agent:
    mood: int
    work: int = 0
    finished: int = 0


def wants(branch):
    return lambda ctx: ctx.mood % BRANCHES == branch


def toil(ctx, dt):
    ctx.work += 1


def finish(ctx):
    ctx.finished += 1
    ctx.mood += 1


def our_tree(length):
    """Four branches of a condition, an action that takes `length` ticks, and an instant one."""

    def work(ctx, dt):
        ctx.work += 1
        return None if ctx.work % length else WON

    branches = [
        sequence(f"branch {n}", check(wants(n)), state("act", update=work), call(finish))
        for n in range(BRANCHES)
    ]
    return loop(fallback("tree", *branches))


class Leaf(py_trees.behaviour.Behaviour):
    def __init__(self, ctx, setting):
        super().__init__(type(self).__name__)
        self.ctx, self.setting = ctx, setting


class Wants(Leaf):
    def update(self):
        return Status.SUCCESS if self.ctx.mood % BRANCHES == self.setting else Status.FAILURE


class Act(Leaf):
    def update(self):
        self.ctx.work += 1
        return Status.RUNNING if self.ctx.work % self.setting else Status.SUCCESS


class Finish(Leaf):
    def update(self):
        finish(self.ctx)
        return Status.SUCCESS


def their_tree(ctx, length):
    branches = [
        py_trees.composites.Sequence(
            f"branch {n}", True, [Wants(ctx, n), Act(ctx, length), Finish(ctx, None)]
        )
        for n in range(BRANCHES)
    ]
    return py_trees.composites.Selector("tree", True, branches)


def trees(size, length):
    agents = size.guards // 5
    ours, theirs = ([Agent(n, work=n) for n in range(agents)] for _ in range(2))
    machine = our_tree(length)
    brains, roots = [machine.start(ctx) for ctx in ours], [their_tree(c, length) for c in theirs]

    def run():
        for _ in range(size.ticks):
            for root in roots:
                root.tick_once()

    cost = race(
        {
            "ours": ticking(brains, size.ticks, lambda: ours),
            "theirs": Contender(run, agents * size.ticks, lambda: theirs),
        },
        size.rounds,
    )
    return [str(length), ns(cost["ours"]), ns(cost["theirs"]), times(cost["theirs"], cost["ours"])]


def steps(size):
    work = state("work", update=toil)
    timed = sequence("s", step(work, seconds=LONG), "rest")
    subjects = {
        "a plain state": StateMachine("m", work),
        "a step with no timer": sequence("s", work, "rest"),
        "a timed step": timed,
        "a timed step in a loop of a choice": loop(choice("c", option(timed, 2), "idle")),
    }

    def running(machine):
        brains = [machine.start(Agent(0)) for _ in range(size.guards)]
        return ticking(brains, size.ticks, lambda: [brain.ctx for brain in brains])

    cost = race({name: running(each) for name, each in subjects.items()}, size.rounds)
    return [[name, ns(time), times(time, cost["a plain state"])] for name, time in cost.items()]


def first_run(size):
    """Each round has a new machine, whose first tick must work out all of its steps."""
    steps = 98

    def fresh():
        return sequence("s", *[call(finish) for _ in range(steps)]).start(Agent(0))

    brains = [fresh() for _ in range(size.rounds + 1)]
    looping = loop(sequence("s", *[call(finish) for _ in range(steps)])).start(Agent(0))
    cost = race(
        {
            "first": Contender(lambda: brains.pop().tick(1.0), steps, int),
            "later": Contender(lambda: looping.tick(1.0), steps, int),
        },
        size.rounds,
    )
    return [ns(cost["first"]), ns(cost["later"]), times(cost["first"], cost["later"])]


def turns(size):
    def perform(brain, action):
        action.work += 1

    machine = loop(act(lambda ctx: ctx))
    brains = [machine.start(Agent(0)) for _ in range(size.guards)]

    def run():
        for _ in range(size.ticks):
            for brain in brains:
                brain.turn(perform)

    plain = bare(guards.machine(), [guards.Guard(99.0) for _ in brains], size.ticks)
    turn = Contender(run, size.guards * size.ticks, int)
    cost = race({"turn": turn, "tick": plain}, size.rounds, same_work=False)
    return [ns(cost["turn"]), ns(cost["tick"]), times(cost["turn"], cost["tick"])]


def claims(size):
    machine, numbers = StateMachine("m", "up", "sleep"), count()
    machine.claim("sleep", lambda beds: beds)

    def village(beds, spare):
        pool = Pool(range(beds))
        sleepers = [machine.start(pool, at="sleep") for _ in range(beds - spare)]
        brain = machine.start(pool, name=str(next(numbers)))

        def run():
            for _ in range(size.guards):
                assert brain.go("sleep") == bool(spare)
                brain.go("up")

        return Contender(run, size.guards, lambda: (pool.free, sleepers[0].state))

    for work, spare in [("a claim and its release", 5), ("a refusal, with none free", 0)]:
        cost = race({beds: village(beds, spare) for beds in (10, size.scale)}, size.rounds)
        yield [work, ns(cost[10]), ns(cost[size.scale]), times(cost[size.scale], cost[10])]


def report(size):
    header = ["Ticks that an action takes", "aikit", "py_trees", "Faster by"]
    table("A tree of 12 leaves", header, [trees(size, length) for length in (60, 20, 5, 1)])
    table("One tick inside a task", ["Running", "Time", "Of a plain state"], steps(size))
    table("One `call` of 98", ["Its first run", "A later one", "Ratio"], [first_run(size)])
    table("A turn with one `act`", ["The turn", "A plain guard's tick", "Ratio"], [turns(size)])
    header = ["Work", "10 items", f"{size.scale:,} items", "Ratio"]
    table("Claims", header, list(claims(size)))
