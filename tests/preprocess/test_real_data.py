"""The archives of real data pack as they are."""

import numpy as np
import pytest
from packs import Packed
from PIL import Image


@pytest.mark.parametrize(
    ("name", "options", "classes", "shape"),
    [
        ("cifar100-sample", ["--splits", "splits/fc100"], [60, 20, 20], (5000, 32)),
        ("miniimagenet-sample", ["--names", "class_names.tsv"], [64, 16, 20], (2000, 84)),
        ("caltech101-sample", ["--splits", "13/7/7"], [13, 7, 7], (540, 84)),
    ],
)
def test_samples(kshot, pack, test_data, name, options, classes, shape):
    packed = pack(test_data / f"{name}.tar.gz", *options)
    assert [len(packed.splits[split]) for split in ("train", "val", "test")] == classes
    assert packed.images.shape[:2] == shape
    kshot("pack", "words", packed.folder, "--glove", test_data / "glove.6B.50d.top50k.txt.gz")


def test_photographs_agree_with_pillow(pack, unpacked):
    root = unpacked("caltech101-sample")
    packed = pack(root, "--splits", "13/7/7")
    for name, pixels in zip(packed.ids, packed.images, strict=True):
        np.testing.assert_array_equal(pixels, Image.open(root / name).convert("RGB").resize((84, 84)), name)


def test_cub_with_its_text(kshot, pack, unpacked, test_data):
    root = unpacked("cub-half")
    folder = pack(root).folder
    said = kshot("pack", "words", folder, "--glove", test_data / "glove.6B.300d.subset.txt.gz").stdout
    assert "110.Geococcyx: no word" in said
    for option, class_level in (("captions", False), ("attributes", True)):
        glove = test_data / "glove.6B.50d.top50k.txt.gz"
        kshot("pack", "text", folder, "--glove", glove, f"--{option}", root / option, "--replace")
        details = Packed(folder).details("text")
        assert (details["images_with_text"], details["class_level"]) == (5902, class_level)
