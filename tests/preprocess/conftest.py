import itertools

import pytest
from packs import Packed, random_images, write_folders


@pytest.fixture
def pack(kshot, tmp_path):
    """Packs images into a new folder, and reads them back."""
    numbers = itertools.count()

    def run(*words):
        out = tmp_path / f"pack-{next(numbers)}"
        done = kshot("pack", "images", *words, "--out", out)
        packed = Packed(out)
        packed.said = done.stdout + done.stderr
        return packed

    return run


@pytest.fixture
def refused(kshot, tmp_path):
    """The message with which `pack images` refuses, leaving nothing."""

    def run(*words):
        message = kshot("pack", "images", *words, "--out", tmp_path / "refused", code=2).stderr
        assert not (tmp_path / "refused").exists()
        return message

    return run


@pytest.fixture
def images():
    return random_images()


@pytest.fixture
def source(tmp_path, images):
    return write_folders(tmp_path / "source", images, "{split}/{name}/{name}_{i}.png")
