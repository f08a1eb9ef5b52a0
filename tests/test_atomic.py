import os

import pytest

from aikit.common.atomic import write_atomically


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="Not a regular file"):
        write_atomically(tmp_path / "pipe", b"data")
    assert [path.is_fifo() for path in tmp_path.iterdir()] == [True]
