"""Generated code as a tree, and the tidying that makes it short to read and quick to compile."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from attrs import Factory, define

_VARIABLE = re.compile(r"\bv\d+\b")
_NEEDS_NO_BRACKETS = re.compile(r"[\w.]+(\([^()]*\))?")
_MAX_LINE = 100


@define
class Effect:
    """A statement that has an effect."""

    code: str


@define
class Let:
    """An assignment whose right side has no effect. It is dropped if nothing reads it."""

    name: str
    code: str
    is_only: bool = True  # whether no other statement assigns to this name


@define
class Block:
    """A `while` or, with `code` as its condition, an `if`."""

    code: str
    body: Statements = Factory(list)
    otherwise: Statements = Factory(list)
    is_loop: bool = False


@define
class Comment:
    text: str


# A nested list is a placeholder, to which statements can be added later.
Statement: TypeAlias = "Effect | Let | Block | Comment | Statements"
Statements: TypeAlias = list[Statement]


def variables_in(code: str) -> list[str]:
    return _VARIABLE.findall(code)


def flattened(body: Statements) -> Iterator[Effect | Let | Block | Comment]:
    for statement in body:
        if isinstance(statement, list):
            yield from flattened(statement)
        else:
            yield statement


def walk(body: Statements) -> Iterator[Effect | Let | Block]:
    waiting = list(body)
    while waiting:
        statement = waiting.pop()
        if isinstance(statement, list):
            waiting += statement
        elif not isinstance(statement, Comment):
            yield statement
            if isinstance(statement, Block):
                waiting += [statement.body, statement.otherwise]


def depth_of(body: Statements) -> int:
    """Return how deeply the blocks nest, counting each `elif` as a level."""
    blocks = (each for each in flattened(body) if isinstance(each, Block))
    return max((1 + max(depth_of(x.body), depth_of(x.otherwise)) for x in blocks), default=0)


def tidied(body: Statements) -> Statements:
    """Remove the assignments that nothing reads, and inline those that are read once."""
    reads = Counter(name for each in walk(body) for name in variables_in(each.code))
    total = -1
    while total != reads.total():
        total = reads.total()
        body = _without_unread(body, reads)
    return _inlined(body, reads)


def _without_unread(body: Statements, reads: Counter[str]) -> Statements:
    kept: Statements = []
    for each in reversed(list(flattened(body))):
        if isinstance(each, Block):
            each.body = _without_unread(each.body, reads)
            each.otherwise = _without_unread(each.otherwise, reads)
        if (isinstance(each, Let) and not reads[each.name]) or _is_empty(each):
            assert not isinstance(each, Comment)
            reads.subtract(variables_in(each.code))
        else:
            kept.append(each)
    return [] if all(isinstance(each, Comment) for each in kept) else kept[::-1]


def _is_empty(statement: Statement) -> bool:
    return isinstance(statement, Block) and not (
        statement.is_loop or statement.body or statement.otherwise
    )


def _inlined(body: Statements, reads: Counter[str]) -> Statements:
    kept: dict[object, Statement] = {}
    # A value moves only past other values, so no write can come between it and its reader.
    movable: dict[str, Let] = {}
    for each in flattened(body):
        if not isinstance(each, Comment):
            for name in variables_in(each.code):
                if name in movable and len(each.code) + len(movable[name].code) < _MAX_LINE:
                    each.code = _with_value(each.code, movable[name])
                    del kept[name]
        if isinstance(each, Block):
            each.body, each.otherwise = _inlined(each.body, reads), _inlined(each.otherwise, reads)
        if isinstance(each, Let) and each.is_only:
            kept[each.name] = each
            if reads[each.name] == 1:
                movable[each.name] = each
        else:
            kept[id(each)] = each
            movable.clear()
    return list(kept.values())


def _with_value(code: str, value: Let) -> str:
    found = next(each for each in _VARIABLE.finditer(code) if each[0] == value.name)
    before, after = code[: found.start()], code[found.end() :]
    is_whole = not after and (not before or before.endswith((" = ", "return ")))
    is_enclosed = before[-1:] + after[:1] in ("()", "[]")
    needs_none = is_whole or is_enclosed or _NEEDS_NO_BRACKETS.fullmatch(value.code)
    return before + (value.code if needs_none else f"({value.code})") + after


def lines_of(body: Statements, depth: int = 1) -> Iterator[str]:
    indent = "    " * depth
    for each in flattened(body):
        if isinstance(each, Comment):
            yield f"{indent}# {each.text!a}"
        elif isinstance(each, Let):
            yield f"{indent}{each.name} = {each.code}"
        elif isinstance(each, Effect):
            yield f"{indent}{each.code}"
        else:
            yield from _block_lines(each, "while" if each.is_loop else "if", depth)


def _block_lines(block: Block, keyword: str, depth: int) -> Iterator[str]:
    indent = "    " * depth
    if not block.body and block.otherwise:
        block = Block(f"not ({block.code})", block.otherwise)
    yield f"{indent}{keyword} {block.code}:"
    yield from lines_of(block.body or [Effect("pass")], depth + 1)
    inner = block.otherwise[0] if len(block.otherwise) == 1 else None
    if isinstance(inner, Block) and not inner.is_loop:
        yield from _block_lines(inner, "elif", depth)
    elif block.otherwise:
        yield f"{indent}else:"
        yield from lines_of(block.otherwise, depth + 1)
