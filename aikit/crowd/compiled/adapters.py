"""The adapters through which a crowd calls the helpers that users have compiled with Numba.

An adapter takes the address of some words. It reads the helper's arguments from them, and writes
the result over them. It is compiled by Numba's ordinary pipeline, so the helper may do all that
Numba allows. Hooks find an adapter through the table, and so it is no part of the cached code.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any

import numba
import numpy as np
from attrs import frozen
from numba.extending import intrinsic

from aikit.crowd.compiled.native import PRIMITIVES, function_of, types
from aikit.crowd.storage.kinds import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    Either,
    Numeric,
    SharedArray,
    Struct,
    ValueKind,
    tuple_of,
)


class HelperError(Exception):
    """A crowd cannot call a helper with these arguments, or cannot hold its result."""


@frozen
class Adapter:
    address: int
    result: ValueKind
    compiled: object  # held to keep the machine code alive


class Arguments:
    """Writes the adapter's code for each argument, which is stored from the word `word` on."""

    def __init__(self) -> None:
        self.constants: list[object] = []

    def constant(self, value: object) -> str:
        self.constants.append(value)
        return f"constant_{len(self.constants) - 1}"

    def number(self, word: int, cls: type) -> str:
        code = _word(word, Numeric(cls).dtypes[0])
        return f"({code} != 0)" if cls in (bool, np.bool_) else f"np.{np.dtype(cls).name}({code})"

    def array(self, word: int, kind: SharedArray, is_contiguous: bool) -> str:
        address, *sizes = (f"{_word(word + at, 'i8')}, " for at in range(len(kind.dtypes)))
        shape, strides = "".join(sizes[: kind.ndim]), "".join(sizes[kind.ndim :])
        dtype = self.constant(kind.type)
        code = f"numba.carray(items({address}{dtype}), ({shape}))"
        if not is_contiguous:
            code = f"np.lib.stride_tricks.as_strided({code}, shape=({shape}), strides=({strides}))"
        return code if kind.writable else f"read_only({code})"


_COLOURS = re.compile("\x1b\\[[0-9;]*m")
_ADAPTERS: dict[object, Adapter] = {}


def adapter_for(helper: Any, arguments: Arguments, code: str) -> Adapter:
    """Compile, or reuse, the adapter that calls `helper(code)`. Raises `HelperError`."""
    key = helper, code, *map(id, arguments.constants)
    if key not in _ADAPTERS:
        names = {f"constant_{at}": each for at, each in enumerate(arguments.constants)}
        names |= {**PRIMITIVES, "read_only": _read_only, "present": _present}
        names |= {"np": np, "numba": numba, "helper": helper}
        try:
            names["call_helper"] = call = _jitted([f"return helper({code})"], names)
        except Exception as error:
            reason = _COLOURS.sub("", str(error)).strip().replace("\n", "\n    ")
            raise HelperError(f"Numba cannot compile this call. It says:\n    {reason}") from None
        result = call.nopython_signatures[0].return_type
        kind, lines = _kind_for(result), _storing(result, "result", count())
        adapter = _jitted(["result = call_helper(at)", *lines, "return 0"], names)
        _ADAPTERS[key] = Adapter(function_of(adapter).address, kind, adapter)
    return _ADAPTERS[key]


def raise_again(status: int, exception: int) -> None:
    """Raise a helper's exception, from the status and pointer that Numba's call left."""
    _raiser()(status, exception)


def _jitted(lines: list[str], names: dict[str, Any]) -> Any:
    exec("\n    ".join(["def adapter(at):", *lines]), names)
    return numba.njit((types.int64,))(names["adapter"])


def _word(word: int, dtype: str) -> str:
    return f"items(at, np.{'float64' if dtype == 'f8' else 'int64'})[{word}]"


def _kind_for(result: Any) -> ValueKind:
    """Return the `ValueKind` that Python would see for a value of this Numba type."""
    if isinstance(result, types.NoneType):
        return NONE
    if isinstance(result, types.Optional):
        return Either((_kind_for(result.type), NONE))
    if isinstance(result, types.BaseNamedTuple):
        return Struct(result.instance_class, result.fields, tuple(map(_kind_for, result)))
    if isinstance(result, types.BaseTuple):
        return tuple_of(map(_kind_for, result))
    for numba_type, kind in ((types.Boolean, BOOL), (types.Integer, INT), (types.Float, FLOAT)):
        if isinstance(result, numba_type):
            return kind
    raise HelperError(
        f"it returns {result}, and a crowd can take only numbers, None and tuples of these. To "
        "give many items, write them into a shared array, and return how many there are."
    )


def _storing(result: Any, code: str, words: Iterator[int]) -> Iterator[str]:
    """Yield the lines of code that write a result's parts into words."""
    if isinstance(result, types.Optional):
        yield f"{_word(next(words), 'i8')} = {code} is None"
        yield f"if {code} is not None:"
        yield "    pass"
        yield from (f"    {line}" for line in _storing(result.type, f"present({code})", words))
    elif isinstance(result, types.BaseTuple):
        for at, each in enumerate(result):
            yield from _storing(each, f"{code}[{at}]", words)
    elif dtypes := _kind_for(result).dtypes:
        if result == types.uint64:
            yield f"if np.int64({code}) < 0: raise OverflowError('the result is beyond 2**63')"
        yield f"{_word(next(words), dtypes[0])} = {code}"


@intrinsic
def _read_only(_: Any, array: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[0]  # it owns no memory, so there is no reference to count

    return array.copy(readonly=True)(array), write


@intrinsic
def _present(_: Any, optional: Any) -> Any:
    """Unwrap an Optional. Numba does the work, by casting to the type in the signature."""
    return optional.type(optional.type), lambda context, builder, signature, given: given[0]


@intrinsic
def _fail_with(_: Any, status: Any, exception: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        slot, status_type = builder.function.args[1], builder.function.ftype.return_type
        builder.store(arguments[1], builder.bitcast(slot, arguments[1].type.as_pointer()))
        with builder.if_then(builder.icmp_signed("!=", arguments[0], arguments[0].type(0))):
            builder.ret(builder.trunc(arguments[0], status_type))
        return arguments[0]

    return types.int64(types.int64, types.int64), write


@cache
def _raiser() -> Any:
    return numba.njit(lambda status, exception: _fail_with(status, exception))
