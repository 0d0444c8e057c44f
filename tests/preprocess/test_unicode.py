"""macOS writes an accent as a code point of its own, and keyboards don't."""

from unicodedata import normalize

import pytest
from packs import random_images, write, write_class_lists, write_folders

TYPED = ["café", "crème, brûlée", "한글"]
SAVED = [normalize("NFD", name) for name in TYPED]


@pytest.fixture
def mac(tmp_path):
    return write_folders(tmp_path / "mac", random_images(SAVED))


def test_two_spellings_are_one_class(pack, refused, mac, tmp_path):
    other = write_folders(tmp_path / "other", random_images(TYPED, count=2, size=8))
    packed = pack(mac, other, "--splits", "3/0/0")
    assert packed.classes == SAVED
    assert [len(packed.of_class(name)) for name in SAVED] == [5, 5, 5]

    (tmp_path / "both").mkdir()
    mac.rename(tmp_path / "both/train")
    other.rename(tmp_path / "both/test")
    assert "is in test and train" in refused(tmp_path / "both")


def test_one_spelling_is_kept_as_it_is(pack, mac):
    packed = pack(mac, "--splits", "3/0/0")
    assert packed.classes == SAVED
    # As release 0.1.0 packs it.
    assert packed.manifest["hash"] == "af84c964d040000f2e3f0009ed3a89f7"


def test_typed_lists_find_saved_names(pack, mac, tmp_path):
    lists = write_class_lists(tmp_path / "lists", {"train": TYPED[:2], "test": TYPED[2:]})
    names = write(tmp_path / "names.txt", "café coffee house\n")
    packed = pack(mac, "--splits", lists, "--names", names)
    assert packed.splits == {"train": SAVED[:2], "test": SAVED[2:]}
    assert packed.manifest["classes"][0]["name"] == "coffee house"

    write(mac / "train.csv", f"filename,label\ncafé_0.png,café\ncafé/café_1.png,{SAVED[0]}\n")
    assert pack(mac).classes == ["café"]


def test_saved_names_and_captions_find_their_words(kshot, pack, mac, tmp_path):
    packed = pack(mac, "--splits", "3/0/0")
    glove = write(tmp_path / "glove.txt", "café 1 2\ncrème 3 4\n한글 5 6\n")
    kshot("pack", "words", packed.folder, "--glove", glove)
    assert packed.read("words.h5")["vectors"].tolist() == [[1, 2], [3, 4], [5, 6]]
    captions = write(tmp_path / "captions.csv", f"image,text\ncafé_0.png,{SAVED[2]}\n")
    kshot("pack", "text", packed.folder, "--glove", glove, "--captions", captions)
    assert packed.read("text.h5")["vectors"].tolist() == [[0, 0], [5, 6]]


def test_capitals_and_punctuation_of_any_script(kshot, pack, tmp_path):
    packed = pack(write_folders(tmp_path / "train", random_images(["Élan", "Ёж"])))
    glove = write(tmp_path / "glove.txt", "élan 1 2\nёж 3 4\n")
    kshot("pack", "words", packed.folder, "--glove", glove)
    assert packed.read("words.h5")["vectors"].tolist() == [[1, 2], [3, 4]]
    captions = write(tmp_path / "captions.csv", "image,text\nёж_0.png,«Ёж»¿ÉLAN。\n")
    kshot("pack", "text", packed.folder, "--glove", glove, "--captions", captions)
    assert packed.read("text.h5")["vectors"].tolist() == [[0, 0], [3, 4], [1, 2]]
