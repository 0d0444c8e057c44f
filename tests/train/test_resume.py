"""A run that is stopped or killed, and started again, equals an unbroken one bit for bit."""

import shutil
import signal

import pytest
from interruptions import interrupt, kill_last_rank, stall_last_rank
from toy_data import TINY, assert_same_run, checkpoint, result_of

LONGER = [*TINY, "train.steps=60", "train.validate_every=7", "train.log_every=5", "train.episodes_per_step=3"]


def train_words(pack, run, ranks, *overrides):
    return [
        str(word)
        for word in (
            "train",
            "cooperate",
            "--data",
            pack,
            "--out",
            run,
            "--ranks",
            ranks,
            *LONGER,
            *overrides,
        )
    ]


@pytest.mark.parametrize(("ranks", "extra"), [(1, "threads=2"), (2, "auxiliary.mode=separate")])
def test_a_broken_run_equals_an_unbroken_one(kshot, toy_pack, tmp_path, device, ranks, extra):
    def words(run):
        return train_words(toy_pack, tmp_path / run, ranks, extra, f"device={device}")

    kshot(*words("unbroken"))
    for run, act, codes in (
        ("killed", kill_last_rank, (-signal.SIGKILL, 1)),
        ("stopped", lambda process: process.send_signal(signal.SIGUSR1), (75,)),
    ):
        last = tmp_path / run / "last.safetensors"
        assert interrupt(kshot, words(run), last, act)[0] in codes
        step = int(checkpoint(last)[1]["step"])
        assert 0 < step < 60
        assert f"from step {step}" in kshot(*words(run)).stderr
        assert result_of(tmp_path / run)["resumed_from"] == [step]
        assert_same_run(tmp_path / run, tmp_path / "unbroken")


def test_pretraining_resumes_exactly(kshot, toy_pack, tmp_path):
    def words(run):
        return train_words(
            toy_pack, tmp_path / run, 1, "train.steps=3", "pretrain.epochs=40", "pretrain.batch=32"
        )

    kshot(*words("unbroken"))
    interrupt(kshot, words("killed"), tmp_path / "killed/pretrain/last.safetensors", kill_last_rank)
    assert "resuming pre-training" in kshot(*words("killed")).stderr
    assert_same_run(tmp_path / "killed", tmp_path / "unbroken")


def test_a_stalled_rank_ends_the_job_and_another_rank_count_carries_on(kshot, toy_pack, tmp_path):
    run = tmp_path / "run"
    code, stderr = interrupt(
        kshot,
        train_words(toy_pack, run, 2, "stall_seconds=5"),
        run / "last.safetensors",
        stall_last_rank,
    )
    assert code == 1
    assert "stalled" in stderr
    kshot(*train_words(toy_pack, run, 1))
    assert result_of(run)["ranks"] == 1


def test_a_second_writer_is_refused(kshot, toy_pack, tmp_path):
    words = train_words(toy_pack, tmp_path / "run", 1, "train.steps=100000")

    def try_again(process):
        try:
            assert str(process.pid) in kshot(*words, code=2).stderr
        finally:
            process.terminate()

    assert interrupt(kshot, words, tmp_path / "run/last.safetensors", try_again)[0] == 75


def test_a_kill_between_the_last_checkpoint_and_the_best_loses_nothing(kshot, toy_pack, tmp_path):
    def words(run):
        return train_words(toy_pack, tmp_path / run, 1, "train.steps=3")

    kshot(*words("unbroken"))
    run = shutil.copytree(tmp_path / "unbroken", tmp_path / "killed")
    shutil.rmtree(run / "evaluations")
    (run / "result.json").unlink()
    (run / "best.safetensors").unlink()
    kshot(*words("killed"))
    assert_same_run(run, tmp_path / "unbroken")


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_replaying_a_graph_equals_launching_each_kernel(kshot, toy_pack, tmp_path, device):
    extra = ["backbone.name=resnet12", "pretrain.epochs=2", "pretrain.batch=32", "pretrain.rotation=1"]
    for graphs in ("true", "false"):
        kshot(
            *train_words(toy_pack, tmp_path / graphs, 1, *extra, f"device={device}", f"cuda_graphs={graphs}")
        )
    replayed, launched = (
        checkpoint(tmp_path / graphs / "last.safetensors")[0] for graphs in ("true", "false")
    )
    assert [name for name in replayed if (replayed[name] != launched[name]).any()] == []
