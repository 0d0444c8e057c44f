"""Small datasets, and packs as h5py reads them."""

import json
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

SPLITS = {"train": ["ant", "bee", "cat"], "val": ["dog", "eel"], "test": ["fox", "gnu"]}
SPLIT_OF = {name: split for split, names in SPLITS.items() for name in names}


def random_images(names=SPLIT_OF, count=3, size=32):
    random = np.random.default_rng(0)
    return {name: random.integers(0, 256, (count, size, size, 3), dtype=np.uint8) for name in names}


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_folders(root, images, pattern="{name}/{name}_{i}.png"):
    for name, pictures in images.items():
        for i, pixels in enumerate(pictures):
            save(pixels, root / pattern.format(name=name, i=i, split=SPLIT_OF.get(name)))
    return root


def write_class_lists(folder, splits=SPLITS):
    for split, names in splits.items():
        write(folder / f"{split}.txt", "".join(f"{name}\n" for name in names))
    return folder


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if not path.name.startswith(".")}


class Packed:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_text())
        self.classes = [entry["id"] for entry in self.manifest["classes"]]
        self.splits = self.manifest["splits"]
        shards = [self.read(path.name) for path in sorted(folder.glob("images-*.h5"))]
        self.images = np.concatenate([shard["images"] for shard in shards])
        self.labels = np.concatenate([shard["labels"] for shard in shards])
        self.ids = [name.decode() for shard in shards for name in shard["ids"]]

    def read(self, name):
        with h5py.File(self.folder / name) as file:
            return {key: file[key][...] for key in file}

    def details(self, part):
        return self.manifest["parts"][part]["details"]

    def of_class(self, name):
        return self.images[self.labels == self.classes.index(name)]

    def assert_holds(self, images, splits=SPLITS):
        assert self.splits == splits
        assert self.classes == [name for names in splits.values() for name in names]
        for name in self.classes:
            np.testing.assert_array_equal(self.of_class(name), images[name], name)
