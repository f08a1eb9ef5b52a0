"""A restore keeps which object is which."""

import copy
from collections import deque
from random import Random
from typing import Annotated, Any

import pytest
from attrs import Factory, define, field, frozen

from aikit import Me, Pool, State, StateMachine, Tokens, World, bind, named
from aikit.blackboard import Blackboard, Key, shared
from aikit.saves import Hook, Saved, SaveError, Unsaved, restore, revive, save
from tests.saves.support import saved, through_json
from tests.saves.test_format import damaged

THING, OTHER = Key("thing", Any), Key("other", Any)
ORDER = Key("order", str, default="hold")


@define(eq=False)
class Player:
    x: float = 0.0


@frozen
class Spot:
    x: float


@define
class Hold(State):
    thing: Any = None


@define(eq=False)
class Guard:
    board: Blackboard
    player: Unsaved[Any] = None
    bag: Saved[Any] = None
    hp: Saved[int] = 100
    me: Me = field(factory=Me)
    order = shared(ORDER)


MACHINE = StateMachine("guard", Hold)
TYPES = [Player, Spot, Hold]


def game():
    world, player = World(seed=1), Player()
    world.board.declare(THING), world.board.declare(OTHER)
    red, blue = (world.board.child(name, keys=[ORDER]) for name in ("red", "blue"))
    red[ORDER], blue[ORDER] = "guard", "charge"
    for name in ("ana", "bo"):
        world.spawn(name, MACHINE, Guard(red, player))
    return world, blue


@pytest.fixture(params=["in place", "in a new world"])
def reloaded(request):
    def reload(world, types=TYPES):
        data = save(world, types=types)
        target = world if request.param == "in place" else game()[0]
        restore(target, through_json(data), types=types)
        assert save(target, types=types) == data
        return target

    return reload


def put_everywhere(world, thing):
    world.board[THING], world.board[OTHER] = thing, {"deep": (thing,)}
    world["ana"].ctx.bag = world["bo"].find(Hold).thing = thing
    world.post(Hold(thing), delay=1)


def found_everywhere(world):
    heard = []
    listener = StateMachine("ear", "open")
    listener.go("open", to="open", on=Hold, do=lambda ctx, event: heard.append(event.thing))
    world.spawn("ear", listener, None)
    world.tick(1)
    on_board = world.board[THING], world.board[OTHER]["deep"][0]
    return [*on_board, world["ana"].ctx.bag, world["bo"].find(Hold).thing, heard[0]]


@pytest.mark.parametrize(
    "thing",
    [
        [],
        {"a": 1},
        {1: [2]},
        {1},
        deque([1]),
        bytearray(b"a"),
        Random(1),
        Player(),
        ([],),
        Spot(1.5),
        (Spot(1), "a"),
        tuple(range(100)),
    ],
    ids=lambda thing: type(thing).__name__,
)
def test_one_object_is_one_again_wherever_it_lay(reloaded, thing):
    world, _ = game()
    put_everywhere(world, thing)
    first, *rest = found_everywhere(reloaded(world))
    assert first is not thing and type(first) is type(thing)
    assert [each is first for each in rest] == [True] * 4


def test_equal_objects_that_can_change_or_be_told_apart_stay_two(reloaded):
    world, _ = game()
    world.board[THING] = [[], [], ([],), ([],), (0.0,), (-0.0,), (1,), (1.0,), (True,)]
    things = reloaded(world).board[THING]
    assert repr(things) == "[[], [], ([],), ([],), (0.0,), (-0.0,), (1,), (1.0,), (True,)]"
    assert things[0] is not things[1] and things[2][0] is not things[3][0]


def test_a_restore_alters_no_container_that_the_game_holds():
    world, _ = game()
    put_everywhere(world, loot := ["axe"])
    data = saved(world)
    loot.append("bow")
    restore(world, data)
    assert (loot, world.board[THING]) == (["axe", "bow"], ["axe"])


@pytest.mark.parametrize("route", [list(range(1000, 2000)), tuple(range(1000, 2000))])
def test_what_many_agents_share_is_written_once(route):
    world = World()
    for name in "abcdef":
        world.spawn(name, MACHINE, Guard(world.board, bag=route))
    assert str(save(world)).count("1999") == 1


def test_equal_games_give_equal_saves_whichever_small_constants_they_share():
    (one, _), (other, _), spot = game(), game(), Spot(1)
    one.board[THING], other.board[THING] = [spot, spot], [Spot(1), Spot(1)]
    assert save(one, types=TYPES) == save(other, types=TYPES)


@pytest.mark.parametrize(
    "pick",
    [
        lambda world: world["ana"].ctx.player,
        lambda world: world["ana"].ctx,
        lambda world: world["ana"].ctx.me,
        lambda world: world["ana"].ctx.board,
        lambda world: world.board,
    ],
    ids=["player", "context", "me", "board", "root"],
)
def test_a_reference_leads_to_the_games_own_object(reloaded, pick):
    world, _ = game()
    put_everywhere(world, pick(world))
    world = reloaded(world, types=[])
    assert [each is pick(world) for each in found_everywhere(world)] == [True] * 5


def test_a_state_gets_the_object_of_its_own_context():
    (world, _), (other, _) = game(), game()
    world["bo"].find(Hold).thing = world["bo"].ctx.player
    other["bo"].ctx.player = player = Player()
    restore(other, saved(world))
    assert other["bo"].find(Hold).thing is player


@pytest.mark.parametrize("thing", [Player(), [1], Tokens(1), Pool(["bed"]), print, Spot([])])
def test_so_does_that_of_a_brain_which_is_saved_alone(thing):
    brain = MACHINE.start(Guard(Blackboard(), thing))
    brain.find(Hold).thing = thing
    twin = revive(MACHINE, Guard(Blackboard(), copy.copy(thing)), saved(brain), name="twin")
    assert twin.find(Hold).thing is twin.ctx.player
    with pytest.raises(SaveError, match=r"at thing: .* Guard.player, which is not saved"):
        revive(MACHINE, Guard(Blackboard()), saved(brain))


@pytest.mark.parametrize("whole_world", [False, True])
def test_a_field_on_a_board_that_the_save_leaves_out_is_referred_to(whole_world):
    key = Key("target", Player, save=not whole_world)

    @define
    class Hunter:
        target: Annotated[Player, key]

    world = World()
    world.board[key] = player = Player()
    brain = world.spawn("ana", MACHINE, bind(Hunter, world.board))
    brain.find(Hold).thing = player
    subject = world if whole_world else brain
    restore(subject, saved(subject))
    assert brain.find(Hold).thing is player


def test_an_immutable_value_is_copied_since_the_field_may_move_on():
    brain = MACHINE.start(Guard(Blackboard(), Spot(1)))
    brain.find(Hold).thing = brain.ctx.player
    data = saved(brain, types=TYPES)
    brain.ctx.player = Spot(2)
    restore(brain, data, types=TYPES)
    assert brain.find(Hold).thing == Spot(1)


def test_a_saved_container_keeps_its_content_though_an_unsaved_field_is_its_alias():
    loot = ["axe"]
    brain = MACHINE.start(Guard(Blackboard(), loot, loot))
    assert revive(MACHINE, Guard(Blackboard()), saved(brain)).ctx.bag == ["axe"]


def test_a_hook_that_looks_an_object_up_still_does_and_one_that_copies_it_does_not():
    players = [Player(), Player()]
    brain = MACHINE.start(Guard(Blackboard(), players[0]))
    brain.find(Hold).thing = players[0]
    by_id, by_value = Hook(Player, players.index, players.__getitem__), Hook(Player, id, Player)
    restore(brain, saved(brain, types=[by_value]), types=[by_value])
    assert brain.find(Hold).thing is players[0]
    data, brain.ctx.player = saved(brain, types=[by_id]), players[1]
    restore(brain, data, types=[by_id])
    assert brain.find(Hold).thing is players[0]


def test_a_states_instance_that_something_else_holds_is_still_that_states(reloaded):
    world, _ = game()
    world["ana"].ctx.bag = world["ana"].find(Hold)
    world["ana"].find(Hold).thing = world["bo"].find(Hold)
    ana, bo = reloaded(world)
    assert ana.ctx.bag is ana.find(Hold) and ana.find(Hold).thing is bo.find(Hold)


def test_a_configured_field_follows_tuning_only_while_nothing_else_holds_its_object():
    def machine(*route):
        return StateMachine("m", named("walk", Hold(list(route))))

    brain = machine(1).start(Guard(Blackboard()))
    assert revive(machine(2), Guard(Blackboard()), saved(brain)).find(Hold).thing == [2]
    brain.ctx.bag = brain.find(Hold).thing
    twin = revive(machine(2), Guard(Blackboard()), saved(brain))
    assert twin.find(Hold).thing is twin.ctx.bag == [1]


def test_a_shared_object_needs_its_class_at_each_place_that_may_be_read_first():
    board, player = Blackboard(), Player()
    board[Key("known", Player)] = board[THING] = player
    with pytest.raises(SaveError, match="key 'thing': a restore could not tell which class"):
        save(board)


def test_a_chain_of_shared_values_is_limited_in_depth_from_any_of_its_places():
    board, chain = Blackboard(), [[]]
    for _ in range(150):
        chain.append([chain[-1]])
    board[THING] = chain
    with pytest.raises(SaveError, match="nested more than 100 deep"):
        save(board)


def test_a_change_of_squad_by_assignment_is_undone():
    world, blue = game()
    ana = world["ana"].ctx
    before = saved(world)
    ana.board = blue
    after = saved(world)
    restore(world, before)
    assert ana.order == "guard"
    other, _ = game()
    restore(other, after)
    assert [brain.ctx.order for brain in other] == ["charge", "guard"]


def test_a_board_that_a_field_held_must_be_there_or_be_mapped():
    world, blue = game()
    world["ana"].ctx.board = gone = world.board.child("green")
    data = saved(world)
    gone.close()
    with pytest.raises(SaveError, match="at board: it held board 'green'"):
        restore(world, data)
    restore(world, data, renamed={"green": "blue"})
    assert world["ana"].ctx.board is blue


AMMO = Key("ammo", int, default=0)


@pytest.mark.parametrize("whole_world", [False, True])
def test_a_board_moves_back_over_a_later_one_of_its_name(whole_world):
    world = World()
    red, blue = world.board.child("red"), world.board.child("blue")
    medic, subject = red.child("medic", keys=[AMMO]), world if whole_world else world.board
    medic[AMMO] = 1
    data = saved(subject)
    medic.move(to=blue)
    later = red.child("medic", keys=[AMMO])
    restore(subject, data)
    assert (medic[AMMO], saved(subject)) == (1, data) and "closed" in repr(later)


def test_but_the_later_one_stays_if_the_agent_is_bound_to_it():
    @define
    class Medic:
        ammo: int

    def recruit(name):
        boards.append(red.child(name, keys=[AMMO]))
        return MACHINE, bind(Medic, boards[-1])

    world, boards = World(), []
    red, blue = world.board.child("red"), world.board.child("blue")
    world.spawn("medic", *recruit("medic")).ctx.ammo = 1
    data = saved(world)
    boards[0].move(to=blue)
    world.despawn("medic")
    restore(world, data, spawn=recruit)
    assert (world["medic"].ctx.ammo, saved(world)) == (1, data)


@define(eq=False)
class Squad:
    name: Unsaved[str]
    morale: Saved[int] = 0


@define(eq=False)
class Sword:
    edge: Saved[int] = 9


@define(eq=False)
class Bow:
    arrows: Saved[int] = 3


@define(eq=False)
class Body:
    sprite: Unsaved[object] = Factory(object)
    at: Saved[Spot] = Spot(0)
    weapon: Sword | Bow | None = Factory(Sword)


@define(eq=False)
class Knight:
    squad: Squad
    body: Body = Factory(Body)
    foe: "Knight | None" = None
    hp: Saved[int] = 100
    me: Me = field(factory=Me)


def knights(squads="rrb"):
    world, by_letter = World(), {"r": Squad("red", 1), "b": Squad("blue", 2)}
    for name, letter in zip(("ana", "bo", "cy"), squads, strict=True):
        world.spawn(name, MACHINE, Knight(by_letter[letter]))
    return world, *(brain.ctx for brain in world)


def test_a_part_is_restored_in_place_with_the_parts_inside_it():
    world, ana, *_ = knights()
    body, sword, sprite = ana.body, ana.body.weapon, ana.body.sprite
    world["bo"].find(Hold).thing = body
    data = saved(world)
    body.at, sword.edge, ana.squad.morale = Spot(5), 1, 7
    restore(world, data)
    assert (ana.body, body.weapon, body.sprite) == (body, sword, sprite)
    assert (body.at, sword.edge, ana.squad.morale) == (Spot(0), 9, 1)
    assert world["bo"].find(Hold).thing is body


def test_a_part_needs_its_marks_as_a_context_does():
    @define
    class Engine:
        fuel: Saved[int] = 1
        heat: int = 0

    brain = MACHINE.start(Knight(Engine()))
    with pytest.raises(SaveError, match="Engine: heat"):
        save(brain)
    assert {"type": "Engine", "fields": {"fuel": 1}} in save(brain, only_marked=True)["parts"]


@pytest.mark.parametrize("now", ["rrb", "brb", "rbb"])
def test_knights_who_have_changed_squad_go_back_and_no_squad_gets_anothers_data(now):
    data = saved(knights("rrb")[0])
    world, *company = knights(now)
    restore(world, data)
    squads = [(each.squad.name, each.squad.morale) for each in company]
    assert squads == [("red", 1), ("red", 1), ("blue", 2)]
    assert company[0].squad is company[1].squad


def test_two_parts_are_two_again_though_only_one_object_is_left():
    data = saved(knights("rrb")[0])
    world, *company = knights("rrr")
    restore(world, data)
    assert [each.squad.morale for each in company] == [1, 1, 2]


def test_a_part_that_was_replaced_by_another_kind_or_by_none_comes_back():
    world, ana, bo, cy = knights()
    ana.body.weapon.edge, bo.body.weapon, cy.body.weapon = 4, Bow(1), None
    data = saved(world)
    ana.body.weapon, bo.body.weapon, cy.body.weapon = Bow(), None, Sword()
    restore(world, data)
    assert (ana.body.weapon.edge, bo.body.weapon.arrows, cy.body.weapon) == (4, 1, None)


def test_knights_who_fight_each_other_still_do():
    world, ana, bo, cy = knights()
    ana.foe, bo.foe = bo, ana
    data = saved(world)
    ana.foe, bo.foe, cy.foe = cy, None, ana
    restore(world, data)
    assert (ana.foe, bo.foe, cy.foe) == (bo, ana, None)


def test_the_context_of_an_agent_that_has_gone_comes_back_without_harming_a_living_one():
    world, ana, bo, cy = knights()
    ana.foe, cy.hp, world["bo"].find(Hold).thing = cy, 0, cy
    world.despawn("cy")
    data = saved(world)
    ana.foe = bo
    restore(world, data)
    assert (ana.foe.hp, bo.hp) == (0, 100) and world["bo"].find(Hold).thing is ana.foe
    ana.foe = None
    restore(world, saved(world))
    assert world["bo"].find(Hold).thing.hp == 0


@pytest.mark.slow
def test_a_long_chain_of_parts_needs_no_recursion():
    squad, knight = Squad("red"), None
    for hp in range(2000):
        knight = Knight(squad, foe=knight, hp=hp)
    twin = revive(MACHINE, Knight(squad), saved(MACHINE.start(knight)))
    assert (twin.ctx.hp, twin.ctx.foe.foe.hp) == (1999, 1997)


def test_a_parts_class_and_its_field_can_be_renamed():
    @define
    class Band:
        morale: Saved[int] = 0

    @define
    class Minstrel:
        band: Band

    data = saved(MACHINE.start(Knight(Squad("red", 4))))
    renamed = dict.fromkeys(["body", "foe", "hp"])
    with pytest.raises(SaveError, match="Minstrel has no such field"):
        revive(MACHINE, Minstrel(Band()), data, renamed=renamed)
    renamed |= {"squad": "band", "Squad": "Band"}
    assert revive(MACHINE, Minstrel(Band()), data, renamed=renamed).ctx == Minstrel(Band(4))


@pytest.mark.slow
def test_damage_to_references_and_tables_is_refused_whole_or_harmless():
    world, ana, bo, _ = knights()
    ana.foe, world["ana"].find(Hold).thing = bo, [ana.body.sprite, world.board, loot := [1]]
    world["bo"].find(Hold).thing = loot
    refused = 0
    for data in damaged(saved(world)):
        other, *_ = knights("bbr")
        before = save(other)
        try:
            restore(other, data)
        except SaveError:
            refused += 1
            assert save(other) == before
    assert refused > 150
