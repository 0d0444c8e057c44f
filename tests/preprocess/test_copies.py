"""A copy of an image must not be its own support, nor bring a test image into training."""

import shutil

import numpy as np
import pytest
from packs import SPLITS, random_images, save, write_folders


@pytest.fixture(scope="module")
def many():
    return random_images(count=60, size=4)


@pytest.fixture
def large(tmp_path, many):
    return write_folders(tmp_path / "large", many, "{split}/{name}/{i:02}.bmp")


def test_copies_are_kept_up_to_a_hundredth_of_the_images(pack, large, many):
    for name in ("ant", "bee", "cat"):
        save(many[name][0], large / f"train/{name}/copy.png")
    save(many["ant"][1], large / "test/fox/copy.png")
    packed = pack(large)
    assert len(packed.ids) == 424
    assert "kept_copies" not in packed.manifest["preparation"]
    assert "train/ant/01.bmp (train) = test/fox/copy.png (test)" in packed.said

    save(many["dog"][0], large / "val/dog/copy.png")
    packed = pack(large)
    assert len(packed.ids) == 421
    assert packed.details("images")["dropped_copies"][-1] == "val/dog/copy.png"
    assert "4 copies of an image of the same class were dropped" in packed.said


def test_copies_are_kept_up_to_a_tenth_of_a_class(pack, refused, large, many):
    own = random_images(["yak"], count=9, size=8)
    write_folders(large / "test", own)
    save(own["yak"][0], large / "test/yak/z1.png")
    assert len(pack(large).of_class("yak")) == 10
    save(own["yak"][0], large / "test/yak/z2.png")
    assert len(pack(large).of_class("yak")) == 9
    for i in (1, 2):
        save(many["ant"][i], large / f"test/yak/z{i}.png")
    assert "train/ant/01.bmp (ant, train), test/yak/z1.png (yak, test)" in refused(large)


@pytest.mark.parametrize("copy", ["test/yak", "train/yak"])
def test_a_copied_class_is_refused_or_marked(pack, refused, source, copy):
    shutil.copytree(source / "train/ant", source / copy)
    message = refused(source)
    assert f"{copy}/ant_2.png" in message
    assert "--keep-copies" in message
    packed = pack(source, "--keep-copies")
    assert (len(packed.ids), packed.manifest["preparation"]["kept_copies"]) == (24, 3)


def test_a_source_beside_its_own_archive_gives_each_image_once(pack, source, images, tmp_path):
    packed = pack(source, shutil.make_archive(tmp_path / "copy", "zip", source))
    assert packed.splits == SPLITS
    np.testing.assert_array_equal(packed.images, np.concatenate(list(images.values())))


def test_copies_do_not_count_towards_the_least_images(pack, source, images):
    save(images["bee"][0], source / "train/bee/bee_1.png")
    pack(source, "--min-images", 3).assert_holds(images, SPLITS | {"train": ["ant", "cat"]})
