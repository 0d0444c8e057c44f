"""Input past a limit is refused by name, in little memory."""

import gzip
import io
import os
import struct
import tarfile
import zipfile
import zlib

import pytest
from PIL import Image
from toy_data import make_pack

MIB = 2**20


@pytest.fixture(scope="module")
def kshot(kshot):
    """With 400 MiB, on two cores at most, since each thread's stack counts."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    return type(kshot)(kshot.path, ["taskset", "--cpu-list", cores, "prlimit", f"--data={400 * MIB}"])


@pytest.fixture(scope="module")
def small_pack(kshot, tmp_path_factory):
    return make_pack(kshot, tmp_path_factory.mktemp("small"), words=False, images=2)


@pytest.fixture(scope="module")
def gzipped_zeros():
    """16 MiB. Several such pieces in a row are one gzip file."""
    return gzip.compress(bytes(16 * MIB))


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def claiming_size(form, side):
    """A small image whose header says that it is a huge square."""
    saved = io.BytesIO()
    Image.new("RGB", (8, 8)).save(saved, form)
    data = bytearray(saved.getvalue())
    if form == "PNG":
        struct.pack_into(">II", data, 16, side, side)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif form == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, side, side)
    elif form == "PPM":
        data = data.replace(b"8 8", b"%d %d" % (side, side))
    elif form == "TIFF":
        for start in (18, 30):
            struct.pack_into("<I", data, start, side)
    else:
        struct.pack_into("<ii", data, 18, side, side)
    return data


@pytest.mark.parametrize("form", ["PNG", "JPEG", "BMP", "PPM", "TIFF"])
def test_a_huge_image(refused, source, form):
    (next((source / "train").iterdir()) / "huge.jpg").write_bytes(claiming_size(form, 60000))
    assert "huge.jpg: it has 60000×60000 pixels" in refused(source)


def test_a_tar_file_that_expands_too_far(refused, gzipped_zeros, tmp_path):
    member = tarfile.TarInfo("cat/1.png")
    member.size = 1024 * MIB
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(member.tobuf()) + gzipped_zeros * 65)
    assert "expands to over 200 times" in refused(tmp_path / "a.tar.gz")


def test_a_zip_file_that_expands_too_far(refused, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cat/1.png", bytes(MIB))
        archive.filelist[0].file_size = 2000 * MIB
    data = bytearray((tmp_path / "a.zip").read_bytes())
    struct.pack_into("<I", data, 22, 2000 * MIB)
    (tmp_path / "a.zip").write_bytes(data)
    assert "expands to over 200 times" in refused(tmp_path / "a.zip")


def test_a_stream_of_unknown_length_that_expands_too_far(kshot, small_pack, tmp_path):
    line = b"other 1 2" + b" " * 100_000 + b"\n"
    (tmp_path / "a.gz").write_bytes(gzip.compress(line * 100) * 50)
    said = kshot("pack", "words", small_pack, "--glove", tmp_path / "a.gz", code=2).stderr
    assert "expands to over 200 times" in said


def test_deep_folders(refused, tmp_path):
    name = "d/" * 65 + "1.png"
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, b"")
        archive.extractall(tmp_path / "deep")
    (tmp_path / "deep/e").mkdir()
    assert "over 64 folders deep" in refused(tmp_path / "a.zip")
    assert "over 64 levels deep" in refused(tmp_path / "deep")


def test_deep_json(kshot, refused, source, small_pack, tmp_path):
    (source / "base.json").write_text("[" * 20 * MIB)
    assert "base.json: its JSON is nested over 100 levels" in refused(source)
    (tmp_path / "a.jsonl").write_text('{"text": "a", "image": ' + "[" * 200_000 + "]" * 200_000 + "}")
    said = kshot(
        "pack", "text", small_pack, "--glove", "unread", "--captions", tmp_path / "a.jsonl", code=2
    ).stderr
    assert "line 1: its JSON is nested over 100 levels" in said


def test_long_lines_and_huge_lists(kshot, refused, source, small_pack, tmp_path):
    assert "over 1 GiB" in refused(source, "--names", sparse_file(tmp_path / "names", 2048 * MIB))
    (source / "train.csv").write_text("filename,label\n" + "," * 20 * MIB)
    assert "train.csv, line 2: it has over 1 MiB" in refused(source)
    (tmp_path / "glove").write_text("ant 1 2\nbee 3 4\n" + "x" * MIB + " 5 6\n")
    assert "over 256 kB" in kshot("pack", "words", small_pack, "--glove", tmp_path / "glove", code=2).stderr
    table = sparse_file(tmp_path / "a.tsv", 2048 * MIB)
    assert "line 1 has over 64 MiB" in kshot("pack", "regions", small_pack, "--from", table, code=2).stderr


def test_deep_and_huge_recipes(kshot, small_pack, tmp_path):
    def refusal(path):
        return kshot("train", path, "--data", small_pack, "--out", tmp_path / "run", code=2).stderr

    (tmp_path / "a.toml").write_text("seed = 1\n" + "a." * MIB + "a = 1\n")
    assert "a.toml:2: a key has over 1000 dots" in refusal(tmp_path / "a.toml")
    assert "over 16 MiB" in refusal(sparse_file(tmp_path / "a.toml", 2048 * MIB))


def test_inner_archives_share_one_limit(refused, gzipped_zeros, tmp_path):
    member = tarfile.TarInfo("1.png")
    member.size = 160 * MIB
    with zipfile.ZipFile(tmp_path / "outer.zip", "w", zipfile.ZIP_DEFLATED) as outer:
        for name in ("cat", "dog"):
            pieces = gzip.compress(member.tobuf()) + gzipped_zeros * 10 + gzip.compress(bytes(1024))
            outer.writestr(f"{name}.tar.gz", pieces)
    assert "dog.tar.gz: it expands to over 200 times" in refused(tmp_path / "outer.zip")
