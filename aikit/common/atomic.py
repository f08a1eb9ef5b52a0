"""Writing a file whole, or not at all."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Whatever goes wrong, the file holds either all of its old content or all of the new."""
    target = Path(path).resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        # A rename would put a plain file in the place of the pipe or device.
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    # In the same folder, since only there is the rename sure to be atomic.
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # there is no old file, or its system has no modes
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.filename is not None:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
