"""Which folders are classes, and when a table gives them instead."""

import json
import random
import shutil

import pytest
from packs import SPLIT_OF, SPLITS, random_images, save, write, write_class_lists, write_folders


@pytest.fixture
def lists(tmp_path):
    return write_class_lists(tmp_path / "lists")


@pytest.fixture
def flat(tmp_path, images):
    return write_folders(tmp_path / "flat", images, "images/{name}_{i}.png")


def table(header, row):
    rows = [
        row.format(name=name, i=i, split=split, number=number)
        for number, (name, split) in enumerate(SPLIT_OF.items())
        for i in range(3)
    ]
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    "split", ["meta-{split}", "Meta_{split}", "seg_{split}", "{split}2017", "{split}/images"]
)
def test_split_folders_by_other_names(pack, images, tmp_path, split):
    pack(write_folders(tmp_path / "a", images, split + "/{name}/{i}.png")).assert_holds(images)


def test_classes_may_be_named_like_splits_and_shards(pack, tmp_path):
    names = ["bullet_train", "car", "car_part_1", "hen", "owl", "pig", "ram", "test_tube", "train"]
    root = write_folders(tmp_path / "a", random_images(names), "train/{name}/{i}.png")
    assert pack(root).splits == {"train": names}


def test_classes_may_be_numbered_within_their_splits(pack, tmp_path):
    splits = {"train": ["train0", "train1"], "test": ["test0", "test1"]}
    images = random_images([*splits["train"], *splits["test"]])
    for split, names in splits.items():
        write_folders(tmp_path / "a" / split, {name: images[name] for name in names})
    pack(tmp_path / "a").assert_holds(images, splits)


@pytest.mark.parametrize("folder", ["test", "Images", "unlabeled", "unlabelled/2023", "val/images"])
def test_a_folder_of_mixed_images_is_no_class(pack, images, lists, tmp_path, folder):
    root = write_folders(tmp_path / "a", images)
    write_folders(root / folder, random_images(["x"], size=8), "{i}.png")
    packed = pack(root, "--splits", "3/2/2")
    assert sorted(packed.classes) == list(SPLIT_OF)
    assert f"skipped 3 images outside the class folders: {folder}/0.png" in packed.said


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}/",
        "images_00{i}/",
        "my-shard-{i}/",
        "train-000{i}/",
        "{split}/{split}_images/",
        "{split}_images/part{i}/",
    ],
)
def test_splits_and_shards_alone_give_no_classes(refused, images, tmp_path, pattern):
    root = write_folders(tmp_path / "a", images, pattern + "{name}_{i}.png")
    assert "21 images that are in no class folder" in refused(root, "--splits", "1/1/1")


def test_shards_pool_their_classes(pack, images, lists, tmp_path):
    pack(write_folders(tmp_path / "a", images, "part_{i}/{name}/1.png"), "--splits", lists).assert_holds(
        images
    )


def test_a_chosen_level_may_be_named_like_shards(pack, tmp_path):
    root = write_folders(tmp_path / "a", random_images(["part_1", "part_2"]))
    assert pack(root, "--class-level", 1, "--splits", "2/0/0").classes == ["part_1", "part_2"]


def test_a_few_sorted_images_do_not_explain_many_others(refused, images, tmp_path):
    root = write_folders(tmp_path / "a", images, "{name}_{i}.png")
    write_folders(root, random_images(["best", "worst"], size=8))
    assert "--class-level 1 gives 2 classes: best, worst" in refused(root, "--splits", "2/0/0")


def test_two_levels_need_a_choice(pack, refused, images, tmp_path):
    root = write_folders(tmp_path / "a", images, "{split}/{name}/day_{i}/1.png")
    message = refused(root)
    assert "--class-level 2 gives 7 classes: ant, bee, cat and 4 more" in message
    assert "--class-level 3 gives 21 classes: ant/day_0, ant/day_1, ant/day_2 and 18 more" in message
    pack(root, "--class-level", 2).assert_holds(images)
    assert pack(root, "--class-level", 3).splits["val"][:2] == ["dog/day_0", "dog/day_1"]
    for level in (1, 4):
        assert f"no class folder at level {level}" in refused(root, "--class-level", level)


def test_classes_at_several_depths_need_a_choice(pack, refused, images, tmp_path):
    root = write_folders(tmp_path / "a", images, "{split}/mammals/{name}/{i}.png")
    (root / "train/mammals/ant").rename(root / "train/ant")
    assert "--class-level leaves gives 7 classes: ant, bee, cat" in refused(root)
    pack(root, "--class-level", "leaves").assert_holds(images)


@pytest.mark.parametrize("seed", range(8))
def test_folders_that_say_nothing_change_nothing(pack, images, tmp_path, seed):
    draw = random.Random(seed)
    parts = ["{split}", "{name}"]
    for filler in draw.sample(["images", "data", "JPEGImages", "part{i}", "v2"], 2):
        parts.insert(draw.randrange(len(parts) + 1), filler)
    packed = pack(write_folders(tmp_path / "a", images, "/".join(parts) + "/{i}.png"))
    packed.assert_holds(images)
    assert "read as class folders: 21 images in 7 classes: ant, bee, cat, dog, eel and 2 more" in packed.said


@pytest.mark.parametrize(
    ("file", "header", "row"),
    [
        ("labels.csv", "FILE_NAME,CATEGORY,Split", "{name}_{i}.png,{name},{split}"),
        ("index.tsv", "My photos\n\nset\timage_id\tclass", "meta-{split}\t{name}_{i}\t{name}"),
        ("annotations/all.txt", "path;label;subset;box", "C:\\images\\{name}_{i}.png;{name};{split};1;2;3;4"),
        ("metadata.jsonl", "", '{{"file_name": "{name}_{i}.png", "label": "{name}", "split": "{split}"}}'),
    ],
)
def test_one_table_gives_classes_and_splits(pack, flat, images, file, header, row):
    write(flat / file, table(header, row))
    write(flat / "README.txt", b"Caf\xe9 photos.\nThey are small.\n")
    packed = pack(flat)
    packed.assert_holds(images)
    assert "read as tables" in packed.said
    pack(shutil.make_archive(flat, "zip", flat.parent, "flat")).assert_holds(images)


def test_a_table_in_each_splits_folder(pack, images, tmp_path):
    for split, names in SPLITS.items():
        rows = [(f"{n}{i}.png", name, i) for n, name in enumerate(names) for i in range(3)]
        for file, name, i in rows:
            save(images[name][i], tmp_path / "a" / split / file)
        text = "".join(f"{file},{name}\n" for file, name, _ in rows)
        write(tmp_path / "a" / split / "metadata.csv", "file_name,label\n" + text)
    pack(tmp_path / "a").assert_holds(images)


def test_a_tables_images_keep_their_folders_splits(pack, images, tmp_path):
    root = write_folders(tmp_path / "a", images, "{split}/{name}_{i}.png")
    write(root / "labels.csv", table("file,class", "{name}_{i}.png,{name}"))
    pack(root).assert_holds(images)


@pytest.mark.parametrize(
    ("header", "row", "option"),
    [
        ("Row,Photo ID,Species", "x{number}{i},{name}_{i},{name}", "photo_id,species"),
        ("", "images/{name}_{i}.png {name}", "1,2"),
    ],
)
def test_other_columns_are_named_by_the_user(pack, refused, flat, images, lists, header, row, option):
    write(flat / "list.txt", table(header, row))
    assert f"--columns {option} gives 7 classes: ant, bee, cat" in refused(flat, "--splits", lists)
    pack(flat, "--columns", option, "--splits", lists).assert_holds(images)
    assert "--columns takes two or three" in refused(flat, "--columns", "species")


def test_a_split_column_must_be_understood(pack, refused, flat, images):
    write(flat / "labels.csv", table("file,class,use", "{name}_{i}.png,{name},{split}"))
    pack(flat, "--columns", "file,class,use").assert_holds(images)
    write(
        flat / "labels.csv", table("file,class,split", "{name}_{i}.png,{name},{split}").replace("val", "dev")
    )
    assert "labels.csv line 11: the split 'dev' is not" in refused(flat)


@pytest.mark.parametrize("header", ["file,label", "file,species"])
def test_a_table_that_contradicts_the_folders_needs_a_choice(pack, refused, images, lists, tmp_path, header):
    root = write_folders(tmp_path / "a", images, "camera{i}/{name}.png")
    write(root / "notes.csv", table(header, "camera{i}/{name}.png,{name}"))
    message = refused(root, "--splits", "1/1/1")
    assert f"--columns {header} gives 7 classes" in message
    assert "--class-level 1 gives 3 classes: camera0" in message
    pack(root, "--columns", header, "--splits", lists).assert_holds(images)
    assert len(pack(root, "--class-level", 1, "--splits", "1/1/1").classes) == 3
    (root / "notes.csv").unlink()
    assert "no table that names the images has the columns a, b" in refused(root, "--columns", "a,b")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("file,label", "{name}_{i}.png,{number}"),
        ("", "{name}/{name}_{i}.png {number}"),
        ("image,text", "{name}_{i}.png,photo {i} of one {name}"),
        ("", "{name}/{name}_{i}.png"),
    ],
)
def test_a_table_that_fits_the_folders_changes_nothing(pack, images, lists, tmp_path, header, row):
    root = write_folders(tmp_path / "a", images)
    write(root / "more.csv", table(header, row))
    pack(root, "--splits", lists).assert_holds(images)


def test_a_table_may_add_splits_to_class_folders(pack, images, tmp_path):
    root = write_folders(tmp_path / "a", images)
    write(root / "index.csv", table("file,label,split", "{name}_{i}.png,{name},{split}"))
    pack(root).assert_holds(images)


def test_two_tables_of_classes_need_a_choice(pack, refused, flat, images, lists):
    write(flat / "labels.csv", table("file,label", "{name}_{i}.png,{name}"))
    write(flat / "old.csv", table("file,label", "{name}_{i}.png,{i}"))
    assert "name one as the source" in refused(flat, "--splits", lists)
    pack(flat / "labels.csv", "--splits", lists).assert_holds(images)


def test_a_table_that_cannot_be_read_is_not_passed_over(refused, images, tmp_path):
    root = write_folders(tmp_path / "a", images, "camera{i}/{name}.png")
    write(root / "labels.csv", table("file,label", "camera{i}/{name}.png,{name}").encode("utf-16"))
    assert "labels.csv: it is UTF-16" in refused(root, "--splits", "1/1/1")


def test_a_stray_separator_is_no_list(refused, flat):
    text = table("file,label,note", "{name}_{i}.png,{name},good").replace(",ant,", ",ant, red,")
    assert "line 2 has 4 cells" in refused(write(flat / "labels.csv", text).parent)


@pytest.mark.parametrize("space", ["\u00a0", "  ", "\t"])
def test_another_space_makes_no_second_class(refused, flat, space):
    text = table("file,label", "{name}_{i}.png,red {name}").replace(" ", space, 1)
    assert "differ only in letter case or spaces" in refused(write(flat / "labels.csv", text).parent)


def test_a_space_may_be_all_that_two_classes_differ_in(pack, flat):
    write(flat / "labels.csv", "file,label\nant_0.png,black bird\nbee_0.png,blackbird\n")
    assert pack(flat, "--splits", "2/0/0").classes == ["black bird", "blackbird"]


def test_a_table_with_stale_folders_is_not_passed_over(refused, images, tmp_path):
    root = write_folders(tmp_path / "a", images, "camera{i}/{name}_{i}.png")
    write(root / "labels.csv", table("file,label", "old/{name}_{i}.png,{name}"))
    assert "--columns file,label gives 7 classes" in refused(root, "--splits", "1/1/1")


def test_a_file_named_after_several_splits_is_none_of_them(pack, source, images, tmp_path):
    rows = "".join(f"{name},{split}\n" for name, split in SPLIT_OF.items())
    lists = write(tmp_path / "train_val_test.csv", "class,split\n" + rows)
    pack(source, "--splits", lists).assert_holds(images)
    root = write_folders(tmp_path / "a", images, "{split}/{name}_{i}.png")
    write(root / "train_test_labels.csv", table("file,class", "{name}_{i}.png,{name}"))
    pack(root).assert_holds(images)


def test_classes_in_side_files(pack, refused, images, tmp_path):
    for name, split in SPLIT_OF.items():
        for i in range(3):
            path = save(images[name][i], tmp_path / f"loose/zoo-{split}-{i:04}/{name}{i}.png")
            write(path.with_suffix(".cls"), name + "\n")
    for shard in (tmp_path / "loose").iterdir():
        shutil.make_archive(tmp_path / "shards" / shard.name, "tar", shard)
    pack(tmp_path / "shards").assert_holds(images)
    assert pack(tmp_path / "shards/zoo-val-0001.tar", "--splits", "0/2/0").classes == SPLITS["val"]
    write(path.with_suffix(".cls"), "")
    assert "gnu2.cls has 0 lines" in refused(tmp_path / "loose")


@pytest.mark.parametrize("folder", ["split", "splits/bertinetto", "."])
def test_published_class_lists_are_found(pack, images, tmp_path, folder):
    root = write_folders(tmp_path / "a", images, "data/{name}/{i}.png")
    write_class_lists(root / folder)
    pack(root).assert_holds(images)


def test_several_published_splits_need_a_choice(pack, refused, images, tmp_path):
    root = write_folders(tmp_path / "a", images, "data/{name}/{i}.png")
    write(
        root / "splits/zoo.json",
        json.dumps({"valid" if key == "val" else key: SPLITS[key] for key in SPLITS}),
    )
    pack(root).assert_holds(images)
    write_class_lists(root / "splits/other", {"test": list(SPLIT_OF)})
    assert "--splits splits/other\n  --splits splits/zoo.json" in refused(root)
    pack(root, "--splits", "splits/zoo.json").assert_holds(images)


def test_one_file_may_list_the_splits(pack, refused, source, images, tmp_path):
    rows = "".join(f"{split};{name}\n" for name, split in SPLIT_OF.items())
    pack(source, "--splits", write(tmp_path / "a.csv", "Split;Class\n" + rows)).assert_holds(images)
    twice = write(tmp_path / "a.json", '{"base": ["ant"], "novel": ["ant", "yak"]}')
    message = refused(source, "--splits", twice)
    assert "'ant' is also in train" in message
    assert "no class 'yak'" in message
    assert "has no class lists" in refused(source, "--splits", write(twice, '{"ant": "train"}'))
    numbered = write_folders(tmp_path / "numbered", random_images(["001", "002"]))
    packed = pack(numbered, "--splits", write(twice, '{"train": [2], "test": [1]}'))
    assert packed.splits == {"train": ["002"], "test": ["001"]}
