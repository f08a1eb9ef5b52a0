"""Growth of charts, worlds, pools and tasks."""

import copy
from contextlib import suppress

from aikit import DefinitionError, Parallel, Pool, StateMachine, Tokens, World, after, always
from aikit.debug import lint, to_mermaid, why_not
from aikit.saves import restore, save
from aikit.tasks import check, choice, loop, sequence, wait
from benchmarks.growth.cases import case, for_each


def names(n):
    return [f"s{i}" for i in range(n)]


def ring(n):
    machine = StateMachine("ring", *names(n))
    for i in range(n):
        machine.go(f"s{i}", to=f"s{(i + 1) % n}", when=after(1))
    return machine


def queue(n, verb, supply):
    machine, world = StateMachine("m", "wait", "use"), World()
    machine.go("wait", to="use")
    getattr(machine, verb)("use", lambda ctx: ctx)
    for name in names(n):
        world.spawn(name, machine, supply)
    return world


def ticked(subject):
    subject.tick(1)
    return subject


@case
def full_tokens(n):
    """a tick in which half the agents wait for a token"""
    world = ticked(queue(n, "limit", Tokens(n // 2)))
    return lambda: world.tick(1)


@case
def claiming(n):
    """a tick in which half the agents get an item"""
    world = queue(n, "claim", Pool(range(n // 2)))
    return lambda: world.tick(1)


@case
def asking_who_holds(n):
    """`why_not` for a tenth of those who wait"""
    world = ticked(queue(n, "claim", Pool(range(n // 2))))
    return for_each(list(world)[-n // 10 :], lambda brain: str(why_not(brain, "use")))


@case
def restoring_claims(n):
    """saving and restoring a world that holds items"""
    world = ticked(queue(n, "claim", Pool(range(n))))
    return lambda: restore(world, save(world))


@case
def copying_claims(n):
    """copying a world that holds items"""
    world = ticked(queue(n, "claim", Pool(range(n))))
    return lambda: copy.deepcopy(world)


@case
def discarding(n):
    """discarding each item of a pool"""
    return for_each(reversed(range(n)), Pool(range(n)).discard)


@case
def pacing(n):
    """changing each agent's pace"""
    world = queue(n, "limit", Tokens(0))
    return for_each(names(n), lambda name: world.pace(name, every=4))


@case
def churn(n):
    """despawning each agent, and spawning one with no name"""
    world = queue(n, "limit", Tokens(0))
    machine = world["s0"].machine
    return for_each(names(n), lambda name: (world.despawn(name), world.spawn(None, machine, None)))


@case
def mail(n):
    """posting to each agent, and delivering"""
    world = queue(n, "limit", Tokens(0))
    post = for_each(names(n), lambda name: world.post("hello", to=name, delay=1))
    return lambda: (post(), world.tick(1))


@case
def building(n):
    """building and starting a machine"""
    return lambda: ring(n).start(None)


@case
def misspelling(n):
    """a machine in which every target is misspelt"""
    machine = StateMachine("m", *names(n))
    for name in names(n):
        machine.go(name, to=f"{name}x")

    def work():
        with suppress(DefinitionError):
            machine.start(None)

    return work


@case
def varying(n):
    """a variant of a machine"""
    machine = ring(n)
    return lambda: machine.variant("twin", replace={"s0": "first"}).start(None)


@case
def reading(n):
    """linting and drawing a machine"""
    machine = ring(n // 5)
    return lambda: (lint(machine), to_mermaid(machine))


@case
def regions(n):
    """a tick of a brain's regions"""
    brain = ticked(Parallel("p", *names(n)).start(None))
    return lambda: brain.tick(1)


@case
def long_sequence(n):
    """the first tick through a sequence of checks"""
    brain = sequence("s", *[check(always)] * (n // 5)).start(True)
    return lambda: brain.tick(1)


@case
def wide_choice(n):
    """a pick among options"""
    brain = ticked(loop(choice("c", *[wait(1)] * (n // 5), no_repeat=n // 10)).start(None))
    return lambda: brain.tick(1)
