"""Save a brain, a blackboard or a world as plain JSON data, and put it back exactly."""

from aikit.common.exports import adopt_exports as _adopt_exports
from aikit.common.marks import Saved, Unsaved
from aikit.saves.api import restore, revive, save
from aikit.saves.disk import dump, load
from aikit.saves.places import SaveError
from aikit.saves.values.registry import Hook

__all__ = ["Hook", "SaveError", "Saved", "Unsaved", "dump", "load", "restore", "revive", "save"]

_adopt_exports(__name__)
