"""All of the AI. A monster only asks for an action, and `Game.perform` does it or refuses it."""

from aikit import ANY, Fail, StateMachine, is_in, state, value
from aikit.tasks import Task, act, check, choice, fallback, loop, option, sequence, wait
from examples.dungeon.level import around
from examples.dungeon.things import Aim, Burn, Monster, Move, Noise, Open, Shoot, Strike

health, distance = value(Monster, "body.health"), value(Monster, "distance")
sees_hero, spells = value(Monster, "sees_hero"), value(Monster, "spells")
has_lead = value(Monster, "leads").has("hero")


def look(ctx: Monster, dt: float) -> None:
    if ctx.sees_hero:
        ctx.leads["hero"] = ctx.dungeon.hero.at


def hear(ctx: Monster, noise: Noise) -> None:
    ctx.leads["hero"] = noise.at


def strike(ctx: Monster) -> Strike | Fail:
    return Strike(ctx.dungeon.hero.at) if ctx.distance == 1 else Fail("out of reach")


def step_closer(ctx: Monster) -> Move:
    return Move(min(around(ctx.body.at), key=ctx.steps_to_lead))


def open_door(ctx: Monster) -> Open:
    return Open(step_closer(ctx).to)


def sidestep(ctx: Monster) -> Move | Fail:
    here = ctx.steps_to_lead(ctx.body.at)
    ways = [spot for spot in ctx.free_spots if ctx.steps_to_lead(spot) <= here]
    return Move(min(ways, key=ctx.steps_to_lead)) if ways else Fail("no way round")


def back_off(ctx: Monster) -> Move | Fail:
    best = max([ctx.body.at, *ctx.free_spots], key=ctx.steps_to_lead)
    return Fail("cornered") if best == ctx.body.at else Move(best)


def aim(ctx: Monster) -> Aim:
    return Aim(ctx.dungeon.hero.at)


def stagger(ctx: Monster) -> Move | Strike:
    spot = ctx.me.random.choice(around(ctx.body.at))
    return Strike(spot) if ctx.dungeon.body_at(spot) else Move(spot)


def monster(name: str, fight: Task[Monster] | StateMachine[Monster]) -> StateMachine[Monster]:
    """What all have in common: they sleep until they hear something, and spells suspend them."""
    up = StateMachine[Monster]("up", fight, global_state=state("look", update=look))
    confused = loop(act(stagger, "confused"))
    whole = StateMachine[Monster](name, "asleep", up, "stunned", confused)
    whole.react(ANY, on=Noise, do=hear)
    whole.go("asleep", to=up, when=has_lead)
    whole.go(up, to="asleep", when=~has_lead)
    whole.push(ANY, to="stunned", when=spells.has("stun"))
    whole.pop("stunned", when=~spells.has("stun"))
    whole.push(ANY, to=confused, when=spells.has("confuse") & ~is_in("stunned"))
    whole.pop(confused, when=~spells.has("confuse"))
    return whole


# A step that fails or is refused is free, so the next one is tried in the same turn.
chase = fallback[Monster]("chase", act(step_closer), act(open_door), act(sidestep))

hunt = loop(fallback[Monster]("hunt", act(strike), chase))
flee = loop(fallback[Monster]("flee", act(back_off), act(strike)))
brawl = StateMachine[Monster]("brawl", hunt, flee)
brawl.go(hunt, to=flee, when=health <= 2)
orc = monster("orc", brawl)

# He aims in one turn and shoots in the next, so the hero can step aside.
volley = sequence[Monster]("volley", check(sees_hero), act(aim), act(lambda ctx: Shoot(), "shoot"))
keep_away = sequence[Monster]("keep away", check(distance < 3), act(back_off))
archer = monster("archer", loop(fallback[Monster]("skirmish", keep_away, volley, chase)))

conjure = choice[Monster](
    "conjure",
    option(act(lambda ctx: Burn(), "burn"), 4, when=sees_hero, cooldown=4),
    option(fallback[Monster]("retreat", act(back_off), act(strike)), 3, when=distance < 3),
    option(wait(1, name="mutter"), 2, when=sees_hero),
    option(chase, 1),
)
shaman = monster("shaman", loop(conjure))

# The world gives a bat two turns in a round. It opens no doors.
swoop = fallback[Monster]("swoop", act(strike), act(step_closer))
bat = monster("bat", loop(choice[Monster]("flit", option(swoop, 2), act(stagger), by="weight")))

MACHINES = {each.name: each for each in (orc, archer, shaman, bat)}
