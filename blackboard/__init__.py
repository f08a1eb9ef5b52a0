"""Typed, scoped memory that agents share."""

from aikit.blackboard.board import Blackboard
from aikit.blackboard.cells import Write
from aikit.blackboard.key import Key
from aikit.blackboard.sharing import shared

__all__ = ["Blackboard", "Key", "Write", "shared"]
