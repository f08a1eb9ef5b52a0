"""The tick workload, written by hand and with aikit.

A guard patrols, chases, attacks and flees, about 20 ticks each, so it changes state on 5% of ticks.
On each tick the first rule that holds fires; if none does, the state updates.
"""

from random import Random
from types import FunctionType

from attrs import define

from aikit import ANY, State, StateMachine, condition, named, value

PATROL, CHASE, ATTACK, FLEE = NAMES = "Patrol", "Chase", "Attack", "Flee"


@define
class Guard:
    distance: float
    hp: float = 20.0
    effort: float = 0.0


def distances(count):
    """Starting points that spread the guards over their cycle."""
    rng = Random(1)
    return [float(rng.randint(30, 114)) for _ in range(count)]


def outcome(state, guard):
    return state, guard.distance, guard.hp, guard.effort


@define
class HandWritten(Guard):
    """The floor: one method, with every rule and hook inlined."""

    state: int = 0

    def tick(self, dt):
        state = self.state
        if self.hp <= 0.0 and state != 3:
            self.state = 3
        elif state == 0:
            if self.distance < 30.0 and not self.hp < 10.0:
                self.state = 1
            else:
                self.distance -= dt
                self.effort += dt
        elif state == 1:
            if self.distance < 10.0 and not self.hp < 5.0:
                self.state = 2
            elif self.distance > 200.0:
                self.state = 0
            else:
                self.distance -= dt
                self.effort += dt
        elif state == 2:
            if self.distance > 15.0 and not self.hp < 5.0:
                self.state = 1
            else:
                self.hp -= dt
                self.effort += dt
        elif self.hp >= 20.0 and not self.distance < 30.0:
            self.state = 0
        else:
            self.hp += dt
            self.distance += dt + dt


@define
class Patrol(State[Guard]):
    def update(self, ctx, dt):
        ctx.distance -= dt
        ctx.effort += dt


@define
class Chase(State[Guard]):
    def update(self, ctx, dt):
        ctx.distance -= dt
        ctx.effort += dt


@define
class Attack(State[Guard]):
    def update(self, ctx, dt):
        ctx.hp -= dt
        ctx.effort += dt


@define
class Flee(State[Guard]):
    def update(self, ctx, dt):
        ctx.hp += dt
        ctx.distance += dt + dt


STATES = [Patrol, Chase, Attack, Flee]


def own_copy(function):
    """The interpreter tunes code to the types that it meets, so contenders must not share any."""
    return FunctionType(
        function.__code__.replace(), function.__globals__, closure=function.__closure__
    )


def own_states(**fields):
    """The four states. With fields, each has an instance for every agent and entry."""
    body = {"__annotations__": dict.fromkeys(fields, int), **fields}
    return [
        define(type(cls.__name__, (State,), {**body, "update": own_copy(cls.update)}))
        for cls in STATES
    ]


hp, distance = value(Guard, "hp"), value(Guard, "distance")
BY_PATH = [
    hp <= 0.0,
    (distance < 30.0) & ~(hp < 10.0),
    (distance < 10.0) & ~(hp < 5.0),
    distance > 200.0,
    (distance > 15.0) & ~(hp < 5.0),
    (hp >= 20.0) & ~(distance < 30.0),
]
FUNCTIONS = [
    lambda g: g.hp <= 0.0,
    lambda g: g.distance < 30.0 and not g.hp < 10.0,
    lambda g: g.distance < 10.0 and not g.hp < 5.0,
    lambda g: g.distance > 200.0,
    lambda g: g.distance > 15.0 and not g.hp < 5.0,
    lambda g: g.hp >= 20.0 and not g.distance < 30.0,
]
BY_FUNCTION = [condition(own_copy(function)) for function in FUNCTIONS]
# What each condition joins. The first is the rule from ANY.
ENDS = [
    (None, FLEE),
    (PATROL, CHASE),
    (CHASE, ATTACK),
    (CHASE, PATROL),
    (ATTACK, CHASE),
    (FLEE, PATROL),
]


def machine(conditions=BY_PATH, *, deep=False, **fields):
    states = own_states(**fields)
    patrol, chase, attack, flee = states
    if deep:
        calm, combat = StateMachine("calm", patrol, flee), StateMachine("combat", chase, attack)
        inner = StateMachine("alive", calm, combat)
    else:
        inner = StateMachine("guard", *states)
    for (source, target), when in zip(ENDS, conditions, strict=True):
        inner.go(source or ANY, to=target, when=when)
    return StateMachine("guard", inner) if deep else inner


def ring(size):
    """The same cycle over `size` states: each flight leads on to the next copy of the four."""
    copies, states = size // 4, own_states()
    members = [named(f"{cls.__name__}{i}", cls) for i in range(copies) for cls in states]
    m = StateMachine("ring", *members)
    for i in range(copies):
        for source in NAMES[:3]:
            m.go(f"{source}{i}", to=f"{FLEE}{i}", when=BY_PATH[0])
        for (source, target), when in zip(ENDS[1:], BY_PATH[1:], strict=True):
            m.go(f"{source}{i}", to=f"{target}{(i + (source == FLEE)) % copies}", when=when)
    return m
