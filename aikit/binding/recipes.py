"""The last step of `bind`: building a context from the providers' answers, and noting them."""

from typing import Any
from weakref import ref

from aikit.binding.live import ABSENT, FieldSource, Scratch, drop_shadowed, live_class
from aikit.binding.plans import FieldPlan, Plan
from aikit.errors import DefinitionError, add_note
from aikit.states import label


class BindRecipe:
    """Where each field of a class comes from. It serves any number of contexts.

    `values` has the plain answers by keyword, `live` the live ones, and `origins` says for each of
    the plan's fields where it was found.
    """

    def __init__(
        self,
        plan: Plan,
        values: dict[str, object],
        live: dict[FieldPlan, FieldSource],
        origins: list[str],
    ) -> None:
        self._cls, self._values, self._self_made = plan.cls, values, plan.self_made
        self._origins = plan.shared_origins(origins)
        self._read_once = [(each.keyword, x) for each, x in live.items() if not each.field.stored]
        stored = [each for each in live if each.field.stored]
        self._live_class: Any = (
            live_class(plan.cls, tuple(x.field.name for x in stored)) if stored else None
        )
        slots = self._live_class._live_slots if self._live_class else ()
        self._links: list[Any] = [
            (each, live[each], *pair) for each, pair in zip(stored, slots, strict=True)
        ]
        # The providers' caches when this was made. The recipe is valid until one is replaced.
        self.tables: list[Any] = []

    def build(self, given: dict[str, object]) -> Any:
        """Build a new context from the keywords `given`, and modify that dict in doing so."""
        given |= self._values
        for keyword, cls in self._self_made:
            if keyword not in given:
                given[keyword] = cls()
        for keyword, source in self._read_once:
            given[keyword] = source.read(ABSENT)
        if self._live_class is not None:
            return self._build_live(given)
        ctx = self._cls(**given)
        if type(ctx).__weakrefoffset__:
            note = _OriginsRef(ctx, _forget)
            note.address, note.origins = id(ctx), self._origins
            _notes[note.address] = note
        return ctx

    def _build_live(self, values: dict[str, object]) -> Any:
        """Run the constructor on scratch storage, and then connect the live fields."""
        ctx = object.__new__(self._live_class)
        pending = []
        for field, source, set_source, set_default in self._links:
            value = source.peek()
            set_source(ctx, scratch := Scratch(value))
            pending.append((field, source, set_source, set_default, scratch))
            set_default(ctx, ABSENT)
            if field.required or (field.in_init and value is not ABSENT):
                values[field.keyword] = value
            else:
                values.pop(field.keyword, None)
        try:
            self._cls.__init__(ctx, **values)
        except Exception as error:
            if empty := [keyword for keyword, value in values.items() if value is ABSENT]:
                add_note(
                    error,
                    f"{self._cls.__name__} was built with ABSENT for {', '.join(empty)}, which had "
                    "no value yet. Write one before bind(), or give the key or field a default.",
                )
            raise
        # A default may be made from other fields, so all are made before any field is connected.
        for field, _, _, set_default, scratch in pending:
            if scratch.value is not scratch.found or self._cls.__dictoffset__:
                _refuse_lost_write(ctx, field, scratch)
            if field.make_default is not None:
                has_made_it = scratch.found is ABSENT and scratch.value is not ABSENT
                set_default(ctx, scratch.value if has_made_it else field.make_default(ctx))
        for _, source, set_source, _, scratch in pending:
            set_source(ctx, source)
            # What the class's own code has read, it may have changed in place.
            if scratch.was_read:
                source.keep(scratch.found)
        if self._cls.__dictoffset__:
            drop_shadowed(ctx)
        ctx._live_set_origins(ctx, self._origins)
        return ctx


def _refuse_lost_write(ctx: object, field: FieldPlan, scratch: Scratch) -> None:
    """Raise if the constructor gave a live field a value that connecting the field would lose."""
    # A frozen class without slots, and pydantic, assign straight into the instance's dictionary.
    held, name = getattr(ctx, "__dict__", {}), field.field.name
    assigned = [held[name], *scratch.assigned] if name in held else scratch.assigned
    if not assigned:
        return
    # The constructor's own assignment comes first. It may be of a default, or a converted value.
    is_passed_as_it_is = field.in_init and scratch.found is not ABSENT and not field.field.converted
    if (field.in_init or field.make_default) and not is_passed_as_it_is:
        if len(assigned) == 1:
            return
        expected = assigned[0] if scratch.found is ABSENT else scratch.found
    else:
        expected = scratch.found
    if not _is_equal(assigned[-1], expected):
        raise DefinitionError(
            f"{field.place} is given {label(assigned[-1])} while the context is built, but the "
            "field is live, so that would be lost. Assign it after bind(), or make it the default."
        )


def _is_equal(one: object, other: object) -> bool:
    try:
        return one is other or bool(one == other)
    except ValueError:  # An array compares item by item.
        return False


class _OriginsRef(ref[object]):
    """A weak reference that holds a plain context's origins, since the context has no room."""

    __slots__ = ("address", "origins")

    address: int
    origins: dict[str, str]


_notes: dict[int, _OriginsRef] = {}


def _forget(note: Any, notes: dict[int, _OriginsRef] = _notes) -> None:
    # The table is a default argument because globals may be gone when the interpreter exits.
    notes.pop(note.address, None)


def noted_origins(ctx: Any) -> dict[str, str]:
    """Map each attribute to where `bind` took it from. Empty if `bind` has no record of `ctx`."""
    if hasattr(type(ctx), "_live_origins"):
        return getattr(ctx, "_live_origins", {})
    return _notes[id(ctx)].origins if id(ctx) in _notes else {}
