"""Writing files: on a full disk, after a kill, and for their owner alone."""

import errno
import os
import subprocess
import sys
import time

import pytest

from untrained.errors import describe
from untrained.io import drafts
from untrained.io.files import replacing, write_files, write_text

KILLED = """
import os, sys, pathlib
from untrained.io.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as draft:
    draft.write_text("half")
    os.kill(os.getpid(), 9)
"""


def test_a_full_disk_names_the_file_and_leaves_the_earlier_ones(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"old", "b": b"old"})

    def fsync(file):
        if os.fstat(file).st_size > 5:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space") as caught:
        write_files(tmp_path, {"a": b"new", "b": b"too large"})
    assert describe(caught.value) == f"No space left on device: {tmp_path / 'b'}"
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_a_killed_writers_draft_is_cleared_by_the_next(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out"])
    assert len(list(tmp_path.glob(".*.part"))) == 1
    write_text(tmp_path / "out", "whole")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_draft_that_may_be_in_use_stays_and_so_does_a_users_file(tmp_path):
    elsewhere, released = (f".{'a' * 32}{owner}.part" for owner in (".00000000.4194305", ""))
    for name in (elsewhere, released, ".notes.part"):
        (tmp_path / name).touch()
    for name in (released, ".notes.part"):
        os.utime(tmp_path / name, (time.time() - 2 * 24 * 3600,) * 2)
    with replacing(tmp_path / "out") as draft:
        draft.write_text("being written")
        drafts.clear_abandoned(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {elsewhere, ".notes.part", "out"}
