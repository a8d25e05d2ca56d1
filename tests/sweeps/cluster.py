"""A real SLURM on loopback: two nodes, and accounting where slurmdbd and MariaDB are installed."""

import os
import shutil
import socket
import stat
import subprocess

from tests.commands import wait_for
from tests.sweeps.sweeps import end, free_port

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort={ports[0]}
SlurmUser=root
AuthInfo=socket={folder}/munge.sock,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
GresTypes=gpu
NodeName=DEFAULT CPUs=16 RealMemory=16000 Gres=gpu:2
NodeName=one NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=two NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=main Nodes=ALL Default=YES State=UP
"""
ACCOUNTING = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={ports[3]}
AccountingStoragePass={folder}/munge.sock
AccountingStorageEnforce=limits
"""
DATABASE = """\
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoInAddrAny
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={ports[3]}
SlurmUser=root
PidFile={folder}/slurmdbd.pid
LogFile={folder}/slurmdbd.log
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={ports[4]}
StorageUser=root
"""


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    def __init__(self, folder):
        self.folder, self.config, self.daemons = folder, folder / "slurm.conf", []
        self.has_accounting = all(map(shutil.which, ["slurmdbd", "mariadbd", "my_print_defaults"]))
        self.ports = [free_port() for _ in range(5)]

    def start(self):
        """SLURM_CONF must name `self.config`."""
        folder = self.folder
        for name in ("state", "spool-one", "spool-two"):
            (folder / name).mkdir()
        for gpu in range(2):  # stand-ins: two more names of /dev/null
            os.mknod(folder / f"gpu{gpu}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
        self._write("slurm.conf", CONFIG + ACCOUNTING if self.has_accounting else CONFIG)
        self._write("cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        self._write("gres.conf", "Name=gpu File={folder}/gpu[0-1]\n")
        (folder / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self._run("munged", "--foreground", "--force", f"--socket={folder}/munge.sock", *files)
        wait_for((folder / "munge.sock").exists)
        if self.has_accounting:
            self._start_accounting()
        self._run("slurmctld", "-D")
        for node in ("one", "two"):
            self._run("slurmd", "-D", "-N", node)
        wait_for(lambda: slurm("sinfo", "-hN", "-o", "%t").split() == ["idle", "idle"], 120)

    def stop(self):
        slurm("scancel", "--me")
        for daemon in reversed(self.daemons):
            end(daemon)

    def limit_submitted_jobs(self, most):
        """-1 lifts the limit."""
        slurm("sacctmgr", "-i", "modify", "user", "root", "set", f"MaxSubmitJobs={most}")
        shown = f"MaxSubmitJobs={most}(" if most >= 0 else "MaxSubmitJobs= "
        asked = ["scontrol", "show", "assoc_mgr", "users=root", "flags=assoc"]
        wait_for(lambda: shown in slurm(*asked).rpartition("UserName=root")[2], 60)

    def _start_accounting(self):
        place = ["--no-defaults", "--user=root", f"--datadir={self.folder}/database"]
        install = ["mariadb-install-db", *place, "--auth-root-authentication-method=normal"]
        subprocess.run(install, capture_output=True, check=True)
        address = ["--bind-address=127.0.0.1", f"--port={self.ports[4]}"]
        self._run("mariadbd", *place, *address, f"--socket={self.folder}/database.sock")
        wait_for(lambda: listens(self.ports[4]), 120)
        self._write("slurmdbd.conf", DATABASE)
        (self.folder / "slurmdbd.conf").chmod(0o600)
        self._run("slurmdbd", "-D")
        wait_for(lambda: listens(self.ports[3]), 120)
        slurm("sacctmgr", "-i", "add", "cluster", "test")

    def _write(self, name, text):
        host = socket.gethostname().split(".")[0]
        (self.folder / name).write_text(
            text.format(host=host, folder=self.folder, ports=self.ports)
        )

    def _run(self, *command):
        with (self.folder / f"{command[0]}.out").open("ab") as output:
            self.daemons.append(subprocess.Popen(command, stdout=output, stderr=output))
