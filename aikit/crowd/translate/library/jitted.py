"""Calls of a user's `@njit` helper, which runs as Numba compiled it.

The hook leaves the arguments in words of the table, and calls an adapter. That builds Numba's
values of them, calls the helper, and leaves the result in the same words.
"""

from functools import partial
from typing import Any

from aikit.crowd.compiled.adapters import Arguments, HelperError, adapter_for, raise_again
from aikit.crowd.storage.kinds import INT, NONE, Const, Numeric, SharedArray, Struct, is_array
from aikit.crowd.storage.table import spare_word
from aikit.crowd.translate import sequences
from aikit.crowd.translate.conversions import as_type, spelled_out
from aikit.crowd.translate.numbers import type_of
from aikit.crowd.translate.operands import (
    Operand,
    Untranslatable,
    class_of,
    constant,
    operand,
    text_of,
)
from aikit.crowd.translate.unit import Unit


def call_helper(unit: Unit, helper: Any, names: tuple[str, ...], *values: Operand) -> Operand:
    """Translate a helper's call. The last `values` are the keywords `names`. No Eithers."""
    passing = _Passing(unit)
    codes = [passing.code_for(each) for each in values]
    split = len(codes) - len(names)
    codes[split:] = map("{}={}".format, names, codes[split:])
    try:
        adapter = adapter_for(helper, passing.arguments, ", ".join(codes))
    except HelperError as error:
        problem = f"{helper.__name__}(): {error}"
        # The hook may have ruled None out, as with `if ctx.target is not None`.
        unit.fail_if(any(each.kind == NONE for each in values), TypeError, constant(problem))
        raise Untranslatable(problem) from None

    dtypes = adapter.result.dtypes
    first = unit.table.reserve(max(len(passing.parts), len(dtypes)))
    for word, (code, dtype) in enumerate(passing.parts, first):
        unit.line(f"{spare_word('argument', word, dtype)} = {code}")
    status = unit.run(f"call_adapter(agent, {unit.table.adapter(adapter.address)}, {first})")
    with unit.when(f"{status} != 0"):
        unit.fail(raise_again, Operand(INT, (status,)), Operand(INT, ("agent.exception",)))
    words = map(partial(spare_word, "result"), range(first, first + len(dtypes)), dtypes)
    pairs = zip(words, dtypes, strict=True)
    return operand(adapter.result, [unit.let(f"{x} != 0" if y == "b1" else x) for x, y in pairs])


class _Passing:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self.arguments = Arguments()
        self.parts: list[tuple[str, str]] = []  # the code and the dtype of each word

    def code_for(self, value: Operand) -> str:
        """Store one argument in words, and return the adapter's code that rebuilds it."""
        unit, word = self._unit, len(self.parts)
        if cls := type_of(value):
            self.parts.append((text_of(as_type(unit, value, cls)), Numeric(cls).dtypes[0]))
            return self.arguments.number(word, cls)
        if is_array(value.kind):
            array = spelled_out(unit, value)
            assert isinstance(array.kind, SharedArray)
            self.parts += [(text_of(each), "i8") for each in array.parts]
            if array.kind.writable:  # nothing tells whether the helper writes to it
                unit.table.written_arrays |= array.kind.origins
            origins = [unit.table.arrays[each][0] for each in array.kind.origins]
            return self.arguments.array(
                word, array.kind, all(x.flags.c_contiguous for x in origins)
            )
        cls = class_of(value) or object
        if issubclass(cls, tuple):
            items = "".join(f"{self.code_for(x)}, " for x in sequences.listed(unit, value) or ())
            return f"{'' if cls is tuple else self.arguments.constant(cls)}({items})"
        if isinstance(value.kind, Const) and not issubclass(cls, list | dict | set):
            return self.arguments.constant(value.value)
        fix = "its fields" if isinstance(value.kind, Struct) or cls is not list else "a tuple"
        raise Untranslatable(
            f"an @njit helper is given {value.kind}. It can take numbers, arrays, tuples and "
            f"constants such as text, so give it {fix}."
        )
