"""What a job may use on a cluster: its memory, and locks on shared file systems."""

import errno
import os
import subprocess
import sys

import pytest
from filelock import Timeout

from untrained.evaluation.memory import available_bytes
from untrained.io.locks import file_lock

MB = 2**20


@pytest.mark.parametrize(
    ("variables", "megabytes"),
    [
        ({"MEM_PER_NODE": 40}, 40),
        ({"MEM_PER_CPU": 10, "CPUS_ON_NODE": 3}, 30),
        ({"MEM_PER_GPU": 10, "GPUS_ON_NODE": 2}, 20),
        ({"MEM_PER_NODE": 0, "MEM_PER_CPU": 10}, 10),
    ],
)
def test_slurms_memory_limit_counts(variables, megabytes, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert available_bytes(tmp_path) == megabytes * MB


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("0::/", {"memory.max": MB}),
        ("0::/job/step/task", {"job/step/task/memory.max": "max", "job/memory.max": MB}),
        ("0::/job/step", {"job/step/memory.max": MB, "job/memory.max": 2 * MB}),
        (
            "5:cpu,cpuacct:/other\n4:memory:/job/step\n0::/",
            {"memory/job/memory.limit_in_bytes": MB, "memory/other/memory.limit_in_bytes": 1},
        ),
        ("4:memory:/docker/not-mounted", {"memory/memory.limit_in_bytes": MB}),
    ],
    ids=["container", "nested", "lowest", "version 1", "container of version 1"],
)
def test_a_control_groups_memory_limit_counts(groups, limits, tmp_path):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, content in {**files, "proc/self/cgroup": groups}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert available_bytes(tmp_path) == MB


@pytest.mark.parametrize("code", [None, errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_lock_excludes_others_until_its_holder_is_killed(code, tmp_path, monkeypatch):
    path, script = tmp_path / "new" / "lock", "import fcntl, sys\n"
    if code:

        def refuse(*_):
            raise OSError(code, os.strerror(code))

        monkeypatch.setattr("fcntl.flock", refuse)
        script += f"def refuse(*_): raise OSError({code}, '')\nfcntl.flock = refuse\n"
    script += "from untrained.io.locks import file_lock\n"
    script += "with file_lock(sys.argv[1]): print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        with pytest.raises(Timeout):
            file_lock(path, timeout=0).acquire()
        holder.kill()
    with file_lock(path, timeout=20) as lock:
        assert lock.is_locked
