"""What a release stores: a pack with every part, runs at each stage, and a sweep.

After a release, `python tests/stored_files.py PROGRAM` adds that program's archive to tests/releases.
The archives that are there must never change.
"""

import shutil
import signal
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from conftest import Program
from interruptions import interrupt
from safetensors.numpy import save_file
from toy_data import NAMES, SMALL_AUXILIARY, TINY, add_regions, checkpoint, make_pack, write_texts

RELEASES = Path(__file__).parent / "releases"

SMALL = ["episode.ways=3", "eval.ways=3"]
PRETRAIN = ["pretrain.epochs=2", "pretrain.batch=16", "pretrain.group=8"]
COOPERATE = ["cooperate", "train.steps=12", "train.log_every=2", "conditioning.enabled=false"]
COOPERATE += ["head.hidden=4", "words.hidden=4", *SMALL_AUXILIARY]
CONDITIONED = ["conditioning.enabled=true", "conditioning.sites=last"]
RUNS = {
    "finished": COOPERATE,
    "half-trained": COOPERATE,
    "pretrained": ["contextual", *PRETRAIN, *CONDITIONED, "eval.shots=1,2", "context.hidden=4"],
}
SWEEP = """base = "protonet"
reference = "plain"
select = ["head.alpha"]
[variants.plain]
grid.head.alpha = [1, 4]
[variants.words]
words.enabled = true
"""


# Runs of the other methods, in an archive of their own. Their recipes have idle keys too.
METHOD_RECIPE = """base = "{base}"
backbone.name = "conv4"
backbone.init = "narrow.safetensors"
episode.ways = 3
episode.queries = 3
eval.ways = 3
eval.queries = 3
eval.episodes = 20
train.steps = 12
train.episodes_per_step = 2
train.validate_every = 3
train.validation_episodes = 4
train.log_every = 2
pretrain.batch = 16
pretrain.group = 8
threads = 1
device = "cpu"
"""
METHOD_RUNS = {
    "best": ["best.toml", "pretrain.epochs=2", "eval.shots=1,2"],
    "maml": ["maml.toml"],
    "half-trained-maml": ["maml.toml"],
}
METHOD_SWEEP = """base = "protonet.toml"
reference = "protonet"
grid.head.alpha = [1, 4]
[variants.protonet]
[variants.maml]
base = "maml.toml"
[variants.best]
base = "best.toml"
pretrain.epochs = 2
eval.shots = [1]
grid.head.alpha = [1]
grid.ridge.word_shots = [0, 3]
"""


def method_words(folder, run):
    recipe, *settings = METHOD_RUNS[run]
    return [
        "train",
        str(folder / recipe),
        "--data",
        str(folder / "pack"),
        "--out",
        str(folder / run),
        *settings,
    ]


def method_sweep_words(folder):
    return ["sweep", folder / "methods.toml", "--data", folder / "pack", "--out", folder / "methods"]


def shared_words(folder):
    return ["--data", folder / "pack", *TINY, *SMALL, f"backbone.init={folder / 'narrow.safetensors'}"]


def train_words(folder, run):
    recipe, *settings = RUNS[run]
    return [str(word) for word in ("train", recipe, "--out", folder / run, *shared_words(folder), *settings)]


def sweep_words(folder):
    return [
        "sweep",
        folder / "sweep.toml",
        "--out",
        folder / "sweep",
        *shared_words(folder),
        *PRETRAIN,
        "words.hidden=4",
    ]


def write_pack(kshot, folder, images=5):
    sources = folder / "sources"
    pack = make_pack(kshot, sources, images=images, noise=2)
    add_regions(kshot, pack, np.random.default_rng(0).integers(0, 4, (images * len(NAMES), 2, 3)))
    texts = {f"{name}/{name}{i:02}.png": f"{name} {NAMES[i]}" for name in NAMES for i in range(images)}
    captions = write_texts(sources / "captions.csv", texts)
    kshot("pack", "text", pack, "--glove", sources / "glove.txt", "--captions", captions)
    pack.rename(folder / "pack")
    shutil.rmtree(sources)


def write_narrow_weights(kshot, folder, channels=4):
    """All but a few channels are zero and stay so in training, so checkpoints compress to almost nothing."""
    kshot("train", "protonet", "--data", folder / "pack", "--out", folder / "wide", *TINY, *SMALL)
    weights = checkpoint(folder / "wide/best.safetensors")[0]
    weights = {name: tensor for name, tensor in weights.items() if name.startswith("backbone.")}
    for tensor in weights.values():
        tensor[channels:] = 0
        if tensor.ndim == 4:
            tensor[:, channels:] = 0
    save_file(weights, folder / "narrow.safetensors")
    shutil.rmtree(folder / "wide")


def train_half_way(kshot, words, run):
    last = run / "last.safetensors"
    assert interrupt(kshot, words, last, lambda process: process.send_signal(signal.SIGUSR1))[0] == 75


def write_method_files(kshot, folder):
    for name, base in (("best", "best-conv4"), ("maml", "maml"), ("protonet", "protonet")):
        (folder / f"{name}.toml").write_text(METHOD_RECIPE.format(base=base))
    for run in ("best", "maml"):
        kshot(*method_words(folder, run))
        kshot("export", folder / run, "--scores", "--out", folder / f"{run}.h5")
    train_half_way(kshot, method_words(folder, "half-trained-maml"), folder / "half-trained-maml")
    (folder / "methods.toml").write_text(METHOD_SWEEP)
    kshot(*method_sweep_words(folder))
    (folder / "methods.json").write_text(kshot("collect", folder / "methods", "--format", "json").stdout)


def write_stored_files(kshot, folder):
    write_pack(kshot, folder)
    write_narrow_weights(kshot, folder)
    for run in ("finished", "pretrained"):
        kshot(*train_words(folder, run))
        kshot("export", folder / run, "--scores", "--out", folder / f"{run}.h5")
    (folder / "pretrained/last.safetensors").unlink()
    train_half_way(kshot, train_words(folder, "half-trained"), folder / "half-trained")
    (folder / "sweep.toml").write_text(SWEEP)
    kshot(*sweep_words(folder))
    (folder / "report.json").write_text(kshot("collect", folder / "sweep", "--format", "json").stdout)


def add_archive(kshot, path, write, folder):
    """Archives what `write` adds to `folder`. An archive that exists is unpacked there instead."""
    if path.exists():
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
        return
    before = set(folder.iterdir())
    write(kshot, folder)
    shutil.rmtree(*folder.glob("*/jobs/program-*"))
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "x:xz") as archive:
        for entry in sorted(set(folder.iterdir()) - before):
            archive.add(entry, entry.name)


def add_release(kshot):
    name = f"{kshot('--version').stdout.split()[1]}.tar.xz"
    with tempfile.TemporaryDirectory() as folder:
        add_archive(kshot, RELEASES / name, write_stored_files, Path(folder))
        add_archive(kshot, RELEASES / "methods" / name, write_method_files, Path(folder))


if __name__ == "__main__":
    add_release(Program(Path(sys.argv[1]).resolve()))
