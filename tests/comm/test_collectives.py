"""2 and 4 ranks against one: by NCCL and with CUDA graphs on GPUs, which may be shared, or by MPI."""

import signal

import pytest
from interruptions import interrupt, kill_last_rank
from rank_checks import ONE_STEP, assert_close_checkpoints
from toy_data import TINY, assert_same_run, checkpoint, metrics_of, result_of

# The first pass runs as usual, the second is recorded, and the third is the first to be replayed.
THREE_STEPS = [*ONE_STEP, "train.steps=3", "optimizer.lr=1e-6", "train.log_every=1"]
LONGER = ["train.steps=40", "train.validate_every=4", "train.validation_episodes=2"]


@pytest.fixture(scope="module")
def collective(device):
    return "nccl" if device == "cuda" else "mpi"


@pytest.fixture(scope="module")
def words(toy_pack, device, collective):
    def of_run(run, ranks, *overrides):
        settings = ["train.episodes_per_step=4", f"device={device}", f"collective={collective}", *overrides]
        command = ["train", "cooperate", "--data", toy_pack, "--out", run, "--ranks", ranks, *TINY]
        return [str(word) for word in (*command, "cuda_graphs=true", "stall_seconds=120", *settings)]

    return of_run


@pytest.fixture(scope="module")
def one_rank(kshot, words, tmp_path_factory):
    run = tmp_path_factory.mktemp("one") / "run"
    kshot(*words(run, 1, *THREE_STEPS, "collective=auto"))
    return run


@pytest.mark.parametrize("ranks", [2, 4])
def test_steps_agree_with_one_rank_and_the_exit_is_clean(kshot, words, collective, one_rank, tmp_path, ranks):
    assert f"collective {collective}" in kshot(*words(tmp_path, ranks, *THREE_STEPS), timeout=100).stderr
    assert (result_of(tmp_path)["ranks"], result_of(tmp_path)["collective"]) == (ranks, collective)
    assert_close_checkpoints(tmp_path / "last.safetensors", one_rank / "last.safetensors")
    for step in range(3):
        assert metrics_of(tmp_path)[step] == pytest.approx(metrics_of(one_rank)[step], rel=1e-4)


@pytest.mark.parametrize("ranks", [2, 4])
def test_a_stop_and_a_killed_rank_lose_nothing(kshot, words, tmp_path, ranks):
    kshot(*words(tmp_path / "unbroken", ranks, *LONGER))
    for run, act, code in (
        (tmp_path / "stopped", lambda process: process.send_signal(signal.SIGUSR1), 75),
        (tmp_path / "killed", kill_last_rank, 1),
    ):
        assert interrupt(kshot, words(run, ranks, *LONGER), run / "last.safetensors", act)[0] == code
        step = int(checkpoint(run / "last.safetensors")[1]["step"])
        kshot(*words(run, ranks, *LONGER))
        assert result_of(run)["resumed_from"] == [step]
        assert_same_run(run, tmp_path / "unbroken")
