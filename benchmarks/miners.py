"""A workload of twelve states on three levels, with stacks: as a machine, and as a Numba loop.

A miner digs and delivers. A threat or tiredness interrupts that, and pain interrupts a fight.
"""

from attrs import define
from numba import njit

from aikit import StateMachine, after, state, value


@define
class Miner:
    x: float
    threat: float
    energy: float
    load: float = 0.0


def changing(field, rate):
    """An update in which the miner tires, the threat grows, and one field changes."""

    def update(ctx, dt):
        setattr(ctx, field, getattr(ctx, field) + rate * dt)
        ctx.threat += dt
        ctx.energy -= dt

    return update


def fighting(ctx, dt):
    ctx.threat -= 2 * dt


def resting(ctx, dt):
    ctx.energy += 8 * dt


def shaken(ctx):
    ctx.threat -= 10


def machine():
    x, threat, energy, load = (value(Miner, name) for name in ("x", "threat", "energy", "load"))
    rates = {"walk": ("x", 1), "dig": ("load", 0.5), "pack": ("load", 0.25)}
    rates |= {"carry": ("x", -1), "drop": ("load", -1), "turn": ("x", 0.25)}
    chores = [state(name, update=changing(*rate)) for name, rate in rates.items()]
    moves = [state(name, update=fighting) for name in ("chase", "strike", "block", "dodge")]
    work = StateMachine(
        "work", StateMachine("gather", *chores[:3]), StateMachine("deliver", *chores[3:])
    )
    fight = StateMachine(
        "fight", StateMachine("attack", *moves[:2]), StateMachine("defend", *moves[2:])
    )
    m = StateMachine(
        "miner", work, fight, state("rest", update=resting), state("stunned", enter=shaken)
    )
    m.go("walk", to="dig", when=x > 30)
    m.go("dig", to="pack", when=after(25))
    m.go("pack", to="deliver", when=load > 18)
    m.go("carry", to="drop", when=x <= 0)
    m.go("drop", to="turn", when=load <= 0)
    m.go("turn", to="gather", when=after(20))
    m.go("chase", to="strike", when=after(20))
    m.go("strike", to="defend", when=after(25))
    m.go("block", to="dodge", when=after(20))
    m.push(work, to=fight, when=threat > 170)
    m.push(work, to="rest", when=energy <= 0)
    m.pop(fight, when=threat <= 0)
    m.push("dodge", to="stunned", when=(threat > 30) & after(3))
    m.pop("stunned", when=after(15))
    m.pop("rest", when=energy >= 200)
    return m


LEAVES = "walk dig pack carry drop turn chase strike block dodge rest stunned".split()  # noqa: SIM905
WALK, DIG, PACK, CARRY, DROP, TURN, CHASE, STRIKE, BLOCK, DODGE, REST, STUNNED = range(12)


@njit(nogil=True)
def hand_written(now, dt, leaf, entered, below, waited, depth, x, threat, energy, load):
    for i in range(len(leaf)):
        s, to, push, pop = leaf[i], -1, False, False
        if s <= TURN:
            if threat[i] > 170:
                to, push = CHASE, True
            elif energy[i] <= 0:
                to, push = REST, True
            else:
                if s == WALK:
                    if x[i] > 30:
                        to = DIG
                    else:
                        x[i] += dt
                elif s == DIG:
                    if now - entered[i] >= 25:
                        to = PACK
                    else:
                        load[i] += 0.5 * dt
                elif s == PACK:
                    if load[i] > 18:
                        to = CARRY
                    else:
                        load[i] += 0.25 * dt
                elif s == CARRY:
                    if x[i] <= 0:
                        to = DROP
                    else:
                        x[i] -= dt
                elif s == DROP:
                    if load[i] <= 0:
                        to = TURN
                    else:
                        load[i] -= dt
                elif now - entered[i] >= 20:
                    to = WALK
                else:
                    x[i] += 0.25 * dt
                if to < 0:
                    threat[i] += dt
                    energy[i] -= dt
        elif s <= DODGE:
            if threat[i] <= 0:
                pop = True
            elif s == DODGE:
                if threat[i] > 30 and now - entered[i] >= 3:
                    to, push = STUNNED, True
                    threat[i] -= 10
                else:
                    threat[i] -= 2 * dt
            elif now - entered[i] >= (25 if s == STRIKE else 20):
                to = s + 1
            else:
                threat[i] -= 2 * dt
        elif s == REST:
            if energy[i] >= 200:
                pop = True
            else:
                energy[i] += 8 * dt
        else:
            pop = now - entered[i] >= 15

        if push:
            below[depth[i], i], waited[depth[i], i] = s, now - entered[i]
            depth[i] += 1
        if pop:
            depth[i] -= 1
            leaf[i], entered[i] = below[depth[i], i], now - waited[depth[i], i]
        elif to >= 0:
            leaf[i], entered[i] = to, now
