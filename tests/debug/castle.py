"""A machine with every feature that a diagram draws."""

from attrs import define

from aikit import ANY, Parallel, State, StateMachine, Tokens, after, done, history, value


@define
class Knight:
    hp: int = 100
    distance: float = 9
    arrows: int = 3


class Noise:
    pass


class Watch(State[Knight]):
    pass


def loud(ctx, event):
    return True


def shout(ctx):
    pass


def castle():
    hp, distance, arrows = (value(Knight, name) for name in ("hp", "distance", "arrows"))

    legs = StateMachine("legs", "Chase", "Stand")
    legs.go("Chase", to="Stand", when=distance < 1.5)
    legs.go("Stand", to="Chase", when=distance > 2.5)
    arms = StateMachine("arms", "Aim", "Shoot", "Reload")
    arms.go("Aim", to="Shoot", when=after(0.5), cooldown=2)
    arms.go("Shoot", to="Shoot", on="hit")
    arms.require("Shoot", arrows > 0, via="Reload")
    arms.limit("Shoot", lambda ctx: Tokens(1))
    combat = Parallel("combat", legs, arms)

    duty = StateMachine("duty", "Patrol", "Rest", "Relieved", final=["Relieved"])
    duty.go("Patrol", to="Rest", when=after(30))
    duty.go("Rest", to="Relieved", on="dawn")

    knight = StateMachine(
        "knight", duty, combat, "Stunned", "Sleep", "Dead", final=["Dead"], global_state=Watch
    )
    knight.push(duty, to=combat, on=Noise, where=loud, when=hp > 20, do=shout)
    knight.pop(combat, when=distance > 20)
    knight.go(duty, to="Sleep", when=done)
    knight.go("Sleep", to=history(duty, default="Rest"), on="bell")
    knight.go("Sleep", to=("Stand", "Shoot"), on="ambush", clear=True)
    knight.go(combat, to="Stunned", on="blow")
    knight.go("Stunned", to=history(combat, deep=True), when=after(1))
    knight.go(ANY, to="Dead", when=hp <= 0, priority=9, force=True, name="die")
    return knight
