"""The public names and signatures, as recorded in public_api.txt. Run this file to rewrite it."""

import argparse
import inspect
import re
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import get_origin, get_type_hints

import attrs

from aikit import cli, value
from aikit.blackboard import Key, Write
from aikit.machine import RuleOptions
from aikit.tasks import Script

RECORD = Path(__file__).with_name("public_api.txt")
API_INDEX = (Path(__file__).parent.parent / "docs/api/index.md").read_text(encoding="utf-8")
PACKAGES = [
    *("", ".blackboard", ".services", ".saves", ".files", ".debug", ".testing", ".tasks"),
    ".crowd",
]
# Users are handed these and never construct them, so their constructors are free to change.
MADE_BY_AIKIT = re.findall(r"`(\w+)`", API_INDEX.split("## Types that aikit hands to you")[1])
# What users can call through an operator, a statement or a builtin.
SPECIAL = {
    f"__{name}__"
    for name in (
        *("getitem", "setitem", "delitem", "contains", "iter", "len", "enter", "exit", "call"),
        *("and", "or", "invert", "lt", "le", "gt", "ge"),
        *("add", "sub", "mul", "truediv", "radd", "rsub", "rmul", "rtruediv", "neg", "abs"),
        *("pow", "rpow"),
    )
}


def exported():
    for suffix in PACKAGES:
        module = import_module(f"aikit{suffix}")
        yield from ((module.__name__, name, getattr(module, name)) for name in module.__all__)


def signature(function):
    """Names, kinds and defaults. The checkers' tests cover annotations."""
    parameters = []
    for each in inspect.signature(function).parameters.values():
        plain = each.default is each.empty or isinstance(
            each.default, int | float | str | tuple | None
        )
        # The rule options are one TypedDict, whose defaults are not part of the signature.
        plain &= not (
            hasattr(function, "__signature__") and each.name in RuleOptions.__annotations__
        )
        parameters.append(
            each.replace(annotation=each.empty, default=each.default if plain else ...)
        )
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def members(path, cls):
    fields = [field.name for field in attrs.fields(cls)] if attrs.has(cls) else []
    ours = [base for base in cls.__mro__ if base.__module__.startswith("aikit")]
    for name in sorted({*fields, *(name for base in ours for name in vars(base))}):
        if not name.startswith("_") or name in SPECIAL:
            member = inspect.getattr_static(cls, name, None)
            member = getattr(member, "__func__", member)
            yield f"{path}.{name}{signature(member) if inspect.isfunction(member) else ''}"


def flags(parser, path):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield from flags(command, f"{path} {name}")
        elif action.dest != "version":  # Only an installed copy has that option.
            choices = f" {{{','.join(action.choices)}}}" if action.choices else ""
            yield f"{path} {'/'.join(action.option_strings) or action.dest}{choices}"


def describe():
    for module, name, thing in exported():
        path = f"{module}.{name}"
        if inspect.isclass(thing) and issubclass(thing, Exception):
            yield f"{path}: {', '.join(sorted(b.__name__ for b in thing.__mro__[1:-2]))}"
        elif inspect.isclass(thing) and not issubclass(thing, Enum):
            made = name not in [*MADE_BY_AIKIT, "Provider"] and inspect.isfunction(thing.__init__)
            yield f"{path}{signature(thing.__init__) if made else ''}"
            yield from members(path, thing)
        else:
            yield f"{path}{signature(thing) if inspect.isfunction(thing) else ''}"
    yield from members("aikit.value(...)", type(value(len)).__base__)
    yield from flags(cli._parser(), "$ aikit")


def recorded():
    return RECORD.read_text(encoding="utf-8").splitlines()


def test_the_record_mirrors_the_public_signatures():
    assert recorded() == [*describe()]


def test_a_public_class_reports_its_public_module_and_its_annotations_resolve():
    classes = [(module, thing) for module, _, thing in exported() if inspect.isclass(thing)]
    assert [cls for module, cls in classes if cls.__module__ != module] == []

    class Mine(Script):
        hp: int

    assert get_type_hints(Mine)["hp"] is int
    assert get_origin(get_type_hints(Write)["key"]) is Key


if __name__ == "__main__":
    RECORD.write_text("\n".join(describe()) + "\n", encoding="utf-8")
