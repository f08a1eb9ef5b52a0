"""Compiled code, kept in the process and on request in a folder.

The key is the generated source, which has every hook, helper and constant inlined. So an edit to
any of those misses the cache, and nothing else does.
"""

import json
import marshal
import os
from base64 import b64decode, b64encode
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from attrs import define

from aikit.common import streams
from aikit.common.atomic import write_atomically
from aikit.crowd.compiled import internals, native, runtime
from aikit.crowd.storage import table
from aikit.errors import DefinitionError, warn

_MAGIC = b"aikit.crowd 1\n"


@define
class _Compiled:
    functions: dict[str, native.Function]
    file: bytes | None = None


# Numba never frees machine code, so forgetting an entry would save no memory.
_IN_THIS_PROCESS: dict[str, _Compiled] = {}


def addresses_of(source: str, names: Sequence[str], folder: Path | None) -> dict[str, int]:
    """Return the address of each named function, compiling it unless it is cached."""
    key = sha256(repr((source, names)).encode()).hexdigest()
    path = None if folder is None else folder / f"{_key_on_disk(key)}.crowd"
    content = None if path is None else _read(path)
    if key not in _IN_THIS_PROCESS and content is not None:
        _IN_THIS_PROCESS[key] = _Compiled(_loaded(content), content)
    elif key not in _IN_THIS_PROCESS:
        _IN_THIS_PROCESS[key] = _Compiled(
            native.compile_functions(source, f"crowd_{key[:16]}", names)
        )
    compiled = _IN_THIS_PROCESS[key]
    addresses = {name: function.address for name, function in compiled.functions.items()}
    if path is not None and content is None:
        _write(path, compiled.file or _packed(compiled.functions))
    return addresses


def _key_on_disk(key: str) -> str:
    digest = sha256(f"{key} {native.platform()}".encode())
    modules: Sequence[Any] = (internals, native, runtime, streams, table)
    for module in modules:
        digest.update(_text_of(module))
    return digest.hexdigest()[:32]


def _text_of(module: Any) -> bytes:
    try:
        return Path(module.__file__).read_bytes()
    except OSError:  # a frozen game keeps its modules in an archive
        return marshal.dumps(module.__spec__.loader.get_code(module.__name__), 2)


def _read(path: Path) -> bytes | None:
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    checksum, _, content = data.removeprefix(_MAGIC).partition(b"\n")
    if checksum != _checksum(path, content):
        raise DefinitionError(
            f"{path}: this cached code is damaged. Delete the file, and it is compiled again."
        )
    return content


def _write(path: Path, content: bytes) -> None:
    try:
        os.makedirs(path.parent, exist_ok=True)
        write_atomically(path, _MAGIC + _checksum(path, content) + b"\n" + content)
    except OSError as error:
        warn(f"the crowd's code is not cached: {error}. Give cache= a folder that can be written.")


def _checksum(path: Path, content: bytes) -> bytes:
    """Hash a file's content with its name, since code under the wrong key would crash."""
    return sha256(path.name.encode() + content).hexdigest().encode()


def _packed(functions: dict[str, native.Function]) -> bytes:
    entries = {
        name: [function.symbol, *(b64encode(part).decode() for part in function.object_code())]
        for name, function in functions.items()
    }
    return json.dumps(entries).encode()


def _loaded(content: bytes) -> dict[str, native.Function]:
    return {
        name: native.load_function(symbol, *map(b64decode, parts))
        for name, (symbol, *parts) in json.loads(content).items()
    }
