"""How a user's function can be called."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import partial
from inspect import Parameter
from types import AsyncGeneratorType, CoroutineType
from typing import Any, TypeVar

from typing_extensions import Format

from aikit.errors import DefinitionError, WrongTypeError
from aikit.states import label

T = TypeVar("T")

VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)

# From 3.14 annotations are evaluated when a signature is read, and may name what is not imported.
_LAZILY: dict[str, Any] = (
    {"annotation_format": Format.FORWARDREF} if sys.version_info >= (3, 14) else {}
)
_ANY_ARGUMENTS = Parameter("arguments", Parameter.VAR_POSITIONAL)
_EVENT_NAMES = ("event", "evt", "ev")


def signature_of(
    function: Callable[..., object], *, follow_wrapped: bool = True
) -> inspect.Signature | None:
    """The signature, or None if there is none to read, as with many builtins.

    With `follow_wrapped`, a decorated function has the signature of the function inside.
    """
    try:
        return inspect.signature(function, follow_wrapped=follow_wrapped, **_LAZILY)
    except (TypeError, ValueError):
        return None


def takes(function: Callable[..., object], count: int) -> bool:
    """Whether `function` can be called with that many positional arguments."""
    return accepts(signature_of(function, follow_wrapped=False), count)


def accepts(signature: inspect.Signature | None, count: int) -> bool:
    """Whether a signature allows that many positional arguments. An unknown one allows any."""
    try:
        return signature is None or signature.bind(*range(count)) is not None
    except TypeError:
        return False


def parameter_at(function: Any, index: int) -> Parameter | None:
    """The parameter that a positional argument ends up in; None if there is no room for it.

    Where a decorator only passes its arguments on, this is a parameter of the function inside.
    """
    found: Parameter | None = _ANY_ARGUMENTS
    if (signature := signature_of(function, follow_wrapped=False)) is not None:
        positional = [x for x in signature.parameters.values() if x.kind <= x.VAR_POSITIONAL]
        spare = (each for each in positional if each.kind is each.VAR_POSITIONAL)
        found = positional[index] if index < len(positional) else next(spare, None)
    if found is None or found.kind is not found.VAR_POSITIONAL:
        return found
    if isinstance(function, partial):
        inner = parameter_at(function.func, index + len(function.args))
        return None if inner and inner.name in function.keywords else inner
    if inspect.ismethod(function):
        return parameter_at(function.__func__, index + 1)
    if hasattr(function, "__wrapped__"):
        return parameter_at(function.__wrapped__, index)
    method = function.__init__ if inspect.isclass(function) else type(function).__call__
    return parameter_at(method, index + 1) if inspect.isfunction(method) else found


def wants(function: Callable[..., object], count: int, *, events: Sequence[object] = ()) -> bool:
    """Whether `function` wants the optional event, as the last of `count` arguments.

    It does if that parameter has no default, or has `None` or a bare sentinel. Any other default is
    the user's own value, as in `lambda ctx, damage=3`, and is not replaced.

    `events` are the classes and values that the caller awaits. A default of their type could be
    meant either way, and so could that of a parameter called `event`. Both raise `DefinitionError`,
    unless the default is the only event that can come.
    """
    parameter = parameter_at(function, count - 1)
    if parameter is None:
        return False
    if _has_no_real_default(parameter):
        return True
    name, default = parameter.name, parameter.default
    classes = tuple(each if isinstance(each, type) else type(each) for each in events)
    is_like_one = issubclass(type(default), classes)
    if not is_like_one and name not in _EVENT_NAMES:
        return False
    if not is_like_one or len(events) > 1 or isinstance(events[0], type) or default != events[0]:
        raise DefinitionError(
            f"{name_of(function)}: {name}={label(default)} could be an event or a value of your "
            f"own. Write {name}=None to get the event, or `*, {name}=...` to keep the value."
        )
    return False


def _has_no_real_default(parameter: Parameter) -> bool:
    """Whether a parameter has no default, or one that only stands for "nothing was given"."""
    default = parameter.default
    return any(default is x for x in (Parameter.empty, None, ...)) or type(default) is object


def name_of(function: object) -> str:
    """What to call a function in a message."""
    while isinstance(function, partial) and not hasattr(function, "__name__"):
        function = function.func
    return str(getattr(function, "__name__", None) or label(function))


def is_async(function: object) -> bool:
    """Whether calling `function` only makes a coroutine or an async generator."""
    return any(
        inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each)
        for each in (function, type(function).__call__)
    )


def check_takes(function: object, role: str, arguments: tuple[str, ...]) -> None:
    """Raise `DefinitionError` unless `function` is an ordinary function of these arguments.

    `role` says in the message what the function is for, as in "where" or "the condition near".
    """
    wanted = f"({', '.join(arguments)})"
    if not callable(function):
        raise DefinitionError(f"{role} is {label(function)}. Give a function of {wanted}.")
    if is_async(function) or inspect.isgeneratorfunction(function):
        raise DefinitionError(f"{role} is async or a generator. Give a plain function.")
    if not takes(function, len(arguments)):
        raise DefinitionError(f"{role} must take {wanted}.")


def refuse_coroutine(result: T, role: str) -> T:
    """Return what a user's function returned, unless it is a coroutine, which nobody will await.

    A coroutine is closed, and `WrongTypeError` is raised. `role` names the function in the message.
    An asyncio task or future is already scheduled, and so is accepted.
    """
    if isinstance(result, CoroutineType):
        result.close()
    elif type(result) is not AsyncGeneratorType:
        return result
    raise WrongTypeError(
        f"{role} gave the coroutine {name_of(result)}(), which nothing awaits: aikit runs no async "
        "code. Call a plain function, or hand the coroutine to asyncio.create_task()."
    )
