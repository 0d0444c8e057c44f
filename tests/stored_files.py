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
from toy_data import NAMES, TINY, add_regions, checkpoint, make_pack, write_texts

RELEASES = Path(__file__).parent / "releases"

SMALL = ["episode.ways=3", "eval.ways=3", "head.hidden=4", "words.hidden=4", "context.hidden=4"]
PRETRAIN = ["pretrain.epochs=2", "pretrain.batch=16", "pretrain.group=8"]
COOPERATE = ["cooperate", "train.steps=12", "train.log_every=2", "conditioning.enabled=false"]
CONDITIONED = ["conditioning.enabled=true", "conditioning.sites=last"]
RUNS = {
    "finished": COOPERATE,
    "half-trained": COOPERATE,
    "pretrained": ["contextual", *PRETRAIN, *CONDITIONED, "eval.shots=1,2"],
}
SWEEP = """base = "protonet"
reference = "plain"
select = ["head.alpha"]
[variants.plain]
grid.head.alpha = [1, 4]
[variants.words]
words.enabled = true
"""


def shared_words(folder):
    return ["--data", folder / "pack", *TINY, *SMALL, f"backbone.init={folder / 'narrow.safetensors'}"]


def train_words(folder, run):
    recipe, *settings = RUNS[run]
    return [str(word) for word in ("train", recipe, "--out", folder / run, *shared_words(folder), *settings)]


def sweep_words(folder):
    return ["sweep", folder / "sweep.toml", "--out", folder / "sweep", *shared_words(folder), *PRETRAIN]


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


def write_stored_files(kshot, folder):
    write_pack(kshot, folder)
    write_narrow_weights(kshot, folder)
    for run in ("finished", "pretrained"):
        kshot(*train_words(folder, run))
        kshot("export", folder / run, "--scores", "--out", folder / f"{run}.h5")
    (folder / "pretrained/last.safetensors").unlink()
    words, last = train_words(folder, "half-trained"), folder / "half-trained/last.safetensors"
    assert interrupt(kshot, words, last, lambda process: process.send_signal(signal.SIGUSR1))[0] == 75
    (folder / "sweep.toml").write_text(SWEEP)
    kshot(*sweep_words(folder))
    (folder / "report.json").write_text(kshot("collect", folder / "sweep", "--format", "json").stdout)


def add_release(kshot):
    version = kshot("--version").stdout.split()[1]
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(RELEASES / f"{version}.tar.xz", "x:xz") as archive,
    ):
        write_stored_files(kshot, Path(folder))
        shutil.rmtree(*Path(folder).glob("sweep/jobs/program-*"))
        archive.add(folder, ".")


if __name__ == "__main__":
    add_release(Program(Path(sys.argv[1]).resolve()))
