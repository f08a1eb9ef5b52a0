"""Machines in TOML, JSON and YAML files, reloaded while the game runs, and states in Lua."""

from aikit.common.exports import adopt_exports as _adopt_exports
from aikit.files.catalog import Catalog
from aikit.files.expressions import parse_condition
from aikit.files.loader import load_machine
from aikit.files.lua.interpreter import ScriptError
from aikit.files.lua.states import LuaState, lua_state
from aikit.files.watcher import Watcher

__all__ = [
    "Catalog",
    "LuaState",
    "ScriptError",
    "Watcher",
    "load_machine",
    "lua_state",
    "parse_condition",
]

_adopt_exports(__name__)
