"""Checking an attribute path, such as "body.hp", against a context's annotations."""

from inspect import isfunction
from typing import Any

from aikit.errors import DefinitionError, did_you_mean
from aikit.reflection.annotations import annotation_or_any, field_names, type_name
from aikit.reflection.layout import is_attribute_name, layout_of
from aikit.reflection.typecheck import classes_of

MAX_STEPS = 100


def check_path(context: object, path: str) -> object:
    """Return the annotation at the end of `path`: Any where the annotations do not say.

    A path that passes is safe to write into generated code.
    """
    place = f"value({type_name(context)}, {path!r})"
    steps = path.split(".") if isinstance(path, str) else []
    if not 0 < len(steps) <= MAX_STEPS or not all(map(is_attribute_name, steps)):
        raise DefinitionError(
            f"{place}: a path is up to {MAX_STEPS} attribute names joined by dots, such as "
            "'body.hp'. For anything else, write a @value function."
        )
    annotation = context
    for step in steps:
        classes = classes_of(annotation)
        if not classes or any(layout_of(cls).is_open for cls in classes):
            return Any
        owner = next((cls for cls in classes if layout_of(cls).may_have(step)), None)
        if owner is None:
            known = [name for cls in classes for name in layout_of(cls).readable if name[0] != "_"]
            fix = did_you_mean(step, known) or " Annotate it, or write a @value function."
            raise DefinitionError(f"{place}: {type_name(annotation)} has no {step!r}.{fix}")
        if isfunction(getattr(owner, step, None)) and step not in field_names(owner):
            raise DefinitionError(
                f"{place}: {step!r} is a method, and a path calls nothing. Make it a @property, "
                f"or write value({owner.__name__}.{step})."
            )
        annotation = annotation_or_any(owner, step)
    return annotation
