"""The rank count changes speed, not the experiment, and an error on one rank ends them all."""

import json
import shutil
import signal

import pytest
from rank_checks import ONE_STEP, assert_close_checkpoints
from toy_data import TINY, checkpoint, metrics_of, result_of


def test_one_step_agrees_on_1_2_and_3_ranks(kshot, toy_pack, tmp_path, device):
    """Neither the 5 episodes nor the 4 auxiliary groups divide evenly among 3 ranks."""
    runs = {ranks: tmp_path / str(ranks) for ranks in (1, 2, 3)}
    for ranks, run in runs.items():
        kshot(
            "train",
            "cooperate",
            "--data",
            toy_pack,
            "--out",
            run,
            "--ranks",
            ranks,
            *TINY,
            *ONE_STEP,
            f"device={device}",
        )
    kshot(
        "train",
        "cooperate",
        "--data",
        toy_pack,
        "--out",
        tmp_path / "idle",
        *TINY,
        *ONE_STEP,
        "optimizer.lr=0",
    )
    before, after = (checkpoint(run / "last.safetensors")[0] for run in (tmp_path / "idle", runs[1]))
    assert (before["classifier.bias"] != after["classifier.bias"]).any(), (
        "the auxiliary task sat this step out"
    )
    for ranks in (2, 3):
        assert_close_checkpoints(runs[ranks] / "last.safetensors", runs[1] / "last.safetensors")
        assert metrics_of(runs[ranks])[0] == pytest.approx(metrics_of(runs[1])[0], rel=1e-4)
        assert result_of(runs[ranks])["ranks"] == ranks
        assert (
            result_of(runs[ranks])["results"][0]["episodes_hash"]
            == result_of(runs[1])["results"][0]["episodes_hash"]
        )

    scores = [
        json.loads(
            kshot("eval", runs[1], "--json", "--ranks", ranks, "threads=1", "eval.episodes=300").stdout
        )
        for ranks in (1, 3)
    ]
    assert scores[0]["results"] == scores[1]["results"]


def test_pretraining_agrees_on_1_and_3_ranks(kshot, toy_pack, tmp_path):
    """One batch of all 96 images, in 2 groups, so one rank has nothing to do."""
    one_step = [
        word.replace("optimizer.name", "pretrain.optimizer").replace("optimizer.", "pretrain.")
        for word in ONE_STEP
    ]
    for ranks in (1, 3):
        kshot(
            "train",
            "protonet",
            "--data",
            toy_pack,
            "--out",
            tmp_path / str(ranks),
            "--ranks",
            ranks,
            "--only-pretrain",
            *TINY,
            *one_step,
            "pretrain.epochs=1",
            "pretrain.batch=96",
            "pretrain.group=48",
        )
    assert_close_checkpoints(tmp_path / "3/last.safetensors", tmp_path / "1/last.safetensors")


def test_an_error_on_the_root_is_one_message(kshot, toy_pack, tmp_path):
    pack = shutil.copytree(toy_pack, tmp_path / "pack")
    shard = pack / "images-00000.h5"
    damaged = bytearray(shard.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    shard.write_bytes(damaged)
    done = kshot("train", "protonet", "--data", pack, "--out", tmp_path / "run", "--ranks", 2, *TINY, code=2)
    assert done.stderr.count("images-00000.h5") == 1
    assert not (tmp_path / "run").exists()


def train_on_unlike_ranks(kshot, pack, folder, rank, line, *words, code):
    """One of two ranks first runs a line of shell, which may change $pack or $prefix."""
    wrapper = folder / "wrapper"
    wrapper.write_text(
        f'#!/bin/sh\npack="{pack}"\n[ "$OMPI_COMM_WORLD_RANK" != {rank} ] || {line}\n'
        f'exec $prefix "{kshot.path}" "$@" --data "$pack"\n'
    )
    wrapper.chmod(0o755)
    mpirun = type(kshot)(kshot.path.with_name("mpirun"))
    options = ["-n", 2, "--oversubscribe", "--allow-run-as-root", "--mca", "pml", "ob1"]
    return mpirun(*options, wrapper, "train", "protonet", "--out", folder / "run", *TINY, *words, code=code)


@pytest.mark.parametrize("rank", [0, 1])
def test_an_error_on_one_rank_ends_all(kshot, toy_pack, tmp_path, rank):
    done = train_on_unlike_ranks(kshot, toy_pack, tmp_path, rank, "pack=/no/such/pack", code=2)
    assert done.stderr.count("kshot: ") == 1
    assert "/no/such/pack" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.all_faults
def test_a_rank_that_stalls_before_it_joins_ends_the_job(kshot, toy_pack, tmp_path):
    done = train_on_unlike_ranks(kshot, toy_pack, tmp_path, 1, "kill -STOP $$", "stall_seconds=1", code=1)
    assert "stalled" in done.stderr


@pytest.mark.all_faults
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_a_rank_that_stalls_on_its_way_out_is_killed(kshot, toy_pack, tmp_path):
    line = "prefix='strace -o /dev/null -e trace=exit_group -e inject=exit_group:delay_enter=100s'"
    train_on_unlike_ranks(kshot, toy_pack, tmp_path, 1, line, "stall_seconds=5", code=128 + signal.SIGKILL)
    assert result_of(tmp_path / "run")["ranks"] == 2


def test_tasks_that_mpi_did_not_join_are_refused(kshot, toy_pack, tmp_path):
    done = kshot(
        "train",
        "protonet",
        "--data",
        toy_pack,
        "--out",
        tmp_path / "run",
        *TINY,
        env={"SLURM_STEP_NUM_TASKS": "2", "OMPI_MCA_pml": "ob1"},
        code=2,
    )
    assert "--mpi=pmix" in done.stderr
    assert not (tmp_path / "run").exists()
