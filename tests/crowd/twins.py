"""A crowd and a world of the same agents, which are driven together and must stay alike."""

import re
import sys
from random import Random
from types import ModuleType

import attrs
import numpy as np
import pytest

from aikit import UsageError, World, bind
from aikit.crowd import Crowd
from aikit.engine.tooling import capture
from tests.crowd.charts import EVENTS, ChartMaker


def raised_by(call, *arguments, **options):
    """The classes of the exceptions that a call raises, alone or as a group."""
    try:
        call(*arguments, **options)
    except ExceptionGroup as group:
        return [type(error) for error in group.exceptions]
    except (ArithmeticError, LookupError, ValueError) as error:
        return [type(error)]
    return []


def state_of(brain):
    ctx = brain.ctx
    fields = [x.name for x in attrs.fields(ctx.__class__) if x.name not in ("me", "grid")]
    # A crowd runs no history, and so keeps none.
    return attrs.evolve(capture(brain), history={}), {name: getattr(ctx, name) for name in fields}


class Twins:
    def __init__(self, module, seed, shuffle=False):
        self.module, self.random = module, Random(seed)
        self.world, self.grid = World(seed=seed, shuffle=shuffle), np.zeros(4, np.int64)
        self.boards = [self.world.board.child(str(x), keys=[module.SEEN]) for x in range(3)]
        self.crowd_grid = self.grid.copy()
        options = {"squad_keys": [module.SEEN], "seed": seed, "grid": self.crowd_grid}
        self.crowd = Crowd(module.machine, module.Ctx, shuffle=shuffle, **options)
        self.spawned = self.changes = 0

    def play(self, steps):
        self.spawn()
        rare = [self.spawn, self.despawn, self.retune]
        for _ in range(steps):
            self.random.choice([self.tick] * 8 + [self.send] * 4 + rare)()
            self.compare()

    def spawn(self):
        for _ in range(3):
            a, n, squad = self.random.random() * 10, self.random.randrange(7), self.spawned % 3
            ctx = bind(self.module.Ctx, self.boards[squad], grid=self.grid, a=a, n=n)
            name, self.spawned = str(self.spawned), self.spawned + 1
            expected = raised_by(self.world.spawn, name, self.module.machine, ctx)
            assert raised_by(self.crowd.spawn, 1, a=a, n=n, squad=squad) == expected
            if name in self.world:
                self.world[name].observe(self.count)

    def count(self, change):
        self.changes += 1

    def despawn(self):
        ids = self.some(0.3)
        expected = [x for id in ids for x in raised_by(self.world.despawn, str(id))]
        assert raised_by(self.crowd.despawn, ids) == expected[:10]

    def tick(self):
        dt = self.random.choice([0.25, 0.25, 0.1, 0.5, 0])
        assert raised_by(self.crowd.tick, dt) == raised_by(self.world.tick, dt)[:10]

    def send(self):
        event = eval(self.random.choice([*EVENTS, '"other"']), vars(self.module))
        ids, takers, taken = self.some(0.7), [], []

        def to_brain(id):
            takers.extend([id] * self.world[str(id)].send(event))

        def to_crowd():
            taken.extend(self.crowd.ids[self.crowd.send(event, to=ids)])

        expected = [x for id in ids for x in raised_by(to_brain, id)]
        assert raised_by(to_crowd) == expected[:10]
        assert expected or taken == takers

    def retune(self):
        """While something that hooks read is changed, the crowd refuses to run."""
        target = self.random.choice(["SALT", "Tuning.salt", "SALTS[0]"])
        exec(f"{target} += 1", vars(self.module))
        with pytest.raises(UsageError, match=re.escape(f"`{target}`")):
            self.crowd.tick(1)
        exec(f"{target} -= 1", vars(self.module))

    def some(self, share):
        return [int(id) for id in self.crowd.ids if self.random.random() < share]

    def compare(self):
        assert [str(id) for id in self.crowd.ids] == [brain.name for brain in self.world]
        for brain in self.world:
            found, expected = state_of(self.crowd.brain(int(brain.name))), state_of(brain)
            assert found == expected, f"\n{found}\n{expected}"
        assert self.crowd_grid.tolist() == self.grid.tolist()
        paths = [path for brain in self.world for path in brain.active]
        assert self.crowd.counts() == {path: paths.count(path) for path in self.crowd.counts()}
        assert not len(self.world) or dict(self.world.counts()) == self.crowd.counts()


def module_for(seed, size=7):
    module = sys.modules[f"chart_{seed}"] = ModuleType(f"chart_{seed}")
    module.source = ChartMaker(seed, size).source()
    exec(compile(module.source, f"chart_{seed}.py", "exec"), vars(module))
    return module
