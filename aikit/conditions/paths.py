"""Checking an attribute path, such as "body.hp", against a context's annotations."""

from inspect import isfunction
from keyword import iskeyword
from typing import Any
from unicodedata import normalize

from aikit.errors import DefinitionError, did_you_mean
from aikit.reflection.annotations import annotation_or_any, field_names, type_name
from aikit.reflection.typecheck import classes_of

MAX_STEPS = 100


def check_path(context: object, path: str) -> object:
    """Return the annotation at the end of `path`: Any where the annotations do not say.

    A path that passes is safe to write into generated code.
    """
    place = f"value({type_name(context)}, {path!r})"
    steps = path.split(".") if isinstance(path, str) else []
    if not 0 < len(steps) <= MAX_STEPS or not all(map(_is_attribute_name, steps)):
        raise DefinitionError(
            f"{place}: a path is up to {MAX_STEPS} attribute names joined by dots, such as "
            "'body.hp'. For anything else, write a @value function."
        )
    annotation = context
    for step in steps:
        owners = classes_of(annotation)
        if not owners or any(map(_is_open, owners)):
            return Any
        owner = next((cls for cls in owners if step in _attributes(cls)), None)
        if owner is None:
            known = [name for cls in owners for name in _attributes(cls) if name[0] != "_"]
            fix = did_you_mean(step, known) or " Annotate it, or write a @value function."
            raise DefinitionError(f"{place}: {type_name(annotation)} has no {step!r}.{fix}")
        if isfunction(getattr(owner, step, None)) and step not in field_names(owner):
            raise DefinitionError(
                f"{place}: {step!r} is a method, and a path calls nothing. Make it a @property, "
                f"or write value({owner.__name__}.{step})."
            )
        annotation = annotation_or_any(owner, step)
    return annotation


def _is_attribute_name(step: str) -> bool:
    # The compiler normalises identifiers, and would read another attribute than getattr does.
    return step.isidentifier() and not iskeyword(step) and normalize("NFKC", step) == step


def _is_open(cls: type) -> bool:
    """Whether instances may have attributes that the class says nothing of."""
    return hasattr(cls, "__getattr__") or (cls.__dictoffset__ != 0 and not field_names(cls))


def _attributes(cls: type) -> list[str]:
    return [*field_names(cls), *dir(cls)]
