"""The result of a condition with the values that it read, as a tree that prints."""

from collections.abc import Iterator

from attrs import frozen

_MARKS = {True: "[yes]", False: "[no] ", None: "[-]  "}


@frozen
class Explanation:
    """One term of a condition, and how it came out. Print it to see the whole tree.

    holds: whether it held, or None if a short circuit skipped it.
    text: the term, with the values that it saw.
    children: the terms inside it. A chain such as `a & b & c` is one term with three children.
    """

    holds: bool | None
    text: str
    children: tuple["Explanation", ...] = ()

    def __str__(self) -> str:
        return "\n".join(self._lines(""))

    def _lines(self, indent: str) -> Iterator[str]:
        skipped = " (not evaluated)" if self.holds is None and not self.children else ""
        yield f"{indent}{_MARKS[self.holds]} {self.text}{skipped}"
        for child in self.children:
            yield from child._lines(indent + "  ")
