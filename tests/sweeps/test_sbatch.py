"""What `launcher=slurm` asks of SLURM, against a stand-in for `sbatch` that runs nothing."""

import os
import re

import pytest

# It refuses arrays of more than $MOST jobs, and notes each script and environment that it takes.
SBATCH = """#!/bin/sh
last=$(sed -n 's/^#SBATCH --array=0-\\([0-9]*\\).*/\\1/p' "$1")
if [ "${last:-0}" -ge "${MOST:-99}" ]; then echo "sbatch: error: $REFUSAL" >&2; exit 1; fi
cat "$1" >> "$0.scripts"; env > "$0.environment"
echo "Submitted batch job $$"
"""


@pytest.fixture
def submit(sweep, tmp_path, monkeypatch, capsys):
    """Returns the scripts that were taken, and the messages."""
    for name, text in {"sbatch": SBATCH, "srun": "", "squeue": "#!/bin/sh\n"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    (scripts := tmp_path / "sbatch.scripts").touch()

    def submit(keys):
        sweep.keys = ["launcher=slurm", "seed=0", "tasks=CR", *keys.split()]
        assert sweep.run_here() != 0  # no job ever runs
        return scripts.read_text(), capsys.readouterr().err

    return submit


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("", {"mem": "16GB", "time": "240", "cpus-per-task": "4", "gres": None}),
        (
            "hydra.launcher.mem_per_cpu=4G hydra.launcher.timeout_min=60 launcher.gpus=1 "
            "hydra.launcher.gres=disk:5 hydra.launcher.cpus_per_task=2",
            {"mem": None, "mem-per-cpu": "4G", "time": "60", "cpus-per-task": "2"}
            | {"gres": "disk:5,gpu:1"},
        ),
        (
            "launcher.memory_gb=null device=cuda hydra.launcher.gres=gpu:a100:1",
            {"mem": None, "gres": "gpu:a100:1"},
        ),
        (
            "device=cuda hydra.launcher.gpus_per_task=1 hydra.launcher.cpus_per_gpu=8 "
            "+hydra.launcher.additional_parameters={mem-per-gpu:9G}",
            {"mem": None, "mem-per-gpu": "9G", "cpus-per-task": None, "gres": None},
        ),
    ],
)
def test_what_the_user_sets_comes_before_a_default(submit, keys, expected):
    script, _ = submit(keys)
    options = dict(re.findall(r"#SBATCH --([\w-]+)=(.*)", script))
    assert {name: options.get(name) for name in expected} == expected


def test_of_two_values_the_one_that_is_dropped_is_named(submit):
    script, messages = submit("launcher.minutes=500 hydra.launcher.timeout_min=30")
    assert "--time=500" in script and "replaces hydra.launcher.timeout_min=30" in messages


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("launcher.memory_gb=8 hydra.launcher.mem_per_cpu=4G", "but not both"),
        ("device=cuda", "needs launcher.gpus=1"),
    ],
)
def test_what_cannot_run_is_not_submitted(submit, keys, message):
    script, messages = submit(keys)
    assert not script and message in messages


def test_an_allocations_variables_do_not_reach_the_jobs(submit, tmp_path, monkeypatch):
    dropped = ["SLURM_JOB_ID", "SLURM_MEM_PER_CPU", "SLURM_CPU_BIND", "CUDA_VISIBLE_DEVICES"]
    kept = ["SLURM_CONF", "SBATCH_ACCOUNT"]
    for name in dropped + kept:
        monkeypatch.setenv(name, "9999")
    submit("")
    passed = re.findall(r"^(\w+)=9999$", (tmp_path / "sbatch.environment").read_text(), re.M)
    assert set(passed) == set(kept)
    assert all(os.environ[name] == "9999" for name in dropped + kept)


@pytest.mark.parametrize(
    "refusal", ["QOSMaxSubmitJobPerUserLimit", "Invalid job array specification"]
)
def test_too_many_jobs_go_in_a_few_at_a_time(submit, sweep, refusal, monkeypatch):
    monkeypatch.setenv("MOST", "2")
    monkeypatch.setenv("REFUSAL", refusal)
    scripts, messages = submit("seed=range(5)")
    assert re.findall(r"--job-name=.*\.(\d+)", scripts) == ["0", "2", "4"]
    assert refusal in messages
    assert len(list(sweep.store.folder.glob("sweeps/*/slurm/*.pkl"))) == 5


def test_a_limit_that_leaves_no_room_ends_the_sweep(submit, monkeypatch):
    monkeypatch.setenv("MOST", "0")
    monkeypatch.setenv("REFUSAL", "AssocGrpSubmitJobsLimit")
    assert "SLURM refused the jobs: sbatch: error: AssocGrpSubmitJobsLimit" in submit("")[1]
