"""The context channels carry what is planted in them, and never a query's label."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from region_packs import image_ids
from toy_data import (
    NAMES,
    TINY,
    add_regions,
    make_pack,
    result_of,
    write_glove,
    write_images,
    write_texts,
)

PEARSON = [*TINY, "head.metric=pearson", "head.alpha=10", "context.hidden=32"]


def class_of(image):
    return Path(image).parent.name


@pytest.fixture(scope="module")
def planted(kshot, tmp_path_factory):
    """The pixels are noise. An image's regions and its caption are noisy copies of its class's."""
    folder = tmp_path_factory.mktemp("planted")
    pack = make_pack(kshot, folder, words=False, noise=5000)
    random = np.random.default_rng(0)
    ids = image_ids(pack)
    centres = {name: random.normal(size=24) for name in NAMES}
    add_regions(
        kshot,
        pack,
        [centres[class_of(one)] + random.normal(size=(random.integers(1, 5), 24)) / 2 for one in ids],
    )
    captions = {
        one: " ".join([class_of(one)] * random.integers(2, 6) + [random.choice(NAMES)]) for one in ids
    }
    kshot(
        "pack",
        "text",
        pack,
        "--glove",
        write_glove(folder / "glove.txt"),
        "--captions",
        write_texts(folder / "text.csv", captions),
    )
    return pack


@pytest.mark.parametrize(
    ("channel", "lowest", "highest"),
    [
        ("context.hidden=128", 12, 28),
        ("context.objects=1", 70, 100),
        ("context.semantics=1", 70, 100),
        ("context.text=1 context.query_text=true", 60, 100),
        ("context.text=1", 12, 28),
    ],
)
def test_a_channel_carries_its_planted_signal(kshot, planted, tmp_path, channel, lowest, highest):
    schedule = ["train.steps=40", "train.validate_every=40", "eval.episodes=200"]
    kshot("train", "protonet", "--data", planted, "--out", tmp_path, *PEARSON, *schedule, *channel.split())
    result = result_of(tmp_path)
    assert lowest <= result["results"][0]["accuracy"] <= highest
    assert result["outside_weights"] == ("objects" in channel or "semantics" in channel)


def pack_with_text(kshot, images, texts, subject):
    pack, glove = images.parent / "pack", write_glove(images.parent / "glove.txt")
    kshot("pack", "images", images, "--out", pack, "--splits", "8/6/6")
    kshot("pack", "words", pack, "--glove", glove)
    kshot(
        "pack",
        "text",
        pack,
        "--glove",
        glove,
        "--captions",
        write_texts(images.parent / "text.csv", texts, subject),
    )
    return pack


@pytest.mark.parametrize(
    ("subject", "query_text"), [("image", "true"), ("image", "false"), ("class", "false")]
)
def test_a_query_packed_under_another_class_gets_the_same_scores(kshot, tmp_path, subject, query_text):
    """Two queries of one episode swap classes, each with its caption, which names its true class."""
    images = write_images(tmp_path / "true/images")
    random = np.random.default_rng(0)
    subjects = (
        NAMES
        if subject == "class"
        else [str(path.relative_to(images)) for path in sorted(images.glob("*/*"))]
    )
    texts = {one: " ".join([one.split("/")[0], *random.choice(NAMES, 3)]) for one in subjects}
    run = tmp_path / "run"
    kshot(
        "train",
        "cooperate",
        "--data",
        pack_with_text(kshot, images, texts, subject),
        "--out",
        run,
        *PEARSON,
        "context.text=1",
        f"context.query_text={query_text}",
        "words.gate_input=word+query",
    )
    kshot("export", run, "--scores", "--out", tmp_path / "true.h5")
    true = h5py.File(tmp_path / "true.h5")

    one, other = true["ids"].asstr()[:][true["1-shot/queries"][0, :2, 0]]
    moved = shutil.copytree(images, tmp_path / "swapped/images")
    shutil.copy(images / one, moved / other)
    shutil.copy(images / other, moved / one)
    if subject == "image":
        texts[one], texts[other] = texts[other], texts[one]
    kshot(
        "export",
        run,
        "--scores",
        "--out",
        tmp_path / "swapped.h5",
        "--data",
        pack_with_text(kshot, moved, texts, subject),
    )

    before, after = (
        true["1-shot/logits"][0, :2, 0],
        h5py.File(tmp_path / "swapped.h5")["1-shot/logits"][0, :2, 0],
    )
    assert np.abs(before[0] - before[1]).max() > 0.01
    np.testing.assert_allclose(after[::-1], before, atol=1e-5)


def test_class_level_text_never_describes_a_query(kshot, planted, tmp_path):
    pack = pack_with_text(kshot, write_images(tmp_path / "images"), {name: name for name in NAMES}, "class")
    words = ["protonet", "--out", tmp_path / "run", *PEARSON, "context.text=1", "context.query_text=true"]
    assert "would tell a query its label" in kshot("train", "--data", pack, *words, code=2).stderr
    kshot("train", "--data", planted, *words)
    assert "would tell a query its label" in kshot("eval", tmp_path / "run", "--data", pack, code=2).stderr
