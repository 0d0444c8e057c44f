"""What must hold for every method. Each check takes a program and a method's name."""

import re
import signal

import numpy as np
from interruptions import interrupt
from PIL import Image
from toy_data import TINY, checkpoint, metrics_of, result_of, write_recipe

# How a method's backbone gets its weights. With some methods, a frozen one leaves only a fit.
REGIMES = {
    "tuned": [],
    "frozen": ["pretrain.epochs=6", "backbone.frozen_stages=4"],
}
SHARED = [*TINY, "pretrain.batch=32", "pretrain.group=16", "augment.crop=false", "augment.flip=false"]
SHARED += ["maml.steps=1", "maml.test_steps=3", "maml.lr=0.3", "maml.second_order=false"]


def methods_of(kshot):
    return re.search(r"^  method = .*\n.*\((.*)\)", kshot("train", "--help").stdout, re.MULTILINE)[1].split(
        " | "
    )


def make_planted_pack(kshot, folder):
    """Only the green channel tells the class. The other two vary more, and mislead an untrained network."""
    random = np.random.default_rng(0)
    for label in range(60):
        (folder / f"images/{label}").mkdir(parents=True)
        green = random.uniform(88, 168, (2, 2))
        for i in range(12):
            cells = random.uniform(0, 255, (2, 2, 3))
            cells[..., 1] = green + random.normal(0, 2, green.shape)
            pixels = np.kron(cells, np.ones((8, 8, 1))).astype(np.uint8)
            Image.fromarray(pixels).save(folder / f"images/{label}/{i}.png")
    kshot("pack", "images", folder / "images", "--out", folder / "pack", "--splits", "40/10/10")
    return folder / "pack"


def train_words(pack, run, method, regime, *settings):
    recipe = write_recipe(
        run.with_suffix(".toml"), "protonet", f"method={method}", *SHARED, *REGIMES[regime], *settings
    )
    return ["train", str(recipe), "--data", str(pack), "--out", str(run)]


def check_learning(kshot, pack, folder, method, regime):
    scored = ["episode.shots=3", "eval.split=val", "eval.episodes=100"]
    runs = {
        "trained": ["train.steps=150", "train.validate_every=150"],
        "untrained": ["train.steps=30", "train.validate_every=30", "optimizer.lr=0", "pretrain.lr=0"],
    }
    for name, settings in runs.items():
        kshot(*train_words(pack, folder / name, method, regime, *scored, *settings))
    trained, untrained = (result_of(folder / name)["results"][0]["accuracy"] for name in runs)
    assert trained > max(50, untrained + 15)


def check_ranks(kshot, pack, folder, method, regime):
    """SGD, since Adam would magnify the rounding of a gradient that is nearly zero."""
    short = ["train.steps=1", "train.episodes_per_step=3", "optimizer.name=sgd", "optimizer.schedule=cosine"]
    short += [
        "pretrain.optimizer=sgd",
        "pretrain.schedule=cosine",
        "pretrain.batch=480",
        "pretrain.group=160",
    ]
    short += ["pretrain.epochs=1"] if regime == "frozen" else []
    for ranks in (1, 2):
        kshot(*train_words(pack, folder / str(ranks), method, regime, *short), "--ranks", ranks)
    one, two = (checkpoint(folder / f"{ranks}/best.safetensors")[0] for ranks in (1, 2))
    assert one.keys() == two.keys()
    for name, tensor in one.items():
        assert np.linalg.norm(two[name] - tensor) <= 1e-4 * np.linalg.norm(tensor) + 1e-7, name
    one, two = (result_of(folder / str(ranks))["results"][0] for ranks in (1, 2))
    assert one["episodes_hash"] == two["episodes_hash"]
    assert abs(one["accuracy"] - two["accuracy"]) < 0.5


def check_resuming(kshot, pack, folder, method, regime):
    """It is stopped at the first checkpoint of each phase that takes steps."""

    def words(run):
        return train_words(pack, folder / run, method, regime, "train.steps=40", "train.validate_every=4")

    kshot(*words("unbroken"))
    lasts = sorted((folder / "unbroken").rglob("last.safetensors"), key=lambda path: path.stat().st_mtime_ns)
    assert lasts
    for last in lasts:
        watched = folder / "broken" / last.relative_to(folder / "unbroken")
        assert (
            interrupt(kshot, words("broken"), watched, lambda process: process.send_signal(signal.SIGTERM))[0]
            == 75
        )
    assert "resuming" in kshot(*words("broken")).stderr
    for best in (folder / "unbroken").rglob("best.safetensors"):
        other = folder / "broken" / best.relative_to(folder / "unbroken")
        tensors, expected = checkpoint(other)[0], checkpoint(best)[0]
        assert {name: tensor.tobytes() for name, tensor in tensors.items()} == {
            name: tensor.tobytes() for name, tensor in expected.items()
        }
        assert metrics_of(other.parent) == metrics_of(best.parent)
    assert result_of(folder / "broken")["results"] == result_of(folder / "unbroken")["results"]


CHECKS = [check_learning, check_ranks, check_resuming]
