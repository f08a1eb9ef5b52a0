"""A recording apart from its game: the file, and the page that is made of it."""

import gzip
import json
import zlib
from os import PathLike, fspath
from pathlib import Path
from typing import NoReturn, Self

from aikit.common.atomic import write_atomically
from aikit.debug.replay.document import FORMAT, VERSION, Document, first_problem
from aikit.debug.replay.page import packed, page_of
from aikit.errors import DefinitionError


class Recording:
    """What `Recorder.save` wrote. Get one from `Recording.load`."""

    def __init__(self, document: Document, /) -> None:
        self._document = document

    @classmethod
    def load(cls, path: str | PathLike[str], /) -> Self:
        """Read a recording of this or any earlier release. Nothing in it is imported or run.

        A file that is cut short, damaged, newer or no recording at all is a `DefinitionError`.
        """

        def refuse(problem: str, fix: str = "Save it again with Recorder.save.") -> NoReturn:
            raise DefinitionError(f"{fspath(path)}: {problem}. {fix}") from None

        raw = Path(path).read_bytes()
        if not raw.startswith(b"\x1f\x8b"):
            refuse("this is not an aikit recording", "Give a file that Recorder.save wrote.")
        try:
            data = json.loads(gzip.decompress(raw), parse_constant=_not_json)
        except EOFError:
            refuse("the recording is cut short", "Copy the whole file, or save it again.")
        except (OSError, ValueError, RecursionError, zlib.error) as error:
            refuse(f"the recording is damaged ({error})")
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            refuse("this is not an aikit recording", "Give a file that Recorder.save wrote.")
        version = data.get("version")
        if type(version) is not int or version < 1:
            refuse(f"the recording is damaged (its version is {version!r})")
        if version > VERSION:
            problem = f"the recording has format version {version}, and this aikit reads {VERSION}"
            refuse(problem, "Upgrade aikit-games.")
        if damage := first_problem(data):
            refuse(f"the recording is damaged ({damage})")
        document: Document = data  # type: ignore[assignment]
        return cls(document)

    @property
    def ticks(self) -> tuple[int, ...]:
        """The ticks that it holds, oldest first."""
        return tuple(self._document["ticks"])

    @property
    def agents(self) -> tuple[str, ...]:
        """The names of its agents."""
        return tuple(agent["name"] for agent in self._document["agents"])

    def write_replay(self, path: str | PathLike[str], /, *, title: str | None = None) -> None:
        """Write one HTML page that works offline. Its title is by default the file's name."""
        title = Path(path).stem if title is None else str(title)
        write_atomically(path, page_of(self._document, title).encode("utf-8", "replace"))

    def __repr__(self) -> str:
        return f"<Recording: {len(self.ticks)} ticks of {len(self.agents)} agents>"

    def _save(self, path: str | PathLike[str]) -> None:
        write_atomically(path, packed(self._document))


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")
