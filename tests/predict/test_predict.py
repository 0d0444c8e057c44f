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


def test_classes_may_have_any_number_of_examples(kshot, folder, protonet, tmp_path):
    """600 queries take more than one batch."""
    rows, ids = [0, 5, 6, 7, 8, 10, 11], protonet["ids"].asstr()[:]
    support = copy_support(folder, ids[rows], tmp_path)
    found = predictions(kshot, folder / "protonet", "--support", support, *[folder / "images"] * 6)
    features, method = torch.from_numpy(protonet["features"][:]), PrototypicalNetworks(use_softmax=True)
    method.process_support_set(features[rows], torch.from_numpy(protonet["labels"][rows]))
    expected = {
        folder / "images" / image: scores for image, scores in zip(ids, method(features).numpy(), strict=True)
    }
    assert len(found) == 600
    for one in found:
        scores = [one["scores"][name] for name in protonet["classes"].asstr()[:3]]
        np.testing.assert_allclose(scores, expected[Path(one["image"])], atol=1e-4)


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
