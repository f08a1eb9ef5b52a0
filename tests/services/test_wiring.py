"""Factories whose parameters the locator fills, and checking them before any runs."""

import copy
import dataclasses
import pickle
from contextlib import contextmanager
from functools import partial, wraps
from random import Random
from typing import Generic, TypeVar

import attrs
import pytest

from aikit import DefinitionError, MissingServiceError
from aikit.services import ServiceLocator

T = TypeVar("T")


class Grid:
    pass


class Audio:
    pass


class Plain:
    def __init__(self, grid: Grid, /, audio: "Audio | None" = None, *, diagonal: bool = False):
        self.grid, self.audio, self.diagonal = grid, audio, diagonal


@attrs.define
class WithAttrs:
    grid: "Grid"
    audio: Audio | None = None
    diagonal: bool = False


@dataclasses.dataclass
class WithDataclass(Generic[T]):
    grid: T
    audio: Audio | None = None
    diagonal: bool = False


def passing(function):
    @wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


def function(grid: Grid, audio: Audio | None = None, diagonal=False):
    return WithAttrs(grid, audio, diagonal)


@pytest.fixture
def root():
    services = ServiceLocator()
    services.register_factory(Grid, Grid)
    return services


@pytest.mark.parametrize(
    "factory",
    [Plain, WithAttrs, WithDataclass[Grid], function, passing(function), partial(WithAttrs)],
)
def test_annotated_parameters_are_filled_and_other_defaults_are_left_alone(root, factory):
    root.register(bool, True)
    root.register_factory(object, factory, lifetime="transient")
    root.validate()
    made = root.get(object)
    assert (made.grid, made.audio, made.diagonal) == (root.get(Grid), None, False)
    root.register(Audio, audio := Audio())
    assert root.get(object).audio is audio


def test_a_name_picks_among_services_and_a_partial_keeps_its_own(root):
    root.register(Grid, named := Grid(), name="grid")
    root.register(bool, True, name="diagonal")
    root.register(Audio, Audio())
    root.register_factory(WithAttrs, partial(WithAttrs, audio=None))
    assert root.get(WithAttrs) == WithAttrs(named, None, True)


class Keeps:
    def __init__(self, anything):
        self.got = anything


class KeepsTyped:
    def __init__(self, x: ServiceLocator | None = None, grid: Grid | None = None):
        self.got = grid or x


def typed_for_checkers(x: "ServiceLocator", size=3):
    return Keeps(x)


def supplying(function):
    @wraps(function)
    def wrapper(locator):
        return function() or Keeps(locator)

    return wrapper


@pytest.mark.parametrize(
    "factory",
    [
        KeepsTyped,
        typed_for_checkers,
        lambda *arguments: Keeps(*arguments),
        passing(lambda x: Keeps(x)),
        supplying(lambda: None),
    ],
)
def test_a_factory_that_asks_for_the_locator_gets_it(root, factory):
    root.register_factory(object, factory)
    assert root.get(object).got is root


def test_a_default_of_the_users_own_is_not_replaced_by_the_locator(root):
    for size in (1, 2):
        root.register_factory(int, lambda size=size: size, name=str(size))
    root.register_factory(Random, Random)
    root.register_factory(dict[str, int], dict)
    assert (root.get(int, "1"), root.get(int, "2"), root.get(dict[str, int])) == (1, 2, {})
    assert 0 <= root.get(Random).random() < 1


class Unsure:
    def __init__(self, size=None):
        self.got = size


class Unresolved:
    def __init__(self, grid: "Nowhere"):  # noqa: F821
        self.got = grid


@pytest.mark.parametrize("factory", [Unsure, partial(Unsure), lambda locator=None: Keeps(locator)])
def test_a_parameter_with_a_default_and_no_annotation_keeps_its_default(root, factory):
    root.register_factory(object, factory)
    assert root.get(object).got is None


def test_an_annotation_that_cannot_be_resolved_is_a_missing_service(root):
    root.register_factory(Unresolved, Unresolved)
    with pytest.raises(MissingServiceError, match="Nowhere is not defined at run time"):
        root.get(Unresolved)


class PassesAll(Plain):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)


class PassesByPosition(PassesAll):
    def __init__(self, *arguments):
        super().__init__(*arguments)


class PassesTheRest(Plain):
    def __init__(self, *arguments, audio: Audio, **keywords):
        super().__init__(*arguments, audio=audio, **keywords)


class PassesByKeyword(WithAttrs):
    def __init__(self, **keywords):
        super().__init__(**keywords)


class Store(Generic[T]):
    def __init__(self, grid: T, audio: Audio):
        self.grid, self.audio = grid, audio


class GridStore(Store[Grid]):
    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)


@pytest.mark.parametrize(
    "factory", [PassesAll, PassesByPosition, PassesTheRest, PassesByKeyword, Store[Grid], GridStore]
)
def test_constructors_that_pass_their_arguments_on_and_generic_ones_are_wired(root, factory):
    root.register_factory(factory, factory)
    with pytest.raises(MissingServiceError, match="no service Grid"):
        lacking = ServiceLocator()
        lacking.register_factory(factory, factory)
        lacking.validate()
    root.register(Audio, audio := Audio())
    assert (root.get(factory).grid, root.get(factory).audio) == (root.get(Grid), audio)


def test_a_generic_class_takes_its_type_from_the_service(root):
    root.register(Audio, Audio())
    root.register_factory(Store[Grid], Store)
    assert root.get(Store[Grid]).grid is root.get(Grid)


def hiding(function):
    return lambda *arguments, **keywords: function(*arguments, **keywords)


class PassesToUntyped(Keeps):
    def __init__(self, *arguments):
        super().__init__(*arguments)


class NamesTheLocator:
    def __init__(self, locator): ...


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (Keeps, "does not say what 'anything' is"),
        (partial(Keeps), "does not say what 'anything' is"),
        (PassesToUntyped, "does not say what 'anything' is"),
        (NamesTheLocator, "does not say what 'locator' is"),
        (lambda first, locator: None, "does not say what 'locator' is"),
        (Store, "type variable"),
        (hiding(function), "functools.wraps"),
    ],
)
def test_a_factory_that_does_not_say_what_it_needs_is_refused(root, factory, message):
    with pytest.raises(DefinitionError, match=message):
        root.register_factory(object, factory)


def test_the_locator_can_be_one_parameter_among_others(root):
    def make(grid: Grid, scope: ServiceLocator):
        return grid, scope

    root.register_factory(tuple, make, lifetime="scoped")
    child = root.child()
    assert child.get(tuple) == (root.get(Grid), child)


@pytest.mark.parametrize("decorate", [lambda f: f, passing, contextmanager, partial])
@pytest.mark.parametrize("service", [Plain, object])
def test_a_wired_generator_cleans_up_whatever_wraps_it(root, decorate, service):
    log = []

    def make(grid: Grid):
        yield Plain(grid)
        log.append("closed")

    root.register_factory(service, decorate(make))
    made = root.get(service)
    if (decorate, service) == (contextmanager, object):
        assert not isinstance(made, Plain), "the manager fits the type, so it is the service"
        return
    assert (made.grid, log) == (root.get(Grid), [])
    root.close()
    assert log == ["closed"]


def test_what_was_wired_from_a_fake_goes_with_it(root):
    root.register_factory(Plain, Plain)
    with root.override(Grid, Grid()) as fake:
        assert root.get(Plain).grid is fake
    assert root.get(Plain).grid is root.get(Grid)


@attrs.define
class Node:
    parent: "Node | None" = None


def test_an_optional_parameter_does_not_need_its_own_service(root):
    root.register_factory(Node, Node)
    root.validate()
    assert root.get(Node) == Node(None)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_is_wired_to_its_own_services(root, clone):
    root.register_factory(Plain, Plain)
    twin = clone(root.child())
    assert twin.get(Plain).grid is twin.get(Grid) is not root.get(Grid)


def needing(*needs):
    """A factory that must never run, with one parameter for each of these types."""

    def factory(a=None, b=None):
        pytest.fail("it was built")

    factory.__annotations__ = dict(zip("ab", needs, strict=False))
    factory.__defaults__ = (0,) * (2 - len(needs))
    return factory


A, B, C, D = (type(name, (), {}) for name in "ABCD")


def test_validate_lists_every_missing_service_and_builds_nothing(root):
    root.register_factory(A, needing(B, Audio))
    root.register_factory(B, needing(C, float))
    with pytest.raises(MissingServiceError) as caught:
        root.child().validate()
    assert sorted(str(caught.value).splitlines()) == [
        "  no service Audio (asked for by A -> Audio).",
        "  no service C (asked for by B -> C).",
        "  no service float named 'b' (asked for by B -> float named 'b').",
        "the locator has 3 problems",
    ]


def test_validate_and_get_name_a_circle_alike(root):
    root.register_factory(A, needing(B, C))
    root.register_factory(B, needing(A))
    root.register_factory(C, needing(Grid, D))
    root.register_factory(D, needing(C))
    with pytest.raises(DefinitionError, match=r"(?s)2 problems.*A -> B -> A.*C -> D -> C"):
        root.validate()
    with pytest.raises(DefinitionError, match="depend on each other: A -> B -> A"):
        root.get(A)


def test_validate_finds_a_singleton_that_would_outlive_what_it_needs(root):
    root.register_factory(A, needing(B))
    root.register_factory(B, needing(C), lifetime="transient")
    root.register_factory(C, needing(Grid), lifetime="scoped")
    for use in (root.validate, lambda: root.get(A)):
        with pytest.raises(DefinitionError, match=r"singleton A .* scoped C .*A -> B -> C"):
            use()


def test_validate_asks_the_locator_that_the_factory_would(root):
    child = root.child()
    root.register_factory(A, needing(Audio), lifetime="scoped")
    child.register(Audio, Audio())
    child.validate()
    with pytest.raises(MissingServiceError):
        root.validate()
    root.register_factory(B, needing(Audio))
    with pytest.raises(MissingServiceError, match=r"1 problem\n.*B -> Audio"):
        child.validate()


def test_validate_follows_a_chain_of_any_length(root):
    classes = [type(f"S{i}", (), {}) for i in range(1500)]
    for cls, need in zip(classes, [*classes[1:], Audio], strict=True):
        root.register_factory(cls, needing(need))
    with pytest.raises(MissingServiceError, match="S1499 -> Audio"):
        root.validate()


def test_a_chain_too_long_to_build_is_refused_clearly(root):
    classes = [type(f"S{i}", (), {}) for i in range(300)]
    for cls, need in zip(classes, [*classes[1:], Grid], strict=True):
        root.register_factory(cls, needing(need))
    with pytest.raises(DefinitionError, match="more than 100 factories"):
        root.get(classes[0])
