"""Sweeps on a real one-node SLURM, started here on loopback."""

import os
import shutil
import socket
import stat
import subprocess

import pytest

from tests.commands import finish, wait_for
from tests.sweeps.sweeps import end, free_port
from untrained.results.store import Store
from untrained.sweeps.hydra.app import config_folder

pytestmark = pytest.mark.slow

SLURM = ["launcher=slurm", "launcher.cpus=1", "launcher.memory_gb=3"]
CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
AuthInfo=socket={folder}/munge.sock,cred_expire=10
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MaxArraySize=3
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    if not all(map(shutil.which, ["munged", "slurmctld", "slurmd"])) or os.geteuid() != 0:
        pytest.skip("needs root, and Debian's slurm-wlm and munge")
    folder, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().split(".")[0]
    for name in ("state", "spool"):
        (folder / name).mkdir()
    for gpu in range(2):  # stand-ins: two more names of /dev/null
        os.mknod(folder / f"gpu{gpu}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
    ports = free_port(), free_port()
    (folder / "slurm.conf").write_text(CONFIG.format(host=host, folder=folder, ports=ports))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
    (folder / "munge.key").write_bytes(os.urandom(128))
    munged = ["munged", "--foreground", "--force", f"--socket={folder}/munge.sock"]
    munged += [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
    daemons = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        try:
            for command in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
                daemons.append(subprocess.Popen(command, stdout=-3, stderr=-3))
                wait_for((folder / "munge.sock").exists)
            wait_for(lambda: "idle" in slurm("sinfo"), 60)
            yield
        finally:
            slurm("scancel", "--me")
            for daemon in reversed(daemons):
                end(daemon)


@pytest.fixture(autouse=True)
def on_slurm(sweep):
    sweep.keys = list(SLURM)


def test_arrays_are_split_and_run_the_config_that_they_were_submitted_with(sweep):
    conf = shutil.copytree(config_folder(), sweep.gate.parent / "conf")
    sweep.store = Store(sweep.gate.parent / "mes résultats?")
    sweep.keys += ["launcher.array_size=2", "launcher.gpus=1", "launcher.partition=main"]
    sweep.keys += ["--config-path", str(conf)]
    slurm("scontrol", "update", "PartitionName=main", "State=DOWN")  # accepts jobs, starts none
    try:
        driver = sweep.start()
        output = "".join(driver.stdout.readline() for _ in range(4))
        assert output.count("Submitted") == 2 and "3 pending" in output
        assert slurm("squeue", "-h", "-r", "-o", "%b").count("gpu:1") == 3
        shutil.rmtree(conf)
    finally:
        slurm("scontrol", "update", "PartitionName=main", "State=UP")
    finish(driver)
    sweep.check()


def test_scancel_ends_the_wait_with_a_failure(sweep):
    driver, _, job = sweep.start_and_hold()
    slurm("scancel", "--signal=KILL", job)
    assert "cancelled" in finish(driver, code=1)
    sweep.finish_and_check()


def test_a_requeued_job_goes_on_from_its_unfinished_cell(sweep):
    driver, worker, job = sweep.start_and_hold()
    before = {result.cell.id: result.finished for result in sweep.store.results()}
    slurm("scontrol", "requeue", job)
    assert sweep.held(2, driver)[0].pid != worker.pid
    sweep.gate.unlink()
    finish(driver)
    assert all(sweep.store.read(cell).finished == time for cell, time in before.items())
    sweep.check()


def test_a_job_at_its_time_limit_is_requeued(sweep):
    sweep.keys += ["launcher.minutes=1", "hydra.launcher.signal_delay_s=10"]
    driver, _, job = sweep.start_and_hold()
    assert sweep.held(2, driver)[1] == job
    sweep.gate.unlink()
    finish(driver)
    sweep.check()


def test_a_new_driver_follows_the_jobs_of_a_killed_one(sweep):
    killed, _, _ = sweep.start_and_hold()
    killed.kill()
    driver = sweep.start()
    plan = driver.stdout.readline()
    assert "already queued, 0 to run" in plan
    sweep.gate.unlink()
    assert "Submitted" not in finish(driver)
    sweep.check()


def test_followed_jobs_that_are_cancelled_are_not_submitted_again(sweep):
    slurm("scontrol", "update", "PartitionName=main", "State=DOWN")
    try:
        killed = sweep.start()
        wait_for(lambda: list(sweep.store.folder.glob("sweeps/*/slurm/submitted")))
        killed.kill()
        driver = sweep.start(env={"SQUEUE_STATES": "running"})
        assert "6 already queued" in driver.stdout.readline()
        slurm("scancel", "--me")
        assert "6 of 6 cells failed" in finish(driver, code=1)
    finally:
        slurm("scontrol", "update", "PartitionName=main", "State=UP")


def test_a_refused_submission_is_explained(sweep, capsys):
    sweep.keys += ["launcher.partition=absent"]
    assert sweep.run_here() == 1
    assert "invalid partition" in capsys.readouterr().err.lower()
