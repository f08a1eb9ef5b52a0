"""From the bytes of a TOML, JSON or YAML file to plain data."""

import json
import re
import tomllib
from pathlib import Path
from unicodedata import normalize

from aikit.files.constants import OVERSIZED, read_number
from aikit.files.formats.outline import KeyOutline
from aikit.files.problems import MAX_BYTES, Problems, Unreadable, brief, typing_hint

_SUFFIXES = (".toml", ".json", ".yaml", ".yml")
_FIRST_READ = 65_536
_LONG_NUMBER = re.compile(r"(?<![0-9_.])[0-9_]{640}")


def read_bytes(path: Path) -> bytes | str:
    """Return a file's bytes, or a `str` that says why it cannot be read. `decode` takes either.

    The reading stops a little past the size limit, however long the file is.
    """
    try:
        with path.open("rb") as file:
            # A read allocates all that it is asked for, and a watcher reads at every poll.
            start = file.read(_FIRST_READ)
            return start if len(start) < _FIRST_READ else start + file.read(MAX_BYTES)
    except (OSError, ValueError) as error:
        return f"it cannot be read: {getattr(error, 'strerror', None) or error}. Check the path."


def decode(content: bytes | str) -> str:
    """Decode what `read_bytes` gave, to text with no BOM, "\\n" line ends and NFC accents.

    Raises `Unreadable` if the file could not be read, is too large, or is not Unicode text.
    """
    if isinstance(content, str):
        raise Unreadable(content)
    if len(content) > MAX_BYTES:
        raise Unreadable(f"it is over {MAX_BYTES // 1_000_000} MB. Make it smaller.")
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, errors="replace")
        raise Unreadable(
            f"it is not {encoding.upper().removesuffix('-SIG')} text, or is cut short. "
            "Save it as UTF-8.",
            _with_plain_ends(before).count("\n") + 1,
        ) from None
    return normalize("NFC", _with_plain_ends(text.lstrip("\ufeff")))


def _with_plain_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_document(path: Path, content: bytes | str, problems: Problems) -> object:
    """Parse a file's content, in the format that the suffix of `path` names.

    `problems` gets the line of each key and item, and the mistakes that reading can go on after.
    Any other mistake raises `Unreadable`.
    """
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise Unreadable(f"its name does not say its format. End it in {', '.join(_SUFFIXES)}.")
    text = decode(content)
    if not text.strip():
        raise Unreadable("it is empty. A machine needs at least `states`.")
    if suffix in (".yaml", ".yml"):
        return _read_yaml(text, problems)

    outline = KeyOutline(text, problems, toml=suffix == ".toml")
    try:
        data = (tomllib if suffix == ".toml" else json).loads(text, parse_float=read_number)
    except ValueError as error:
        failure = _syntax_error(error, text, suffix[1:].upper())
        # TOML's parser stops at a repeated key, and does not name it.
        if suffix == ".toml" and re.match(r"Cannot (overwrite|declare)|Duplicate", str(error)):
            outline.report_repeats()
        raise (Unreadable("") if problems else failure) from None
    outline.report_repeats()
    return data


def _read_yaml(text: str, problems: Problems) -> object:
    try:
        from aikit.files.formats.yaml import read_yaml
    except ImportError:
        raise Unreadable(
            'YAML needs the extra `yaml`. In a clone of aikit, run: pip install ".[yaml]"'
        ) from None
    return read_yaml(text, problems)


def _syntax_error(error: ValueError, text: str, language: str) -> Unreadable:
    # Python refuses a whole number of thousands of digits, and the parsers then give no line.
    if "integer string conversion" in str(error) and (digits := _LONG_NUMBER.search(text)):
        return Unreadable(". ".join(OVERSIZED), text.count("\n", 0, digits.start()) + 1)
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
