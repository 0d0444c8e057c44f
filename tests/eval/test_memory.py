"""What fits in a small memory, and what is said of what doesn't."""

import resource

import h5py
import numpy as np
import pytest
from scipy.special import expit
from toy_data import TINY, checkpoint, make_pack, write_images


def limited():
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))


@pytest.fixture(scope="module")
def large_images(kshot, tmp_path_factory):
    return make_pack(kshot, tmp_path_factory.mktemp("large"), "--size", 256, words=False)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("train.episodes_per_step=400", "train.episodes_per_step"),
        ("pretrain.epochs=1 pretrain.batch=96 backbone.name=resnet12", "pretrain.batch"),
        ("head.metric=relation head.hidden=16384", "smaller --size"),
    ],
)
def test_running_out_of_memory_is_one_line_with_a_remedy(kshot, large_images, tmp_path, words, advice):
    line = ["train", "protonet", "--data", large_images, "--out", tmp_path, *TINY, *words.split()]
    [message] = kshot(*line, code=1, preexec_fn=limited).stderr.splitlines()
    assert message.startswith("kshot: out of memory")
    assert advice in message


@pytest.fixture(scope="module")
def many_classes(kshot, tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    write_images(folder / "images", [f"c{i}" for i in range(410)], images=4)
    kshot("pack", "images", folder / "images", "--out", folder / "pack", "--splits", "5/5/400")
    return folder / "pack"


def test_many_ways_are_scored_in_chunks_that_change_no_logit(kshot, many_classes, tmp_path):
    """At once, the 1,200 queries would need 0.6 GB for each layer of the relation module."""
    run = tmp_path / "run"
    kshot("train", "protonet", "--data", many_classes, "--out", run, *TINY, "head.metric=relation")
    words = ["--scores", "--features", "--out", tmp_path / "out.h5", "eval.ways=400", "eval.episodes=2"]
    kshot("export", run, *words, "threads=1", preexec_fn=limited)
    file, weights = h5py.File(tmp_path / "out.h5"), checkpoint(run / "best.safetensors")[0]
    features = file["features"][:]

    def layer(name, values):
        return values @ weights[f"head.relation.{name}.weight"].T + weights[f"head.relation.{name}.bias"]

    for way in (0, 211, 399):
        support, query = (
            features[file["1-shot/support"][1, :, 0]],
            features[file["1-shot/queries"][1, way, 2]],
        )
        pairs = np.hstack([support, np.broadcast_to(query, support.shape)])
        expected = expit(layer("output", layer("hidden", pairs).clip(0)))[:, 0]
        np.testing.assert_allclose(file["1-shot/logits"][1, way, 2], expected, atol=1e-5)
