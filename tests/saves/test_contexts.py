"""`Saved` fields."""

from dataclasses import dataclass
from typing import Annotated

import pytest
from attrs import Factory, define, frozen

from aikit import StateMachine, World
from aikit.blackboard import Blackboard, Key
from aikit.saves import Saved, SaveError, Unsaved, restore, save
from aikit.tasks import Script, wait

MACHINE = StateMachine("m", "a", "b")


@frozen
class Spot:
    x: float


@define
class Slotted:
    hp: Saved[int] = 100
    route: Saved[list[Spot]] = Factory(list)
    sprite: Unsaved[object] = None


@dataclass(frozen=True)
class Frozen:
    hp: "Saved[int]" = 100
    route: Annotated[Saved[list[Spot]], "more"] = ()
    sprite: Unsaved[object] = None


class Base:
    hp: Saved[int]


class Plain(Base):
    route: Saved[list[Spot]]
    sprite: Unsaved[object]

    def __init__(self, hp=100, route=(), sprite=None):
        self.hp, self.route, self.sprite = hp, list(route), sprite


@pytest.mark.parametrize("cls", [Slotted, Frozen, Plain])
def test_only_the_marked_fields_are_saved_and_assigned(cls):
    saved = save(MACHINE.start(cls(7, [Spot(1.5)], object())))
    ctx = cls(sprite="mine")
    restore(MACHINE.start(ctx), saved)
    assert (ctx.hp, ctx.route, ctx.sprite) == (7, [Spot(1.5)], "mine")


def test_a_refused_restore_assigns_nothing():
    def world(hp, *second):
        made = World()
        made.spawn("a", MACHINE, Slotted(hp))
        made.spawn("b", StateMachine("m", *second), Slotted(hp))
        return made

    other = world(100, "other")
    with pytest.raises(SaveError):
        restore(other, save(world(7, "gone")))
    assert [other[name].ctx.hp for name in "ab"] == [100, 100]


def test_a_renamed_field_is_mapped_and_a_new_one_is_left_alone():
    @define
    class Later:
        health: Saved[int] = 1
        mana: Saved[int] = 2

    saved, brain = save(MACHINE.start(Slotted(7))), MACHINE.start(Later())
    with pytest.raises(SaveError, match="no such Saved field"):
        restore(brain, saved)
    restore(brain, saved, renamed={"hp": "health", "route": None})
    assert brain.ctx == Later(7, 2)


def test_a_mark_inside_a_type_is_refused():
    @define
    class Bag:
        items: dict[str, list[Saved[int]]]

    with pytest.raises(SaveError, match=r"Bag.items has Saved inside .* Saved\[list"):
        save(StateMachine("m", "idle").start(Bag({})))


SHIELDS = Key("shields", int, default=0)


@define
class Knight:
    board: Blackboard
    buffs: Saved[list[str]] = Factory(list)


class Shield(Script):
    restartable = True

    async def run(self, ctx):
        ctx.buffs.append("shield")
        ctx.board[SHIELDS] += 1
        try:
            await wait(5)
        finally:
            ctx.buffs.pop()
            ctx.board[SHIELDS] -= 1


def knights():
    machine, world = StateMachine("knight", "idle", Shield), World()
    world.board.declare(SHIELDS)
    return world, world.spawn("ana", machine, Knight(world.board, ["blessed"]))


@pytest.mark.parametrize("whole_world", [False, True])
def test_a_scripts_clean_up_acts_on_the_game_that_is_left(whole_world):
    world, ana = knights()
    subject = world if whole_world else ana
    data = save(subject)
    ana.go(Shield)
    if whole_world:
        world.spawn("bo", ana.machine, Knight(world.board)).go(Shield)
    world.tick(1)
    restore(subject, data)
    assert (ana.state, ana.ctx.buffs, world.board[SHIELDS]) == ("idle", ["blessed"], 0)


def test_a_refused_restore_leaves_a_script_running():
    world, ana = knights()
    data = save(world)
    ana.go(Shield)
    world.tick(1)
    with pytest.raises(SaveError):
        restore(world, data, renamed={"idle": "gone"})
    world.tick(1)
    assert (ana.ctx.buffs, world.board[SHIELDS]) == (["blessed", "shield"], 1)
