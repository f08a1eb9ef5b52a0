"""The instructions of each supported Python, read as one small set of operations.

Bytecode is read, and not source, because a function typed at a prompt or shipped in a frozen game
has no source, and the file of any other may have been edited since it was imported.
"""

import dis
import inspect
import operator
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

from attrs import frozen

from aikit.crowd.translate.operands import Untranslatable

NEWEST_PYTHON = (3, 15)

SYMBOLS: dict[str, Any] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": operator.pow, "@": operator.matmul,
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<<": operator.lshift, ">>": operator.rshift,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne,
}  # fmt: skip

_NOTHING = (
    "NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "CACHE", "NOT_TAKEN", "COPY_FREE_VARS", "MAKE_CELL",
)  # fmt: skip
# The instructions that map to one operation with the same argument.
_RENAMED = {
    "LOAD_CONST": "constant", "LOAD_SMALL_INT": "constant",
    "LOAD_FAST": "load", "LOAD_FAST_CHECK": "load", "LOAD_FAST_BORROW": "load",
    "LOAD_DEREF": "load", "STORE_FAST": "store", "STORE_DEREF": "store",
    "STORE_ATTR": "set_attribute", "BINARY_SUBSCR": "item", "STORE_SUBSCR": "set_item",
    "PUSH_NULL": "null", "POP_TOP": "pop", "COPY": "copy", "SWAP": "swap",
    "IS_OP": "is_", "CONTAINS_OP": "contains", "UNARY_NOT": "not_", "TO_BOOL": "to_bool",
    "BUILD_TUPLE": "tuple", "BUILD_LIST": "list", "BUILD_STRING": "join_text",
    "LIST_APPEND": "append", "LIST_EXTEND": "extend", "LIST_TO_TUPLE": "list_to_tuple",
    "UNPACK_SEQUENCE": "unpack", "DICT_MERGE": "merge_keywords",
    "FOR_ITER": "next",
    "JUMP_FORWARD": "jump", "JUMP_BACKWARD": "jump", "JUMP_BACKWARD_NO_INTERRUPT": "jump",
    "RETURN_VALUE": "return_", "RAISE_VARARGS": "raise_", "CALL": "call",
}  # fmt: skip
_UNARY = {
    "UNARY_NEGATIVE": operator.neg,
    "UNARY_INVERT": operator.invert,
    "UNARY_POSITIVE": operator.pos,
    "INTRINSIC_UNARY_POSITIVE": operator.pos,
}
_COMMON_CONSTANTS = (
    AssertionError, NotImplementedError, tuple, all, any, list, set, None, "", True, False, -1,
)  # fmt: skip
# What a `for` loop keeps on the stack: its iterator, and from Python 3.15 an index above that.
LOOP_SLOTS = 2 if sys.version_info >= (3, 15) else 1
_CONVERSIONS = (None, str, repr, ascii)
# Why an instruction is refused, by a word in its name.
_REFUSED = {
    "GLOBAL": "a global cannot be changed. Keep the number in a shared array.",
    "SLICE": "a slice is not compiled. Loop over the indices, or use an @njit helper.",
    "IMPORT": "an import inside a function is not compiled. Move it to the top of the module.",
    "MATCH": "only `case` with a constant is compiled. Write `if`.",
    "EX": "`*` in an assignment is not compiled. Index the items that you need.",
    "DELETE": "`del` is not compiled. Assign None, or leave the variable as it is.",
    **dict.fromkeys(
        ("FUNCTION", "CLOSURE", "CLEAR"),
        "a nested function, lambda or comprehension is not compiled. Write a `for` loop, or "
        "define the function outside.",
    ),
    **dict.fromkeys(
        ("MAP", "SET", "DICT"), "a dict or a set cannot be built in a hook. Make it a global."
    ),
}
JUMPS = ("jump", "if_true", "if_false", "next")


@frozen
class Operation:
    name: str
    argument: Any
    line: int


@frozen
class Listing:
    """A function's operations. Jumps go by index, and a return goes to the end."""

    operations: list[Operation]
    loops: dict[int, int]  # from the first operation of each loop to its last
    live: dict[int, frozenset[str]]  # at each target of a jump, the variables that may yet be read


@lru_cache(maxsize=4096)
def listing_of(code: CodeType) -> Listing:
    if sys.version_info[:2] > NEWEST_PYTHON:
        raise Untranslatable(
            f"this release cannot compile for Python {sys.version[:4]}. Upgrade aikit."
        )
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise Untranslatable(
            f"{code.co_name} is a generator or async, which is not compiled. Write a `for` loop."
        )

    found: list[tuple[str, Any, int]] = []
    starts: dict[int, int] = {}
    line = code.co_firstlineno
    guarded = {entry.start for entry in getattr(dis.Bytecode(code), "exception_entries")}  # noqa: B009
    for instruction in dis.get_instructions(code):
        starts[instruction.offset] = len(found)
        line = (instruction.positions and instruction.positions.lineno) or line
        if instruction.offset in guarded:
            found.append(
                ("refuse", "`try` and `with` are not compiled. Test for the case with `if`.", line)
            )
        found += [(name, argument, line) for name, argument in _read(instruction, code)]
    operations = [
        Operation(name, starts[argument] if name in JUMPS else argument, line)
        for name, argument, line in found
    ]
    return Listing(operations, _loops(operations), _live(operations))


def _read(instruction: dis.Instruction, code: CodeType) -> Iterator[tuple[str, Any]]:
    name, value, number = instruction.opname, instruction.argval, instruction.arg or 0
    version = sys.version_info[:2]
    if name == "CALL_INTRINSIC_1":
        name = instruction.argrepr.replace("INTRINSIC_LIST", "LIST")
    if name in _NOTHING:
        return
    if name in _RENAMED:
        yield _RENAMED[name], value
    elif name in _UNARY:
        yield "unary", _UNARY[name]
    elif name.count("_FAST") == 2:
        yield "store" if name.startswith("STORE") else "load", value[0]
        yield "store" if name.endswith("STORE_FAST") else "load", value[1]
    elif name == "LOAD_GLOBAL":
        yield from [("null", None)] * (number & 1)
        yield "global_", value
    elif name in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
        yield from [("super", None)] * (name == "LOAD_SUPER_ATTR")
        yield "attribute", value
        yield from [("null", None)] * (number & 1 if version > (3, 11) else name == "LOAD_METHOD")
    elif name == "BINARY_OP" and (symbol := instruction.argrepr) != "[]":
        yield "in_place" if symbol[-1] == "=" else "binary", SYMBOLS[symbol.rstrip("=")]
    elif name == "BINARY_OP":
        yield "item", None
    elif name == "COMPARE_OP":
        yield "binary", SYMBOLS[value]
        yield from [("to_bool", None)] * instruction.argrepr.startswith("bool")
    elif "JUMP" in name and "IF" in name:
        yield from _conditional_jump(name, value)
    elif name == "END_FOR":
        yield from [("pop", None)] * (2 if version == (3, 12) else 1)
    elif name == "RETURN_CONST":
        yield from [("constant", value), ("return_", None)]
    elif name == "KW_NAMES":
        yield from [("constant", code.co_consts[number]), ("keywords", None)]
    elif name == "CALL_KW":
        yield from [("keywords", None), ("call", number)]
    elif name == "CALL_FUNCTION_EX":
        yield from [("null", None)] * (version < (3, 14) and not number & 1)
        yield "call_unpacked", None
    elif name == "BUILD_MAP" and not number:
        yield "no_keywords", None
    elif name in ("LOAD_ASSERTION_ERROR", "LOAD_COMMON_CONSTANT"):
        yield "constant", _COMMON_CONSTANTS[number]
    elif name == "GET_ITER":
        yield "iterate", None
        yield from [("null", None)] * (LOOP_SLOTS - 1)
    elif name == "POP_ITER":
        yield from [("pop", None)] * LOOP_SLOTS
    elif name == "CONVERT_VALUE":
        yield "convert", _CONVERSIONS[number]
    elif name.startswith("FORMAT_"):
        is_old = name == "FORMAT_VALUE"
        yield from [("constant", "")] * (name == "FORMAT_SIMPLE" or (is_old and not number & 4))
        if is_old and number & 3:
            yield from [("swap", 2), ("convert", _CONVERSIONS[number & 3]), ("swap", 2)]
        yield "format", None
    else:
        unknown = f"this line uses {name}, which is not compiled. Write it more plainly."
        yield "refuse", next((_REFUSED[x] for x in name.split("_") if x in _REFUSED), unknown)


def _conditional_jump(name: str, target: int) -> Iterator[tuple[str, Any]]:
    keeps = name.endswith("OR_POP")
    yield from [("copy", 1)] * keeps
    if name.endswith("NONE"):
        yield from [("constant", None), ("is_", "NOT" in name)]
    yield "if_false" if "FALSE" in name else "if_true", target
    yield from [("pop", None)] * keeps


def _loops(operations: list[Operation]) -> dict[int, int]:
    ends = {
        each.argument: index
        for index, each in enumerate(operations)
        if each.name in JUMPS and each.argument <= index
    }
    # A `continue` and the end of one `while` may jump back to two places. These then nest.
    for first in sorted(ends, reverse=True):
        ends[first] = max(end for start, end in ends.items() if first <= start <= ends[first])
    return ends


def _live(operations: list[Operation]) -> dict[int, frozenset[str]]:
    live = {each.argument: frozenset[str]() for each in operations if each.name in JUMPS}
    settled = False
    while not settled:
        settled, read = True, frozenset[str]()
        for index, each in reversed(list(enumerate(operations))):
            if each.name in ("jump", "return_", "raise_"):
                read = frozenset()
            if each.name in JUMPS:
                read |= live[each.argument]
            elif each.name in ("load", "store"):
                read = read | {each.argument} if each.name == "load" else read - {each.argument}
            if index in live and live[index] != read:
                settled, live[index] = False, read
    return live
