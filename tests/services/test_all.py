import pytest
from attrs import define

from aikit import DefinitionError, StateMachine, UsageError, bind
from aikit.debug import origins
from aikit.saves import restore, save
from aikit.services import All, ServiceLocator
from aikit.testing import PROVIDERS


@define
class Sense:
    name: str


@define
class Guard:
    senses: All[Sense]


class Watchtower:
    def __init__(self, senses: "All[Sense]"):
        self.senses = senses


def names(senses):
    assert type(senses) is tuple
    return [sense.name for sense in senses]


@pytest.fixture
def root():
    services = ServiceLocator()
    services.register(Sense, Sense("sight"), name="eyes")
    services.register(str, "no sense")
    services.register_factory(Sense, lambda _: Sense("touch"))
    return services


def test_all_come_in_order_of_registration_and_a_parents_first(root):
    child = root.child()
    child.register(Sense, Sense("smell"), name="nose")
    root.register(Sense, Sense("hearing"), name="ears")
    assert names(child.all(Sense)) == ["sight", "touch", "hearing", "smell"]
    assert root.all(Sense)[1] is root.get(Sense)
    assert root.all(Guard) == ()


def test_a_shadowed_service_is_left_out_and_an_override_keeps_its_place(root):
    child = root.child()
    with child.override(Sense, Sense("fake"), name="eyes"):
        assert names(child.all(Sense)) == ["fake", "touch"]
    child.register(Sense, Sense("night sight"), name="eyes")
    assert names(child.all(Sense)) == ["touch", "night sight"]


def test_a_field_and_a_parameter_get_the_same(root):
    root.register_factory(Watchtower, Watchtower)
    root.validate()
    assert bind(Guard, root).senses == root.get(Watchtower).senses == root.all(Sense)
    assert "the locator: every Sense" in origins(bind(Guard, root))
    root.register(Sense, Sense("smell"), name="nose")
    assert names(bind(Guard, root).senses) == ["sight", "touch", "smell"]
    assert bind(Guard, ServiceLocator()).senses == ()


def test_what_was_built_from_a_fake_among_them_goes_with_it(root):
    root.register_factory(Watchtower, Watchtower)
    with root.override(Sense, Sense("fake")):
        assert names(root.get(Watchtower).senses) == ["sight", "fake"]
    assert names(root.get(Watchtower).senses) == ["sight", "touch"]


def test_validate_follows_each_of_them(root):
    root.register_factory(Sense, lambda _: Sense("mine"), name="own", lifetime="scoped")
    root.register_factory(Watchtower, Watchtower)
    with pytest.raises(DefinitionError, match="would outlive the scoped Sense named 'own'"):
        root.validate()


def test_a_closed_locator_and_what_is_no_type_are_refused(root):
    with pytest.raises(DefinitionError, match="cannot be a service's type"):
        root.all("Sense")
    with pytest.raises(DefinitionError, match="All does not say of what"):
        root.provide("senses", All)
    root.close()
    with pytest.raises(UsageError, match="closed"):
        root.all(Sense)


def test_after_a_reload_each_must_be_registered_again():
    old, new = (type("Sense", (), {}) for _ in range(2))
    services = ServiceLocator()
    services.register(old, old())
    with pytest.raises(DefinitionError, match="reload"):
        services.all(new)
    services.register(new, sense := new())
    assert services.all(new) == (sense,)


def test_a_save_needs_no_mark_on_them_and_leaves_them_alone(root):
    machine = StateMachine("guard", "watch")
    data = save(machine.start(bind(Guard, root)))
    other = machine.start(Guard((Sense("smell"),)))
    restore(other, data)
    assert names(other.ctx.senses) == ["smell"]


@pytest.mark.parametrize("context", [Guard, Watchtower])
@pytest.mark.parametrize("make", PROVIDERS)
def test_each_provider_of_the_testing_tools_passes_them_on(make, context):
    assert names(make(context, senses=(Sense("smell"), Sense("taste"))).senses) == [
        "smell",
        "taste",
    ]
