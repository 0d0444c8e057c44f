"""Classes that a model has seen are not scored, whether it meets them by eval --data or by backbone.init."""

import json
import shutil

import pytest
from toy_data import TINY, TINY_FIT, make_pack, write_images

NEW = {split: [f"{split}{i}" for i in range(5)] for split in ("train", "val", "test")}


@pytest.fixture(scope="module")
def run(kshot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seen")
    pack = make_pack(kshot, folder, "--shard-mb", 1, words=False, images=20, size=48)
    kshot("train", "protonet", "--data", pack, "--out", folder / "run", *TINY, "train.steps=1")
    return folder / "run"


def seen(run, split):
    """The folders of the run's classes."""
    manifest = json.loads((run.parent / "pack/manifest.json").read_text())
    return [run.parent / "images" / name for name in manifest["splits"][split]]


@pytest.fixture
def fresh(tmp_path):
    """The folder of test classes of a dataset that shares nothing with the run's."""
    for seed, (split, names) in enumerate(NEW.items(), 1):
        write_images(tmp_path / "images" / split, names, images=20, size=48, seed=seed)
    return tmp_path / "images/test"


@pytest.fixture(params=["eval", "init", "init from a file"])
def score(request, kshot, run, fresh, tmp_path):
    def command(*words, code=0):
        kshot("pack", "images", fresh.parent, "--out", tmp_path / "pack")
        words = ["--data", tmp_path / "pack", *words]
        if request.param == "eval":
            return kshot("eval", run, "threads=1", *words, code=code)
        init = run if request.param == "init" else run / "best.safetensors"
        line = [
            "train",
            "protonet",
            "--out",
            tmp_path / "run",
            *TINY,
            "train.steps=1",
            f"backbone.init={init}",
        ]
        return kshot(*line, *words, code=code)

    return command


def test_an_id_in_another_letter_case_is_refused(run, fresh, score):
    (fresh / "test0").rename(fresh / seen(run, "train")[0].name.upper())
    assert "trained on a class of that name" in score(code=2).stderr


def test_seen_images_under_another_name_are_refused(run, fresh, score, tmp_path):
    """The last validation class lies in the pack's second shard."""
    for image in sorted(seen(run, "val")[-1].iterdir())[-3:]:
        shutil.copy(image, fresh / "test3")
    assert "has seen 3 of the 23 images of 'test3'" in score(code=2).stderr
    assert not (tmp_path / "run").exists()
    score("eval.allow_seen_classes=true")


@pytest.mark.parametrize(("copies", "code"), [(1, 0), (2, 2)])
def test_copies_may_be_a_hundredth_of_the_images(kshot, run, fresh, tmp_path, copies, code):
    for source, target in zip(seen(run, "train")[:copies], NEW["test"], strict=False):
        shutil.copy(min(source.iterdir()), fresh / target)
    shutil.copytree(seen(run, "test")[0], fresh / "never seen")
    kshot("pack", "images", fresh.parent, "--out", tmp_path / "pack")
    kshot("eval", run, "--data", tmp_path / "pack", "threads=1", code=code)


def test_a_run_remembers_what_its_initial_weights_saw(kshot, run, fresh, tmp_path):
    kshot("pack", "images", fresh.parent, "--out", tmp_path / "pack")
    second = tmp_path / "second"
    kshot(
        "train",
        "protonet",
        "--data",
        tmp_path / "pack",
        "--out",
        second,
        *TINY,
        "train.steps=1",
        f"backbone.init={run}",
    )
    (fresh / "test0").rename(fresh / seen(run, "train")[0].name)
    kshot("pack", "images", fresh.parent, "--out", tmp_path / "third")
    assert "trained on a class" in kshot("eval", second, "--data", tmp_path / "third", code=2).stderr


def test_a_frozen_backbone_keeps_its_image_size(kshot, run, fresh, tmp_path):
    kshot("pack", "images", fresh.parent, "--out", tmp_path / "pack", "--size", 16)
    line = [
        "train",
        "protonet",
        "--data",
        tmp_path / "pack",
        "--out",
        tmp_path / "run",
        f"backbone.init={run}",
    ]
    assert "48×48" in kshot(*line, *TINY_FIT, "backbone.frozen_stages=4", code=2).stderr
    assert "only class ids were checked" in kshot(*line, *TINY).stderr
