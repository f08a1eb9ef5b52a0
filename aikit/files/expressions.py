"""What a parsed text means, given a catalog and a file's parameters. Nothing is evaluated."""

from collections.abc import Callable, Collection, Iterable, Mapping
from copy import deepcopy
from enum import Enum
from functools import partial, reduce
from math import isfinite, isinf
from numbers import Real
from typing import Any, TypeVar

from aikit.conditions.durations import between
from aikit.conditions.timed import after, chance, done, failed, held_for, is_in, latch, succeeded
from aikit.conditions.tree import And, Expr, Or, always, never
from aikit.conditions.values import (
    OPERATORS,
    Arithmetic,
    Compare,
    FunctionValue,
    Value,
    as_condition,
    draws,
)
from aikit.errors import DefinitionError, WrongTypeError
from aikit.files.arguments import bind_arguments, construct, convert
from aikit.files.catalog import Catalog
from aikit.files.constants import Oversized, check_constant
from aikit.files.fields import annotation_of_value, field_value, may_have_field, public_fields
from aikit.files.problems import MAX_PROBLEMS, Faults, brief, messages_of, suggestion
from aikit.files.syntax import (
    CONSTANTS,
    Calculation,
    Call,
    Chain,
    Expansion,
    Items,
    Literal,
    Logic,
    Name,
    Negated,
    Parsed,
    parse,
)
from aikit.reflection.annotations import type_name
from aikit.reflection.typecheck import classes_of
from aikit.states import label

T = TypeVar("T")

_WORDS: dict[str, Expr[Any]] = {"always": always, "never": never, "done": done}
_TIMED: dict[str, Callable[..., Expr[Any]]] = {
    "after": after,
    "held_for": held_for,
    "latch": latch,
    "is_in": is_in,
}
# These came after format 1, so a parameter, a field or a name in the catalog hides them.
_LATER_WORDS: dict[str, Expr[Any]] = {"succeeded": succeeded, "failed": failed}
_LATER_CALLS: dict[str, Callable[..., Any]] = {
    "chance": chance,
    "between": between,
    "abs": abs,
    "min": min,
    "max": max,
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def parse_condition(
    text: str, catalog: Catalog[Any], *, params: Mapping[str, object] | None = None
) -> Expr[Any]:
    """Parse a condition that is written as in a machine file. It undoes `str(condition)`.

    A name in the text is a field of the catalog's context, a thing in the catalog, or one of
    `params`. The text is never run as Python. Raises `DefinitionError` if it cannot be read,
    as is so for the text of a condition with a part that has no name, such as a lambda.

    >>> from attrs import make_class
    >>> from aikit.files import Catalog
    >>> Guard = make_class("Guard", ["hp"])
    >>> parse_condition("0 < hp < low", Catalog(Guard), params={"low": 20}).evaluate(Guard(5))
    True
    """
    if not isinstance(text, str) or not isinstance(catalog, Catalog):
        raise WrongTypeError(f"parse_condition({label(text)}): give some text, then a Catalog.")
    for name, given in (params or {}).items():
        try:
            check_constant(given)
        except DefinitionError as error:
            raise DefinitionError(f"the parameter {name}: {error}") from None
    return Vocabulary(catalog, params or {}).condition(parse(text))


class Vocabulary:
    """Gives parsed text its meaning in one file. `own_states` are those that the file defines."""

    def __init__(
        self, catalog: Catalog[Any], params: Mapping[str, object], own_states: Collection[str] = ()
    ) -> None:
        self._catalog, self._params, self._own_states = catalog, params, own_states
        self._fields = public_fields(catalog._context)
        self._paths: dict[str, Value[Any, Any]] = {}
        self._latches: dict[object, Expr[Any]] = {}

    def condition(self, tree: Parsed) -> Expr[Any]:
        thing = self.meaning(tree)
        if isinstance(thing, bool):
            return always if thing else never
        if isinstance(thing, type) and issubclass(thing, Expr):
            raise DefinitionError(f"{thing.__name__} needs brackets. Write {thing.__name__}(...).")
        if isinstance(thing, type) or not (callable(thing) or isinstance(thing, Expr)):
            fix = "Write is_in(...) for a state" if isinstance(thing, type) else "Compare it"
            raise DefinitionError(f"{_shown(tree, thing)} is not a condition. {fix}.")
        return as_condition(thing)

    def function(self, tree: Parsed) -> Callable[..., Any]:
        """Read the function that `do`, `where` or `tokens` names."""
        thing = self.meaning(tree)
        if isinstance(thing, type) or not callable(thing):
            raise DefinitionError(
                f"{_shown(tree, thing)} is not a function. Name one from the catalog."
            )
        return thing  # type: ignore[no-any-return]

    def reference(self, tree: Parsed) -> object:
        """Read a reference to a state: a bare name, or any name or path in quotes."""
        if isinstance(tree, Literal) and isinstance(tree.value, str):
            return tree.value
        if not isinstance(tree, Name):
            raise DefinitionError("give a state's name, in quotes if it has a space or a slash.")
        known = None if tree.text in self._own_states else self._catalog._states.get(tree.text)
        is_itself = isinstance(known, type | Enum) and label(known) == tree.text
        return known if is_itself else tree.text

    def amount(self, tree: Parsed) -> Any:
        """Read a duration, a score or a probability, as a number or a value."""
        thing = self._operand(tree)
        if isinstance(thing, Value):
            _check_calculable(thing)
            return thing
        return convert(thing, float)

    def table(self, tree: Parsed) -> dict[object, object]:
        """Read a table in braces, whose keys and entries may be values of the context."""
        if not isinstance(tree, Items) or tree.bracket != "{":
            raise DefinitionError("give a table in braces, as in {wood: wood + 1, armed: true}.")
        return _table(each(self._operand, tree.items))

    def instance(self, cls: type[T], call: Call) -> T:
        return construct(cls, *self.arguments(call))

    def arguments(self, call: Call) -> tuple[list[object], dict[str, object]]:
        keywords, count = dict(call.keywords), len(call.arguments)
        given = each(self.meaning, [*call.arguments, *keywords.values()])
        return given[:count], dict(zip(keywords, given[count:], strict=True))

    def meaning(self, tree: Parsed) -> Any:
        """Read any expression: a constant, a value, a condition, or something in the catalog."""
        if isinstance(tree, Literal):
            return tree.value
        if isinstance(tree, Name):
            return self._look_up(tree.text)
        if isinstance(tree, Negated):
            return _calculate("neg", self._operand(tree.operand))
        if isinstance(tree, Calculation):
            return _folded(each(self._operand, tree.operands), tree.symbols)
        if isinstance(tree, Logic):
            terms = each(self.condition, tree.terms)
            return (
                ~terms[0] if tree.word == "not" else (And if tree.word == "and" else Or).of(terms)
            )
        if isinstance(tree, Chain):
            operands = each(self._operand, tree.operands)
            return And.of(map(_compare, operands, tree.symbols, operands[1:]))
        if isinstance(tree, Items):
            return _collection(tree.bracket, each(self.meaning, tree.items))
        if isinstance(tree, Expansion):
            raise DefinitionError(f"{tree.name}() is a task. Use it as a step.")
        if tree.name.endswith(".has") and len(tree.arguments) == 1 and not tree.keywords:
            return self.meaning(Chain((*tree.arguments, Name(tree.name[: -len(".has")])), ("in",)))
        if tree.name in _TIMED:
            return self._timed(tree)
        if tree.name in _WORDS and not tree.arguments and not tree.keywords:
            return _WORDS[tree.name]
        if not isinstance(self._catalog_term(tree.name), type):
            if tree.name in _LATER_CALLS:
                return self._later_call(tree)
            if tree.name in _LATER_WORDS and not tree.arguments and not tree.keywords:
                return _LATER_WORDS[tree.name]
        cls = self._look_up(tree.name)
        if not isinstance(cls, type):
            raise DefinitionError(f"{tree.name} takes no arguments. Leave the brackets out.")
        return construct(cls, *self.arguments(tree))

    def _look_up(self, name: str) -> Any:
        catalog, head = self._catalog, name.partition(".")[0]
        is_field = head in self._fields
        is_word = name in _WORDS or name.lower() in CONSTANTS
        if name in self._params and (is_field or is_word or name in catalog._terms):
            rival = "field" if is_field else "built-in word" if is_word else "name in the catalog"
            raise DefinitionError(
                f"{name} is both a parameter and a {rival}. Rename the parameter."
            )
        if is_word and is_field:
            other = f", or {name}() for the built-in" if name in _WORDS else ""
            raise DefinitionError(
                f"{name} is both built in and a field. Write ctx.{name} for the field{other}."
            )
        if is_word:
            return _WORDS[name] if name in _WORDS else CONSTANTS[name.lower()]
        if name in self._params:
            return deepcopy(self._params[name])
        if name in catalog._terms:
            return catalog._terms[name]
        if is_field or name.startswith(("ctx.", "_")):
            path = name if is_field else name.removeprefix("ctx.")
            if path not in self._paths:
                self._paths[path] = field_value(catalog._context, path)
            return self._paths[path]
        if isinstance(catalog._states.get(name), type):
            return catalog._states[name]
        if may_have_field(catalog._context, head):
            return field_value(catalog._context, name)
        if name in _LATER_WORDS:
            return _LATER_WORDS[name]
        raise DefinitionError(self._unknown(name, head))

    def _unknown(self, name: str, head: str) -> str:
        context = self._catalog._context
        if name in _TIMED or name in _LATER_CALLS:
            return f"{name} needs brackets. Write {name}(...)."
        if name in self._own_states or name in self._catalog._states:
            return f"{name} is a state. Write is_in({name})."
        if any(hasattr(cls, head) for cls in classes_of(context)):
            return f"{name}: a file cannot use a method. Put a function in the catalog."
        fields = [field + name[len(head) :] for field in self._fields]
        known = [
            *self._params,
            *self._catalog._terms,
            *fields,
            *_WORDS,
            *_TIMED,
            *_LATER_WORDS,
            *_LATER_CALLS,
        ]
        return (
            f"{brief(name)} is not in the catalog, the parameters or {type_name(context)}."
            + suggestion(name, known, "Add it to one, or put text in quotes.")
        )

    def _catalog_term(self, name: str) -> object:
        terms, states = self._catalog._terms, self._catalog._states
        return terms.get(name, states.get(name))

    def _later_call(self, call: Call) -> Any:
        function = _LATER_CALLS[call.name]
        if function in (min, max):
            if len(call.arguments) < 2 or call.keywords:
                raise DefinitionError(f"{call.name} takes numbers. Write {call.name}(a, b, ...).")
            return reduce(partial(_calculate, call.name), each(self._operand, call.arguments))
        given = bind_arguments(call.name, function, call.arguments, dict(call.keywords)).arguments
        if function is abs:
            return _calculate("abs", *map(self._operand, given.values()))
        return function(**{name: self.amount(tree) for name, tree in given.items()})

    def _timed(self, call: Call) -> Expr[Any]:
        given = bind_arguments(call.name, _TIMED[call.name], call.arguments, dict(call.keywords))
        trees = given.arguments
        if call.name == "is_in":
            return is_in(self.reference(trees["reference"]))
        name = convert(self.meaning(trees["name"]), str) if "name" in trees else None
        if call.name == "latch":
            # A brain keeps one memory for each latch object.
            key = trees["on"], trees["off"], name
            if key not in self._latches:
                on, off = each(self.condition, key[:2])
                self._latches[key] = latch(on=on, off=off, name=name)
            return self._latches[key]
        seconds = self.amount(trees["seconds"])
        if call.name == "after":
            return after(seconds)
        return held_for(self.condition(trees["cond"]), seconds, name=name)

    def _operand(self, tree: Parsed) -> object:
        thing = self.meaning(tree)
        if isinstance(thing, Expr):
            raise DefinitionError(
                f"`{thing}` is a condition, not a value. Write it alone, or after `not`."
            )
        is_function = callable(thing) and not isinstance(thing, type | Value)
        return FunctionValue(thing) if is_function else thing


def each(read: Callable[[Any], T], items: Iterable[object]) -> list[T]:
    """Apply `read` to every item, and raise one error for all that are wrong."""
    results: list[T] = []
    faults: list[str] = []
    for item in items:
        try:
            results.append(read(item))
        except DefinitionError as error:
            faults += messages_of(error)
            if len(faults) > MAX_PROBLEMS:
                break
    if faults:
        raise Faults(*dict.fromkeys(faults))
    return results


def _shown(tree: Parsed, thing: object) -> str:
    return tree.text if isinstance(tree, Name) else brief(thing)


def _folded(operands: list[Any], symbols: tuple[str, ...]) -> Any:
    """Apply a chain of operators by precedence: products and then sums, each left to right."""
    terms, signs = operands[:1], []
    for symbol, operand in zip(symbols, operands[1:], strict=True):
        if symbol in ("*", "/", "**"):
            terms[-1] = _calculate(symbol, terms[-1], operand)
        else:
            signs.append(symbol)
            terms.append(operand)
    total = terms[0]
    for sign, term in zip(signs, terms[1:], strict=True):
        total = _calculate(sign, total, term)
    return total


def _calculate(symbol: str, *operands: Any) -> Any:
    """Apply an operator: build a `Value` if any operand is one, and else compute the number."""
    for operand in operands:
        _check_calculable(operand)
    if any(isinstance(operand, Value) for operand in operands):
        return Arithmetic(symbol, operands)
    function, form, _ = Arithmetic.OPERATORS[symbol]
    try:
        result = function(*operands)
        if isinstance(result, float) and isinf(result) and all(map(isfinite, operands)):
            result = Oversized()
        check_constant(result)
        is_whole = symbol == "**" and all(type(each) is int for each in operands)
        if is_whole and operands[1] >= 0:  # It fits a float, so this cannot take long.
            result = operands[0] ** operands[1]
    except (ArithmeticError, TypeError, ValueError, DefinitionError) as error:
        cause = error if isinstance(error, DefinitionError) else f"{error}. Mend it."
        raise DefinitionError(f"{form.format(*map(brief, operands))}: {cause}") from None
    return result


def _check_calculable(operand: object) -> None:
    if isinstance(operand, Value):
        kinds = _kinds(classes_of(annotation_of_value(operand)))
        is_number = not kinds or Real in kinds
    else:
        is_number = not isinstance(operand, bool | str | list | tuple | dict | type | None)
    if not is_number:
        shown = f"`{operand}`" if isinstance(operand, Value) else brief(operand)
        raise DefinitionError(f"{shown} is not a number. Write one with a point and no quotes.")


def _collection(bracket: str, items: list[object]) -> object:
    if any(isinstance(item, Value) for item in items):
        raise DefinitionError("a list holds fixed values only. Compare each field by itself.")
    if bracket != "{":
        return items if bracket == "[" else tuple(items)
    return _table(items)


def _table(items: list[object]) -> dict[object, object]:
    try:
        table = dict(zip(items[::2], items[1::2], strict=True))
    except TypeError:
        raise DefinitionError("a key in { } is a list or a table. Give text or a number.") from None
    if 2 * len(table) < len(items):
        raise DefinitionError("a key in { } is given twice. Keep one.")
    return table


def _membership(item: object, container: object) -> Expr[Any]:
    if isinstance(container, Value):
        return container.has(item)
    if not isinstance(container, list | tuple | set | frozenset | dict):
        raise DefinitionError(f"{brief(container)} cannot follow `in`. Give a field or a list.")
    # A set has no order of its own, and the condition's text must be the same in every process.
    options = sorted(container, key=repr) if isinstance(container, set | frozenset) else container
    return Or.of(_compare(item, "==", option) for option in options)


def _compare(left: object, symbol: str, right: object) -> Expr[Any]:
    check_constant(left)
    check_constant(right)
    if symbol in ("in", "not in"):
        return _membership(left, right) if symbol == "in" else ~_membership(left, right)
    if not isinstance(left, Value):
        if isinstance(right, Value):
            return _compare(right, _MIRRORED[symbol], left)
        try:
            return always if OPERATORS[symbol](left, right) else never
        except (TypeError, ValueError):
            raise DefinitionError(
                f"{brief(left)} {symbol} {brief(right)} cannot be decided. Compare like with like."
            ) from None
    comparison = Compare(left, symbol, right)
    if draws(left) or draws(right):
        raise DefinitionError(f"`{comparison}`: between() is a duration. Use chance().")
    if right is None and symbol not in ("==", "!="):
        raise DefinitionError(f"`{comparison}`: None has no order. Use == or !=.")
    annotation = annotation_of_value(left)
    classes = [type(right)] if right is not None else []
    ours = _kinds(classes_of(annotation))
    theirs = _kinds(classes_of(annotation_of_value(right)) if isinstance(right, Value) else classes)
    if ours and theirs and ours.isdisjoint(theirs):
        fix = "Write a number with a point and no quotes" if Real in ours else "Compare it with one"
        raise DefinitionError(f"`{comparison}`: {left} is {type_name(annotation)}. {fix}.")
    return comparison


def _kinds(classes: list[type]) -> set[type]:
    """Return which of number, text and enum these classes are; empty if any is something else."""
    kinds: set[type] = set()
    for cls in classes:
        found: list[type] = [kind for kind in (Real, str) if issubclass(cls, kind)]
        if issubclass(cls, Enum):
            found.append(Enum)
        if not found:
            return set()
        kinds.update(found)
    return kinds
