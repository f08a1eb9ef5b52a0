"""A recording apart from its game: the file, and the page that is made of it."""

import gzip
import json
import zlib
from io import BytesIO
from numbers import Real
from os import PathLike, fspath
from pathlib import Path
from typing import BinaryIO, NoReturn, Self

from aikit.common.atomic import write_atomically
from aikit.debug.replay.document import FORMAT, VERSION, Document
from aikit.debug.replay.page import packed, page_of
from aikit.debug.replay.versions import bring_up_to_date
from aikit.errors import DefinitionError

MAX_BYTES = 500_000_000  # of JSON, once it is unpacked
_PIECE = 1_000_000


class Recording:
    """What `Recorder.save` wrote, which can be opened without the game.

    Get one from `Recording.load`. It tells which `ticks` and `agents` it holds, and
    `write_replay` makes a page of it.
    """

    def __init__(self, document: Document, /) -> None:
        self._document = document

    @classmethod
    def load(cls, path: str | PathLike[str], /, *, max_bytes: int = MAX_BYTES) -> Self:
        """Read a recording of this or any earlier release. Nothing in it is imported or run.

        Raises `DefinitionError` if the file is cut short, damaged, newer or no recording at all,
        or if it unpacks to more than `max_bytes`. `Recorder.save` writes no file that passes the
        default of 500 MB. Raises `OSError` if the file cannot be opened.
        """

        def refuse(problem: str, fix: str = "Save it again with Recorder.save.") -> NoReturn:
            raise DefinitionError(f"{fspath(path)}: {problem}. {fix}") from None

        if isinstance(max_bytes, bool) or not isinstance(max_bytes, Real) or not max_bytes > 0:
            refuse(f"max_bytes is {max_bytes!r}", "Give a number above 0.")
        with Path(path).open("rb") as opened:
            file = opened if opened.seekable() else BytesIO(opened.read())
            try:
                is_object = _begins_as_gzipped_object(file)
                fits = is_object and _unpacks_within(file, max_bytes)
                data = json.load(_unpacked(file), parse_constant=_not_json) if fits else None
            except EOFError:
                refuse("the recording is cut short", "Copy the whole file, or save it again.")
            except (OSError, ValueError, RecursionError, zlib.error) as error:
                refuse(f"the recording is damaged ({error})")
        if is_object and not fits:
            fix = "If you trust it, give Recording.load a larger max_bytes."
            refuse(f"the recording unpacks to over {_megabytes(max_bytes)}", fix)
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            refuse("this is not an aikit recording", "Give a file that Recorder.save wrote.")
        version = data.get("version")
        if type(version) is not int or version < 1:
            refuse(f"the recording is damaged (its version is {version!r})")
        if version > VERSION:
            problem = f"the recording has format version {version}, and this aikit reads {VERSION}"
            refuse(problem, "Upgrade aikit-games.")
        if damage := bring_up_to_date(data):
            refuse(f"the recording is damaged ({damage})")
        document: Document = data
        return cls(document)

    @property
    def ticks(self) -> tuple[int, ...]:
        """The ticks that it holds, oldest first."""
        document = self._document
        others = {frame for frames in document["openings"].values() for frame in frames}
        numbered = enumerate(document["ticks"], first := document["first"])
        return tuple(tick for frame, tick in numbered if frame == first or frame not in others)

    @property
    def agents(self) -> tuple[str, ...]:
        """The names of its agents."""
        return tuple(agent["name"] for agent in self._document["agents"])

    def write_replay(self, path: str | PathLike[str], /, *, title: str | None = None) -> None:
        """Write the recording as one HTML page that works offline.

        `title` heads the page, and is by default the file's name without its suffix. An existing
        file is replaced whole, or not at all. Raises `OSError` if it cannot be written.
        """
        title = Path(path).stem if title is None else str(title)
        write_atomically(path, page_of(self._document, title).encode("utf-8", "replace"))

    def __repr__(self) -> str:
        return f"<Recording: {len(self.ticks)} ticks of {len(self.agents)} agents>"

    def _save(self, path: str | PathLike[str]) -> None:
        content = packed(self._document)
        if not _unpacks_within(BytesIO(content), MAX_BYTES):
            raise DefinitionError(
                f"{fspath(path)}: {len(self.ticks):,} ticks of {len(self.agents):,} agents unpack "
                f"to over {_megabytes(MAX_BYTES)}, the limit of a recording. Nothing was written. "
                "Give the Recorder a smaller window, or use write_replay, which has no limit."
            )
        write_atomically(path, content)


def _unpacked(file: BinaryIO) -> gzip.GzipFile:
    file.seek(0)
    return gzip.GzipFile(fileobj=file, mode="rb")


def _begins_as_gzipped_object(file: BinaryIO) -> bool:
    """Any other file is turned away at once, however large it is."""
    return file.read(2) == b"\x1f\x8b" and _unpacked(file).read(_PIECE).lstrip().startswith(b"{")


def _unpacks_within(file: BinaryIO, limit: int) -> bool:
    """Measure by unpacking, a piece at a time, because the size that gzip notes may be wrong."""
    stream, size = _unpacked(file), 0
    while size <= limit and (piece := stream.read(_PIECE)):
        size += len(piece)
    return size <= limit


def _megabytes(size: int) -> str:
    return f"{size / 1_000_000:,g} MB"


def _not_json(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")
