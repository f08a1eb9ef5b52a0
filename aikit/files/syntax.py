"""The grammar of conditions and calls: from text to a tree, with no name looked up yet."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from math import inf, nan
from typing import Any, NoReturn, TypeAlias
from unicodedata import normalize

from attrs import evolve, frozen

from aikit.conditions.tree import MAX_DEPTH, MAX_TERMS
from aikit.conditions.values import OPERATORS
from aikit.errors import DefinitionError
from aikit.files.constants import OVERSIZED, Oversized, read_number
from aikit.files.problems import brief


@frozen
class Literal:
    value: object


@frozen
class Name:
    text: str  # with its dots


@frozen
class Call:
    name: str
    arguments: tuple[Parsed, ...]
    keywords: tuple[tuple[str, Parsed], ...]


@frozen
class Items:
    """A list, a tuple, or a dict with its keys and values in turn."""

    bracket: str
    items: tuple[Parsed, ...]


@frozen
class Chain:
    """One comparison, or several, as in 0 < hp < 20."""

    operands: tuple[Parsed, ...]
    symbols: tuple[str, ...]


@frozen
class Calculation:
    """Operands joined by + - * and /, with no precedence applied yet; or two joined by **."""

    operands: tuple[Parsed, ...]
    symbols: tuple[str, ...]


@frozen
class Negated:
    operand: Parsed


@frozen
class Logic:
    word: str  # and, or, not
    terms: tuple[Parsed, ...]


@frozen
class Expansion:
    """A use of a task that has parameters, written out. The parser never makes one."""

    name: str
    task: Parsed


Parsed: TypeAlias = (
    Literal | Name | Call | Items | Chain | Calculation | Negated | Logic | Expansion
)
_BRANCHES = {Items: "items", Chain: "operands", Calculation: "operands", Logic: "terms"}

LOGIC = ("and", "or", "not")
CONSTANTS = {"true": True, "false": False, "none": None, "null": None, "inf": inf, "nan": nan}

_MAX_ATOMS = 4 * MAX_TERMS
_TOO_MANY_TERMS = f"there are over {MAX_TERMS:,} terms", "Use a @condition function."

_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
_TOKEN = re.compile(
    rf"(?P<number>(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?)"
    r"""|(?P<text>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')"""
    r"|(?P<name>(?:[\w.]|[^\x00-\x7f\s])++)"
    r"|(?P<comment>#[^\n]*+)"
    r"|(?P<sign>\*\*|===|=<|=>|<>|~=|&&|\|\||[<>=!]=|\S)",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_FIXES = {
    sign: fix
    for signs, fix in {
        "= ===": "Write == to compare.",
        "=< ≤": "Write <=.",
        "=> ≥": "Write >=.",
        "<> ~= ≠": "Write !=.",
        "& &&": "Write `and`.",
        "| ||": "Write `or`.",
        "! ~": "Write `not`.",
        "is": "Write == or !=.",
        "* / % **": "A file has only + - * / and **. Put a @value function in the catalog.",
        "^": "Write ** for a power.",
        "− –": "Write a plain minus sign.",
        "“ ” ‘ ’ „": "Use straight quotes.",
        "' \"": "Close the quotes.",
        "[": "A file cannot index. Put a @value function in the catalog.",
    }.items()
    for sign in signs.split()
}


@frozen
class _Token:
    kind: str
    text: str
    start: int


def parse(text: str) -> Parsed:
    """Parse a whole text, or raise a `DefinitionError` that says where it goes wrong."""
    return _Parser(text).whole()


def branches(tree: Parsed) -> tuple[Parsed, ...]:
    """The trees directly inside one that has been parsed, in the order of the text."""
    if isinstance(tree, Call):
        return (*tree.arguments, *(each for _, each in tree.keywords))
    if isinstance(tree, Negated):
        return (tree.operand,)
    return getattr(tree, _BRANCHES[type(tree)]) if type(tree) in _BRANCHES else ()


def with_branches(tree: Parsed, new: Sequence[Parsed]) -> Parsed:
    """Return a copy of the tree with `new` in place of its `branches`."""
    if isinstance(tree, Call):
        count, keys = len(tree.arguments), (key for key, _ in tree.keywords)
        return Call(tree.name, tuple(new[:count]), tuple(zip(keys, new[count:], strict=True)))
    if isinstance(tree, Negated):
        return Negated(*new)
    changes: dict[str, Any] = {_BRANCHES[type(tree)]: tuple(new)} if new else {}
    return evolve(tree, **changes) if changes else tree


def comments_in(text: str) -> list[str]:
    """Each comment, from its # to the end of its line."""
    matches = _TOKEN.finditer(text) if "#" in text else ()
    return [match[0] for match in matches if match.lastgroup == "comment"]


def _tokens_of(text: str) -> Iterator[re.Match[str]]:
    return (match for match in _TOKEN.finditer(text) if match.lastgroup != "comment")


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = _tokens_of(text)
        self._depth = self._atoms = 0
        self._last = self._token = self._scan()
        self._next = self._scan()

    def whole(self) -> Parsed:
        self._refuse_too_many_terms()
        tree = self._expression()
        self._refuse_decimal_comma()
        if self._token.kind != "end":
            self._unexpected("`and`, `or` or a comparison")
        return tree

    def _refuse_too_many_terms(self) -> None:
        """Count what joins terms and items, which is many times quicker than parsing them."""
        if len(self._text) <= MAX_TERMS:
            return
        terms, commas, has_compared = 1, 0, False
        for match in _tokens_of(self._text):
            token = match[0].lower()
            if token in ("and", "or"):
                terms, has_compared = terms + 1, False
            elif token in OPERATORS or token == "in":
                # Each further comparison of a chain, as in 0 < hp < 20, is one more term.
                terms, has_compared = terms + has_compared, True
            elif token == ",":
                commas += 1
            if terms > MAX_TERMS or commas > _MAX_ATOMS:
                self._fail(*_TOO_MANY_TERMS)

    def _expression(self) -> Parsed:
        """Parse `or`, `and`, `not` and comparisons, with loops to spare the stack."""
        alternatives: list[Parsed] = []
        terms: list[Parsed] = []
        while True:
            negations = 0
            while self._accept("not"):
                negations += 1
                self._descend(1)
            operands, symbols = [self._calculation()], []
            while symbol := self._comparison():
                symbols.append(symbol)
                operands.append(self._calculation())
            term = Chain(tuple(operands), tuple(symbols)) if symbols else operands[0]
            for _ in range(negations):
                term = Logic("not", (term,))
            self._descend(-negations)
            terms.append(term)
            if not self._accept("and"):
                alternatives.append(_joined("and", terms))
                terms = []
                if not self._accept("or"):
                    return _joined("or", alternatives)

    def _comparison(self) -> str | None:
        """Take the sign or the words of a comparison, if they come next."""
        if self._token.text == "not" and self._next.text.lower() == "in":
            return f"{self._take().text} {self._take().text.lower()}"
        is_next = self._token.text in OPERATORS or self._token.text.lower() == "in"
        return self._take().text.lower() if is_next else None

    def _calculation(self) -> Parsed:
        operands, symbols = [self._power(self._atom())], []
        while self._token.text in ("+", "-", "*", "/"):
            symbols.append(self._take().text)
            operands.append(self._power(self._atom()))
        return Calculation(tuple(operands), tuple(symbols)) if symbols else operands[0]

    def _power(self, base: Parsed) -> Parsed:
        """Parse the exponent, if one follows. As in Python, -a ** b ** c is -(a ** (b ** c))."""
        if not self._accept("**"):
            return base
        self._descend(1)
        exponent = self._power(self._atom())
        self._descend(-1)
        return Calculation((base, exponent), ("**",))

    def _atom(self) -> Parsed:
        self._atoms += 1
        if self._atoms > _MAX_ATOMS:
            self._fail(*_TOO_MANY_TERMS)
        if self._token.text in _CLOSING:
            bracket = self._take().text
            items, _, commas = self._items(bracket, call=False)
            is_group = bracket == "(" and len(items) == 1 and not commas
            return items[0] if is_group else Items(bracket, items)
        if self._token.kind == "text":
            text = _ESCAPE.sub(self._unescape, self._token.text[1:-1])
            self._take()
            return Literal(text)
        if self._token.text in ("-", "+"):
            negative = self._take().text == "-"
            self._descend(1)
            operand = self._power(self._atom())
            self._descend(-1)
            return Negated(operand) if negative else operand
        if self._token.kind == "number":
            return Literal(self._number())
        name = self._name()
        if self._token.text != "(":
            return Name(name)
        self._take()
        return Call(name, *self._items("(", call=True)[:2])

    def _items(
        self, bracket: str, *, call: bool
    ) -> tuple[tuple[Parsed, ...], tuple[tuple[str, Parsed], ...], int]:
        """Parse up to the closing bracket. Return the items, keywords and count of commas."""
        self._descend(1)
        items: list[Parsed] = []
        keywords: dict[str, Parsed] = {}
        commas = 0
        while not self._accept(_CLOSING[bracket]):
            if call and self._token.kind == "name" and self._next.text == "=":
                if normalize("NFKC", self._token.text) in keywords:
                    self._fail(f"{self._token.text} is given twice", "Keep one.")
                keyword = self._name()
                self._take()
                keywords[keyword] = self._expression()
            elif keywords:
                self._unexpected("name=value, as after any other keyword,")
            else:
                items.append(self._expression())
                if bracket == "{":
                    if not self._accept(":"):
                        self._unexpected("a colon")
                    items.append(self._expression())
            if bracket == "(":
                self._refuse_decimal_comma()
            if self._accept(","):
                commas += 1
            elif self._token.text != _CLOSING[bracket]:
                self._unexpected(f"a comma or {_CLOSING[bracket]}")
        self._descend(-1)
        return tuple(items), tuple(keywords.items()), commas

    def _number(self) -> float:
        number = read_number(self._token.text)
        if isinstance(number, Oversized):
            self._fail(*OVERSIZED)
        self._take()
        return number

    def _name(self) -> str:
        name = normalize("NFKC", self._token.text)
        if self._token.kind != "name" or not all(map(str.isidentifier, name.split("."))):
            self._unexpected("a name or a value")
        self._take()
        return name

    def _unescape(self, match: re.Match[str]) -> str:
        code = match[1]
        if len(code) > 1 and int(code[1:], 16) <= sys.maxunicode:
            return chr(int(code[1:], 16))
        if code not in _ESCAPED:
            self._fail(f"\\{code} is not an escape", "Write \\\\ for a backslash.")
        return _ESCAPED[code]

    def _refuse_decimal_comma(self) -> None:
        left, comma, right = self._last, self._token, self._next
        touch = right.start == left.start + len(left.text) + 1
        whole, point, _ = right.text.partition(".")
        may_go_on = right.kind == "number" and (not point or len(whole) == 3)  # as in 1,000.5
        if comma.text == "," and touch and left.text.isdigit() and may_go_on:
            self._fail(
                f"{left.text},{right.text} may be one number or two",
                f"Write {left.text}.{right.text} for a decimal, thousands without a separator, "
                "and a space after a comma between two values.",
            )

    def _scan(self) -> _Token:
        match = next(self._matches, None)
        if match is None:
            return _Token("end", "", len(self._text))
        if match[0].lower() in LOGIC:
            return _Token("sign", match[0].lower(), match.start())
        return _Token(match.lastgroup or "", match[0], match.start())

    def _take(self) -> _Token:
        self._last, self._token, self._next = self._token, self._next, self._scan()
        return self._last

    def _accept(self, sign: str) -> bool:
        found = self._token.text == sign
        if found:
            self._take()
        return found

    def _descend(self, levels: int) -> None:
        self._depth += levels
        # One more than a condition's own limit, for the brackets of a call at the bottom.
        if self._depth > MAX_DEPTH + 1:
            self._fail(f"it is nested over {MAX_DEPTH} levels deep", "Flatten it.")

    def _unexpected(self, wanted: str) -> NoReturn:
        token = self._token
        if token.kind == "end":
            self._fail(f"the text ends where {wanted} should follow", "Complete it.")
        signs = [token.text.lower(), *(token.text if token.kind == "name" else "")]
        fix = next((_FIXES[sign] for sign in signs if sign in _FIXES), "")
        self._fail(f"{brief(token.text)} cannot stand here", fix or f"Write {wanted}.")

    def _fail(self, cause: str, fix: str) -> NoReturn:
        column = self._token.start + 1
        raise DefinitionError(f"{brief(self._text)}, character {column}: {cause}. {fix}")


def _joined(word: str, terms: list[Parsed]) -> Parsed:
    return terms[0] if len(terms) == 1 else Logic(word, tuple(terms))
