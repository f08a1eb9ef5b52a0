"""The cost of events, and of a brain itself."""

import gc
import tracemalloc

import pysm
from attrs import define

from aikit import Parallel, State, StateMachine
from benchmarks import guards, peers
from benchmarks.harness import Contender, ns, race, table, times


@define
class Tally:
    hooks: int = 0


@define
class Left(State[Tally]):
    def enter(self, ctx):
        ctx.hooks += 1

    def exit(self, ctx):
        ctx.hooks += 1

    suspend, resume = exit, enter


@define
class Right(Left):
    pass


def flipping(name="flip"):
    m = StateMachine(name, Left, Right)
    m.go(Left, to=Right, on="flip")
    m.go(Right, to=Left, on="flip")
    return m


def stacking():
    m = StateMachine("stack", Left, Right)
    m.push(Left, to=Right, on="flip")
    m.pop(Right, on="flip")
    return m


def sending(machine, count, sends, regions=1):
    brains = [machine.start(Tally()) for _ in range(count)]
    for brain in brains:
        brain.ctx.hooks = 0

    def run():
        for _ in range(sends):
            for brain in brains:
                brain.send("flip")

    return Contender(
        run, count * sends, lambda: [(b.state.__name__, b.ctx.hooks / regions) for b in brains]
    )


def calling(count, sends):
    machine = stacking()
    brains = [machine.start(Tally(-1)) for _ in range(count)]

    def run():
        for _ in range(sends // 2):
            for brain in brains:
                brain.push(Right)
                brain.pop()

    return Contender(run, count * sends, lambda: [(b.state.__name__, b.ctx.hooks) for b in brains])


def pysm_flipper():
    tally, machine = Tally(), pysm.StateMachine("flip")

    def hook(state, event):
        tally.hooks += 1

    left, right = pysm.State("Left"), pysm.State("Right")
    for state in left, right:
        state.handlers = {"enter": hook, "exit": hook}
        machine.add_state(state, initial=state is left)
    machine.add_transition(left, right, ["flip"])
    machine.add_transition(right, left, ["flip"])
    machine.initialize()
    return machine, tally


def pysm_sending(count, sends):
    agents, flip = [pysm_flipper() for _ in range(count)], pysm.Event("flip")

    def run():
        for _ in range(sends):
            for machine, _ in agents:
                machine.dispatch(flip)

    return Contender(
        run, count * sends, lambda: [(m.state.name, tally.hooks) for m, tally in agents]
    )


def starting(start, count, state_of):
    contexts, made = [guards.Guard(50.0) for _ in range(count)], []

    def run():
        made.append([start(ctx) for ctx in contexts])

    return Contender(run, count, lambda: [state_of(agent) for agent in made[-1]])


def bytes_each(start, count, use=id):
    contexts = [guards.Guard(50.0) for _ in range(count)]
    agents = [start(contexts[0])] * count
    use(agents[0])
    gc.collect()
    tracemalloc.start()
    for number, ctx in enumerate(contexts):
        agents[number] = start(ctx)
        use(agents[number])
        ctx.__init__(50.0)  # the context is not the brain's cost
    gc.collect()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return used / count


def live_a_while(brain):
    for _ in range(100):
        brain.tick(1.0)


def report(size):
    count, sends = size.guards, size.ticks
    one_of_two = Parallel("both", flipping(), StateMachine("still", "idle"))
    two_of_two = Parallel("both", flipping("a"), flipping("b"))
    cost = race(
        {
            "`send` that changes state": sending(flipping(), count, sends),
            "push or pop, by `send`": sending(stacking(), count, sends),
            "`brain.push` or `brain.pop`": calling(count, sends),
            "`send` in a `Parallel`, one region changes": sending(one_of_two, count, sends),
            "`send` in a `Parallel`, two regions change": sending(two_of_two, count, sends, 2),
            "pysm": pysm_sending(count, sends),
        },
        size.rounds,
    )
    plain = cost["`send` that changes state"]
    rows = [[name, ns(time), times(time, plain)] for name, time in cost.items()]
    table("One event", ["Contender", "Time", "Of a plain `send`"], rows)

    machine = guards.machine()
    cost = race(
        {
            "aikit": starting(machine.start, count, lambda brain: brain.state.__name__),
            "pysm": starting(peers.pysm_machine, count, lambda agent: agent.state.name),
        },
        size.rounds,
    )
    memory = {
        "aikit": bytes_each(machine.start, count, live_a_while),
        "pysm": bytes_each(peers.pysm_machine, count),
    }
    rows = [
        [name, ns(t), times(t, cost["aikit"]), f"{memory[name]:,.0f}"] for name, t in cost.items()
    ]
    table("One agent of the flat machine", ["Contender", "Start", "Of aikit's", "Bytes"], rows)
