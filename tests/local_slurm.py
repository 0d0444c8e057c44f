"""The real two-node Slurm of slurm/local-cluster, and ways to run commands inside it."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "slurm" / "local-cluster"


def wait_until(condition, seconds=300, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(pause)
    return value


def with_command(folder, name, script):
    """An environment in which `script` stands in for a Slurm command, which it has as $real."""
    path = folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/bash\nreal={shutil.which(name)}\necho >>"$0.calls"\n{script}\n')
    path.chmod(0o755)
    return {"PATH": f"{path.parent}:{os.environ['PATH']}"}


class Cluster:
    def __init__(self, program, process, environment):
        spaces = f"/proc/{process}/ns"
        enter = [f"--net={spaces}/net", f"--pid={spaces}/pid_for_children", f"--mount={spaces}/mnt"]
        self.prefix = ["nsenter", *enter, "env", *environment]
        self.kshot = type(program)(program.path, self.prefix)

    def run(self, *words):
        return subprocess.run(
            [*self.prefix, *map(str, words)], capture_output=True, text=True, check=True
        ).stdout

    def signal(self, name, process):
        self.run("bash", "-c", f"kill -{name} {process}")

    def site(self, folder, **keys):
        path = folder / "site.toml"
        path.write_text(
            "".join(f"{key} = {json.dumps(value)}\n" for key, value in {"cpus_per_task": 1, **keys}.items())
        )
        return path


@contextmanager
def running_cluster(program):
    missing = [
        name
        for name in ("slurmctld", "slurmd", "sbatch", "munged")
        if not shutil.which(name, path="/usr/sbin:/usr/bin")
    ]
    if missing or os.geteuid() != 0:
        pytest.skip(f"the local Slurm needs {', '.join(missing) or 'root'}; see slurm/local-cluster")
    if subprocess.run(["unshare", "--net", "--pid", "--fork", "--mount-proc", "true"]).returncode != 0:
        pytest.skip("the local Slurm needs namespaces, which this machine does not allow")
    # The cluster lasts until its command's input is closed.
    command = [
        SCRIPT,
        "bash",
        "-c",
        "env | grep -E '^(SLURM_CONF|PMIX_MCA|OMPI_MCA|KSHOT_FAKE)' | xargs; cat",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        environment = process.stdout.readline().split()
        assert any(entry.startswith("SLURM_CONF=") for entry in environment), "the local Slurm did not start"
        yield Cluster(program, process.pid, environment)
