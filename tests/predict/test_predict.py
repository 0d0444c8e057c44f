"""kshot predict, on loose files."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import seeded_detector
import torch
from easyfsl.methods import PrototypicalNetworks
from region_packs import image_ids
from scipy.spatial.distance import cdist
from scipy.special import softmax
from toy_data import NAMES, TINY, make_pack, write_glove, write_texts

EVERY_PART = ["context.objects=0.25", "context.semantics=0.5", "context.text=1", "context.hidden=16"]


@pytest.fixture(scope="module")
def folder(kshot, tmp_path_factory):
    """Images of 24 px, and a pack of them at 16 px with every part."""
    folder = tmp_path_factory.mktemp("predict")
    pack = make_pack(kshot, folder, "--size", 16, size=24, images=5)
    random = np.random.default_rng(0)
    captions = {image: " ".join(random.choice(NAMES, random.integers(1, 6))) for image in image_ids(pack)}
    kshot(
        "pack",
        "text",
        pack,
        "--glove",
        folder / "glove.txt",
        "--captions",
        write_texts(folder / "text.csv", captions),
    )
    picture = torch.rand(3, 64, 64, generator=torch.Generator().manual_seed(0))
    torch.save(
        seeded_detector.seeded(1, picture, min_size=32, boxes=3, classes=6).state_dict(),
        folder / "detector.pth",
    )
    kshot("pack", "regions", pack, "--detector", folder / "detector.pth", "--min-size", 32, "--boxes", 3)
    return folder


def train(kshot, folder, run, recipe, *overrides):
    kshot("train", recipe, "--data", folder / "pack", "--out", run, *TINY, "episode.shots=2", *overrides)
    kshot("export", run, "--scores", "--features", "--out", run / "out.h5", "threads=1")
    return h5py.File(run / "out.h5")


def copy_support(folder, ids, support):
    for image in ids:
        (support / image).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "images" / image, support / image)
    return support


def predictions(kshot, *words):
    return json.loads(kshot("predict", *words, "--json").stdout)["predictions"]


@pytest.mark.parametrize("overrides", [[], EVERY_PART, [*EVERY_PART, "context.query_text=true"]])
def test_agrees_with_eval_on_the_same_episode(kshot, folder, tmp_path, overrides):
    file = train(kshot, folder, tmp_path / "run", "cooperate", *overrides)
    ids, classes = file["ids"].asstr()[:], file["classes"].asstr()[:][file["2-shot/classes"][0]]
    support = copy_support(folder, ids[file["2-shot/support"][0].ravel()], tmp_path / "support")
    queries = [folder / "images" / image for image in ids[file["2-shot/queries"][0].ravel()]]
    files = [
        "--glove",
        folder / "glove.txt",
        "--captions",
        folder / "text.csv",
        "--detector",
        folder / "detector.pth",
    ]
    found = predictions(kshot, tmp_path / "run", "--support", support, *queries, *files)
    expected = softmax(file["2-shot/logits"][0].reshape(-1, 5), 1)
    assert [Path(one["image"]) for one in found] == queries
    assert [one["label"] for one in found] == list(classes[expected.argmax(1)])
    np.testing.assert_allclose(
        [[one["scores"][name] for name in classes] for one in found], expected, atol=1e-4
    )


@pytest.fixture(scope="module")
def protonet(kshot, folder):
    return train(kshot, folder, folder / "protonet", "protonet")


def scores_of(found, classes):
    return np.array([[one["scores"][name] for name in classes] for one in found])


def test_equal_counts_agree_with_easyfsl(kshot, folder, protonet, tmp_path):
    """1,200 queries take more than one batch."""
    rows, ids = [0, 1, 5, 7, 10, 11], protonet["ids"].asstr()[:]
    support = copy_support(folder, ids[rows], tmp_path)
    found = predictions(kshot, folder / "protonet", "--support", support, *[folder / "images"] * 12)
    features, method = torch.from_numpy(protonet["features"][:]), PrototypicalNetworks(use_softmax=True)
    method.process_support_set(features[rows], torch.from_numpy(protonet["labels"][rows]))
    expected = dict(zip((folder / "images" / image for image in ids), method(features).numpy(), strict=True))
    assert len(found) == 1200
    np.testing.assert_allclose(
        scores_of(found, protonet["classes"].asstr()[:3]),
        [expected[Path(one["image"])] for one in found],
        atol=1e-4,
    )


def test_beside_a_class_of_one_example_each_example_counts_alone(kshot, folder, protonet, tmp_path):
    rows, ids = [[0], [5, 6, 7, 8], [10, 11, 12]], protonet["ids"].asstr()[:]
    support = copy_support(folder, ids[np.concatenate(rows)], tmp_path)
    found = predictions(
        kshot, folder / "protonet", "--support", support, *(folder / "images" / one for one in ids[20:])
    )
    features = protonet["features"][:]
    logits = np.stack([-cdist(features[20:], features[own]).mean(1) for own in rows], 1)
    np.testing.assert_allclose(
        scores_of(found, protonet["classes"].asstr()[:3]), softmax(logits, 1), atol=1e-4
    )


@pytest.mark.parametrize(
    "model", ["protonet", "matchingnet", "relationnet", "maml", "tadam", "protonet method=ridge"]
)
def test_repeating_a_classs_example_changes_no_score(kshot, folder, tmp_path, model):
    run, ids = tmp_path / "run", [f"{name}/{name}00.png" for name in NAMES[:5]]
    recipe, *overrides = model.split()
    kshot("train", recipe, "--data", folder / "pack", "--out", run, *TINY, "train.steps=1", *overrides)
    support = copy_support(folder, ids, tmp_path / "support")
    before = predictions(kshot, run, "--support", support, folder / "images/owl")
    for copy in range(3):
        shutil.copy(support / ids[0], support / f"ant/{copy}.png")
    after = predictions(kshot, run, "--support", support, folder / "images/owl")
    np.testing.assert_allclose(scores_of(after, NAMES[:5]), scores_of(before, NAMES[:5]), atol=1e-5)


def test_the_classes_are_the_folders_whatever_lies_below_them(kshot, folder, protonet, tmp_path):
    places = {"train": ["a/b/c", ""], "test": ["images", "images"], "dog 1": ["val", "2024"]}
    for (label, below), name in zip(places.items(), NAMES, strict=False):
        for i, place in enumerate(below):
            for target in (tmp_path / "flat" / label, tmp_path / "deep" / label / place):
                target.mkdir(parents=True, exist_ok=True)
                shutil.copy(folder / f"images/{name}/{name}0{i}.png", target)
    (tmp_path / "deep/.ipynb_checkpoints").mkdir()
    (tmp_path / "deep/test/notes.txt").write_text("from the garden")
    archive = shutil.make_archive(tmp_path / "deep", "zip", tmp_path, "deep")
    flat, *others = (
        predictions(kshot, folder / "protonet", "--support", support, folder / "images/owl")
        for support in (tmp_path / "flat", tmp_path / "deep", archive)
    )
    for found in others:
        assert found[0]["scores"].keys() == places.keys()
        np.testing.assert_allclose(scores_of(found, places), scores_of(flat, places), atol=1e-5)


def test_skip_bad_labels_the_images_that_can_be_read(kshot, folder, protonet, tmp_path):
    support = copy_support(folder, ["ant/ant00.png", "bee/bee00.png"], tmp_path / "support")
    queries = shutil.copytree(folder / "images/owl", tmp_path / "queries")
    words = ["predict", folder / "protonet", "--support", support, queries, "--json"]
    clean = json.loads(kshot(*words).stdout)
    bad = [support / "ant/a.jpg", queries / "owl02b.png"]
    for path in bad:
        path.write_bytes(b"")
    message = kshot(*words, code=2).stderr
    assert all(str(each) in message for each in (*bad, "--skip-bad"))
    assert json.loads(kshot(*words, "--skip-bad").stdout) == clean | {"skipped": list(map(str, bad))}
    (support / "ant/ant00.png").unlink()
    assert "ant has no image" in kshot(*words, "--skip-bad", code=2).stderr


def test_matching_favours_no_class_for_its_number_of_examples(kshot, folder, tmp_path):
    train(kshot, folder, tmp_path / "run", "matchingnet")
    for name in ("many/1", "many/2", "many/3", "one/1"):
        (tmp_path / "support" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / "images/ant/ant00.png", tmp_path / "support" / f"{name}.png")
    query = folder / "images/ant/ant01.png"
    [found] = predictions(kshot, tmp_path / "run", "--support", tmp_path / "support", query)
    assert found["scores"] == pytest.approx({"many": 0.5, "one": 0.5}, abs=1e-4)


def test_bad_input_is_named(kshot, folder, protonet, tmp_path):
    def error(run, support, *words):
        done = kshot("predict", run, "--support", support, *words, code=2)
        assert not done.stdout
        return done.stderr

    images, query = folder / "images", folder / "images/ant/ant00.png"
    (tmp_path / "broken.png").write_bytes(query.read_bytes()[:100])
    assert "broken.png" in error(folder / "protonet", images, query, tmp_path / "broken.png")
    assert "absent.png" in error(folder / "protonet", images, tmp_path / "absent.png")
    assert "two or more classes" in error(
        folder / "protonet", copy_support(folder, ["ant/ant00.png"], tmp_path / "one"), query
    )

    train(kshot, folder, tmp_path / "am3", "am3")
    assert "needs --glove" in error(tmp_path / "am3", images, query)
    other = write_glove(tmp_path / "other.txt", NAMES[::-1])
    assert "other word vectors" in error(tmp_path / "am3", images, query, "--glove", other)
    for name in ("n01", "n02"):
        shutil.copytree(images / "ant", tmp_path / "unnamed" / name)
    assert "knows no word" in error(
        tmp_path / "am3", tmp_path / "unnamed", query, "--glove", folder / "glove.txt"
    )
