"""How ranks are started and watched."""

import os
import shlex
import shutil

import pytest
from toy_data import TINY, result_of


def test_nccl_is_refused_on_the_cpu(kshot, toy_pack, tmp_path):
    done = kshot("train", "protonet", "--data", toy_pack, "--out", tmp_path, *TINY, "collective=nccl", code=2)
    assert "needs GPUs" in done.stderr


def test_one_rank_is_watched_too(kshot, toy_pack, tmp_path):
    """Opening a pipe that nobody writes to hangs, as a lost file server would."""
    pack = shutil.copytree(toy_pack, tmp_path / "pack")
    words = ["train", "protonet", "--data", pack, "--out", tmp_path / "run", *TINY]
    (tmp_path / "run").mkdir()
    (tmp_path / "run/.claim-1").mkdir()
    os.mkfifo(tmp_path / "run/.claim-1/holder.json")
    assert "kshot: machine fault: " in kshot(*words, "stall_seconds=1", code=1, timeout=60).stderr


def test_one_rank_that_works_for_longer_than_the_limit_is_left_alone(kshot, toy_pack, tmp_path):
    words = ["train", "protonet", "--data", toy_pack, "--out", tmp_path, *TINY, "stall_seconds=3"]
    kshot(*words, "train.steps=400", "train.validate_every=400")
    assert result_of(tmp_path)["best_step"] == 400


@pytest.mark.parametrize("step", ["--ntasks=1", "--nodes=2 --ntasks=4 --mpi=pmix"])
def test_ranks_start_in_an_interactive_shell(cluster, toy_pack, tmp_path, step):
    train = [
        cluster.kshot.path,
        "train",
        "protonet",
        "--data",
        toy_pack,
        "--out",
        tmp_path,
        "--ranks",
        2,
        *TINY,
    ]
    # Only the first task has the terminal. The others' shells end at once, for want of input.
    typed = shlex.quote(f"[[ -t 0 ]] || exit 0; {shlex.join(map(str, train))}; exit $?")
    # srun --pty needs a terminal.
    cluster.run("timeout", 120, "script", "-qec", f"srun {step} --pty bash -c {typed}", os.devnull)
    assert result_of(tmp_path)["ranks"] == 2
    assert result_of(tmp_path)["job"]


def test_a_checkpoint_of_over_2_gib_reaches_every_rank(kshot):
    mpirun = type(kshot)(kshot.path.with_name("mpirun"))
    options = ["-n", 2, "--oversubscribe", "--allow-run-as-root", "--mca", "pml", "ob1"]
    printed = mpirun(
        *options, "--mca", "btl", "self,sm", kshot.path.with_name("test_comm"), "--gtest_color=no"
    ).stdout
    assert printed.count("[  PASSED  ] 1 test.") == 2
