"""A JSON Schema for machine files, with which an editor completes and checks them.

A schema cannot refer to the names that the file itself defines, nor read the text of a condition.
So it offers the catalog's states and terms, but insists only on its events and functions.
"""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from aikit.conditions.tree import Expr
from aikit.conditions.values import Value
from aikit.files import keys
from aikit.files.catalog import Catalog
from aikit.files.fields import public_fields
from aikit.files.keys import Content, FileKey
from aikit.files.tasks.calls import task_calls
from aikit.reflection.layout import layout_of
from aikit.reflection.typecheck import classes_of

Schema: TypeAlias = dict[str, Any]

_TEXT: Schema = {"type": "string", "pattern": r"\S"}
# Python's and JavaScript's patterns disagree on \w, so this lists what a name cannot have.
_NAME_PATTERN = r"^[^\s!-@\[-^`{-~][^\s!-/:-@\[-^`{-~]*$"
_NAME: Schema = {"type": "string", "pattern": _NAME_PATTERN}


def schema_for(catalog: Catalog[Any] | None) -> Schema:
    """Return the schema, in draft 7, which is the one that editors support best."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An aikit machine file",
        **_machine(keys.MACHINE_KEYS | keys.FILE_KEYS),
        "definitions": _contents(catalog),
    }


def _contents(catalog: Catalog[Any] | None) -> dict[Content, Schema]:
    terms = catalog._terms if catalog else {}
    fields = public_fields(catalog._context) if catalog else {}
    tests = [name for name, each in terms.items() if isinstance(each, Expr | Value)]
    template = _table(keys.TEMPLATE_KEYS) | {"required": [*keys.TEMPLATE_KEYS]}
    calls = [f"{each.name}({', '.join(each.required)})" for each in task_calls().values()]
    return {
        "text": _TEXT,
        "flag": {"type": "boolean"},
        "format": {"enum": [*range(1, keys.FORMAT + 1)]},
        "priority": {"anyOf": [{"type": "integer"}, _NAME]},
        "duration": {"anyOf": [{"type": "number", "minimum": 0}, _TEXT]},
        "state": _offering(catalog._states if catalog else ()),
        "condition": _offering([*tests, *fields]),
        "function": _function(catalog) if catalog else _TEXT,
        "event": _among(catalog._events) if catalog else _TEXT,
        "parameter": {},
        "machine": _machine(keys.MACHINE_KEYS),
        "rule": _rule(),
        "task": {"anyOf": [_TEXT | {"examples": calls}, template]},
    }


def _machine(known: Mapping[str, FileKey]) -> Schema:
    others = [key for key in known if key not in ("states", *keys.NOT_WITH_REGIONS)]
    return _table(known) | {
        "anyOf": [
            {"required": [key], "properties": {key: {"minItems": 1}}}
            for key in ("states", "regions")
        ],
        "dependencies": {"regions": {"propertyNames": {"enum": others}}},
    }


def _rule() -> Schema:
    """Return a rule's schema. No verb allows another beside it, so a rule has exactly one."""
    return _table(keys.RULE_KEYS) | {
        "anyOf": [{"required": [verb]} for verb in keys.VERBS],
        "dependencies": {
            verb: {"required": [*needed], "propertyNames": {"enum": [verb, *needed, *optional]}}
            for verb, (needed, optional) in keys.VERBS.items()
        },
    }


def _table(known: Mapping[str, FileKey]) -> Schema:
    properties = {name: {"description": key.meaning, **_value(key)} for name, key in known.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _value(key: FileKey) -> Schema:
    one = {"$ref": f"#/definitions/{key.content}"}
    if key.count == "one":
        return {"allOf": [one]}  # Draft 7 ignores a description that stands beside a $ref.
    if key.count == "list":
        return {"anyOf": [{"type": "array", "items": one}, one]}
    names: Schema = {"pattern": r"^[^/]*$"}
    if key.content == "parameter":
        names = _NAME | {"not": {"enum": keys.NOT_FOR_PARAMETERS}}
    return {"type": "object", "propertyNames": names, "additionalProperties": one}


def _function(catalog: Catalog[Any]) -> Schema:
    """Return a function's schema: a known name, or a path or call, which the loader checks."""
    terms = catalog._terms.items()
    names = [name for name, each in terms if callable(each) and not isinstance(each, type)]
    names += public_fields(catalog._context)
    if any(layout_of(cls).may_have_more for cls in classes_of(catalog._context)):
        return _offering(names)
    return {"anyOf": [_among(names), _TEXT | {"not": {"pattern": _NAME_PATTERN}}]}


def _among(names: Iterable[str]) -> Schema:
    listed = sorted(set(names))
    return {"enum": listed} if listed else {"not": {}}  # An empty enum is no valid schema.


def _offering(names: Iterable[str]) -> Schema:
    """Return a schema that allows any text, and makes an editor suggest these names."""
    listed = sorted(set(names))
    return {"anyOf": [{"enum": listed}, _TEXT]} if listed else _TEXT
