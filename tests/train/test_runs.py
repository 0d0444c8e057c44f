"""What train does with good input, bad input and folders that already hold something."""

import os
import re
import shutil
import subprocess
from contextlib import suppress

import numpy as np
import pytest
from toy_data import TINY, assert_same_run, checkpoint, make_pack, metrics_of, result_of


@pytest.fixture(scope="module")
def finished(kshot, toy_pack, tmp_path_factory):
    run = tmp_path_factory.mktemp("finished") / "run"
    kshot("train", "cooperate", "--data", toy_pack, "--out", run, *TINY, "eval.shots=[1,5]")
    return run


@pytest.fixture
def again(kshot, toy_pack, finished, tmp_path):
    """Runs the finished run's command on a copy of it, in tmp_path/run."""
    run = shutil.copytree(finished, tmp_path / "run")
    return lambda *words, code=0: kshot(
        "train", "cooperate", "--data", toy_pack, "--out", run, *TINY, "eval.shots=[1,5]", *words, code=code
    )


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_best_checkpoint_is_the_best_on_validation(finished):
    validations = [line for line in metrics_of(finished) if "validation" in line]
    best = max(validations, key=lambda line: line["accuracy"])
    result = result_of(finished)
    assert [line["step"] for line in validations] == [3, 6]
    assert int(checkpoint(finished / "best.safetensors")[1]["step"]) == result["best_step"] == best["step"]
    assert result["validation"] == best["validation"]
    assert [(score["split"], score["shots"]) for score in result["validation"]] == [("val", 1), ("val", 5)]
    assert [(score["split"], score["shots"]) for score in result["results"]] == [("test", 1), ("test", 5)]


def test_running_again_changes_nothing(again, finished, tmp_path):
    assert "is done" in again().stderr
    assert contents(tmp_path / "run") == contents(finished)


def test_another_run_is_never_overwritten_unasked(again, finished, tmp_path):
    assert "head.alpha was 2.0 and is now 5.0" in again("head.alpha=5", code=2).stderr
    assert contents(tmp_path / "run") == contents(finished)
    again("head.alpha=5", "--rerun")
    assert result_of(tmp_path / "run")["settings"]["head.alpha"] == 5


def test_new_eval_settings_need_no_training_and_no_last_checkpoint(again, finished, tmp_path):
    (tmp_path / "run/last.safetensors").unlink()
    again("eval.episodes=30")
    assert result_of(tmp_path / "run")["results"][0]["episodes"] == 30
    assert contents(finished / "evaluations").items() < contents(tmp_path / "run/evaluations").items()


@pytest.mark.parametrize("name", ["last.safetensors", "best.safetensors"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:]]
)
def test_a_damaged_checkpoint_is_named(again, tmp_path, name, damage):
    path = tmp_path / "run" / name
    path.write_bytes(damage(path.read_bytes()))
    assert f"{name} is damaged" in again(code=2).stderr


def test_a_users_own_files_are_left_alone(kshot, toy_pack, tmp_path):
    (tmp_path / "settings.toml").write_text("seed = 3\n")
    kshot("train", "protonet", "--data", toy_pack, "--out", tmp_path, "--rerun", *TINY, code=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["seed = 3\n"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cooperate head.alfa=2", "did you mean 'head.alpha'"),
        ("cooperate head.metric=cosinus", "cosine"),
        ("coperate", "'coperate'"),
        ("absent.toml", "absent.toml"),
        ("cooperate backbone.init=absent.pth", "absent.pth"),
        ("cooperate episode.shots=10", "need 13 images of each train class, but"),
        ("cooperate eval.shots=[1,10] --ranks 2", "need 13 images of each val class, but"),
        ("cooperate eval.ways=7", "need 7 classes"),
        ("cooperate eval.shots=[]", "one or more"),
        ("cooperate --ranks 3", "train.episodes_per_step is 2"),
        ("cooperate context.text=1", "kshot pack text"),
        ("cooperate context.objects=1", "kshot pack regions"),
        ("cooperate head.metric=matching", "words.enabled=false"),
        ("maml episode.ways=6", "eval.ways must equal"),
    ],
)
def test_bad_input_is_one_message_and_writes_nothing(kshot, toy_pack, tmp_path, words, message):
    recipe, *rest = words.split()
    done = kshot("train", recipe, "--data", toy_pack, "--out", tmp_path / "run", *TINY, *rest, code=2)
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "run").exists()


def test_divergence_is_a_failure_and_never_a_number(kshot, toy_pack, tmp_path):
    wild = ["optimizer.name=sgd", "optimizer.lr=1e30", "optimizer.clip=0"]
    assert (
        "diverged"
        in kshot("train", "protonet", "--data", toy_pack, "--out", tmp_path, *TINY, *wild, code=1).stderr
    )
    assert not (tmp_path / "result.json").exists()


def test_several_shards_train_like_one(kshot, tmp_path):
    weights = []
    for name, options in (("one", []), ("several", ["--shard-mb", 1])):
        pack = make_pack(kshot, tmp_path / name, *options, words=False, size=48)
        kshot("train", "protonet", "--data", pack, "--out", tmp_path / name / "run", *TINY, "train.steps=2")
        weights.append(
            checkpoint(tmp_path / name / "run/last.safetensors")[0]["backbone.block1.conv1.weight"]
        )
    assert len(list(pack.glob("images-*.h5"))) > 1
    assert np.array_equal(*weights)


def test_frozen_stages_keep_a_runs_weights_and_statistics(kshot, toy_pack, finished, tmp_path):
    kshot(
        "train",
        "protonet",
        "--data",
        toy_pack,
        "--out",
        tmp_path,
        *TINY,
        f"backbone.init={finished}",
        "backbone.frozen_stages=2",
    )
    before, after = checkpoint(finished / "best.safetensors")[0], checkpoint(tmp_path / "best.safetensors")[0]
    for name in (name for name in after if name.startswith("backbone.")):
        assert np.array_equal(before[name], after[name]) == ("block1" in name or "block2" in name), name
    assert not result_of(tmp_path)["outside_weights"]


def test_bf16_trains_and_is_recorded(kshot, toy_pack, tmp_path, device):
    kshot(
        "train",
        "cooperate",
        "--data",
        toy_pack,
        "--out",
        tmp_path,
        *TINY,
        "precision=bf16",
        f"device={device}",
    )
    assert (result_of(tmp_path)["precision"], result_of(tmp_path)["device"]) == ("bf16", device)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_bar_without_colour_and_under_no_color_no_escape(
    kshot, toy_pack, tmp_path, no_color
):
    ours, theirs = os.openpty()
    words = ["train", "protonet", "--data", toy_pack, "--out", tmp_path, *TINY, "train.steps=30"]
    with subprocess.Popen(
        [kshot.path, *words], stdout=theirs, stderr=theirs, env=os.environ | {"NO_COLOR": no_color}
    ):
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
    assert b"training [" in shown
    assert set(re.findall(rb"\033\[?[\d;]*.", shown)) == (set() if no_color else {b"\033[K"})


def test_an_old_evaluation_is_never_taken_for_a_new_models(again, tmp_path):
    for name in ("last.safetensors", "best.safetensors", "result.json"):
        (tmp_path / "run" / name).unlink()
    assert "no checkpoint" in again(code=2).stderr


PRETRAINED = ["pretrain.epochs=1", "pretrain.batch=32"]


@pytest.fixture(scope="module")
def with_pretraining(kshot, toy_pack, tmp_path_factory):
    run = tmp_path_factory.mktemp("pretrained") / "run"
    kshot("train", "protonet", "--data", toy_pack, "--out", run, *TINY, *PRETRAINED)
    return run


@pytest.fixture
def rerun(kshot, toy_pack, with_pretraining, tmp_path):
    """Replaces a copy of the pre-trained run, from within tmp_path."""
    shutil.copytree(with_pretraining, tmp_path / "run")
    line = ["train", "protonet", "--data", toy_pack, "--out", "run", "--rerun", *TINY, *PRETRAINED]
    return lambda *words, code=0: kshot(*line, *words, code=code, cwd=tmp_path)


@pytest.mark.parametrize(
    "words",
    [
        "backbone.init=run/",
        "backbone.init=link pretrain.epochs=0 pretrain.batch=128",
        "backbone.init=run/last.safetensors",
        "backbone.init=run/pretrain",
        "backbone.init=run/best.safetensors --only-pretrain",
        "backbone.init=run/metrics.jsonl",
        "pretrain.lr=0.5 --pretrained run/pretrain",
        "--pretrained run",
    ],
)
def test_a_rerun_with_a_bad_input_removes_nothing(rerun, with_pretraining, tmp_path, words):
    (tmp_path / "link").symlink_to("run")
    assert "has no effect" not in rerun(*words.split(), code=2).stderr
    assert contents(tmp_path / "run") == contents(with_pretraining)


@pytest.mark.parametrize(
    "words", ["head.alpha=3", "backbone.init=run/pretrain pretrain.epochs=0 pretrain.batch=128"]
)
def test_a_rerun_keeps_a_pretraining_that_it_need_not_replace(rerun, with_pretraining, tmp_path, words):
    rerun(*words.split())
    assert contents(tmp_path / "run/pretrain") == contents(with_pretraining / "pretrain")
    assert result_of(tmp_path / "run")["run_identity"] != result_of(with_pretraining)["run_identity"]


def test_a_rerun_replaces_a_pretraining_that_is_damaged_or_differs(rerun, with_pretraining, tmp_path):
    (tmp_path / "run/pretrain/best.safetensors").write_bytes(b"cut short")
    rerun()
    assert_same_run(tmp_path / "run", with_pretraining)
    rerun("pretrain.epochs=2")
    assert checkpoint(tmp_path / "run/pretrain/best.safetensors")[1]["step"] == "6"
