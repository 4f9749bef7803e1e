"""A sweep on a real Slurm, which this test starts on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time

import pytest
import submitit  # noqa: F401 (importing it within a test would close the captured stderr)

from lalpha_keras.cli import sweep

SEARCH = f"{os.environ['PATH']}:/usr/sbin"
DAEMONS = [shutil.which(name, path=SEARCH) for name in ("slurmctld", "slurmd")]
pytestmark = pytest.mark.skipif(
    not all(DAEMONS) or os.geteuid() != 0, reason="needs Slurm's daemons, and root to start them"
)


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail(f"Gave up waiting; the queue is\n{slurm('squeue')}")


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [x.getsockname()[1] for x in (a, b)]
    host, user = socket.gethostname().split(".")[0], getpass.getuser()
    for name in "state", "spool":
        (tmp_path / name).mkdir()
    (tmp_path / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={ports[0]}
        SlurmdPort={ports[1]}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        SlurmUser={user}
        SlurmdUser={user}
        AuthType=auth/none
        CredType=cred/none
        AuthInfo=cred_expire=5
        ProctrackType=proctrack/linuxproc
        TaskPlugin=task/none
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        SchedulerParameters=sched_interval=1,batch_sched_delay=0
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
        MpiDefault=none
        StateSaveLocation={tmp_path}/state
        SlurmdSpoolDir={tmp_path}/spool
        SlurmctldPidFile={tmp_path}/slurmctld.pid
        SlurmdPidFile={tmp_path}/slurmd.pid
        NodeName={host} NodeAddr=127.0.0.1 CPUs=2
        PartitionName=low Nodes=ALL Default=YES PriorityTier=1
        PartitionName=high Nodes=ALL PriorityTier=2
        """)
    monkeypatch.setenv("SLURM_CONF", str(tmp_path / "slurm.conf"))
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "daemons.log").open("w") as log:
        daemons = [subprocess.Popen([path, "-D"], stdout=log, stderr=log) for path in DAEMONS]
    try:
        until(lambda: "idle" in slurm("sinfo"))
        yield
    finally:
        slurm("scancel", "--me", "--full", "--signal=KILL")
        for daemon in daemons:
            daemon.terminate()
            daemon.wait()


def test_timed_out_and_preempted_trials_are_requeued_and_resume(cluster, tmp_path, capsys):
    # A loss that holds its run at the second checkpoint, for as long as a file exists.
    (tmp_path / "held.py").write_text(
        "import os, time, lalpha_keras as lk\n"
        "from lalpha_keras.runs.signals import StopOnSignal\n"
        "def hold(self, epoch, logs=None):\n"
        "    while epoch == 1 and os.path.exists('hold') and not self._received:\n"
        "        time.sleep(0.1)\n"
        "StopOnSignal.on_epoch_begin = hold\n"
        "Loss = lk.losses.VanillaLoss\n"
    )
    (tmp_path / "hold").touch()
    words = "--dataset=ring --steps_per_epoch=2 --n_epochs=2 --eval_every=2 --d_loss=held:Loss"
    words += " --width=4 --nofast_kernels"
    words = [*words.split(), "--seeds=1,2", "--out_dir=my grid", "--executor=slurm"]
    assert sweep.main([*words, "--slurm=partition=absent"]) == 2
    assert "invalid partition" in capsys.readouterr().err.lower()
    assert sweep.main([*words, "--nowait"]) == 0
    grid = tmp_path / "my grid"
    until(lambda: len(list(grid.glob("base/*/metrics.csv"))) == 2)

    timed_out, preempted = json.loads((grid / "slurm/jobs.json").read_text()).values()
    slurm("scancel", "--signal=USR2", timed_out)  # What Slurm sends ahead of the time limit.
    until(lambda: "Restarts=1" in slurm("scontrol", "show", "job", timed_out))
    slurm("sbatch", "--partition=high", "--cpus-per-task=2", "--wrap=true")
    until(lambda: "Restarts=1" in slurm("scontrol", "show", "job", preempted))
    until(lambda: "COMPLETING" not in slurm("squeue", "--format=%T"))
    (tmp_path / "hold").unlink()

    capsys.readouterr()
    assert sweep.main(words) == 0
    out, error = capsys.readouterr()
    assert "Submitted 0" in error and json.loads(out)["finished"] == 2
    assert all("Resuming after epoch 1" in log.read_text() for log in grid.glob("logs/base/*"))
