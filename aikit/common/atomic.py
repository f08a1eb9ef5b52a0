"""Writing a file whole, or not at all."""

import errno
import os
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

_NEW_FILE_MODE = 0o666  # what `open` asks for; the umask narrows it


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a draft beside the file, and then rename the draft over it.

    Whatever goes wrong, the file holds either all of its old content or all of the new. The draft
    has the file's permissions from its creation, so private content is never open to others.
    An `OSError` names `path`, and not the draft.
    """
    target = Path(path).resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        # A rename would put a plain file in the place of the pipe or device.
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    old_mode = _mode_of(target)
    create = partial(os.open, mode=_NEW_FILE_MODE if old_mode is None else old_mode)
    # The draft lies in the same folder, because only there is the rename sure to be atomic.
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with open(draft, "xb", opener=create) as file:
            if old_mode is not None:
                # The umask may have taken some permissions away. Some file systems have none.
                with suppress(OSError):
                    draft.chmod(old_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.filename is not None:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def _mode_of(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except OSError:
        return None
