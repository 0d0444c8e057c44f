"""Stops a running kshot part of the way through."""

import os
import signal
import subprocess
import time
from pathlib import Path


def descendants(pid):
    children = [
        int(child)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]
    return children + [one for child in children for one in descendants(child)]


def interrupt(kshot, words, watched, act):
    """Calls act(process) once the checkpoint `watched` exists, and returns the exit code and stderr."""
    with subprocess.Popen([kshot.path, *words], stderr=subprocess.PIPE, text=True) as process:
        while not watched.exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)
        act(process)
        stderr = process.communicate(timeout=120)[1]
        return process.returncode, stderr


def kill_last_rank(process):
    os.kill([process.pid, *descendants(process.pid)][-1], signal.SIGKILL)


def stall_last_rank(process):
    os.kill(descendants(process.pid)[-1], signal.SIGSTOP)
