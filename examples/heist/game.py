"""The rules of the heist: one fixed step at a time, with no screen and no clock."""

from itertools import combinations
from random import Random

from attrs import Factory, frozen

from aikit import Brain, Machine, Tokens, World, bind
from aikit.services import ServiceLocator
from examples.heist.geometry import Vec
from examples.heist.guard import ATTACKERS, BODY, DICE, SCENE, SEEN, SQUAD_KEYS, Guard
from examples.heist.level import POSTS, RADIUS, Level, Post
from examples.heist.navigation import GridPathfinder, Pathfinder
from examples.heist.things import Body, Dart, Item, Noise, Outcome, Ripple, Scene, Thief, Thrown

DT = 1 / 60
SNEAK, RUN, DART_SPEED = 2.8, 4.8, 12.0
THROW_REACH, THROW_TIME = 8.0, 0.45
STEP_NOISE, COIN_NOISE, FLASH_NOISE, ALARM_NOISE = 4.0, 7.0, 10.0, 16.0
FLASH_REACH = 4.0
STRIDE = 1.6  # between two loud steps
GRAB = 0.75
CRACK_TIME, RIPPLE_TIME = 2.0, 0.9


@frozen
class Controls:
    """What the player does in one step."""

    move: Vec = Factory(Vec)
    run: bool = False
    throw: Item | None = None
    aim: Vec | None = None  # straight ahead, if None


class Game:
    """All that changes is on `world`'s boards or in its brains: saving the world saves the game."""

    def __init__(self, machine: Machine[Guard], *, seed: int = 1) -> None:
        self.level = level = Level()
        self.services = ServiceLocator()
        self.services.register(Level, level)
        self.services.register_factory(Pathfinder, lambda found: GridPathfinder(found.get(Level)))

        self.world = World()
        board = self.world.board
        diamond, *gold = map(Vec.centre, level.cells("*") + level.cells("$"))
        board[SCENE] = Scene(Thief(level.exit - Vec(0, 1.5)), diamond, gold)
        board[DICE] = Random(seed)
        self.squads = {name: board.child(name, keys=SQUAD_KEYS) for name in ("red", "blue")}
        for squad in self.squads.values():
            squad[ATTACKERS] = Tokens(1)
        self.guards = {post.name: self._spawn(machine, post) for post in POSTS}

    @property
    def scene(self) -> Scene:
        return self.world.board[SCENE]

    def step(self, controls: Controls) -> None:
        scene = self.scene
        for ripple in scene.ripples:
            ripple.age += DT
        scene.ripples = [ripple for ripple in scene.ripples if ripple.age < RIPPLE_TIME]
        if scene.outcome is not None:
            return
        self._move_thief(controls)
        if controls.throw is not None:
            self._throw(controls.throw, controls.aim)
        self._pick_up()
        scene.thrown = [each for each in scene.thrown if self._fly(each)]
        scene.darts = [each for each in scene.darts if self._whizz(each)]
        self._keep_guards_apart()
        scene.spotted |= any(SEEN in squad for squad in self.squads.values())
        if scene.thief.health <= 0:
            scene.outcome = Outcome.CAUGHT
        elif scene.diamond is None and scene.thief.at.distance(self.level.exit) < GRAB:
            scene.outcome = Outcome.ESCAPED
        self.world.tick(DT)

    def _spawn(self, machine: Machine[Guard], post: Post) -> Brain[Guard]:
        own = self.squads[post.squad].child(post.name, keys=[BODY])
        start, onward = map(Vec.centre, post.route[:2])
        own[BODY] = Body(start, facing=(onward - start).angle)
        ctx = bind(Guard, own, self.services, post=post)
        return self.world.spawn(post.name, machine, ctx, group=post.squad)

    def _make_noise(self, kind: str, at: Vec, reach: float) -> None:
        self.world.post(Noise(at, reach))
        self.scene.ripples.append(Ripple(kind, at, reach))

    def _move_thief(self, controls: Controls) -> None:
        thief = self.scene.thief
        thief.reeling = max(0.0, thief.reeling - DT)
        strides = thief.walked // STRIDE
        thief.face(thief.at + controls.move, DT, 16.0)
        thief.move(self.level, controls.move.capped(1) * ((RUN if controls.run else SNEAK) * DT))
        if controls.run and thief.walked // STRIDE > strides:
            self._make_noise("step", thief.at, STEP_NOISE)

    def _throw(self, item: Item, aim: Vec | None) -> None:
        thief = self.scene.thief
        if item is Item.COIN and thief.coins:
            thief.coins -= 1
        elif item is Item.FLASH and thief.flashes:
            thief.flashes -= 1
        else:
            return
        ahead = Vec.polar(thief.facing, THROW_REACH if item is Item.COIN else FLASH_REACH / 2)
        end = self.level.landing(thief.at, aim or thief.at + ahead, THROW_REACH)
        self.scene.thrown.append(Thrown(item, thief.at, end))

    def _pick_up(self) -> None:
        scene, thief = self.scene, self.scene.thief
        for at in [at for at in scene.gold if at.distance(thief.at) < GRAB]:
            scene.gold.remove(at)
            scene.ripples.append(Ripple("gold", at, 1.2))
            thief.gold += 1
        for at in [at for at in scene.coins if at.distance(thief.at) < GRAB]:
            scene.coins.remove(at)
            thief.coins += 1
        if scene.diamond is not None and scene.diamond.distance(thief.at) < GRAB:
            scene.cracked += DT / CRACK_TIME
            if scene.cracked >= 1:
                self._make_noise("alarm", scene.diamond, ALARM_NOISE)
                scene.diamond = None

    def _fly(self, thrown: Thrown) -> bool:
        """Returns whether it is still in the air."""
        thrown.progress += DT / THROW_TIME
        if thrown.progress < 1:
            return True
        if thrown.item is Item.COIN:
            self._make_noise("coin", thrown.end, COIN_NOISE)
            self.scene.coins.append(thrown.end)
            return False
        self._make_noise("flash", thrown.end, FLASH_NOISE)
        for body in self._bodies():
            distance = body.at.distance(thrown.end)
            if distance < FLASH_REACH and self.level.in_view(thrown.end, body.at):
                body.dazzled, body.suspicion = 3.0, 0.0
                body.nerve = max(0.0, body.nerve - 100 + 12 * distance)
        return False

    def _whizz(self, dart: Dart) -> bool:
        """Returns whether it flies on."""
        thief = self.scene.thief
        dart.at += Vec.polar(dart.angle, DART_SPEED * DT)
        if dart.at.distance(thief.at) < RADIUS + 0.05 and not thief.reeling:
            thief.health, thief.reeling = thief.health - 1, 1.2
            self.scene.ripples.append(Ripple("hit", thief.at, 1.5))
            return False
        return dart.at.cell not in self.level.opaque

    def _keep_guards_apart(self) -> None:
        for one, other in combinations(self._bodies(), 2):
            if (overlap := 2.4 * RADIUS - one.at.distance(other.at)) > 0:
                # At a slant, so that two who meet head-on pass each other.
                shove = Vec.polar((one.at - other.at).angle + 0.5, overlap / 4)
                one.move(self.level, shove)
                other.move(self.level, shove * -1)

    def _bodies(self) -> list[Body]:
        return [brain.ctx.body for brain in self.guards.values()]
