"""From the bytes of a TOML, JSON or YAML file to plain data."""

import json
import re
import tomllib
from pathlib import Path

from aikit.files.outline import Outline
from aikit.files.problems import MAX_BYTES, KeyPath, Problems, Unreadable, brief, typing_hint
from aikit.files.yaml import read_yaml

_SUFFIXES = (".toml", ".json", ".yaml", ".yml")


def read_bytes(path: Path) -> bytes | str:
    """The file's content, cut off past the limit; or, as text, why it cannot be read."""
    try:
        with path.open("rb") as file:
            start = file.read(65_536)  # asking for the whole limit would allocate it at each poll
            return start if len(start) < 65_536 else start + file.read(MAX_BYTES)
    except (OSError, ValueError) as error:
        return f"it cannot be read: {getattr(error, 'strerror', None) or error}. Check the path."


def decode(content: bytes | str) -> str:
    """The text of what `read_bytes` gave, without a BOM, and with plain line ends."""
    if isinstance(content, str):
        raise Unreadable(content)
    if len(content) > MAX_BYTES:
        raise Unreadable(f"it is over {MAX_BYTES // 1_000_000} MB. Make it smaller.")
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise Unreadable(
            f"it is not {encoding.upper().removesuffix('-SIG')} text, or is cut short. "
            "Save it as UTF-8.",
            content.count(b"\n", 0, error.start) + 1,
        ) from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_document(path: Path, content: bytes | str, problems: Problems) -> object:
    """The data in a file. The lines of its keys go to `problems`."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise Unreadable(f"its name does not say its format. End it in {', '.join(_SUFFIXES)}.")
    text = decode(content)
    if not text.strip():
        raise Unreadable("it is empty. A machine needs at least `states`.")
    if suffix in (".yaml", ".yml"):
        return read_yaml(text, problems)

    repeats = Outline(text, problems, toml=suffix == ".toml").repeats
    try:
        data = tomllib.loads(text) if suffix == ".toml" else json.loads(text)
    except ValueError as error:
        failure = _syntax_error(error, text, suffix[1:].upper())
        # TOML's parser stops at a repeated key, and does not name it.
        if suffix == ".toml" and re.match(r"Cannot (overwrite|declare)|Duplicate", str(error)):
            _note_repeats(repeats, problems)
        raise (Unreadable("") if problems else failure) from None
    _note_repeats(repeats, problems)
    return data


def _note_repeats(repeats: list[tuple[KeyPath, int]], problems: Problems) -> None:
    reported: set[KeyPath] = set()
    for path, line in repeats:
        if not any(path[:length] in reported for length in range(len(path))):
            problems.repeated(path, line)
        reported.add(path)


def _syntax_error(error: ValueError, text: str, language: str) -> Unreadable:
    cause = re.split(r" \(at |: line \d", str(error))[0]
    place = re.search(r"line (\d+),? column (\d+)", str(error))
    lines = text.rstrip().split("\n")
    number = min(int(place[1]), len(lines)) if place else None
    if "end of document" in str(error) or getattr(error, "pos", 0) >= len(text.rstrip()):
        fix, number = "The file ends too soon: close what is open.", len(lines)
    elif number is None:
        fix = "Mend that value."
    else:
        line = lines[number - 1]
        before = "\n".join([*lines[: number - 1], line[: int(place[2])] if place else ""])
        if "trailing comma" in str(error) or re.search(r",\s*[]}]$", before[-200:]):
            fix = "Take out the comma before the closing bracket."
        else:
            fix = typing_hint(line) or "Check the quotes, commas and brackets here and just before."
        cause += f", in {brief(line.strip())}"
    return Unreadable(f"not valid {language}: {cause}. {fix}", number)
