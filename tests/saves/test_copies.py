import copy
import pickle

import pytest
from attrs import define

from aikit import State, StateMachine, World
from aikit.saves import save
from tests.saves.squad import SEEN, TURNS, TYPES, Chase, Spot, in_mid_fight


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


both_ways = pytest.mark.parametrize("duplicate", [copy.deepcopy, pickled])


@both_ways
def test_a_copied_world_continues_alike_and_shares_nothing(duplicate):
    game = in_mid_fight()
    twin = duplicate(game)
    before = save(game.world, types=TYPES)
    assert save(twin.world, types=TYPES) == before
    assert twin.world["ana"].ctx.world is twin.world
    future = twin.run(40)
    twin.red[SEEN] = Spot(0, 0)
    assert twin.world["bo"].ctx.seen == Spot(0, 0)
    assert (save(game.world, types=TYPES), game.red[TURNS].free) == (before, 0)
    assert game.run(40) == future


@both_ways
@pytest.mark.parametrize(
    ("part", "world_of"),
    [
        (lambda world: world, lambda world: world),
        (lambda world: world["bo"], lambda brain: brain.ctx.world),
        (lambda world: world["bo"].ctx, lambda ctx: ctx.world),
        (lambda world: (world.board, world), lambda pair: pair[1]),
        (lambda world: (world["bo"].find(Chase), world), lambda pair: pair[1]),
    ],
)
def test_a_copy_may_start_anywhere_in_a_cycle(duplicate, part, world_of):
    game = in_mid_fight()
    world = world_of(duplicate(part(game.world)))
    assert world is not game.world
    for _ in range(40):
        world.tick(0.25)
        game.world.tick(0.25)
    assert world["ana"].ctx.log == game.log
    assert save(world, types=TYPES) == save(game.world, types=TYPES)


@define
class Hunter:
    prey: object = None


@define
class Hunt(State):
    ticks: int = 0

    def update(self, ctx, dt):
        self.ticks += 1


hunting = StateMachine("hunting", Hunt, "rest")


@both_ways
def test_a_copy_leaves_the_observers_behind_and_keeps_brains_that_refer_to_each_other(duplicate):
    ana, bo, changes = hunting.start(Hunter()), hunting.start(Hunter()), []
    ana.ctx.prey, bo.ctx.prey = bo, ana
    ana.observe(lambda change: changes.append(change))
    twin = duplicate(ana)
    twin.tick(1), twin.ctx.prey.tick(1), twin.go("rest")
    assert twin.ctx.prey.ctx.prey is twin
    assert (changes, ana.find(Hunt), bo.find(Hunt)) == ([], Hunt(0), Hunt(0))


@both_ways
def test_a_large_world_whose_contexts_refer_to_it_is_copied_without_recursion(duplicate):
    world = World()
    for index in range(1500):
        world.spawn(f"n{index}", hunting, Hunter(world))
    twin = duplicate(world["n700"]).ctx.prey
    twin.tick(1)
    assert (twin["n1499"].find(Hunt), world["n1499"].find(Hunt)) == (Hunt(1), Hunt(0))
