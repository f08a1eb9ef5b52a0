"""Writing a file whole, or not at all."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from hashlib import blake2b
from pathlib import Path
from uuid import uuid4

if sys.platform != "win32":
    import fcntl

_DRAFT = ".tmp"
_NEW_FILE_MODE = 0o666  # what `open` asks for; the umask narrows it


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a draft beside the file, and then rename the draft over it.

    Whatever goes wrong, the file holds either all of its old content or all of the new. The draft
    has the file's permissions from its creation, so private content is never open to others.
    An `OSError` names `path`, and not the draft. Drafts that a killed process left for the same
    file are removed.
    """
    target = Path(path).resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        # A rename would put a plain file in the place of the pipe or device.
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    old_mode = _mode_of(target)
    create = partial(os.open, mode=_NEW_FILE_MODE if old_mode is None else old_mode)
    # The draft lies in the same folder, because only there is the rename sure to be atomic. Its
    # name has a digest of the file's, which may itself be as long as a name can be.
    prefix = f".{blake2b(os.fsencode(target.name), digest_size=8).hexdigest()}-"
    draft = target.with_name(f"{prefix}{uuid4().hex}{_DRAFT}")
    try:
        with _opened(target.parent) as folder:
            _remove_abandoned(target.parent, prefix, folder)
            with open(draft, "xb", opener=create) as file:
                if old_mode is not None:
                    # The umask may have taken some permissions away. Some file systems have none.
                    with suppress(OSError):
                        draft.chmod(old_mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
            _sync(folder)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.filename is not None:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


@contextmanager
def _opened(folder: Path) -> Iterator[int | None]:
    """Open a folder and yield its descriptor, or None where that is refused, as on Windows."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:
        descriptor = None
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _remove_abandoned(folder: Path, prefix: str, descriptor: int | None) -> None:
    """Remove the drafts of writers that were killed, and take this writer's lock.

    Each writer holds a shared lock on the folder, which the system ends with its process. So while
    the exclusive lock can be had, no draft that was listed before is in use. Windows has no such
    lock, but refuses to remove a file that is open.
    """
    with suppress(OSError):
        drafts = [x for x in os.listdir(folder) if x.startswith(prefix) and x.endswith(_DRAFT)]
        if drafts:
            _lock(descriptor, exclusive=True)
            _lock(descriptor, exclusive=False)
        for name in drafts:
            (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        _lock(descriptor, exclusive=False)


def _lock(descriptor: int | None, *, exclusive: bool) -> None:
    if sys.platform != "win32" and descriptor is not None:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)


def _sync(folder: int | None) -> None:
    """Flush the folder to disk, so that the rename survives a power cut."""
    try:
        if folder is not None:
            os.fsync(folder)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some file systems cannot sync
            raise


def _mode_of(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except OSError:
        return None
