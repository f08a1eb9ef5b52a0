"""Where each field of a context came from."""

from aikit.binding.live import sources_of
from aikit.binding.recipes import noted_origins
from aikit.blackboard.inspection import describe_key
from aikit.blackboard.sharing import shared_fields
from aikit.errors import WrongTypeError
from aikit.reflection.layout import layout_of


def origins(ctx: object, /) -> str:
    """Return text that says which provider filled each field of a context, a field to a line.

    >>> from dataclasses import dataclass
    >>> from aikit import bind
    >>> from aikit.blackboard import Blackboard, Key
    >>> from aikit.debug import origins
    >>> @dataclass
    ... class Guard:
    ...     hp: int
    ...     alarm: bool = False
    ...     speed: float = 1.0
    >>> print(origins(bind(Guard, Blackboard("red", keys=[Key("alarm", bool)]), hp=30)))
    Guard
      hp     a keyword
      alarm  key 'alarm' on board 'red'
      speed  its default

    A field on a board, whether bound or `shared`, shows where its key lives now. A plain field
    shows where `bind` found it, whatever was assigned since. That is not known for a copy, nor for
    a context with no live field whose class allows no weak references, as with
    `@dataclass(slots=True)`. No field is read, so no factory runs. Raises `WrongTypeError` for a
    class.
    """
    if isinstance(ctx, type):
        raise WrongTypeError(f"origins({ctx.__name__}): give a context, not its class.")
    cls, noted = ctx.__class__, noted_origins(ctx)
    layout = layout_of(cls)
    unknown = "not from bind()"
    if sources_of(ctx):
        unknown = "not known in a copy"
    elif layout.is_record and not cls.__weakrefoffset__:
        unknown = "not known: the class needs weakref_slot=True for bind() to keep a note"
    found = dict.fromkeys(noted or layout.declared or layout.attributes(ctx), unknown) | noted
    for name, source in sources_of(ctx).items():
        found[name] = source.describe() or f"{found.get(name, unknown)}, live"
    for name, (key, holder) in shared_fields(cls).items():
        found[name] = f"shared by .{holder}: {describe_key(getattr(ctx, holder, None), key)}"
    width = max(map(len, found), default=0)
    return "\n  ".join([cls.__name__, *(f"{name:{width}}  {text}" for name, text in found.items())])
