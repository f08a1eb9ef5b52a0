"""Compiling generated code with Numba: the `AgentRef` type, the primitives, and object code."""

import ctypes
import dis
import gc
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from types import FunctionType, NoneType
from typing import Any, get_type_hints

import llvmlite
import numba
import numpy
from attrs import frozen
from llvmlite import ir
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from aikit.common.streams import mix
from aikit.crowd.compiled import runtime
from aikit.crowd.compiled.internals import (
    ADVICE,
    AttributeTemplate,
    Pipeline,
    cpu_target,
    global_compiler_lock,
)
from aikit.crowd.storage.kinds import NUMPY_TYPES
from aikit.crowd.storage.table import COLUMN, POINTER, WORD, AgentRef, locate
from aikit.errors import UsageError

types: Any = numba.types

# Numba's calling convention: where to put the result and an exception, and then the arguments.
EntryPoint = ctypes.CFUNCTYPE(
    ctypes.c_int32, *[ctypes.c_void_p] * 3, ctypes.c_int64, ctypes.c_int64
)

_INT64 = ir.IntType(64)
_WORDS = types.CPointer(types.int64)
_STORED = {
    "b1": types.uint8,
    **{f"u{width}": getattr(types, f"uint{8 * width}") for width in (1, 2, 4, 8)},
    "i8": types.int64,
    "f8": types.float64,
}
_NUMBERS = {cls.__name__: cls for cls in NUMPY_TYPES if cls is not numpy.bool_}
_SEEN = {"b1": types.boolean, "u8": types.uint64, "f8": types.float64}


class _AgentType(types.Type):
    def __init__(self) -> None:
        super().__init__("aikit.AgentRef")


_AGENT = _AgentType()
_TYPES = {
    AgentRef: _AGENT,
    int: types.int64,
    float: types.float64,
    bool: types.boolean,
    NoneType: types.none,
}


@register_model(_AgentType)
class _AgentModel(models.StructModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, [("table", _WORDS), ("row", types.int64)])


@infer_getattr
class _AgentAttributes(AttributeTemplate):
    key = _AGENT

    def generic_resolve(self, _: Any, name: str) -> Any:
        if name == "row":
            return types.int64
        way, _, dtype = locate(name)
        return _WORDS if way == POINTER else _SEEN.get(dtype, types.int64)


def _load_invariant(builder: Any, word: Any) -> Any:
    """Load a word that no store can change, so that LLVM may lift the load out of a loop."""
    value = builder.load(word)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _pointer_to(context: Any, builder: Any, agent: Any, name: str) -> Any:
    way, index, dtype = locate(name)
    word = builder.gep(builder.extract_value(agent, 0), [_INT64(index)])
    pointer = context.get_value_type(_STORED[dtype]).as_pointer()
    if way != COLUMN:
        return builder.bitcast(word, pointer)
    column = builder.inttoptr(_load_invariant(builder, word), pointer)
    return builder.gep(column, [builder.extract_value(agent, 1)])


@lower_getattr_generic(_AgentType)
def _read(context: Any, builder: Any, _: Any, agent: Any, name: str) -> Any:
    if name == "row":
        return builder.extract_value(agent, 1)
    way, _, dtype = locate(name)
    pointer = _pointer_to(context, builder, agent, name)
    value = (
        builder.load(pointer)
        if way in (COLUMN, WORD, POINTER)
        else _load_invariant(builder, pointer)
    )
    if way == POINTER:
        return builder.inttoptr(value, context.get_value_type(_WORDS))
    return context.cast(builder, value, _STORED[dtype], _SEEN.get(dtype, types.int64))


@lower_setattr_generic(_AgentType)
def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    value = context.cast(builder, arguments[1], signature.args[1], _STORED[locate(name)[2]])
    builder.store(value, _pointer_to(context, builder, arguments[0], name))


@intrinsic
def _items(_: Any, address: Any, dtype: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(dtype.instance_type)(types.int64, dtype), write


@intrinsic
def _call(_: Any, agent: Any, address: Any, number: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, taken = context.call_conv, (_AGENT, types.int64)
        function_type = convention.get_function_type(types.int64, taken)
        function = builder.inttoptr(arguments[1], function_type.as_pointer())
        # These words of the table serve every call. Local variables would be cleared for each
        # agent.
        result = _pointer_to(context, builder, arguments[0], "result")
        unused = _pointer_to(context, builder, arguments[0], "exception")
        exception = builder.bitcast(unused, function_type.args[1])
        table, row = (builder.extract_value(arguments[0], index) for index in (0, 1))
        builder.call(function, [result, exception, table, row, arguments[2]])
        return builder.load(result)

    return types.int64(_AGENT, types.int64, types.int64), write


@intrinsic
def _call_adapter(_: Any, agent: Any, address: Any, word: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = context.call_conv.get_function_type(types.int64, (types.int64,))
        function = builder.inttoptr(arguments[1], function_type.as_pointer())
        result = _pointer_to(context, builder, arguments[0], "result")
        slot = _pointer_to(context, builder, arguments[0], "exception")
        first = builder.gep(builder.extract_value(arguments[0], 0), [arguments[2]])
        given = builder.bitcast(slot, function_type.args[1]), builder.ptrtoint(first, _INT64)
        return builder.sext(builder.call(function, [result, *given]), _INT64)

    return types.int64(_AGENT, types.int64, types.int64), write


def _overflow_test(operation: str) -> Any:
    """Make an intrinsic that tests for overflow. LLVM merges it with the operation itself."""

    def overflows(_: Any, left: Any, right: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.extract_value(getattr(builder, operation)(*arguments), 1)

        return types.boolean(types.int64, types.int64), write

    return intrinsic(overflows)


@intrinsic
def _at_row(_: Any, agent: Any, row: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_value(arguments[0], arguments[1], 1)

    return _AGENT(_AGENT, types.int64), write


@frozen
class Function:
    """A compiled function. Its code stays in memory for as long as the process runs."""

    symbol: str
    library: Any

    @property
    def address(self) -> int:
        with _blaming_numba():
            return int(self.library.get_pointer_to_function(self.symbol))

    def object_code(self) -> tuple[bytes, bytes]:
        with _blaming_numba():
            code, bitcode = self.library.serialize_using_object_code()[2]
        return code, bitcode


def load_function(symbol: str, code: bytes, bitcode: bytes) -> Function:
    with _blaming_numba():
        codegen = cpu_target.target_context.codegen()
        return Function(symbol, codegen.unserialize_library((symbol, "object", (code, bitcode))))


def platform() -> str:
    """Describe all that object code depends on besides its source: versions and the processor."""
    with _blaming_numba():
        processor = cpu_target.target_context.codegen().magic_tuple()
    return repr((numba.__version__, llvmlite.__version__, processor))


def compile_functions(source: str, module: str, names: Iterable[str]) -> dict[str, Function]:
    """Compile the named functions, each of `source` or else of `runtime`."""
    if getattr(numba.config, "DISABLE_JIT", False):
        raise UsageError(
            "a crowd cannot run with NUMBA_DISABLE_JIT set. To debug its hooks, run them as brains."
        )
    namespace = {
        **vars(runtime),
        **PRIMITIVES,
        "math": math,
        "numpy": numpy,
        **_NUMBERS,
        "__name__": module,
    }
    exec(compile(source, f"<{module}>", "exec"), namespace)
    done: dict[Any, Any] = {}
    functions = {}
    for name in names:
        with _collector_paused(), _blaming_numba():
            functions[name] = function_of(_compiled(namespace[name], done))
    return functions


def function_of(dispatcher: Any) -> Function:
    """Return the compiled code of a Numba function that has one signature."""
    with _blaming_numba():
        (result,) = dispatcher.overloads.values()
        return Function(result.fndesc.llvm_func_name, result.library)


@contextmanager
def _blaming_numba() -> Iterator[None]:
    """Hold Numba's lock, and explain the errors that come of a change in its private parts."""
    try:
        with global_compiler_lock:
            yield
    except (AttributeError, TypeError) as error:
        raise UsageError(f"a part of Numba has changed ({error}), so {ADVICE}") from error


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause garbage collection, which would take a sixth of Numba's time."""
    with global_compiler_lock:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()


def _compiled(function: Any, done: dict[Any, Any]) -> Any:
    """Compile a function, after those that it calls by name."""
    if function.__module__.startswith("aikit."):
        return _shared(function)
    if function not in done:
        done[function] = _compile(function, lambda callee: _compiled(callee, done))
    return done[function]


@cache
def _shared(function: Any) -> Any:
    return _compile(function, _shared)


def _compile(function: Any, compiled: Callable[[Any], Any]) -> Any:
    names = {**function.__globals__, **PRIMITIVES}
    for each in dis.get_instructions(function):
        if each.opname == "LOAD_GLOBAL" and isinstance(names.get(each.argval), FunctionType):
            names[each.argval] = compiled(names[each.argval])
    *taken, result = (
        types.uint64 if function is mix else _TYPES[hint]
        for hint in get_type_hints(function).values()
    )
    return numba.jit(
        result(*taken),
        nopython=True,
        pipeline_class=Pipeline,
        error_model="numpy",  # the generated code makes its own checks
        forceinline=True,
        no_rewrites=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(FunctionType(function.__code__, names))


PRIMITIVES: Mapping[str, Any] = {
    "items": _items,
    "call": _call,
    "call_adapter": _call_adapter,
    "at_row": _at_row,
    **{
        f"{name}_overflows": _overflow_test(f"s{name}_with_overflow")
        for name in ("add", "sub", "mul")
    },
}
