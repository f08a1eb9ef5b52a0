"""Typed, scoped memory that agents share."""

from aikit.blackboard.board import Blackboard, Write
from aikit.blackboard.facts import Fact, FactMap, Facts
from aikit.blackboard.key import Key
from aikit.blackboard.sharing import shared
from aikit.common.exports import adopt_exports as _adopt_exports

__all__ = ["Blackboard", "Fact", "FactMap", "Facts", "Key", "Write", "shared"]

_adopt_exports(__name__)
