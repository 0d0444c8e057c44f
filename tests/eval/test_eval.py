"""kshot eval: other settings, other packs, and each class's accuracy."""

import json
import shutil

import h5py
import numpy as np
import pytest
from scipy import stats
from toy_data import NAMES, TINY, make_pack, result_of, write_glove


@pytest.fixture(scope="module")
def run(kshot, toy_pack, tmp_path_factory):
    run = tmp_path_factory.mktemp("eval") / "run"
    kshot("train", "protonet", "--data", toy_pack, "--out", run, *TINY)
    return run


def evaluate(kshot, run, *words):
    return json.loads(kshot("eval", run, "--json", "threads=1", *words).stdout)


def exported(kshot, run, path, *words):
    kshot("export", run, "--scores", "--out", path, "threads=1", *words)
    return h5py.File(path)


def test_the_exam_depends_on_its_own_seed_alone(kshot, toy_pack, run, tmp_path):
    kshot("train", "cooperate", "--data", toy_pack, "--out", tmp_path, *TINY, "seed=7", "episode.ways=6")
    own = result_of(run)["results"]
    assert evaluate(kshot, run)["results"] == own
    assert result_of(tmp_path)["results"][0]["episodes_hash"] == own[0]["episodes_hash"]
    assert evaluate(kshot, run, "eval.seed=1")["results"][0]["episodes_hash"] != own[0]["episodes_hash"]


def test_episodes_are_fair_draws_from_their_split(kshot, run, tmp_path):
    file = exported(kshot, run, tmp_path / "out.h5", "eval.episodes=3000", "eval.shots=[1,4]")
    labels, splits = file["labels"][:], file["splits"].asstr()[:]
    classes, support, queries = (file[f"4-shot/{name}"][:] for name in ("classes", "support", "queries"))
    images = np.concatenate([support, queries], -1)
    assert (labels[images] == classes[..., None]).all()
    assert set(splits[classes.ravel()]) == {"test"}
    assert (np.diff(np.sort(images.reshape(3000, -1))) > 0).all()
    assert np.array_equal(file["1-shot/queries"], queries)
    for drawn, choices in ((classes[:, 0], 6), (support[:, 0, 0], 72), (queries[:, -1, -1], 72)):
        counts = np.unique(drawn, return_counts=True)[1]
        assert len(counts) == choices
        assert stats.chisquare(counts).pvalue > 1e-3


def test_accuracy_interval_and_confusions_follow_from_the_logits(kshot, run, tmp_path):
    file = exported(kshot, run, tmp_path / "out.h5", "eval.episodes=200")
    score = evaluate(kshot, run, "--per-class", "eval.episodes=200")["results"][0]
    names = file["classes"].asstr()[:][file["1-shot/classes"][:]]
    given = np.take_along_axis(names[:, None], file["1-shot/logits"][:].argmax(-1), 2)
    accuracies = 100 * (given == names[..., None]).mean((1, 2))
    assert file["1-shot/accuracy"][:] == pytest.approx(accuracies)
    assert score["accuracy"] == pytest.approx(accuracies.mean())
    assert score["ci95"] == pytest.approx(stats.t.ppf(0.975, 199) * stats.sem(accuracies))
    assert len(score["classes"]) == 6
    for row in score["classes"]:
        answers = given[names == row["class"]].ravel()
        shares = {name: 100 * (answers == name).mean() for name in set(answers)}
        assert row["queries"] == len(answers)
        assert row["confusions"] | {row["class"]: row["accuracy"]} == pytest.approx(shares)


def test_every_episode_holds_the_named_classes(kshot, run, tmp_path):
    free = exported(kshot, run, tmp_path / "free.h5")
    wanted = free["classes"].asstr()[:][free["splits"].asstr()[:] == "test"][-2:]
    file = exported(kshot, run, tmp_path / "named.h5", f"eval.classes={', '.join(wanted)}")
    episodes = file["classes"].asstr()[:][file["1-shot/classes"][:]]
    assert all(set(wanted) < set(episode) and len(set(episode)) == 5 for episode in episodes)
    assert "'unicorn'" in kshot("eval", run, "eval.classes=unicorn", code=2).stderr


def test_another_pack_is_scored_and_both_preparations_recorded(kshot, run, tmp_path):
    pack = make_pack(kshot, tmp_path, words=False, names=[f"{name}s" for name in NAMES], size=20, seed=5)
    for command in (["eval"], ["export", "--features", "--out", tmp_path / "out.h5"]):
        message = kshot(*command, run, "--data", pack, code=2).stderr
        assert all(part in message for part in ("16×16", "20×20", "eval.allow_other_size"))
    result = evaluate(kshot, run, "--data", pack, "eval.allow_other_size=true")
    assert result["results"][0]["accuracy"] > 30
    assert result["trained_preparation"] != result["evaluated_preparation"]
    assert result["pack_hash"] != result_of(run)["pack_hash"]
    assert result["trained_parts"] == result_of(run)["pack_parts"]


def test_training_classes_are_not_scored_through_another_pack(kshot, run, tmp_path):
    pack = make_pack(kshot, tmp_path, "--split-seed", 3, words=False)
    assert "trained on a class of that name" in kshot("eval", run, "--data", pack, code=2).stderr
    assert evaluate(kshot, run, "--data", pack, "eval.allow_seen_classes=true")["settings"][
        "eval.allow_seen_classes"
    ]


def test_validation_classes_are_not_scored_as_test_classes(kshot, toy_pack, run, tmp_path):
    file = exported(kshot, run, tmp_path / "out.h5")
    classes, splits = file["classes"].asstr()[:], file["splits"].asstr()[:]
    (tmp_path / "lists").mkdir()
    for split, old in (("train", "train"), ("val", "test"), ("test", "val")):
        (tmp_path / f"lists/{split}.txt").write_text("\n".join(classes[splits == old]))
    kshot(
        "pack",
        "images",
        toy_pack.parent / "images",
        "--out",
        tmp_path / "pack",
        "--splits",
        tmp_path / "lists",
    )
    assert "was validated on" in kshot("eval", run, "--data", tmp_path / "pack", code=2).stderr


def test_a_pack_with_other_word_vectors_is_refused(kshot, toy_pack, tmp_path):
    kshot("train", "am3", "--data", toy_pack, "--out", tmp_path / "run", *TINY)
    pack = shutil.copytree(toy_pack, tmp_path / "pack")
    kshot("pack", "words", pack, "--glove", write_glove(tmp_path / "glove.txt", NAMES[::-1]), "--replace")
    assert "other vectors" in kshot("eval", tmp_path / "run", "--data", pack, code=2).stderr


def test_a_run_outlives_the_weights_that_it_started_from(kshot, toy_pack, run, tmp_path):
    shutil.copy(run / "best.safetensors", tmp_path / "start")
    kshot("train", "protonet", "--data", toy_pack, "--out", "run", *TINY, "backbone.init=start", cwd=tmp_path)
    (tmp_path / "start").rename(tmp_path / "moved")
    kshot("train", "protonet", "--data", toy_pack, "--out", "run", *TINY, "backbone.init=moved", cwd=tmp_path)
    (tmp_path / "moved").unlink()
    result = evaluate(kshot, tmp_path / "run")
    assert result["evaluation_identity"] == result_of(tmp_path / "run")["evaluation_identity"]
    assert result["outside_weights"]


@pytest.mark.parametrize("shots", [1, 9])
def test_few_images_get_an_interval_that_more_episodes_leave_wide(kshot, run, tmp_path, shots):
    """The 72 test images fill one episode that shares no image, or none beside it."""
    words = [f"eval.shots={shots}", f"eval.queries={12 - shots}", "eval.episodes=2000"]
    file = exported(kshot, run, tmp_path / "out.h5", *words)
    right = file[f"{shots}-shot/logits"][:].argmax(-1) == np.arange(5)[:, None]
    images = np.unique(file[f"{shots}-shot/queries"][:], return_inverse=True)[1].ravel()
    deviations = np.bincount(images, right.ravel() - right.mean()) / right.size
    expected = 100 * stats.t.ppf(0.975, 71) * np.sqrt(2 * (np.sum(deviations**2) + 2 / 72**2))
    score = evaluate(kshot, run, *words)["results"][0]
    assert score["over_images"] == {"images": 72, "ci95": pytest.approx(expected)}
    assert expected > 5 * score["ci95"]
    assert f"± {expected:.1f} (over 72 images)" in kshot("eval", run, "threads=1", *words).stdout


def test_enough_images_get_the_disjoint_interval_alone(kshot, run):
    words = ["eval.ways=2", "eval.queries=1"]
    score = evaluate(kshot, run, *words)["results"][0]
    assert "over_images" not in score
    assert f"± {score['disjoint']['ci95']:.1f} (over" in kshot("eval", run, "threads=1", *words).stdout


def test_only_eval_settings_can_change(kshot, run):
    assert "head.alpha was 1.0 and is now 3.0" in kshot("eval", run, "head.alpha=3", code=2).stderr


@pytest.mark.parametrize(
    "change", [{"accuracy": 1}, {"disjoint": {"episodes": 99, "accuracy": 1, "ci95": 1}}]
)
def test_a_stored_evaluation_that_differs_is_kept_until_rerun(kshot, run, tmp_path, change):
    copy, accuracy = shutil.copytree(run, tmp_path / "run"), result_of(run)["results"][0]["accuracy"]
    old = result_of(copy)
    old["results"][0] |= change
    del old["checksum"]
    for path in (copy / "result.json", copy / "evaluations" / f"{old['evaluation_identity']}.json"):
        path.write_text(json.dumps(old))
    assert "--rerun" in kshot("eval", copy, "threads=1").stderr
    kshot("eval", copy, "threads=1", "--rerun")
    assert result_of(copy)["results"][0]["accuracy"] == accuracy
    assert "--rerun" not in kshot("eval", copy, "threads=1").stderr
