"""The rules. The hero acts when a key is pressed, and then the monsters have a round."""

from os import PathLike
from typing import Any, Self

import cattrs.preconf.json

from aikit import Brain, Fail, StateMachine, World
from aikit.debug import Recorder
from aikit.saves import SaveError, dump, load, restore, save
from examples.dungeon import level
from examples.dungeon.level import Spot
from examples.dungeon.monsters import MACHINES
from examples.dungeon.things import (
    LEADS,
    SPELLS,
    Action,
    Aim,
    Body,
    Burn,
    Dungeon,
    Monster,
    Move,
    Noise,
    Open,
    Shoot,
    Strike,
    new_dungeon,
)

DIRECTIONS = {"h": (-1, 0), "j": (0, 1), "k": (0, -1), "l": (1, 0)}
DIRECTIONS |= {"y": (-1, -1), "u": (1, -1), "b": (-1, 1), "n": (1, 1)}
SCROLLS = {"s": "stun", "c": "confuse"}
KEYS = [*DIRECTIONS, *SCROLLS, "."]

ROUNDS_OF_SPELL = {"stun": 3, "confuse": 6}
ARROW, FIRE, POTION = 4, 3, 10
# How many steps away a monster hears each thing.
FOOTSTEP, DIN = 5, 12
(STAIRS,) = level.spots_of(">")

_JSON = cattrs.preconf.json.make_converter()


class Game:
    def __init__(self, seed: int = 1, dungeon: Dungeon | None = None) -> None:
        self.dungeon, self.world = dungeon or new_dungeon(), World(seed=seed)
        for name, body in self.dungeon.monsters.items():
            self.world.spawn(name, *self._recruit(name), group=body.kind)
            self.world.pace(name, speed=body.breed.speed)
        self._explore()

    @property
    def outcome(self) -> str | None:
        if self.dungeon.hero.health <= 0:
            return "The hero falls"
        return "The hero escapes" if self.dungeon.hero.at == STAIRS else None

    def press(self, key: str) -> None:
        """Take the hero's turn for one of `KEYS`. What he cannot do is free, as for a monster."""
        if self.outcome:
            return
        if refusal := self._take_heros_turn(key):
            self.say(f"{refusal.reason}.")
            return
        self._explore()
        if not self.outcome:
            self.world.turn(self.perform)
        if self.outcome:
            self.say(f"{self.outcome} in round {self.world.ticks}.")

    def perform(self, brain: Brain[Monster], action: Action) -> Fail | None:
        return None if self.outcome else self._apply(brain.ctx.body, action)

    def say(self, message: str) -> None:
        self.dungeon.messages.append(message[0].upper() + message[1:])

    def save(self, path: str | PathLike[str]) -> None:
        dump({"dungeon": _JSON.unstructure(self.dungeon), "minds": save(self.world)}, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        data: dict[str, Any] = load(path)
        try:
            game, minds = cls(dungeon=_JSON.structure(data["dungeon"], Dungeon)), data["minds"]
        except (LookupError, cattrs.BaseValidationError) as error:
            raise SaveError(f"{path} is no save of this game.") from error
        restore(game.world, minds)
        return game

    def record(self) -> Recorder:
        """Record the monsters, on a map whose cells have their middles at whole numbers."""
        return Recorder(
            self.world,
            position=lambda ctx: ctx.body.at,
            markers=lambda: {"hero": self.dungeon.hero.at, "stairs": STAIRS},
            walls=[(x - 0.5, y - 0.5, 1, 1) for x, y in level.spots_of("#")],
        )

    def _recruit(self, name: str) -> tuple[StateMachine[Monster], Monster]:
        body, board = (
            self.dungeon.monsters[name],
            self.world.board.child(name, keys=[LEADS, SPELLS]),
        )
        return MACHINES[body.kind], Monster(body, self.dungeon, board)

    def _take_heros_turn(self, key: str) -> Fail | None:
        dungeon, hero = self.dungeon, self.dungeon.hero
        if key in SCROLLS:
            return self._read(SCROLLS[key])
        if key not in DIRECTIONS:
            return None
        spot = hero.at[0] + DIRECTIONS[key][0], hero.at[1] + DIRECTIONS[key][1]
        action: Action = Open(spot) if spot in dungeon.shut_doors else Move(spot)
        action = Strike(spot) if dungeon.body_at(spot) else action
        if refusal := self._apply(hero, action):
            return refusal
        self._pick_up()
        for brain in self.world:
            reach = FOOTSTEP if isinstance(action, Move) else DIN
            if brain.ctx.distance <= reach:
                brain.send(Noise(hero.at))
        return None

    def _apply(self, body: Body, action: Action) -> Fail | None:
        dungeon = self.dungeon
        aim, body.aim = body.aim, None
        match action:
            case Move(to):
                if not dungeon.is_free(to):
                    return Fail(
                        "the door is shut" if to in dungeon.shut_doors else "the way is blocked"
                    )
                body.at = to
            case Open(door):
                if door not in dungeon.shut_doors:
                    return Fail("there is no door")
                dungeon.shut_doors.remove(door)
                self._explore()
                self._tell(body, "opens a door")
            case Strike(at):
                self._hurt(body, "hits", at, body.breed.damage)
            case Aim(at):
                body.aim = at
                self._tell(body, "takes aim")
            case Shoot():
                if aim is None:
                    return Fail("he has lost his aim")
                self._hurt(body, "shoots", aim, ARROW)
            case Burn():
                self._hurt(body, "burns", dungeon.hero.at, FIRE)
        return None

    def _hurt(self, attacker: Body, verb: str, spot: Spot, damage: int) -> None:
        victim = self.dungeon.body_at(spot)
        if victim is None:
            return self._tell(attacker, f"{verb} and misses")
        victim.health = max(victim.health - damage, 0)
        self._tell(attacker, f"{verb} the {victim.kind}" + ", who dies" * (not victim.health))
        for name, body in list(self.dungeon.monsters.items()):
            if not body.health:
                del self.dungeon.monsters[name]
                board = self.world[name].ctx.board
                self.world.despawn(name)
                board.close()
        return None

    def _read(self, scroll: str) -> Fail | None:
        if scroll not in self.dungeon.scrolls:
            return Fail(f"the hero has no scroll to {scroll}")
        self.dungeon.scrolls.remove(scroll)
        self.say(f"The hero reads a scroll to {scroll} all that he sees.")
        for brain in self.world:
            if brain.ctx.sees_hero:
                brain.ctx.spells.note(scroll, True, ttl=ROUNDS_OF_SPELL[scroll])
                brain.ctx.body.aim = None
        return None

    def _pick_up(self) -> None:
        dungeon, hero = self.dungeon, self.dungeon.hero
        for spot, item in [each for each in dungeon.items if each[0] == hero.at]:
            dungeon.items.remove((spot, item))
            if item == "potion":
                hero.health = min(hero.health + POTION, hero.breed.health)
                self.say("The hero drinks a potion.")
            else:
                dungeon.scrolls.append(item)
                self.say(f"The hero finds a scroll to {item}.")

    def _tell(self, body: Body, deed: str) -> None:
        if self.dungeon.is_in_view(body.at):
            self.say(f"the {body.kind} {deed}.")

    def _explore(self) -> None:
        view = level.view_from(self.dungeon.hero.at, frozenset(self.dungeon.shut_doors))
        self.dungeon.explored.update((int(x), int(y)) for x, y in zip(*view.nonzero(), strict=True))
