"""Datasets in pickles, NumPy files and CIFAR's records give the same pack as their image files."""

import collections
import io
import os
import pickle
import struct
import zipfile

import numpy as np
import pytest
from packs import SPLIT_OF, SPLITS, Packed, write, write_class_lists
from PIL import Image

CIFAR_NAMES = [*SPLIT_OF, *(f"unused_{i}" for i in range(93))]


class Python2Pickler(pickle._Pickler):
    """Writes bytes as Python 2 wrote its strings."""

    def save_bytes(self, value):
        self.write(pickle.BINSTRING + struct.pack("<i", len(value)) + value)

    dispatch = pickle._Pickler.dispatch | {bytes: save_bytes}


def dump(path, value, protocol=4):
    if protocol != "python2":
        return write(path, pickle.dumps(value, protocol))
    stream = io.BytesIO()
    Python2Pickler(stream, 2).dump(value)
    return write(path, stream.getvalue().replace(b"numpy._core", b"numpy.core"))


def interleaved(images, names):
    """The rows of these classes, mixed, and each row's position in `names`."""
    return np.stack([images[name][i] for i in range(3) for name in names]), list(range(len(names))) * 3


def cifar_parts(images):
    pixels, labels = interleaved(images, list(SPLIT_OF))
    planes = pixels.transpose(0, 3, 1, 2).reshape(len(pixels), -1)
    return {"test": (planes[:7], labels[:7]), "train": (planes[7:], labels[7:])}


def test_cifar_records(pack, refused, images, tmp_path):
    root = write(tmp_path / "cifar-100-binary/fine_label_names.txt", "\n".join(CIFAR_NAMES) + "\n\n").parent
    for part, (planes, labels) in cifar_parts(images).items():
        np.column_stack([np.full(len(labels), 19), labels, planes]).astype(np.uint8).tofile(
            root / f"{part}.bin"
        )
    pack(root, "--splits", write_class_lists(tmp_path / "lists")).assert_holds(images)
    assert "cifar-fs" in refused(root)
    os.truncate(root / "test.bin", 5000)
    assert "test.bin: it is cut short" in refused(root, "--splits", "3/2/2")


@pytest.mark.parametrize("protocol", ["python2", 4])
def test_cifar_pickles(pack, images, tmp_path, protocol):
    root = tmp_path / "cifar-100-python"
    dump(root / "meta", {b"fine_label_names": [name.encode() for name in CIFAR_NAMES]}, protocol)
    for part, (planes, labels) in cifar_parts(images).items():
        dump(root / part, {b"data": planes, b"fine_labels": labels, b"batch_label": b"batch 1"}, protocol)
    write(root / "file.txt~", "")
    pack(root, "--splits", write_class_lists(tmp_path / "lists")).assert_holds(images)


@pytest.mark.parametrize("protocol", ["python2", 0, 1, 2, 3, 4, 5])
def test_mini_imagenet_caches(pack, images, tmp_path, protocol):
    files = []
    for split, names in SPLITS.items():
        pixels, labels = interleaved(images, names)
        rows = collections.defaultdict(list)
        for row, label in enumerate(labels):
            rows[names[label]].append(np.int64(row) if row % 2 else row)
        cache = {"image_data": pixels, "class_dict": rows}
        files.append(dump(tmp_path / f"mini/mini-imagenet-cache-{split}.pkl", cache, protocol))
    pack(tmp_path / "mini").assert_holds(images)
    pack(*files).assert_holds(images)


def test_a_loaders_bookkeeping_is_passed_over(pack, refused, images, tmp_path):
    root = tmp_path / "mini"
    for split, names in SPLITS.items():
        dump(root / f"CIFAR_FS_{split}.pickle", category_split(images, names, 0))
    dump(root / "mini-imagenet-bookkeeping-test.pkl", {"indices_to_labels": collections.defaultdict(int)})
    dump(root / "options.pkl", {"dataset": "mini", "data_root": "/data"})
    dump(root / "counts.pkl", [collections.Counter("abc")], 2)
    packed = pack(root)
    packed.assert_holds(images)
    assert "skipped counts.pkl, which has no images" in packed.said
    assert "options.pkl: it has no 'data'" in refused(root / "options.pkl")
    os.truncate(root / "CIFAR_FS_val.pickle", 10)
    assert "CIFAR_FS_val.pickle: it is cut short" in refused(root)


def category_split(images, names, first_label):
    pixels, positions = interleaved(images, names)
    labels = {name: first_label + 3 * i for i, name in enumerate(names)}
    return {
        "data": np.asfortranarray(pixels),
        "labels": [labels[names[i]] for i in positions],
        "catname2label": labels,
    }


def test_category_splits(pack, images, tmp_path):
    def path(part):
        return tmp_path / f"mini/miniImageNet_category_split_{part}.pickle"

    for part in ("train_phase_train", "train_phase_val", "train_phase_test", "val", "test"):
        dump(path(part), category_split(images, SPLITS[part.split("_")[0]], 64))
    packed = pack(tmp_path / "mini")
    packed.assert_holds(images)
    assert "left out miniImageNet_category_split_train_phase_val.pickle" in packed.said
    others = {name: 255 - own for name, own in images.items()}
    dump(path("train_phase_val"), category_split(others, SPLITS["train"], 64))
    more = pack(tmp_path / "mini", path("train_phase_val"))
    assert (more.splits, len(more.of_class("ant"))) == (SPLITS, 6)


def test_category_splits_without_names(pack, source, images, tmp_path):
    for first, (split, names) in zip((0, 8, 20), SPLITS.items(), strict=True):
        content = category_split(images, names, first)
        dump(
            tmp_path / f"fs/CIFAR_FS_{split}.pickle",
            {"data": content["data"], "labels": np.array(content["labels"])},
        )
    packed, expected = pack(tmp_path / "fs"), pack(source)
    assert packed.splits["val"] == ["class-008", "class-011"]
    np.testing.assert_array_equal(packed.images, expected.images)
    np.testing.assert_array_equal(packed.labels, expected.labels)


def write_png_pickle(stem, pixels):
    def png(picture):
        stream = io.BytesIO()
        Image.fromarray(picture).save(stream, "PNG")
        return np.frombuffer(stream.getvalue(), np.uint8).reshape(-1, 1)

    dump(stem.with_name(f"{stem.name}_png.pkl"), [png(picture) for picture in pixels], "python2")


def write_zip64(stem, pixels):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 100)
        np.savez(stem, images=pixels[..., ::-1])


def write_compressed(stem, pixels):
    np.savez_compressed(stem, images=pixels[..., ::-1])


@pytest.mark.parametrize(
    ("write_images", "key"),
    [(write_png_pickle, "label_specific"), (write_zip64, "labels"), (write_compressed, "labels")],
)
def test_tiered_imagenet(pack, refused, images, tmp_path, write_images, key):
    root = tmp_path / "tiered"
    for split, names in SPLITS.items():
        pixels, labels = interleaved(images, names)
        dump(root / f"{split}_labels.pkl", {key: np.array(labels), "label_specific_str": names})
        write_images(root / f"{split}_images", pixels)
    pack(root).assert_holds(images)

    dump(root / "test_labels.pkl", {key: labels, "label_specific_str": ["ant", "ant"]})
    classes = pack(root).manifest["classes"]
    assert [(entry["split"], entry["images"]) for entry in classes if entry["name"] == "ant"] == [
        ("train", 3),
        ("test", 3),
        ("test", 3),
    ]
    dump(root / "test_labels.pkl", {key: labels[1:]})
    assert "test_labels.pkl: there are 5 labels for 6 images" in refused(root)


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickle_that_names_anything_else_is_refused(refused, tmp_path, protocol):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    message = refused(dump(tmp_path / "CIFAR_FS_train.pickle", {"data": MakesFolder()}, protocol))
    assert "CIFAR_FS_train.pickle: the pickle names posix.mkdir, which is not allowed" in message
    assert not (tmp_path / "made").exists()


def test_pickles_of_the_wrong_things(refused, images, tmp_path):
    path = tmp_path / "CIFAR_FS_train.pickle"
    assert "not uint8" in refused(dump(path, {"data": images["ant"] / 255, "labels": [0, 0, 0]}))
    assert "not N×H×W×3" in refused(dump(path, {"data": images["ant"][..., 0], "labels": [0, 0, 0]}))
    assert "has no 'labels'" in refused(dump(path, {"data": images["ant"]}))
    assert "row 3 of 3" in refused(
        dump(path, {"image_data": images["ant"], "class_dict": {"ant": [0, 1, 3]}})
    )
    assert "cut short" in refused(write(path, path.read_bytes()[:5000]))
    assert "web page" in refused(write(path, "<html><body>Sign in"))


def test_pickles_that_split_images_are_not_taken_for_other_classes(refused, images, tmp_path):
    for split, names in SPLITS.items():
        data = np.concatenate([images[name] for name in names[:2]])
        dump(tmp_path / f"same/{split}.pkl", {"data": data, "labels": [0, 0, 0, 1, 1, 1]})
    assert "'class-000' is in" in refused(tmp_path / "same")


def test_the_pack_may_lie_inside_its_source(kshot, images, tmp_path):
    for split, names in SPLITS.items():
        dump(tmp_path / f"{split}.pkl", category_split(images, names, 8))
    kshot("pack", "images", tmp_path, "--out", tmp_path / "pack")
    Packed(tmp_path / "pack").assert_holds(images)
