"""Growth of boards, locators and `bind`."""

import copy

from attrs import define

from aikit import StateMachine, World, bind
from aikit.blackboard import Blackboard, Key, shared
from aikit.debug import origins
from aikit.saves import restore, save
from aikit.services import ServiceLocator
from benchmarks.growth.cases import case, failing, for_each

# Boards and keys

SEEN = Key("seen", int | None, default=None, ttl=5.0)
AMMO = Key("ammo", int, default=6, ttl=9.0)


def many_keys(n):
    return [Key(f"key_{i}", int, ttl=1.0 + i) for i in range(n)]


def army(n):
    """A root with one squad of `n` boards, each of which has a value of its own."""
    root = Blackboard()
    squad = root.child("red", keys=[SEEN])
    boards = [squad.child(str(i), keys=[AMMO]) for i in range(n)]
    for board in boards:
        board[AMMO] = board[SEEN] = 1
    return root, squad, boards


@case
def making_boards(n):
    """making children"""
    return lambda: army(n)


@case
def closing_boards(n):
    """closing each child"""
    return for_each(army(n)[2], Blackboard.close)


@case
def making_a_board_of_many_keys(n):
    """a root and a child of many keys"""
    return lambda: Blackboard(keys=many_keys(n)).child("ana", keys=many_keys(n))


@case
def new_keys_on_a_root(n):
    """writing new keys on a root of many boards"""
    root = army(n)[0]
    return for_each(many_keys(n), lambda key: root.__setitem__(key, 1))


@case
def shadowing(n):
    """declaring a squad's key on each child"""
    return for_each(army(n)[2], lambda board: board.declare(SEEN))


@case
def using_keys(n):
    """reading, writing, deleting and asking the age of many keys"""
    keys = many_keys(n)
    board = Blackboard(keys=keys).child("ana")

    def use(key):
        board[key] = board.get(key, 1)
        assert key in board and board[key] == 1 and board.age(key) == 0
        del board[key]

    return for_each(keys, use)


@case
def expiring(n):
    """advancing while values expire one by one"""
    root = Blackboard()
    for key in many_keys(n):
        root[key] = 1
    return for_each([1.0] * n, root.advance)


@case
def observing(n):
    """observing, one write, and unsubscribing"""
    _, squad, boards = army(n)

    def work():
        stops = [board.observe(SEEN, id) for board in boards]
        squad[SEEN] = 2
        for stop in stops:
            stop()

    return work


@case
def missing_keys(n):
    """reading undeclared keys among many"""
    board = Blackboard(keys=many_keys(n))
    return for_each([Key(f"key_{n + i}", int) for i in range(n)], failing(board.__getitem__))


@case
def moving(n):
    """moving each child, with its observer"""
    root, _, boards = army(n)
    blue = root.child("blue", keys=[SEEN])
    for board in boards:
        board.observe(SEEN, id)
    return for_each(boards, lambda board: board.move(to=blue))


@case
def listing(n):
    """listing each child, and describing the tree"""
    root, _, boards = army(n)
    return lambda: ([(board.keys(), board.items()) for board in boards], root.describe())


@case
def copying_boards(n):
    """a deep copy of a tree of boards"""
    root = army(n)[0]
    return lambda: copy.deepcopy(root)


@case
def restoring_children(n):
    """saving and restoring each child"""
    return for_each(army(n)[2], lambda board: restore(board, save(board)))


@case
def restoring_moves(n):
    """restoring a tree in which every child has moved"""
    root, _, boards = army(n)
    blue = root.child("blue", keys=[SEEN])
    data = save(root)
    for board in boards:
        board.move(to=blue)
    return lambda: restore(root, data)


# Locators


class Nav:
    pass


@define
class Planner:
    nav: Nav


def scopes(n):
    """A root with `n` scopes below it, each of which has asked for a scoped service."""
    root = ServiceLocator()
    root.register(Nav, Nav())
    root.register_factory(Planner, Planner, lifetime="scoped")
    children = [root.child() for _ in range(n)]
    for child in children:
        child.get(Planner), child.get(Planner)
    return root, children


def named(n):
    locator = ServiceLocator()
    for i in range(n):
        locator.register(Nav, Nav(), name=f"nav_{i}")
    return locator


@case
def making_scopes(n):
    """making scopes, and getting a scoped service from each"""
    return lambda: scopes(n)


@case
def closing_scopes(n):
    """closing each scope"""
    return for_each(scopes(n)[1], ServiceLocator.close)


@case
def registering(n):
    """registering on a root of many scopes"""
    root = scopes(n)[0]
    return for_each(map(str, range(n)), lambda name: root.register(Nav, Nav(), name=name))


@case
def overriding(n):
    """an override in each scope, with a service built from it"""
    root, children = scopes(n)
    root.register_factory(Planner, Planner, name="fresh", lifetime="scoped")

    def override(child):
        with child.override(Nav, Nav()):
            child.get(Planner, "fresh")

    return for_each(children, override)


@case
def cleaning_up(n):
    """closing a locator with many clean-ups"""

    def opened():
        yield Nav()

    locator = ServiceLocator()
    locator.register_factory(Nav, opened, lifetime="transient")
    for _ in range(n):
        locator.get(Nav)
    return locator.close


@case
def missing_services(n):
    """asking for missing services among many"""
    locator = named(n)
    names = [f"nav_{n + i}" for i in range(n)]
    return for_each(names, failing(lambda name: locator.find(Nav, name) or locator.get(Nav, name)))


@case
def validating(n):
    """validating many factories that all lack a service"""
    locator = ServiceLocator()
    for i in range(n):
        locator.register_factory(Planner, Planner, name=str(i))
    return lambda: failing(ServiceLocator.validate)(locator)


# bind, shared and the world


@define
class Guard:
    nav: Nav
    seen: int | None = None
    ammo: int = 0


@define
class Scout:
    board: Blackboard
    seen = shared(SEEN)


@case
def binding(n):
    """binding a context to each board and scope, and asking for its origins"""
    pairs = zip(army(n)[2], scopes(n)[1], strict=True)
    return for_each(pairs, lambda providers: origins(bind(Guard, *providers)))


@case
def failing_to_bind(n):
    """failing to bind, among many keys and services"""
    providers = Blackboard(keys=many_keys(n)), named(n)
    return for_each([providers] * n, failing(lambda each: bind(Guard, *each)))


@case
def sharing(n):
    """writing a shared field of each agent"""
    return for_each(map(Scout, army(n)[2]), lambda scout: setattr(scout, "seen", 2))


@case
def agents_that_have_gone(n):
    """looking up agents that have gone"""
    world, machine = World(), StateMachine("m", "a")
    for i in range(n):
        world.spawn(f"guard_{i}", machine, None)
    return for_each([f"guard_{n + i}" for i in range(n)], failing(world.__getitem__))
