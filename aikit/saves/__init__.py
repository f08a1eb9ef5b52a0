"""Save a brain, a blackboard or a world as plain JSON data, and put it back exactly."""

from aikit.saves.disk import dump, load
from aikit.saves.known import Hook
from aikit.saves.places import SaveError
from aikit.saves.subjects import restore, revive, save

__all__ = ["Hook", "SaveError", "dump", "load", "restore", "revive", "save"]
