"""What code a class runs when an instance is made or assigned to, which columns would skip."""

from inspect import getclosurevars, isfunction
from typing import Any

import attrs

from aikit.reflection.fields import declared_fields, is_record
from aikit.reflection.immutability import has_frozen_fields


def write_obstacle(cls: Any, name: str) -> str | None:
    """Return why writing a field's column would differ from assigning the field, or None."""
    if has_frozen_fields(cls):
        return f"{cls.__name__} is frozen"
    field = next((each for each in declared_fields(cls) if each.name == name), None)
    if field and (field.converted or field.validated):
        return f"{cls.__name__}.{name} has a converter or a validator, which a crowd would not run"
    setter = cls.__setattr__
    if setter is object.__setattr__:
        return None
    hooks = getclosurevars(setter).nonlocals.get("sa_attrs") if isfunction(setter) else None
    if hooks is not None and (name not in hooks or _only_converts_and_validates(hooks[name][1])):
        return None
    return f"{cls.__name__} has a __setattr__ or an on_setattr, which a crowd would not run"


def _only_converts_and_validates(hook: Any) -> bool:
    piped = getclosurevars(hook).nonlocals.get("setters", [hook]) if isfunction(hook) else [hook]
    return all(each in (attrs.setters.convert, attrs.setters.validate) for each in piped)


def only_assigns(cls: Any) -> bool:
    """Whether the constructor does nothing but store its arguments and its defaults."""
    if not is_record(cls):
        return False
    extras = ("__attrs_pre_init__", "__attrs_post_init__", "__post_init__")
    if any(hasattr(cls, name) for name in extras):
        return False
    if any(field.converted or field.validated for field in declared_fields(cls)):
        return False
    if issubclass(cls, tuple):
        return "_make" in vars(next(base for base in cls.__mro__ if "__new__" in vars(base)))
    code = getattr(cls.__init__, "__code__", None)
    if attrs.has(cls):
        return code is not None and code.co_filename.startswith("<attrs")
    plain_writes = has_frozen_fields(cls) or cls.__setattr__ is object.__setattr__
    return plain_writes and code is not None and code.co_qualname.startswith("__create_fn__")
