"""Typed, scoped memory that agents share."""

from aikit.blackboard.board import Blackboard
from aikit.blackboard.cells import Write
from aikit.blackboard.key import Key

__all__ = ["Blackboard", "Key", "Write"]
