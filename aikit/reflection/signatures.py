"""How a user's function can be called."""

import inspect
from collections.abc import Callable

from aikit.errors import DefinitionError
from aikit.states import label


def signature_of(
    function: Callable[..., object], *, follow_wrapped: bool = True
) -> inspect.Signature | None:
    """The signature, or None if there is none to read, as with many builtins.

    With `follow_wrapped`, a decorated function has the signature of the function inside.
    """
    try:
        return inspect.signature(function, follow_wrapped=follow_wrapped)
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


def check_takes(function: object, role: str, arguments: tuple[str, ...]) -> None:
    """Raise `DefinitionError` unless `function` is an ordinary function of these arguments.

    `role` says in the message what the function is for, as in "where" or "the condition near".
    """
    wanted = f"({', '.join(arguments)})"
    if not callable(function):
        raise DefinitionError(f"{role} is {label(function)}. Give a function of {wanted}.")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise DefinitionError(f"{role} is async or a generator. Give a plain function.")
    if not takes(function, len(arguments)):
        raise DefinitionError(f"{role} must take {wanted}.")
