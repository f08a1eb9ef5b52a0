"""Whether an object is sure to hold the very values that its constructor was given."""

from inspect import getattr_static, ismemberdescriptor

from aikit.reflection.fields import Field

_HOOKS = ("__post_init__", "__attrs_post_init__", "__pydantic_validator__")
_METHODS = ("__new__", "__init__", "__setattr__", "__getattribute__")


def may_alter(cls: type, field: Field) -> bool:
    """Whether the user's code may change a field's value between the argument and the attribute."""
    if field.converted or any(hasattr(cls, hook) for hook in _HOOKS):
        return True
    member = getattr_static(cls, field.name, None)
    is_slot = ismemberdescriptor(member) or type(member).__name__ == "_tuplegetter"
    if hasattr(type(member), "__set__") and not is_slot:
        return True
    return not all(_is_generated(getattr(cls, name)) for name in _METHODS)


def _is_generated(method: object) -> bool:
    """Whether Python, attrs, `dataclass` or `namedtuple` wrote the method."""
    code = getattr(method, "__code__", None)
    if code is None:
        return True
    module = getattr(method, "__globals__", {}).get("__name__", "")
    return bool(
        code.co_filename.startswith("<attrs")
        or code.co_qualname.startswith("__create_fn__")
        or module.startswith(("attr.", "namedtuple_"))
    )
