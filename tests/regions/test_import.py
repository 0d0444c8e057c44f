import base64
import csv
import gzip
import shutil
from pathlib import Path

import numpy as np
import pytest
from region_packs import contents_of, image_ids, regions_of
from toy_data import NAMES, make_pack, write_images


@pytest.fixture(scope="module")
def bare_pack(kshot, tmp_path_factory):
    return make_pack(kshot, tmp_path_factory.mktemp("bare"), words=False, images=2)


@pytest.fixture
def pack(bare_pack, tmp_path):
    return shutil.copytree(bare_pack, tmp_path / "pack")


def draw(pack, size=8, counts=(0, 6)):
    random = np.random.default_rng(0)
    return {
        name: {
            "boxes": random.uniform(0, 400, (count, 4)).astype(np.float32),
            "features": random.exponential(1, (count, size)).astype(np.float32),
            "scores": random.random(count, np.float32),
            "labels": random.integers(1600, size=count),
        }
        for name in image_ids(pack)
        for count in [random.integers(*counts)]
    }


def encoded(values):
    return base64.b64encode(values.tobytes()).decode()


def bottom_up_rows(drawn, naming=lambda name: Path(name).stem):
    return [
        [naming(name), 640, 480, len(one["boxes"]), encoded(one["boxes"]), encoded(one["features"])]
        for name, one in reversed(drawn.items())
    ]


def write_table(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **{"delimiter": "\t", **dialect}).writerows(rows)
    return path


def assert_holds(pack, drawn):
    for name, stored in regions_of(pack).items():
        np.testing.assert_array_equal(stored["boxes"], drawn[name]["boxes"])
        np.testing.assert_array_equal(stored["features"], drawn[name]["features"].astype(np.float16))
        assert list(stored["size"]) == [480, 640]


@pytest.mark.parametrize("size", [1024, 2048, 2054])
def test_bottom_up_table(kshot, pack, tmp_path, size):
    drawn = draw(pack, size, counts=(10, 101))
    kshot("pack", "regions", pack, "--from", write_table(tmp_path / "a.tsv", bottom_up_rows(drawn)))
    assert_holds(pack, drawn)
    kshot("inspect", pack, "--verify")


def test_lxmert_table_keeps_the_best_boxes(kshot, pack, tmp_path):
    drawn = draw(pack, counts=(1, 6))
    rows = [
        [name, 480, 640, *2 * [encoded(one["labels"]), encoded(one["scores"])], *row[3:]]
        for name, one in drawn.items()
        for row in bottom_up_rows({name: one})
    ]
    kshot("pack", "regions", pack, "--from", write_table(tmp_path / "a.tsv", rows), "--boxes", 3)
    best = {
        name: {key: values[np.argsort(-one["scores"])[:3]] for key, values in one.items()}
        for name, one in drawn.items()
    }
    assert_holds(pack, best)
    for name, stored in regions_of(pack).items():
        np.testing.assert_array_equal(stored["labels"], best[name]["labels"])
        np.testing.assert_array_equal(stored["scores"], best[name]["scores"])


@pytest.mark.parametrize(("save", "transposed"), [(np.savez, False), (np.savez_compressed, True)])
def test_one_npz_for_each_image(kshot, pack, tmp_path, save, transposed):
    drawn = draw(pack)
    for name, one in drawn.items():
        path = tmp_path / "npz" / f"{name}.npz"
        path.parent.mkdir(parents=True, exist_ok=True)
        x = one["features"].T if transposed else one["features"]
        save(path, x=x, bbox=one["boxes"], image_h=480, image_w=640, info={"pickled": True})
    kshot("pack", "regions", pack, "--from", tmp_path / "npz")
    assert_holds(pack, drawn)
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path, "npz")
    assert "already has this version" in kshot("pack", "regions", pack, "--from", archive).stderr


def test_tables_in_an_archive(kshot, pack, tmp_path):
    drawn = draw(pack)
    rows = list(bottom_up_rows(drawn))
    (tmp_path / "tables").mkdir()
    write_table(tmp_path / "tables/a.tsv", rows[:2])
    write_table(tmp_path / "tables/b.tsv", rows[2:])
    archive = shutil.make_archive(tmp_path / "all", "gztar", tmp_path, "tables")
    assert "its own --from" in kshot("pack", "regions", pack, "--from", archive, code=2).stderr
    kshot("pack", "regions", pack, "--from", f"{archive}/a.tsv", "--from", f"{archive}/tables/b.tsv")
    assert_holds(pack, drawn)


HEADINGS = ["Image ID", "image_w", "image_h", "num_boxes", "boxes", "features"]
SAVED_FORMS = {
    "line feeds": (lambda rows: rows, {"lineterminator": "\n"}),
    "byte order mark": (lambda rows: rows, {"encoding": "utf-8-sig"}),
    "quoted, with semicolons": (lambda rows: rows, {"delimiter": ";", "quoting": csv.QUOTE_ALL}),
    "title, headings and empty rows": (lambda rows: [["Regions"], [], HEADINGS, *rows, [""] * 6], {}),
    "columns in another order": (lambda rows: [row[::-1] for row in [HEADINGS, *rows]], {}),
    "bytes": (lambda rows: [[*row[:4], row[4].encode(), row[5].encode()] for row in rows], {}),
    "repeats and other images": (lambda rows: [*rows, rows[0], ["zebra", *rows[1][1:]]], {}),
    "upper case and extension": (lambda rows: [[f"{row[0].upper()}.JPG", *row[1:]] for row in rows], {}),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_table_as_people_save_it(kshot, pack, tmp_path, form):
    change, options = SAVED_FORMS[form]
    drawn = draw(pack)
    table = write_table(tmp_path / "a.tsv", change(bottom_up_rows(drawn)), **options)
    kshot("pack", "regions", pack, "--from", table)
    assert_holds(pack, drawn)


def test_several_tables_with_longer_paths(kshot, pack, tmp_path):
    drawn = draw(pack)
    rows = bottom_up_rows(drawn, lambda name: "D:\\data\\" + name.replace("/", "\\"))
    first, second = write_table(tmp_path / "a.tsv", rows[:7]), write_table(tmp_path / "b.tsv", rows[7:])
    assert "7 of the pack's 40 images" in kshot("pack", "regions", pack, "--from", second, code=2).stderr
    kshot("pack", "regions", pack, "--from", first, "--from", second)
    assert_holds(pack, drawn)


def test_every_damaged_row_is_named_and_the_pack_is_untouched(kshot, pack, tmp_path):
    drawn = draw(pack, counts=(2, 3))
    rows = bottom_up_rows(drawn)
    rows[1][3] = 3
    rows[2][5] = rows[2][5][:-5]
    rows[3][5] = encoded(np.ones((2, 7), np.float32))
    rows[4][5] = encoded(np.full((2, 8), 1e6, np.float32))
    rows[5][4] = encoded(np.full((2, 4), np.nan, np.float32))
    rows.append([rows[0][0], *rows[6][1:]])
    before = contents_of(pack)
    message = kshot("pack", "regions", pack, "--from", write_table(tmp_path / "a.tsv", rows), code=2).stderr
    causes = [
        "2: num_boxes is 3",
        "3: its features are cut short",
        "4: it has 7 features",
        "5: a feature's size",
    ]
    for cause in [*causes, "6: a box or a score", "line 1 gives the same image other regions"]:
        assert cause in message
    assert contents_of(pack) == before


def pack_of_names(kshot, folder, naming):
    """Three classes of one image each."""
    for number, path in enumerate(
        sorted(write_images(folder / "images", NAMES[:3], images=1).rglob("*.png"))
    ):
        path.rename(path.with_name(naming(number)))
    kshot("pack", "images", folder / "images", "--out", folder / "pack", "--splits", "1/1/1")
    return folder / "pack"


@pytest.mark.parametrize("number_type", [int, float])
def test_a_number_means_the_file_that_ends_in_it(kshot, tmp_path, number_type):
    pack = pack_of_names(kshot, tmp_path, lambda number: f"COCO_val2014_{9 * number:012}.png")
    drawn = draw(pack, counts=(1, 4))
    rows = bottom_up_rows(drawn, lambda name: number_type(name[-16:-4]))
    kshot("pack", "regions", pack, "--from", write_table(tmp_path / "a.tsv", rows))
    assert_holds(pack, drawn)


def test_a_name_that_fits_several_images_needs_its_folder(kshot, tmp_path):
    pack = pack_of_names(kshot, tmp_path, lambda _: "image_0001.png")
    drawn = draw(pack, counts=(1, 4))
    table = write_table(tmp_path / "a.tsv", bottom_up_rows(drawn))
    assert "line 1: 'image_0001' could be" in kshot("pack", "regions", pack, "--from", table, code=2).stderr
    kshot("pack", "regions", pack, "--from", write_table(table, bottom_up_rows(drawn, str)))
    assert_holds(pack, drawn)


def test_a_number_that_fits_several_images_is_said_to(kshot, tmp_path):
    pack = pack_of_names(kshot, tmp_path, lambda _: "image_0001.png")
    table = write_table(tmp_path / "a.tsv", bottom_up_rows(draw(pack), lambda _: "1"))
    said = kshot("pack", "regions", pack, "--from", table, code=2).stderr
    assert "line 1: '1' could be " in said
    assert image_ids(pack)[0] in said.split("could be")[1]


def test_inspect_describes_the_regions(kshot, pack, tmp_path):
    kshot("pack", "regions", pack, "--from", write_table(tmp_path / "a.tsv", bottom_up_rows(draw(pack))))
    assert (
        "regions: up to 5 boxes an image, with 8 features each, from a.tsv\n" in kshot("inspect", pack).stdout
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "columns"), (b"<!DOCTYPE html><html>", "web page"), (gzip.compress(b"1"), "compressed")],
    ids=["empty", "page", "gzip"],
)
def test_other_files_are_refused(kshot, pack, tmp_path, content, cause):
    (tmp_path / "a.tsv").write_bytes(content)
    assert cause in kshot("pack", "regions", pack, "--from", tmp_path / "a.tsv", code=2).stderr


def test_other_regions_need_replace(kshot, pack, tmp_path):
    first, second = draw(pack), draw(pack, size=5)
    kshot("pack", "regions", pack, "--from", write_table(tmp_path / "a.tsv", bottom_up_rows(first)))
    table = write_table(tmp_path / "b.tsv", bottom_up_rows(second))
    assert "--replace" in kshot("pack", "regions", pack, "--from", table, code=2).stderr
    assert_holds(pack, first)
    kshot("pack", "regions", pack, "--from", table, "--replace")
    assert_holds(pack, second)
