"""Random scripts, run on real locators and on a recursive model with no shortcuts."""

from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from aikit.errors import DefinitionError, MissingServiceError
from aikit.services import ServiceLocator

# A service is a tuple: its serial number, then the services that it was built from.
names, picks = st.sampled_from("abcd"), st.integers(0, 5)
lifetimes = st.sampled_from(["singleton", "scoped", "transient"])


def built_from(service, part):
    return service == part or any(built_from(each, part) for each in service[1:])


class Scope:
    def __init__(self, real, parent):
        self.real, self.parent = real, parent
        self.recipes, self.fakes = {}, []

    def chain(self):
        return [self, *(self.parent.chain() if self.parent else [])]


class Locators(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scopes = [Scope(ServiceLocator(), None)]
        self.real_serials, self.serials, self.fake_serials = count(), count(), count(-1, -1)
        self.built = []  # (owner, home, name, service), oldest first
        self.cleaned, self.expected, self.overrides = [], [], []

    def pick(self, index):
        return self.scopes[-1 - index % len(self.scopes)]

    def resolve(self, asker, name, waiting=()):
        for home in asker.chain():
            if fakes := [fake for faked, fake in home.fakes if faked == name]:
                return fakes[-1]
            if name in home.recipes:
                break
        else:
            raise MissingServiceError
        lifetime, needs = home.recipes[name]
        if lifetime == "scoped" and any(h.recipes[n][0] == "singleton" for _, h, n in waiting):
            raise DefinitionError
        place = (home if lifetime == "singleton" else asker, home, name)
        for built in self.built:
            if built[:3] == place and lifetime != "transient":
                return built[3]
        if place in waiting:
            raise DefinitionError
        parts = [self.resolve(place[0], need, (*waiting, place)) for need in needs]
        self.built.append((*place, (next(self.serials), *parts)))
        return self.built[-1][3]

    def drop(self, doomed):
        self.expected += [built[3] for built in reversed(self.built) if doomed(built)]
        self.built = [built for built in self.built if not doomed(built)]

    @initialize(kinds=st.tuples(lifetimes, lifetimes, lifetimes))
    def start_with_a_chain(self, kinds):
        for name, lifetime, needs in zip("abc", kinds, ["", "a", "b"], strict=True):
            self.register(0, name, lifetime, needs)

    @rule(at=picks)
    def child(self, at):
        self.scopes.append(Scope(self.pick(at).real.child(), self.pick(at)))

    @rule(at=picks, name=names, lifetime=lifetimes, needs=st.lists(names, max_size=2))
    def register(self, at, name, lifetime, needs):
        def factory(locator):
            parts = [locator.get(tuple, need) for need in needs]
            service = (next(self.real_serials), *parts)
            yield service
            self.cleaned.append(service)

        scope = self.pick(at)
        if name in scope.recipes:
            with pytest.raises(DefinitionError):
                scope.real.register_factory(tuple, factory, name, lifetime)
        else:
            scope.real.register_factory(tuple, factory, name, lifetime)
            scope.recipes[name] = lifetime, needs

    @rule(at=picks, asked=st.lists(names, min_size=1, max_size=4))
    def get(self, at, asked):
        scope = self.pick(at)
        for name in asked:
            try:
                expected = self.resolve(scope, name)
            except (MissingServiceError, DefinitionError) as error:
                with pytest.raises(type(error)):
                    scope.real.get(tuple, name)
            else:
                assert scope.real.get(tuple, name) == expected

    @rule(at=picks, name=names, lifetime=lifetimes)
    def register_what_was_just_asked_for(self, at, name, lifetime):
        self.get(0, [name, name])
        self.register(at, name, lifetime, [])
        self.get(0, [name])

    @rule(at=picks, name=names)
    def override(self, at, name):
        scope, fake = self.pick(at), (next(self.fake_serials),)
        block = scope.real.override(tuple, fake, name)
        block.__enter__()
        scope.fakes.append((name, fake))
        self.overrides.append((block, scope, name, fake))

    @rule(which=picks)
    def end_an_override(self, which):
        if self.overrides:
            block, scope, name, fake = self.overrides.pop(which % len(self.overrides))
            block.__exit__(None, None, None)
            scope.fakes.remove((name, fake))
            self.drop(lambda built: built_from(built[3], fake))

    @rule(at=picks)
    def close_a_child(self, at):
        if (scope := self.pick(at)).parent:
            scope.real.close()
            self.close(scope)

    def close(self, scope):
        for child in [each for each in reversed(self.scopes) if each.parent is scope]:
            self.close(child)
        self.drop(lambda built: built[0] is scope)
        self.scopes.remove(scope)

    @invariant()
    def clean_ups_ran_in_the_models_order(self):
        assert self.cleaned == self.expected

    def teardown(self):
        self.scopes[0].real.close()
        self.close(self.scopes[0])
        assert self.cleaned == self.expected


TestLocators = Locators.TestCase
TestLocators.settings = settings(stateful_step_count=40)
