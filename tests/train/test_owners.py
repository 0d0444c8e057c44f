"""A run records, hashes and accepts only the keys that it reads."""

import shutil

import pytest
import tomllib
from sweeps import report_of, sweep_words
from toy_data import TINY, TINY_FIT, checkpoint, metrics_of, result_of

PRETRAIN = ["pretrain.epochs=1", "pretrain.batch=64"]


@pytest.mark.parametrize(
    ("recipe", "setting", "reason"),
    [
        ("maml", "head.alpha=3", 'method is "maml"'),
        ("maml", "words.enabled=true", 'method is "maml"'),
        ("protonet", "maml.steps=2", 'method is "metric"'),
        ("protonet", "head.hidden=7", 'head.metric is "euclidean"'),
        ("protonet", "words.dropout=0.1", "words.enabled is false"),
        ("protonet", "pretrain.lr=1", "pretrain.epochs is 0"),
        ("protonet", "optimizer.cuts=0.5", 'optimizer.schedule is "one-cycle"'),
        ("protonet", "data.words=other", "uses no words"),
        ("relationnet", "head.alpha=3", "head.scaling is false"),
        ("best", "train.steps=5", "no episodes"),
        ("best", "words.hidden=5", 'method is "ridge"'),
        ("simpleshot", "words.enabled=true", "ridge.word_shots is 0"),
    ],
)
def test_an_idle_key_is_refused_with_the_reason(kshot, toy_pack, tmp_path, recipe, setting, reason):
    message = kshot("train", recipe, "--data", toy_pack, "--out", tmp_path / "run", setting, code=2).stderr
    assert f"{setting.split('=')[0]} has no effect" in message
    assert reason in message
    assert not (tmp_path / "run").exists()


def test_a_recipes_idle_keys_are_dropped_and_leave_the_run_the_same(kshot, toy_pack, tmp_path):
    words = ["--data", toy_pack, "--out", tmp_path / "run", *TINY, "maml.test_steps=1", "head.alpha=1"]
    kshot("train", "maml", *words)
    settings = result_of(tmp_path / "run")["settings"]
    assert {key.split(".")[0] for key in settings}.isdisjoint({"head", "words", "ridge", "context"})
    (tmp_path / "idle.toml").write_text('base = "maml"\nhead.alpha = 9\nwords.enabled = true\n')
    assert "training is done" in kshot("train", tmp_path / "idle.toml", *words).stderr
    copy = shutil.copy(tmp_path / "run/settings.toml", tmp_path / "copy.toml")
    assert "training is done" in kshot("train", copy, *words[:4]).stderr


def test_best_is_a_pretraining_and_a_fit_that_records_its_words(kshot, toy_pack, tmp_path):
    kshot("train", "best", "--data", toy_pack, "--out", tmp_path, *TINY_FIT, *PRETRAIN)
    result = result_of(tmp_path)
    assert result["settings"]["words.enabled"] is True
    assert "train.steps" not in result["settings"]
    assert [line.keys() for line in metrics_of(tmp_path)] == [{"step", "validation", "accuracy"}]
    assert not (tmp_path / "last.safetensors").exists()


def test_best_tunes_the_stages_that_are_not_frozen(kshot, toy_pack, tmp_path):
    kshot(
        "train", "best", "--data", toy_pack, "--out", tmp_path, *TINY, *PRETRAIN, "backbone.frozen_stages=3"
    )
    before, best, last = (
        checkpoint(tmp_path / f"{name}.safetensors")[0] for name in ("pretrain/best", "best", "last")
    )
    changed = {name for name in best if name.startswith("backbone.") and (best[name] != before[name]).any()}
    assert len(changed) == 5
    assert {name for name in last if name.startswith("backbone.")} == changed


def test_a_sweep_of_a_key_that_no_run_reads_is_refused(kshot, toy_pack, tmp_path):
    for text in ("grid.head.alpha = [1, 2]", "[set]\nhead.alpha = 2", "[variants.a]\nhead.alpha = 2"):
        message = kshot(*sweep_words(tmp_path, toy_pack, text, base="maml"), code=2).stderr
        assert 'head.alpha has no effect, since method is "maml"' in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("reference", ["protonet", "maml"])
def test_an_axis_multiplies_only_the_variants_that_read_it(kshot, toy_pack, tmp_path, reference):
    text = f"""reference = "{reference}"
        select = ["head.alpha"]
        grid.head.alpha = [1, 2, 3]
        [variants.protonet]
        [variants.maml]
        base = "maml"
        maml.test_steps = 1"""
    assert "4 runs" in kshot(*sweep_words(tmp_path, toy_pack, text, "train.steps=1")).stderr
    rows = report_of(kshot, tmp_path / "out")["rows"]
    assert [(row["variant"], row["settings"].get("head.alpha")) for row in rows] == [
        ("protonet", 1),
        ("protonet", 2),
        ("protonet", 3),
        ("maml", None),
    ]
    assert sum(row["winner_difference"] is not None for row in rows) == 1


def test_recipes_lists_what_ships_and_prints_what_a_run_would_read(kshot):
    recipes, sweeps = kshot("recipes").stdout.split("\n\n")
    assert "\n  simpleshot " in recipes
    assert "\n  cooperate-alpha " in sweeps
    best = tomllib.loads(kshot("recipes", "best-conv4").stdout)
    assert (best["backbone"]["name"], best["pretrain"]["batch"], best["words"]) == (
        "conv4",
        256,
        {"enabled": True},
    )
    assert "optimizer" not in best
    assert "grid" in tomllib.loads(kshot("recipes", "cooperate-alpha").stdout)
    assert "did you mean 'protonet'" in kshot("recipes", "protonets", code=2).stderr
