"""What one pick has read of the context."""

from collections.abc import Callable, Set
from operator import attrgetter
from typing import Any, NoReturn

from aikit.reflection.signatures import refuse_coroutine
from aikit.tasks.plans.domain import Domain, PlanFormula, Reader, Situation
from aikit.tasks.plans.views import behind, view_of


class FailedRead:
    """A placeholder for a value whose reading raised. Using it raises that error again.

    A pick reads ahead of the search. But in `has_target & (target_hp < 5)`, the second term may
    well raise while the first is false, and that must do no harm.
    """

    __slots__ = ("_error",)

    def __init__(self, error: Exception) -> None:
        self._error = error

    def fail(self, *operands: object) -> NoReturn:
        raise self._error

    __hash__ = object.__hash__
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __contains__ = fail
    __add__ = __sub__ = __mul__ = __truediv__ = __neg__ = __abs__ = __getattr__ = fail
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __float__ = fail


class Present:
    """The situation as it is now, and the value of each source, which is read at most once.

    A source is first run on a view that shows the real values. If it reads no predicted path
    there, it would give the same in every situation. Otherwise it is `varying`, and is run again
    for each situation.
    """

    __slots__ = ("_ctx", "_domain", "_paths", "_shown", "_values", "now", "varying", "was_read")

    def __init__(
        self, domain: Domain, ctx: object, paths: Set[int], read_paths: Callable[[Any], Situation]
    ) -> None:
        """`read_paths` is a compiled function that reads all of `paths` at once."""
        self._domain, self._ctx = domain, ctx
        self._values: dict[int, object] = {}
        self._shown: Situation | None = None  # what the view shows, if not the real values
        self.was_read = False
        self.varying: set[int] = set()
        try:
            self.now, self._paths = read_paths(ctx), paths
        except Exception:
            self.now, self._paths = (None,) * len(domain.paths), frozenset()
            self.read_paths(paths)

    def read_paths(self, places: Set[int]) -> None:
        """Add these paths to `now`, unless they have been read."""
        now = [*self.now]
        for place in places - self._paths:
            try:
                now[place] = attrgetter(self._domain.paths[place])(self._ctx)
            except Exception as error:
                now[place] = FailedRead(error)
        self.now, self._paths = tuple(now), self._paths | places

    def read(self, source: int, situation: Situation) -> object:
        """Return the value of a source in a situation."""
        if source not in self._values:
            try:
                self._values[source] = self._run(source, None)
            except Exception as error:
                self._values[source] = FailedRead(error)
            if self.was_read:
                self.varying.add(source)
        if source in self.varying and situation is not self.now:
            return self._run(source, situation)
        return _usable(self._values[source])

    def attempt(self, read: Reader, situation: Situation | None = None) -> Any:
        """Evaluate a formula now or in a situation. Return a `FailedRead` if it raises."""
        try:
            return read(self.now if situation is None else situation, self)
        except Exception as error:
            return FailedRead(error)

    def paths_of(self, formula: PlanFormula) -> Set[int]:
        """Return the predicted paths that a formula may read: all, if it has a varying source."""
        for each in formula.inputs:
            self.attempt(each.read)
        if self.varying and any(each.sources & self.varying for each in formula.inputs):
            return set(range(len(self.now)))
        return formula.paths

    def predicted(self, place: int, real: object, name: str) -> object:
        self.was_read = True
        return getattr(real, name) if self._shown is None else _usable(self._shown[place])

    def _run(self, source: int, situation: Situation | None) -> object:
        self._shown, self.was_read = situation, False
        # A view that was kept here would make a cycle, and keep the context from being freed.
        view = view_of(self._ctx, self._domain.tree, self)
        result = self._domain.sources[source](view)
        return behind(refuse_coroutine(result, "a function of a plan"))


def _usable(value: object) -> object:
    return value.fail() if type(value) is FailedRead else value
