"""Typed, scoped memory that agents share."""

from aikit.blackboard.board import Blackboard, Write
from aikit.blackboard.facts import Fact, FactMap, Facts
from aikit.blackboard.key import Key
from aikit.blackboard.sharing import shared

__all__ = ["Blackboard", "Fact", "FactMap", "Facts", "Key", "Write", "shared"]
