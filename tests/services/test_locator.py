import copy
import gc
import pickle
import weakref
from collections.abc import Iterator
from typing import Annotated, NewType, Protocol

import pytest
from attrs import define

from aikit.binding.providers import bind
from aikit.blackboard import Key
from aikit.errors import (
    DefinitionError,
    MissingError,
    MissingServiceError,
    UsageError,
    WrongTypeError,
)
from aikit.services import ServiceLocator


class Nav(Protocol):
    def route(self): ...


class Grid:
    def route(self): ...


class FakeGrid:
    def route(self): ...


class Part:
    def __init__(self, *parts):
        self.parts = parts


class A(Part): ...


class B(Part): ...


class C(Part): ...


class D(Part): ...


Seed = NewType("Seed", int)


@pytest.fixture
def root():
    return ServiceLocator()


@pytest.fixture
def log():
    return []


@pytest.fixture
def offer(root, log):
    def offer(cls, *needs, lifetime="singleton", on=root):
        def factory(locator):
            yield cls(*map(locator.get, needs))
            log.append(cls)

        on.register_factory(cls, factory, lifetime=lifetime)

    return offer


def test_services_are_found_by_type_and_name(root):
    ground, air = Grid(), Grid()
    root.register(Nav, ground)
    root.register(Nav, air, name="air")
    for _ in range(2):
        assert root.get(Nav) is root.find(Nav) is root.get(Annotated[Nav, 1]) is ground
        assert root.get(Nav, name="air") is air
    assert root.find(Nav, name="sea") is root.find(Grid) is None
    assert Nav in root
    assert Grid not in root


def test_a_falsy_service_is_a_service(root):
    root.register(Seed, 0)
    assert root.get(Seed) == 0


def test_a_missing_service_names_the_askers_and_what_is_registered(root, offer):
    offer(A, B)
    offer(B, Nav)
    for ask in (root.get, root.find):
        with pytest.raises(MissingServiceError, match=r"Nav .*A -> B -> Nav.*Registered: A, B\."):
            ask(A)
    root.register(Nav, Grid())
    assert isinstance(root.get(A), A)


def test_a_cycle_names_its_chain_and_leaves_the_locator_usable(root, offer):
    offer(A, B)
    offer(B, C)
    offer(C, B)
    with pytest.raises(DefinitionError, match=": B -> C -> B"):
        root.get(A)
    with root.override(C, C()):
        assert isinstance(root.get(A), A)


def test_a_diamond_is_no_cycle(root, offer):
    offer(D, B, C)
    offer(B, A)
    offer(C, A)
    offer(A)
    b, c = root.get(D).parts
    assert b.parts[0] is c.parts[0]


def test_a_long_chain_is_refused_clearly_and_works_in_stages(root):
    root.register(A, A(), name="0")
    for n in range(1, 2001):
        root.register_factory(A, lambda s, n=n: A(s.get(A, str(n - 1))), name=str(n))
    with pytest.raises(DefinitionError, match="more than 100 factories"):
        root.get(A, "2000")
    for n in range(100, 2001, 100):
        assert root.get(A, str(n)).parts == (root.get(A, str(n - 1)),)


def test_registering_twice_is_an_error_and_keeps_the_first(root):
    root.register(Nav, first := Grid())
    with pytest.raises(DefinitionError, match="already registered"):
        root.register_factory(Nav, lambda _: Grid())
    assert root.get(Nav) is first


@pytest.mark.parametrize(
    ("wanted", "instance", "message"),
    [
        (Nav, 42, "lacks route"),
        (Grid, 42, "lacks route"),
        (Nav, Grid, "the class Grid itself"),
        (object, None, "None"),
        (int, "1", "instance of int"),
        (A, 42, "instance of A"),
    ],
)
def test_an_instance_must_have_the_types_members(root, wanted, instance, message):
    with pytest.raises(WrongTypeError, match=message):
        root.register(wanted, instance)
    with pytest.raises(WrongTypeError, match=message):
        root.override(wanted, instance)
    assert wanted not in root
    root.register_factory(wanted, lambda _: instance)
    with pytest.raises(WrongTypeError, match=message):
        root.get(wanted)


def test_a_fake_with_a_classs_members_may_stand_in_for_it(root):
    root.register(Grid, fake := FakeGrid())
    assert root.get(Grid) is fake


async def later(locator): ...


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.get("Nav"), "cannot be a service's type"),
        (lambda s: s.get([]), "cannot be a service's type"),
        (lambda s: s.get(Nav | None), "find"),
        (lambda s: s.register(Grid(), Nav), "cannot be a service's type"),
        (lambda s: s.register(Nav, Grid(), name=1), "Give text"),
        (lambda s: s.register_factory(Nav, lambda grid, size: grid), "say what 'size' is"),
        (lambda s: s.register_factory(Nav, Grid()), "Use register"),
        (lambda s: s.register_factory(Nav, later), "async"),
        (lambda s: s.register_factory(Nav, id, lifetime="scope"), "Did you mean 'scoped'"),
        (lambda s: ServiceLocator({}), "parent"),
    ],
)
def test_bad_arguments_are_refused_with_the_fix(root, call, message):
    with pytest.raises(DefinitionError, match=message):
        call(root)
    assert Nav not in root


def test_a_child_shadows_even_after_its_own_child_has_asked(root):
    child = root.child()
    grandchild = ServiceLocator(child)
    root.register(Nav, outer := Grid())
    assert grandchild.get(Nav) is outer
    child.register_factory(Nav, lambda _: root.get(Nav) and FakeGrid())
    assert isinstance(grandchild.get(Nav), FakeGrid)
    assert root.get(Nav) is outer


@pytest.mark.parametrize(("lifetime", "count"), [("singleton", 1), ("scoped", 2), ("transient", 6)])
def test_a_lifetime_sets_how_many_are_built_and_which_locator_the_factory_gets(
    root, lifetime, count
):
    root.register_factory(A, lambda locator: A(locator), lifetime=lifetime)
    askers = [root.child(), root.child()] * 3
    got = [asker.get(A) for asker in askers]
    assert len(set(got)) == count
    assert [a.parts[0] for a in got] == ([root] * 6 if lifetime == "singleton" else askers)


def test_a_singleton_may_not_hold_a_scoped_service_even_indirectly(root, offer):
    offer(A, B)
    offer(B, C, lifetime="transient")
    offer(C, lifetime="scoped")
    root.get(C), root.get(C)
    with pytest.raises(DefinitionError, match=r"singleton A .* scoped C .*A -> B -> C"):
        root.get(A)


def test_close_takes_children_first_and_dependants_before_dependencies(root, offer, log):
    offer(A)
    offer(B, A)
    offer(C, B, lifetime="scoped")
    offer(D, C, lifetime="transient")
    child = root.child()
    with root:
        child.get(D)
    root.close()
    assert log == [D, C, B, A]
    for use in (lambda: child.get(C), root.child, lambda: root.register(Nav, Grid())):
        with pytest.raises(UsageError, match="closed"):
            use()


@pytest.mark.slow
def test_a_closed_child_cleans_up_only_its_own_and_is_let_go(root, offer, log):
    offer(A)
    offer(B, A, lifetime="scoped")
    with root.child() as child:
        child.get(B)
    watched = weakref.ref(child)
    del child
    gc.collect()
    assert (log, watched()) == ([B], None)


def test_every_clean_up_runs_though_one_raises_and_may_use_its_dependencies(root, offer, log):
    def failing(locator):
        yield B(locator.get(A))
        raise OSError(type(locator.get(A)).__name__)

    offer(A)
    root.register_factory(B, failing)
    root.get(B)
    with pytest.raises(OSError, match="A") as caught:
        root.close()
    assert (log, caught.value.__notes__) == ([A], ["in the clean-up of B"])


def test_a_generator_must_yield_exactly_once(root):
    root.register_factory(A, lambda _: (x for x in ()))
    root.register_factory(B, lambda _: (B() for _ in range(2)))
    with pytest.raises(DefinitionError, match="without a yield"):
        root.get(A)
    root.get(B)
    with pytest.raises(DefinitionError, match="yields twice"):
        root.close()


def test_a_service_may_itself_be_a_generator(root):
    root.register_factory(Iterator[int], lambda _: (n for n in range(3)))
    assert list(root.get(Iterator[int])) == [0, 1, 2]


def test_a_factory_cannot_close_its_locator(root):
    root.register_factory(A, lambda locator: locator.close())
    with pytest.raises(UsageError, match="while it builds A"):
        root.get(A)
    assert A in root


def test_an_override_beats_a_cached_instance_nests_and_ends_on_an_error(root, offer):
    offer(A)
    child = root.child()
    real = child.get(A)
    with pytest.raises(KeyError), root.override(A, A()) as outer:
        with root.override(A, A()) as inner:
            assert child.get(A) is inner
        assert child.get(A) is outer
        raise KeyError
    assert child.get(A) is real


def test_only_what_was_built_from_an_override_is_dropped_when_it_ends(root, offer, log):
    offer(A)
    offer(B, A)
    offer(C, B, lifetime="scoped")
    offer(D)
    child = root.child()
    with root.override(A, A()) as fake:
        root.get(B), root.get(B)
        assert child.get(C).parts[0].parts == (fake,)
        unrelated = root.get(D)
    assert log == [C, B]
    assert child.get(C).parts[0].parts == (root.get(A),) != (fake,)
    assert root.get(D) is unrelated


def test_bind_looks_by_name_then_by_type_unless_it_is_builtin(root):
    @define
    class Guard:
        nav: Nav
        air: Nav
        maybe: Nav | None
        seed: Seed
        hp: int
        ammo: int = -1
        missing: A | None = None

    root.register(Nav, ground := Grid())
    root.register(Nav, air := Grid(), name="air")
    root.register(Seed, 7)
    root.register(int, 99)
    with pytest.raises(MissingError, match=r"hp: int: not found in .*<locator of Nav, "):
        bind(Guard, root)
    root.register(int, 5, name="hp")
    ctx = bind(Guard, root)
    assert type(ctx) is Guard
    with root.override(Nav, Grid()):
        assert ctx == Guard(ground, air, ground, 7, 5)


def make_b(locator):
    yield B(locator.get(A))
    locator.get(A).parts += ("cleaned",)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_takes_what_was_built_and_leaves_the_clean_up(root, clone):
    root.register(A, A())
    root.register_factory(B, make_b)
    leaf = root
    for _ in range(1200):
        leaf = leaf.child()
    leaf2, root2, b2 = clone((leaf, root, leaf.get(B)))
    a, a2 = root.get(A), root2.get(A)
    assert leaf2.get(B) is b2 is not leaf.get(B)
    root2.close()
    root.close()
    assert (a.parts, a2.parts) == (("cleaned",), ())


def test_a_locator_says_which_needs_it_cannot_meet_and_builds_nothing(root):
    root.register_factory(A, lambda _: pytest.fail("built"))
    assert root.child()._unmet(A) is None
    assert "no service Nav" in root._unmet(Nav)
    assert "not a service's type" in root._unmet(Key("hp", int))
