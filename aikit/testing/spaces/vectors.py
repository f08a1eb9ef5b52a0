"""The shapes of positions whose classes do not say how to build them."""

import sys
from collections.abc import Callable
from typing import Any, Literal, get_args, get_origin

from aikit.testing.spaces.shapes import Constructed, ScalarLeaf

AXES = ("x", "y", "z", "w")


def vector_shape(annotation: object, path: str, default: object) -> Constructed | None:
    """Return the shape of a `complex`, a pygame vector or a small NumPy array; else None.

    `default` is the field's default, or None. Neither library is imported here: an annotation
    cannot name one that is not loaded.
    """
    cls = get_origin(annotation) or annotation
    if not isinstance(cls, type):
        return None
    if cls is complex:
        return _vector(lambda parts: complex(*parts), path, ("real", "imag"))
    for size in (2, 3):
        known: Any = getattr(sys.modules.get("pygame.math"), f"Vector{size}", None)
        if cls is known:
            return _vector(known, path, AXES[:size])
    numpy = sys.modules.get("numpy")
    if numpy is None or cls is not numpy.ndarray:
        return None
    size, dtype = _form_of(annotation, default, numpy)
    if not 2 <= size <= len(AXES) or dtype.kind not in "if":
        return None
    kind = float if dtype.kind == "f" else int
    vector = _vector(lambda parts: numpy.array(parts).astype(dtype), path, AXES[:size], kind)
    return Constructed(vector.build, vector.parts)  # An array has no attributes for its items.


def _vector(
    build: Callable[[list[Any]], object], path: str, names: tuple[str, ...], kind: type = float
) -> Constructed:
    parts: dict[str, Any] = {
        name: ScalarLeaf(path, kind, axis) for name, axis in zip(names, AXES, strict=False)
    }
    return Constructed(lambda made: build(list(made.values())), parts, parts)


def _form_of(annotation: object, default: Any, numpy: Any) -> tuple[int, Any]:
    """An array's length and dtype, from its default, else its annotation, else two floats."""
    if isinstance(default, numpy.ndarray):
        return (len(default) if default.ndim == 1 else 0), default.dtype
    shape, dtype = (*get_args(annotation), Any, Any)[:2]
    lengths = [each for each in get_args(shape) if each is not ...]
    size = 2 if len(lengths) <= 1 else 0
    if len(lengths) == 1 and get_origin(lengths[0]) is Literal:
        size = get_args(lengths[0])[0]
    item = (*get_args(dtype), None)[0]
    is_concrete = item in numpy.sctypeDict.values()
    return size, numpy.dtype(item if is_concrete else float)
