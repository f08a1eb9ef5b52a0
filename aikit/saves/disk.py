"""Saves as files."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any, NoReturn

from aikit.common.atomic import write_atomically
from aikit.errors import WrongTypeError
from aikit.saves.places import Location, SaveError
from aikit.saves.records import FORMAT, check_version


def dump(data: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a save, or a dict of your own with saves in it, as JSON.

    Whatever goes wrong, the file holds either all of its old content or all of the new. Raises
    `SaveError` for data that `load` would not give back equal, such as a dict with numbers for
    keys. Tuples are let through, and come back as lists.
    """
    if not isinstance(data, dict):
        raise WrongTypeError(f"dump() got a {type(data).__name__}. Write dump(save(...), path).")
    try:
        text = json.dumps(data, allow_nan=False, separators=(",", ":"))
        _check_same(data, json.loads(text), Location(str(path)))
        if data.get("format") == FORMAT:
            check_version(data)
    except SaveError:
        raise
    except (TypeError, ValueError, RecursionError) as error:
        raise SaveError(f"{path}: the data is not plain JSON: {error}.") from None
    write_atomically(path, f"{text}\n".encode())


def load(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Read what `dump` wrote. A damaged file is a `SaveError`, and a missing one an `OSError`."""
    content = Path(path).read_bytes()
    try:
        data = json.loads(content, object_pairs_hook=_object, parse_constant=_refuse)
    except RecursionError:
        raise SaveError(f"{path}: it is nested too deeply to be a save.") from None
    except ValueError as error:
        raise SaveError(f"{path}: the file is cut short or damaged: {error}.") from None
    if not isinstance(data, dict):
        raise SaveError(f"{path}: it holds a {type(data).__name__}, so it is not a save.")
    if data.get("format") == FORMAT:
        try:
            check_version(data)
        except SaveError as error:
            raise SaveError(f"{path}: {error}") from None
    return data


def _check_same(data: Any, loaded: Any, place: Location) -> None:
    """Raise at the first place where `loaded` differs from `data`, other than by its lists."""
    if isinstance(data, tuple | list | dict) and data != loaded:
        for key in data if isinstance(data, dict) else ():
            if key not in loaded:
                raise place.error(
                    f"the key {key!a} would not come back, since JSON's keys are plain text. "
                    "Use text for keys, or a list of pairs."
                )
        for key in data if isinstance(data, dict) else range(len(data)):
            _check_same(data[key], loaded[key], place.item(key))
    elif data != loaded:
        raise place.error(f"{data!a} would come back as {loaded!a}. Convert it to plain data.")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is given twice")
    return found


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
