"""What is in the dungeon, and the actions that the hero and the monsters can ask for."""

from typing import TypeAlias

from attrs import Factory, define, frozen

from aikit import Me
from aikit.blackboard import Blackboard, Facts, shared
from aikit.saves import Unsaved
from examples.dungeon import level
from examples.dungeon.level import Spot

# Each monster has both on a board of its own. A `ttl` counts rounds, also for a bat.
LEADS = Facts("leads", str, Spot, ttl=12)  # where the hero was last seen or heard
SPELLS = Facts("spells", str, bool)


@frozen
class Breed:
    sign: str
    health: int
    damage: int
    speed: int = 1


BREEDS = {
    "hero": Breed("@", health=20, damage=3),
    "orc": Breed("o", health=8, damage=2),
    "archer": Breed("a", health=5, damage=1),
    "shaman": Breed("s", health=6, damage=1),
    "bat": Breed("b", health=3, damage=1, speed=2),
}
ITEMS = {"?": "stun", "~": "confuse", "!": "potion"}


@define
class Body:
    kind: str
    at: Spot
    health: int
    aim: Spot | None = None  # where an archer's next arrow will land

    @property
    def breed(self) -> Breed:
        return BREEDS[self.kind]


@define
class Dungeon:
    """All that changes in a game, apart from the monsters' minds."""

    hero: Body
    monsters: dict[str, Body]
    shut_doors: set[Spot]
    items: list[tuple[Spot, str]]
    scrolls: list[str] = Factory(list)
    explored: set[Spot] = Factory(set)
    messages: list[str] = Factory(list)

    def body_at(self, spot: Spot) -> Body | None:
        return next((x for x in (self.hero, *self.monsters.values()) if x.at == spot), None)

    def is_free(self, spot: Spot) -> bool:
        return level.is_floor(spot) and spot not in self.shut_doors and not self.body_at(spot)

    def is_in_view(self, spot: Spot) -> bool:
        return bool(level.view_from(self.hero.at, frozenset(self.shut_doors))[spot])


def new_dungeon() -> Dungeon:
    monsters = {
        f"{kind} {number}": Body(kind, spot, breed.health)
        for kind, breed in BREEDS.items()
        for number, spot in enumerate(level.spots_of(breed.sign), 1)
    }
    items = [(spot, item) for sign, item in ITEMS.items() for spot in level.spots_of(sign)]
    return Dungeon(monsters.pop("hero 1"), monsters, set(level.spots_of("+")), items)


@define
class Monster:
    """A monster's context. The game saves the body and the dungeon itself."""

    body: Unsaved[Body]
    dungeon: Unsaved[Dungeon]
    board: Blackboard
    me: Me = Factory(Me)
    leads = shared(LEADS)
    spells = shared(SPELLS)

    @property
    def sees_hero(self) -> bool:
        return self.dungeon.is_in_view(self.body.at)

    @property
    def distance(self) -> int:
        return level.steps_between(self.body.at, self.dungeon.hero.at)

    @property
    def free_spots(self) -> list[Spot]:
        return [spot for spot in level.around(self.body.at) if self.dungeon.is_free(spot)]

    def steps_to_lead(self, spot: Spot) -> int:
        return level.steps_between(spot, self.leads.get("hero", self.body.at))


@frozen
class Noise:
    """The event for a monster that hears the hero."""

    at: Spot


@frozen
class Move:
    to: Spot


@frozen
class Open:
    door: Spot


@frozen
class Strike:
    at: Spot


@frozen
class Aim:
    at: Spot


@frozen
class Shoot:
    """The arrow lands where the archer aimed."""


@frozen
class Burn:
    """A bolt of fire, which cannot miss the hero."""


Action: TypeAlias = Move | Open | Strike | Aim | Shoot | Burn
