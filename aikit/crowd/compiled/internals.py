"""All that a crowd takes from `numba.core`, which any release of Numba may rearrange.

Numba's public API has no way to leave out passes, to load object code, or to type attributes by
their names. The first makes compiling several times faster, and the second is the cache.
"""

from functools import cache
from typing import Any

import numba

ADVICE = (
    f"aikit.crowd does not work with Numba {numba.__version__}. Upgrade aikit, or install a Numba "
    'that it was tested with: pip install "numba>=0.57,<0.69"'
)

try:
    from numba.core.compiler import CompilerBase
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.compiler_machinery import PassManager, register_pass
    from numba.core.lowering import Lower
    from numba.core.registry import cpu_target
    from numba.core.typed_passes import NativeLowering, NoPythonBackend, NopythonTypeInference
    from numba.core.typing.templates import AttributeTemplate
    from numba.core.untyped_passes import FixupArgs, IRProcessing, TranslateByteCode
except ImportError as error:
    raise ImportError(f"a part of Numba has moved ({error}), so {ADVICE}") from error

__all__ = ["ADVICE", "AttributeTemplate", "Pipeline", "cpu_target", "global_compiler_lock"]


class _CachingTyper:
    """Caches the typing of calls, since Numba would try every template for each operator."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._signatures: dict[object, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or isinstance(function, numba.types.Dispatcher):
            return self._context.resolve_function_type(function, arguments, keywords)
        key = function, *map(numba.types.unliteral, arguments)
        if key not in self._signatures:
            self._signatures[key] = self._context.resolve_function_type(function, key[1:], {})
        return self._signatures[key]


class _Lower(Lower):
    """Lowers operators by their known types. Numba would type each again, to look for constants."""

    def init(self) -> None:
        super().init()
        self._writer_for = cache(self.context.get_function)

    def lower_binop(self, result_type: Any, expression: Any, operator: Any) -> Any:
        signature, cast = self.fndesc.calltypes[expression], self.context.cast
        operands = [
            cast(self.builder, self.loadvar(each.name), self.typeof(each.name), wanted)
            for each, wanted in zip((expression.lhs, expression.rhs), signature.args, strict=True)
        ]
        result = self._writer_for(operator, signature)(self.builder, operands)
        return cast(self.builder, result, signature.return_type, result_type)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "aikit_lowering"
    lowering_class = _Lower


class Pipeline(CompilerBase):
    """A compiler with only the passes needed where variables have one type and own no memory."""

    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _typer(self.state.typingctx)
        manager = PassManager("aikit")
        for each in _PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]


_typer = cache(_CachingTyper)
_PASSES = (
    TranslateByteCode,
    FixupArgs,
    IRProcessing,
    NopythonTypeInference,
    _Lowering,
    NoPythonBackend,
)
