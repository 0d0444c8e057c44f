"""Each way of keeping image files gives the same pack."""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from packs import SPLIT_OF, SPLITS, files_in, random_images, save, write, write_class_lists, write_folders


def rows_of(split, row):
    return [row.format(name=name, i=i) for name in SPLITS[split] for i in range(3)]


def write_tables(folder, header="filename,label", row="{name}_{i}.png,{name}", end="\n"):
    for split in SPLITS:
        write(folder / f"{split}.csv", end.join([header, *rows_of(split, row)]) + end)
    return folder


@pytest.fixture
def flat(tmp_path, images):
    return write_folders(tmp_path / "flat", images, "images/{name}_{i}.png")


@pytest.mark.parametrize("val", ["val", "valid", "Validation"])
def test_split_folders(pack, source, images, val):
    (source / "val").rename(source / val)
    packed = pack(source)
    packed.assert_holds(images)
    assert packed.ids[0] == "train/ant/ant_0.png"


def test_several_sources_pool_their_classes(pack, refused, source, images):
    pack(source / "test", source / "train", source / "val").assert_holds(images)
    assert "given twice" in refused(source, f"{source}/")


def test_same_named_folders_are_pooled_only_with_splits(pack, refused, tmp_path, images):
    root = write_folders(
        tmp_path / "cifar", {name: own[:1] for name, own in images.items()}, "test/{name}/{i}.png"
    )
    write_folders(root, {name: own[1:] for name, own in images.items()}, "train/{name}/{i}.png")
    assert "'ant' is in test and train" in refused(root)
    lists = write_class_lists(tmp_path / "lists")
    pack(root, "--splits", lists).assert_holds(images)
    apart = pack(root / "test", root / "train", "--splits", lists)
    assert len(set(apart.ids)) == 21


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
@pytest.mark.parametrize("wrapped", [True, False])
def test_an_archive_works_like_its_folder(pack, source, tmp_path, form, wrapped):
    archive = shutil.make_archive(tmp_path / "data", form, *((tmp_path, "source") if wrapped else (source,)))
    assert (
        files_in(pack(archive).folder)["images-00000.h5"] == files_in(pack(source).folder)["images-00000.h5"]
    )


def test_an_archive_in_an_archive(pack, source, images, tmp_path):
    shutil.make_archive(tmp_path / "outer/caltech-101/101_ObjectCategories", "gztar", tmp_path, "source")
    write(tmp_path / "outer/__MACOSX/._caltech-101", "")
    pack(shutil.make_archive(tmp_path / "outer", "zip", tmp_path / "outer")).assert_holds(images)


def test_bad_archives(refused, source, tmp_path):
    whole = tmp_path / "whole.tar.gz"
    with tarfile.open(whole, "w:gz") as archive:
        archive.add(source, "../outside")
    assert "outside the archive" in refused(whole)
    shutil.make_archive(tmp_path / "whole", "gztar", source)
    assert "cut short" in refused(write(tmp_path / "cut.tar.gz", whole.read_bytes()[:20000]))
    assert "web page" in refused(write(tmp_path / "page.zip", "<!DOCTYPE html><html>Quota exceeded"))


def test_what_is_not_data_is_skipped_and_counted(pack, source, images):
    for name in (".DS_Store", "._ant_0.png", "Thumbs.db", "desktop.ini"):
        write(source / "train/ant" / name, "clutter")
    for name in ("train/ant/.ipynb_checkpoints/a.png", "cover.png", "train/BACKGROUND_Google/1.png"):
        save(images["ant"][0], source / name)
    (source / "train/ant/loop").symlink_to(source)
    packed = pack(source)
    packed.assert_holds(images)
    for note in (
        "3 hidden",
        "2 files that are not images",
        "2 images outside the class folders: cover.png, train/BACKGROUND_Google/1.png",
    ):
        assert note in packed.said


def test_links_and_names_in_any_encoding(pack, source, images, tmp_path):
    (source / "train/ant").rename(tmp_path / "elsewhere")
    (source / "train/ant").symlink_to(tmp_path / "elsewhere")
    (source / "train/bee/bee_2.png").rename(source / "train/bee/bee_é without extension")
    pack(source).assert_holds(images)
    (source / "train/cat").rename(source / "train/caf\udce9")
    (source / "train/bee/bee_1.png").rename(source / "train/bee/bee_1\udce9.png")
    assert pack(source).classes[2] == "caf\\xe9"


@pytest.mark.parametrize(
    ("header", "row", "end"),
    [
        ("filename,label", "{name}_{i}.png,{name}", "\n"),
        ("class_name,image_name,size", "{name},{name}_{i},7", "\n"),
        ("\ufeffMy split;\r\n;\r\nFilename;Label", '"{name}_{i}.PNG"; {name} \r\n;', "\r\n"),
        ("filename\tlabel", "images\\{name}_{i}.png\t{name}", "\r"),
    ],
)
def test_split_tables(pack, flat, images, header, row, end):
    pack(write_tables(flat, header, row, end)).assert_holds(images)


def test_tables_away_from_the_images(pack, refused, flat, images, tmp_path):
    pack(flat / "images", "--splits", write_tables(tmp_path / "tables")).assert_holds(images)
    assert "21 images that are in no class folder" in refused(flat / "images", "--splits", "3/2/2")


def test_all_wrong_rows_are_listed_at_once(refused, flat):
    write_tables(flat)
    write(flat / "val.csv", "filename,label\nnowhere.png,dog\nant_0.png,dog\ndog_0.png,\n")
    message = refused(flat)
    assert "val.csv line 2: there is no image 'nowhere.png'" in message
    assert "val.csv line 3: 'ant_0.png' is also in train.csv line 2" in message
    assert "val.csv line 4: the image or its class is missing" in message
    write(flat / "val.csv", "filename,label\ndog_0.png,dog\ndog_1.png,Dog\n")
    assert "line 3: the classes 'dog' and 'Dog' differ only in letter case" in refused(flat)
    write(flat / "val.csv", "dog_0.png,dog\n")
    assert "no headings" in refused(flat)


@pytest.mark.parametrize("row", ["{name}/{i}.png,{name}", "{i}.png,{name}"])
def test_a_missing_image_is_never_taken_from_another_class(pack, refused, tmp_path, images, row):
    root = write_tables(write_folders(tmp_path / "data", images, "{name}/{i}.png"), row=row)
    pack(root).assert_holds(images)
    save(images["ant"][0], root / "bee/9.png")
    with (root / "train.csv").open("a") as table:
        table.write(row.format(name="ant", i=9))
    assert "line 11: there is no image" in refused(root)


def test_ravis_names_count_ilsvrc_files_by_their_numbers(pack, tmp_path):
    pictures = random_images(["n01532829"], count=4)["n01532829"]
    for pixels, number in zip(pictures, (9, 10, 87, 100), strict=True):
        save(pixels, tmp_path / f"ilsvrc/n01532829/n01532829_{number}.JPEG", format="PNG")
    save(pictures[0], tmp_path / "ilsvrc/n02000000/n02000000_1.JPEG")
    table = "filename,label\nn0153282900000002.jpg,n01532829\nn0153282900000003.jpg,n01532829\n"
    packed = pack(tmp_path / "ilsvrc", "--splits", write(tmp_path / "ravi/train.csv", table).parent)
    np.testing.assert_array_equal(packed.images, pictures[1:3])
    assert "left out 3 images" in packed.said
    write(tmp_path / "ilsvrc/train.csv", table)
    assert pack(tmp_path / "ilsvrc").ids == packed.ids


@pytest.mark.parametrize("prefix", ["/home/someone/filelists/CUB/images", "images", "{outside}", "C:\\data"])
def test_json_lists_of_images(pack, tmp_path, images, prefix):
    outside = tmp_path / "outside"
    write_folders(outside if prefix == "{outside}" else tmp_path / "lists/images", images, "{name}/{i}.png")
    for split, file in (("train", "base"), ("val", "val"), ("test", "novel")):
        listed = {
            "label_names": list(SPLIT_OF),
            "image_names": rows_of(split, prefix.format(outside=outside) + "/{name}/{i}.png"),
            "image_labels": [list(SPLIT_OF).index(name) for name in rows_of(split, "{name}")],
        }
        write(tmp_path / f"lists/{file}.json", json.dumps(listed))
    pack(tmp_path / "lists").assert_holds(images)


def test_easyfsl_lists_of_folders(pack, refused, tmp_path, images):
    root = write_folders(tmp_path / "CUB", images, "images/{name}/{i}.png")
    for split, names in SPLITS.items():
        roots = [f"./data/CUB/images/{name}" for name in names]
        write(root / f"{split}.json", json.dumps({"class_names": names, "class_roots": roots}))
    pack(root).assert_holds(images)
    write(root / "val.json", '{"class_names": ["dog"],\n "class_roots": [')
    assert "val.json: parse error at line 2" in refused(root)


def test_cub_with_and_without_its_boxes(pack, refused, source, tmp_path):
    images = random_images([f"{i:03}.Bird" for i in range(1, 9)], count=2)
    root = write_folders(tmp_path / "download/CUB_200_2011", images, "images/{name}/{i}.png")
    write(root.parent / "attributes.txt", "1 has_size::small\n")
    files = [f"{name}/{i}.png" for name in images for i in range(2)]
    write(root / "images.txt", "".join(f"{i} {file}\n" for i, file in enumerate(files, 1)))
    write(root / "bounding_boxes.txt", "".join(f"{i} {i}.0 2.0 16.0 16.0\n" for i in range(1, 17)))
    write(root / "train_test_split.txt", "".join(f"{i} {i % 2}\n" for i in range(1, 17)))
    names = list(images)
    splits = {"train": names[::2], "val": names[1::4], "test": names[3::4]}
    pack(root.parent, "--splits", "cub").assert_holds(images, splits)

    cropped = pack(root.parent, "--splits", "cub", "--crop")
    assert cropped.manifest["preparation"]["crop"] is True
    np.testing.assert_array_equal(cropped.of_class("002.Bird")[0], images["002.Bird"][0, 2:18, 3:19])
    assert "bounding_boxes.txt" in refused(source, "--crop")


def test_sources_without_a_dataset(refused, tmp_path):
    assert "no such file or folder" in refused(tmp_path / "nowhere")
    assert "found no dataset" in refused(write(tmp_path / "notes/a/read.me", "text").parent.parent)


def test_a_folder_of_one_name_inside_each_class_is_no_class(pack, tmp_path, images):
    pack(write_folders(tmp_path / "tiny", images, "{split}/{name}/images/{i}.png")).assert_holds(images)


def test_easyfsl_folders_of_one_name_stay_apart(pack, tmp_path, images):
    root = write_folders(tmp_path / "omniglot", images, "{name}/character01/{i}.png")
    for split, names in SPLITS.items():
        roots = [f"{name}/character01" for name in names]
        write(root / f"{split}.json", json.dumps({"class_names": names, "class_roots": roots}))
    assert pack(root).splits["val"] == ["dog/character01", "eel/character01"]


def test_a_changed_byte_in_a_gzip_file_is_noticed(refused, source, tmp_path):
    tar = Path(shutil.make_archive(tmp_path / "data", "tar", source)).read_bytes()
    # The tar file's padding, where nothing else would notice.
    stored = bytearray(gzip.compress(tar + bytes(2**20), compresslevel=0))
    stored[-100] ^= 1
    assert "damaged" in refused(write(tmp_path / "data.tar.gz", stored))


def test_a_tar_file_that_is_cut_between_members_is_noticed(refused, source, tmp_path):
    whole = Path(shutil.make_archive(tmp_path / "data", "tar", source))
    with tarfile.open(whole) as archive:
        cut = archive.getmembers()[-1].offset
    assert "cut short" in refused(write(tmp_path / "cut.tar", whole.read_bytes()[:cut]))


def test_what_lies_beside_the_data_is_named(pack, source, tmp_path):
    (source / "train/yak").mkdir()
    wrapper = write(tmp_path / "wrapper/more.tar.gz", "").parent
    source.rename(wrapper / "photos")
    said = pack(wrapper).said
    assert "more.tar.gz" in said
    assert "1 empty folders: train/yak" in said


def test_an_image_is_never_taken_from_a_folder_of_the_same_name(pack, refused, tmp_path, images):
    root = write_folders(tmp_path / "data", images, "{name}/images/{i}.png")
    pack(write_tables(root, row="{name}/images/{i}.png,{name}")).assert_holds(images)
    (root / "ant/images/0.png").rename(root / "bee/images/9.png")
    write(root / "train.csv", "filename,label\nant/images/9.png,ant\n")
    assert "there is no image" in refused(root)


def test_a_slip_in_letter_case_is_noticed_in_any_row(refused, tmp_path, images):
    root = write_folders(tmp_path / "data", images)
    write(root / "train.csv", "filename,label\nant_0.png,ANT\nant_1.png,ant\n")
    assert "differ only in letter case" in refused(root)


def test_sources_that_name_their_images_alike_give_distinct_ids(pack, tmp_path, images):
    for name, split in (("ant", "train"), ("fox", "test")):
        save(images[name][0], tmp_path / name / "1.png")
        write(tmp_path / name / f"{split}.csv", f"filename,label\n1.png,{name}\n")
    assert pack(tmp_path / "ant", tmp_path / "fox").ids == ["ant/1.png", "fox/1.png"]


def test_parquet_is_refused_with_a_way_out(refused, tmp_path):
    file = write(tmp_path / "hub/data/train-00000-of-00001.parquet", "PAR1")
    for path in (file, tmp_path / "hub"):
        assert '"Parquet" in docs/data.md' in refused(path)


def test_the_manuals_example_turns_parquet_into_class_folders(pack, images, source, tmp_path):
    arrow = pytest.importorskip("pyarrow")
    parquet = pytest.importorskip("pyarrow.parquet")
    names = list(SPLIT_OF)
    features = {"info": {"features": {"label": {"names": names, "_type": "ClassLabel"}}}}
    (tmp_path / "data").mkdir()
    for split in SPLITS:
        rows = [
            {"image": {"bytes": path.read_bytes(), "path": None}, "label": names.index(path.parent.name)}
            for path in sorted(source.glob(f"{split}/*/*"))
        ]
        rows.append(rows[0] | {"label": -1})
        table = arrow.Table.from_pylist(rows, metadata={"huggingface": json.dumps(features)})
        parquet.write_table(table, tmp_path / f"data/{split}-00000-of-00001.parquet")
    page = (Path(__file__).parents[2] / "docs/data.md").read_text()
    example = re.search("## Parquet.*?```python\n(.*?)```", page, re.DOTALL)[1]
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
    pack(tmp_path / "photos").assert_holds(images)
