"""A machine file under edit, and the roads by which a brain reaches the edited machine."""

from aikit.files import Catalog, Watcher
from aikit.saves import restore, revive
from tests.saves.support import saved
from tests.tasks.support import Stage

ROADS = ("reload", "restore", "revive")


class Edited:
    def __init__(self, folder, text, *things, context=Stage):
        self.path, self.context, self.errors = folder / "agent.toml", context, []
        self.path.write_text(text)
        self.watcher = Watcher(self.path, Catalog(context, *things), on_error=self.errors.append)
        self.machine = self.watcher.machine

    def write(self, text):
        self.path.write_text(text)
        return self.watcher.reload()

    def carry(self, brain, text, road, **fields):
        """The brain that goes on in the edited machine. `fields` are for a new context."""
        data = None if road == "reload" else saved(brain)
        if road == "revive":
            brain.stop()
        assert self.write(text), self.errors
        if road == "revive":
            return revive(brain.machine, self.context(**fields), data)
        if road == "restore":
            restore(brain, data)
        return brain
