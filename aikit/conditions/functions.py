"""Plain functions as conditions."""

import sys
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

from attrs import frozen

from aikit.conditions.coding import Coder
from aikit.conditions.text import as_text
from aikit.conditions.tree import Condition
from aikit.errors import DefinitionError, WrongTypeError
from aikit.reflection.signatures import check_takes, refuse_coroutine
from aikit.states import label

C_contra = TypeVar("C_contra", contravariant=True)
X = TypeVar("X")


def function_name(function: object) -> str:
    return getattr(function, "__name__", None) or as_text(function)


def reduce_decorated(wrapper: object, function: Any) -> tuple[Any, ...]:
    """Return `__reduce__` for the `wrapper` that `@condition` or `@value` put on `function`.

    `pickle` looks a function up by its qualified name, where it finds the wrapper if that was made
    by a decorator. So the function is renamed for where it can be found now. `cloudpickle` goes
    on to send it whole if it is from a script or a notebook.
    """
    if _wrapper_of(function) is wrapper and not function.__qualname__.endswith(".function"):
        function.__qualname__ += ".function"
    return _load_wrapper, (type(wrapper), function)


def _load_wrapper(cls: Callable[[Any], object], function: Any) -> object:
    """Unpickle a wrapper: use the module's own if this process has it, else make one."""
    found = _wrapper_of(function)
    return found if type(found) is cls else cls(function)


def _wrapper_of(function: Any) -> Any:
    """The wrapper that has taken the function's name in its module, if one has."""
    try:
        names = function.__qualname__.removesuffix(".function").split(".")
        found = reduce(getattr, names, sys.modules[function.__module__])
        return found if found.function is function else None
    except (AttributeError, KeyError, TypeError):
        return None


@frozen
class Predicate(Condition[C_contra]):
    """A function of the context, under its own name. It can still be called."""

    function: Callable[[C_contra], object]

    def evaluate(self, ctx: C_contra, /) -> bool:
        return bool(refuse_coroutine(self.function(ctx), "a condition"))

    def __call__(self, ctx: C_contra, /) -> bool:
        return self.evaluate(ctx)

    def __str__(self) -> str:
        return function_name(self.function)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_decorated(self, self.function)

    def _check_definition(self) -> None:
        if getattr(self.function, "__module__", None) == "aikit.conditions.timed":
            raise DefinitionError(f"{self} needs its argument. Write {self}(...).")
        check_takes(self.function, f"the condition {self}", ("ctx",))

    def _as_code(self, coder: Coder) -> str:
        return coder.call(self.function)


def condition(function: Callable[[X], object], /) -> Predicate[X]:
    """Turn a function of the context into a condition that composes and explains itself.

    Use it as a decorator. The result goes by the function's name, and can still be called.
    Anything but a function raises `WrongTypeError`.

    >>> @condition
    ... def hurt(hp: int) -> bool:
    ...     return hp < 20
    >>> print(~hurt, hurt(5))
    not hurt True
    """
    if isinstance(function, Predicate):
        return function
    if not callable(function) or isinstance(function, type):
        raise WrongTypeError(f"condition({label(function)}): give a function of the context.")
    return Predicate(function)
