"""From the names in an older save to those of today."""

from collections.abc import Mapping

from aikit.engine.tooling import PathMap
from aikit.errors import WrongTypeError


class Renames(PathMap):
    """Maps an old path or name to the new one, or to None for what is to be forgotten."""

    def __init__(self, renamed: Mapping[str, str | None] | None) -> None:
        renamed = {} if renamed is None else renamed
        if not isinstance(renamed, Mapping) or not all(
            isinstance(old, str) and old and (new is None or (isinstance(new, str) and new))
            for old, new in renamed.items()
        ):
            raise WrongTypeError(
                f"renamed is {renamed!r}. Map old paths to new ones, as in "
                "{'combat/Chase': 'combat/Pursue'}."
            )
        super().__init__(renamed)

    def name(self, old: str) -> str | None:
        return self.renamed.get(old, old)
