"""Random scripts, run on real boards and on a model that keeps no caches and no heap."""

from contextlib import nullcontext
from math import inf

import pytest
from attrs import define
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from aikit.binding.providers import ABSENT, bind
from aikit.blackboard import Blackboard, Key, shared
from aikit.errors import DefinitionError, MissingKeyError, WrongTypeError

KEYS = [Key("a", int, ttl=2), Key("b", int, default=-1, ttl=1), Key("c", int, default=-2)]
keys, picks = st.sampled_from(KEYS), st.integers(0, 7)


@define
class View:
    a: int = -3
    b: int = -3
    c: int = -3


@define
class Holder:
    board: Blackboard
    b = shared(KEYS[1])


class Scope:
    def __init__(self, real, parent, declared, writes):
        self.real, self.parent, self.writes = real, parent, writes
        self.values = dict.fromkeys(declared)  # key -> (value, time), or None
        self.ctx, self.live = None, []
        self.holder = None

    def chain(self):
        return [self, *(self.parent.chain() if self.parent else [])]

    def home(self, key):
        return next((each for each in self.chain() if key in each.values), None)

    def may_write(self, key):
        between = self.chain()[: self.chain().index(self.home(key))]
        return all(each.writes is None or key in each.writes for each in between)


class Boards(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Scope(Blackboard(keys=KEYS[:1]), None, KEYS[:1], None)
        self.scopes, self.now, self.made = [self.root], 0, 0
        self.observers = []

    def pick(self, index):
        return self.scopes[-1 - index % len(self.scopes)]

    def change(self, home, key, new, writer):
        old = home.values[key][0] if home.values[key] else ABSENT
        home.values[key] = None if new is ABSENT else (new, self.now)
        for scope, watched, _, expected, _ in self.observers:
            if scope in self.scopes and watched is key and scope.home(key) is home:
                expected.append((old, new, writer))

    @rule(at=picks, declared=st.lists(keys, max_size=1), writes=st.none() | st.lists(keys))
    def child(self, at, declared, writes):
        parent, self.made = self.pick(at), self.made + 1
        real = parent.real.child(str(self.made), keys=declared, writes=writes)
        self.scopes.append(Scope(real, parent, declared, writes))

    @rule(at=picks, key=keys)
    def declare(self, at, key):
        self.pick(at).real.declare(key)
        self.pick(at).values.setdefault(key)

    @rule(at=picks)
    def close(self, at):
        if (scope := self.pick(at)) is not self.root:
            scope.real.close()
            self.scopes = [each for each in self.scopes if scope not in each.chain()]

    @rule(at=picks, to=picks)
    def move(self, at, to):
        scope, parent = self.pick(at), self.pick(to)
        old, before = scope.parent, self.root.real.describe()
        error = DefinitionError if scope in parent.chain() else None
        if error is None:
            scope.parent = parent
            used = [(each, key) for each in self.scopes for key in each.live]
            used += [(each, KEYS[1]) for each in self.scopes if each.holder]
            used += [(each, key) for each, key, *_ in self.observers if each in self.scopes]
            error = None if all(each.home(key) for each, key in used) else MissingKeyError
        with pytest.raises(error) if error else nullcontext():
            scope.real.move(to=parent.real)
        if error:
            scope.parent = old
            assert self.root.real.describe() == before

    @rule(at=picks, value=st.integers(0, 2))
    def write_a_shared_field(self, at, value):
        scope, key = self.pick(at), KEYS[1]
        if scope.home(key) and scope.may_write(key):
            scope.holder = scope.holder or Holder(scope.real)
            scope.holder.b = value
            self.change(scope.home(key), key, value, scope.real)

    @rule(at=picks)
    def bind_a_context(self, at):
        scope = self.pick(at)
        scope.ctx, scope.live = bind(View, scope.real), [key for key in KEYS if scope.home(key)]

    @rule(at=picks, key=keys, value=st.sampled_from([0, 1, 2, "bad"]), by_field=st.booleans())
    def write(self, at, key, value, by_field):
        scope, errors = self.pick(at), []
        if value == "bad":
            errors.append(WrongTypeError)
        if scope.home(key) is None and scope.parent:
            errors.append(MissingKeyError)
        if scope.home(key) and not scope.may_write(key):
            errors.append(DefinitionError)
        with pytest.raises(tuple(errors)) if errors else nullcontext():
            if by_field and key in scope.live:
                setattr(scope.ctx, key.name, value)
            else:
                scope.real[key] = value
        if not errors:
            home = scope.home(key) or self.root
            home.real.declare(key)  # or no field could be bound to it
            home.values.setdefault(key)
            self.change(home, key, value, scope.real)

    @rule(at=picks, key=keys)
    def delete(self, at, key):
        scope = self.pick(at)
        if (home := scope.home(key)) and scope.may_write(key):
            del scope.real[key]
            if home.values[key]:
                self.change(home, key, ABSENT, scope.real)

    @rule(dt=st.sampled_from([0, 0.5, 1, 1.5]))
    def advance(self, dt):
        self.root.real.advance(dt)
        self.now += dt
        for scope in self.scopes:
            for key, held in scope.values.items():
                if held and key.ttl and self.now - held[1] >= key.ttl:
                    self.change(scope, key, ABSENT, None)

    @rule(at=picks, key=keys, by_field=st.booleans())
    def write_on_each_of_a_few_ticks(self, at, key, by_field):
        for value in range(4):
            self.write(at, key, value, by_field)
            self.advance(0.5)

    @rule(at=picks, key=keys)
    def observe(self, at, key):
        if (scope := self.pick(at)).home(key):
            heard = []
            stop = scope.real.observe(key, lambda w: heard.append((w.old, w.new, w.writer)))
            self.observers.append((scope, key, heard, [], stop))

    @rule()
    def unsubscribe(self):
        if self.observers:
            _, key, heard, expected, stop = self.observers[-1]
            stop()
            self.observers[-1] = (None, key, heard, expected, stop)

    @invariant()
    def every_board_reads_as_the_model_does(self):
        for scope in self.scopes:
            for key in KEYS:
                held = scope.home(key) and scope.home(key).values[key]
                assert scope.real.get(key) == (held[0] if held else None)
                assert scope.real.age(key) == (self.now - held[1] if held else inf)
                value = held[0] if held else key.default
                if value is not ABSENT:
                    assert scope.real[key] == value
                if scope.holder and key is KEYS[1]:
                    assert scope.holder.b == value
                assert (key in scope.real.keys()) == bool(scope.home(key))  # noqa: SIM118
                if key in scope.live:
                    assert getattr(scope.ctx, key.name) == (-3 if value is ABSENT else value)

    @invariant()
    def every_observer_heard_what_it_should(self):
        for _, _, heard, expected, _ in self.observers:
            assert heard == expected


TestBoards = Boards.TestCase
TestBoards.settings = settings(stateful_step_count=40)
