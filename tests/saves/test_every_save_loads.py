"""Whatever a game does, each of its saves loads: in place at any later time, and in a new world."""

import tempfile
from pathlib import Path

import pytest
from attrs import Factory, define, field
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from aikit import Me, Pool, State, Tokens, World
from aikit.blackboard import Blackboard, Key, shared
from aikit.files import Catalog, Watcher
from aikit.saves import Saved, restore, save
from tests.saves.support import through_json

SEEN, TURNS = Key("seen", bool, default=False, ttl=0.3), Key("turns", Tokens)
SQUADS, NAMES, SPOTS = ("red", "blue"), ("ana", "bo", "cy", "di"), (0, 1, 2)

# Each edit retunes, inserts or adds something. None takes away a state that a save may be in.
MACHINE = """
name = "guard"
regions = ["body", "eyes"{region}]
empty = ["stunned"]
rules = [
  {{ from = "day", push = "stunned", on = "hit" }},
  {{ pop = "stunned", when = "after(0.14)" }},
  {{ defer = "stunned", on = "order" }},
  {{ from = "day", go = "day", when = "held_for(seen, 0.1)", cooldown = 0.5 }},
  {{ claim = "hide", pool = "cover" }},
  {{ limit = "strike", tokens = "turns" }},
]

[machines.body]
states = ["day", "stunned"]

[tasks]
ambush = "sequence({inserted}step('hide', seconds={hiding}), step(Aim, seconds=0.1))"
day = '''loop(choice(
  option(ambush, 3),
  option(repeat(step('strike', seconds=0.06), 3), 2, cooldown=0.2),
  option(wait(on=order, timeout=0.22, name='listen'), 1),
  by='weight'))'''
eyes = "loop(sequence(wait(between(0.02, 0.3), name='open'), wait(0.1, name='shut')))"
{ears}
"""


def edition(number):
    return MACHINE.format(
        hiding=(0.42, 0.1, 0.7)[number % 3],
        inserted="wait(0.04, name='crouch'), " if number > 1 else "",
        region=', "ears"' if number > 2 else "",
        ears='ears = "loop(wait(0.3))"' if number > 2 else "",
    )


@define
class Guard:
    board: Blackboard
    cover: Pool[int]
    shots: Saved[list[float]] = Factory(list)
    me: Me = field(factory=Me)
    seen = shared(SEEN)
    turns = shared(TURNS)


@define
class Aim(State[Guard]):
    held: float = 0.0

    def update(self, ctx, dt):
        self.held += dt

    def exit(self, ctx):
        ctx.shots.append(self.held + ctx.me.random.random())


class Game:
    """What a new process sets up. Its two pools have some keys in common."""

    def __init__(self, machine, squad_of):
        self.machine, self.squad_of, self.world = machine, dict(squad_of), World(seed=1)
        self.boards = {x: self.world.board.child(x, keys=[SEEN, TURNS]) for x in SQUADS}
        self.cover = {"red": Pool(SPOTS[:2]), "blue": Pool(SPOTS[1:])}
        for board in self.boards.values():
            board[TURNS] = Tokens(1)

    def cast(self, name):
        squad = self.squad_of[name]
        return self.machine, Guard(self.boards[squad], self.cover[squad])

    def play(self, ticks, dt):
        for _ in range(ticks):
            self.world.tick(dt)

    def assert_all_is_returned(self):
        for name in NAMES:
            self.world.despawn(name)
        assert [board[TURNS].free for board in self.boards.values()] == [1, 1]
        assert not any(pool.holder(spot) for pool in self.cover.values() for spot in SPOTS)


names, squads = st.sampled_from(NAMES), st.sampled_from(SQUADS)


class Campaign(RuleBasedStateMachine):
    def __init__(self, rate):
        super().__init__()
        self.dt, self.folder, self.edits = 1 / rate, tempfile.TemporaryDirectory(), 0
        self.file = Path(self.folder.name, "guard.toml")
        self.file.write_text(edition(0))
        self.watcher = Watcher(self.file, Catalog(Guard, Aim, "hit", "order"))
        self.game = Game(self.watcher.machine, dict(zip(NAMES, SQUADS * 2, strict=True)))
        self.world, self.saves = self.game.world, []
        for name in NAMES[:3]:
            self.spawn(name, every=1)

    @rule(ticks=st.integers(1, 25))
    def play(self, ticks):
        self.game.play(ticks, self.dt)

    @rule(name=names, every=st.integers(1, 4))
    def spawn(self, name, every):
        self.world.despawn(name)
        self.world.spawn(name, *self.game.cast(name), every=every)

    @rule(name=names)
    def despawn(self, name):
        self.world.despawn(name)

    @rule(name=names, squad=squads)
    def change_squad(self, name, squad):
        if name in self.world:
            self.game.squad_of[name], ctx = squad, self.world[name].ctx
            ctx.board, ctx.cover = self.game.boards[squad], self.game.cover[squad]

    @rule(squad=squads, spot=st.sampled_from(SPOTS))
    def discard(self, squad, spot):
        self.game.cover[squad].discard(spot)

    @rule()
    def edit(self):
        self.edits += 1
        self.file.write_text(edition(self.edits))
        assert self.watcher.reload(), self.watcher.error

    @rule(name=names, every=st.integers(1, 4), speed=st.sampled_from([0, 0.3, 1, 2.5]))
    def pace(self, name, every, speed):
        if name in self.world:
            self.world.pace(name, every=every, speed=speed)

    @rule(name=names, event=st.sampled_from(["hit", "order"]), delay=st.sampled_from([None, 0.1]))
    def tell(self, name, event, delay):
        if delay is not None:
            self.world.post(event, to=name, delay=delay)
        elif name in self.world:
            self.world[name].send(event)

    @rule(squad=squads)
    def alert(self, squad):
        self.game.boards[squad][SEEN] = True

    @rule(back=st.integers(0, 30))
    def quick_load(self, back):
        data, squad_of, edits = self.saves[-1 - back % len(self.saves)]
        # The pools are the game's, so it gives an agent that it makes again the one that it had.
        self.game.squad_of |= {x: squad_of[x] for x in NAMES if x not in self.world}
        restore(self.world, data, spawn=self.game.cast)
        if edits == self.edits:
            assert places_in(save(self.world)) == places_in(data)

    @invariant()
    def a_save_loads_at_once_and_in_a_new_world(self):
        data = through_json(save(self.world))
        self.saves.append((data, dict(self.game.squad_of), self.edits))
        other = Game(self.watcher.machine, self.game.squad_of)
        restore(other.world, data, spawn=other.cast)
        assert places_in(save(other.world)) == places_in(data)
        other.play(5, self.dt)
        other.assert_all_is_returned()
        restore(self.world, data)
        assert save(self.world) == data

    def teardown(self):
        self.folder.cleanup()
        self.game.assert_all_is_returned()


def places_in(data):
    """Where each agent of a save is, and what it has done."""
    brains = [agent["brain"] for agent in data["world"]["agents"]]
    return [(b["name"], [s["path"] for s in b["states"]], b["context"], b["links"]) for b in brains]


@pytest.mark.slow
@pytest.mark.parametrize("rate", [30, 50, 144])
def test_every_save_of_a_campaign_loads(rate):
    few = settings(max_examples=settings().max_examples // 20, stateful_step_count=30)
    run_state_machine_as_test(lambda: Campaign(rate), settings=few)
