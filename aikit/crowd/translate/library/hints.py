"""Why a crowd cannot call a function, and what to write in its place."""

import functools
from typing import Any

import numpy as np

IN_A_HELPER = "if Numba supports it, call it in a helper that is compiled with @numba.njit"

# Advice, by the start of a module's name. The first that matches counts.
_BY_MODULE = {
    "aikit.blackboard": "a crowd has no blackboard to ask. Give the context an attribute for the "
    "key, as in `seen = shared(SEEN)`, list the key in squad_keys, and use ctx.seen.",
    "aikit": "it works on Python objects, which a crowd does not have. Call it between ticks, and "
    "put the result in a field.",
    "math": "of `math`, a crowd compiles only {math}. Write it with those.",
    "numpy": f"of NumPy, a crowd compiles only functions of single numbers: {{numpy}}. Loop over "
    f"the items, or {IN_A_HELPER}.",
    **dict.fromkeys(
        ("time", "datetime"),
        "a crowd cannot read the computer's clock. Read it between ticks, into an array. For the "
        "simulated time, use ctx.me.time.",
    ),
    "numba": "of Numba's functions, a crowd calls only @njit ones. Call it from one of those.",
    "logging": "a crowd cannot log. Count in a field or an array, and log that between ticks.",
}


def why_not_callable(function: Any, compiled: dict[str, list[str]]) -> str:
    """Explain a refused call. `compiled` lists the supported names of "math" and "numpy"."""
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", "this object")
    if isinstance(owner, list | dict | set):
        reason = (
            "a crowd can only index, search and loop over a constant container. Keep items that "
            "change in an array."
        )
    elif isinstance(function, type(functools.cache(len))):
        reason = "a crowd keeps no cache. Remove the decorator, or call its __wrapped__."
    else:
        module = "numpy" if isinstance(function, np.ufunc) else getattr(function, "__module__", "")
        reason = next(
            (text for start, text in _BY_MODULE.items() if f"{module}.".startswith(f"{start}.")),
            "it is written in C, or in Python that a crowd does not compile. Write it yourself, "
            f"with numbers and frozen classes, or {IN_A_HELPER}.",
        ).format_map({library: ", ".join(names) for library, names in compiled.items()})
    return f"{name} cannot be called: {reason}"
