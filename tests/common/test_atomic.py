import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from aikit.common.atomic import write_atomically


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        write_atomically(tmp_path / "pipe", b"data")
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
@pytest.mark.parametrize(
    ("old", "when_created", "when_written"),
    [(0o600, 0o600, 0o600), (0o400, 0o400, 0o400), (0o664, 0o644, 0o664), (None, 0o644, 0o644)],
)
def test_the_draft_is_never_more_open_than_the_file(
    tmp_path, monkeypatch, old, when_created, when_written
):
    path, modes, real_open = tmp_path / "save.json", [], os.open
    if old is not None:
        path.write_bytes(b"old")
        path.chmod(old)

    def note(descriptor):
        if stat.S_ISREG(mode := os.fstat(descriptor).st_mode):
            modes.append(stat.S_IMODE(mode))
        return descriptor

    umask = os.umask(0o022)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(os, "open", lambda *given, **options: note(real_open(*given, **options)))
            patch.setattr(os, "fsync", note)
            write_atomically(path, b"new")
    finally:
        os.umask(umask)
    assert modes == [when_created, when_written]
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (when_written, b"new")


KILLED_WHILE_WRITING = """
import os, sys
from aikit.common.atomic import write_atomically
os.fsync = lambda descriptor: os._exit(1)
write_atomically(sys.argv[1], b"half")
"""


@pytest.mark.slow
def test_the_drafts_of_a_killed_process_go_at_the_next_write_of_that_file(tmp_path):
    for name in ("slot", "other"):
        command = [sys.executable, "-c", KILLED_WHILE_WRITING, str(tmp_path / name)]
        subprocess.run(command, cwd=Path(__file__).parents[2])
    assert [path.suffix for path in tmp_path.iterdir()] == [".tmp"] * 2
    write_atomically(tmp_path / "slot", b"whole")
    assert sorted(path.suffix for path in tmp_path.iterdir()) == ["", ".tmp"]
    write_atomically(tmp_path / "other", b"whole")
    assert sorted(os.listdir(tmp_path)) == ["other", "slot"]


def test_the_draft_of_a_writer_that_is_still_at_work_stays(tmp_path, monkeypatch):
    def write_meanwhile(descriptor):
        monkeypatch.undo()
        write_atomically(tmp_path / "slot", b"quick")

    monkeypatch.setattr(os, "fsync", write_meanwhile)
    write_atomically(tmp_path / "slot", b"slow")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"slow"]


@pytest.mark.skipif(os.name != "posix", reason="only POSIX can sync a folder")
def test_the_folder_is_synced_after_the_rename(tmp_path, monkeypatch):
    synced = []

    def note(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), (tmp_path / "slot").exists()))

    monkeypatch.setattr(os, "fsync", note)
    write_atomically(tmp_path / "slot", b"new")
    assert synced == [(False, False), (True, True)]
