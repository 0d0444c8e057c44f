import pytest
from packs import SPLITS, random_images, write, write_class_lists, write_folders

CALTECH = """
Faces Faces_easy Leopards Motorbikes accordion airplanes anchor ant barrel bass beaver binocular bonsai
brain brontosaurus buddha butterfly camera cannon car_side ceiling_fan cellphone chair chandelier
cougar_body cougar_face crab crayfish crocodile crocodile_head cup dalmatian dollar_bill dolphin dragonfly
electric_guitar elephant emu euphonium ewer ferry flamingo flamingo_head garfield gerenuk gramophone
grand_piano hawksbill headphone hedgehog helicopter ibis inline_skate joshua_tree kangaroo ketch lamp laptop
llama lobster lotus mandolin mayfly menorah metronome minaret nautilus octopus okapi pagoda panda pigeon
pizza platypus pyramid revolver rhino rooster saxophone schooner scissors scorpion sea_horse snoopy
soccer_ball stapler starfish stegosaurus stop_sign strawberry sunflower tick trilobite umbrella watch
water_lilly wheelchair wild_cat windsor_chair wrench yin_yang
"""


def test_counts_are_a_seeded_draw(pack, refused, source):
    first = pack(source, "--splits", "3/2/2")
    # Published results rest on this draw, so it must never change.
    assert first.splits == {"train": ["ant", "cat", "dog"], "val": ["bee", "fox"], "test": ["eel", "gnu"]}
    assert pack(source, "--splits", "3/2/2", "--split-seed", 1).splits != first.splits
    assert list(pack(source, "--splits", "0/0/7").splits) == ["test"]
    assert "makes 100 classes, but there are 7; try --splits 5/1/1" in refused(source, "--splits", "64/16/20")


@pytest.mark.parametrize(
    ("extension", "header", "row"),
    [
        ("txt", "\ufeff", "{} \r\n\r\n"),
        ("txt", "# my classes\n", "{}\n"),
        ("csv", "sep=,\n", "{},animal\n"),
        ("CSV", "Classes of my split;\n;\nGroup;Class\n", 'animal;"{}"\n'),
    ],
)
def test_class_lists_as_people_save_them(pack, source, images, tmp_path, extension, header, row):
    for split, names in SPLITS.items():
        write(
            tmp_path / f"lists/{split}.{extension}",
            header + "".join(row.format(name.title()) for name in names),
        )
    pack(source, "--splits", tmp_path / "lists").assert_holds(images)


def test_a_table_without_headings_may_have_its_classes_in_any_column(pack, source, tmp_path):
    table = write(tmp_path / "lists/val.csv", "insect,ant\nmammal,cat\n")
    assert pack(source, "--splits", table.parent).splits == {"val": ["ant", "cat"]}


def test_row_numbers_are_not_taken_for_numbered_classes(pack, tmp_path):
    root = write_folders(tmp_path / "data", random_images(["0", "1", "2", "3"]))
    table = write(tmp_path / "lists/test.csv", ",class\n0,2\n1,3.0\n")
    assert pack(root, "--splits", table.parent).splits == {"test": ["2", "3"]}


def test_lists_that_do_not_fit(pack, refused, source, tmp_path):
    lists = write_class_lists(tmp_path / "lists", {"train": ["ant", "yak"], "val": ["ant"]})
    message = refused(source, "--splits", lists)
    assert "train.txt line 2: the source has no class 'yak'" in message
    assert "val.txt line 1: 'ant' is also in train" in message
    write_class_lists(lists, {"train": ["ant"], "val": ["bee"]})
    assert "left out 5 classes that no list names: cat, dog" in pack(source, "--splits", lists).said


def test_a_source_may_bring_its_lists(pack, refused, images, tmp_path):
    root = write_folders(tmp_path / "data", images, "images/{name}/{i}.png")
    assert "7 classes belong to no split" in refused(root)
    write_class_lists(root / "splits")
    pack(root).assert_holds(images)


def test_a_benchmarks_name_needs_its_classes(refused, source):
    assert "100 classes, but the source has 7 and lacks beaver" in refused(source, "--splits", "cifar-fs")
    assert "one of cifar-fs, fc100" in refused(source, "--splits", "cifarfs")


@pytest.mark.parametrize("name", ["cifar-fs", "fc100"])
def test_cifar_splits_are_the_published_ones(pack, unpacked, name):
    root = unpacked("cifar100-sample")
    published = {split: sorted((root / f"splits/{name}/{split}.txt").read_text().split()) for split in SPLITS}
    assert pack(root, "--splits", name).splits == published


def test_caltech_keeps_look_alikes_together(pack, tmp_path):
    names = CALTECH.split()
    root = write_folders(
        tmp_path / "101_ObjectCategories", random_images([*names, "BACKGROUND_Google"], 1, 4)
    )
    splits = pack(root, "--splits", "caltech101").splits
    assert [len(splits[split]) for split in SPLITS] == [50, 26, 25]
    for start in ("Faces", "cougar", "crocodile", "flamingo"):
        assert sorted(sum(name.startswith(start) for name in own) for own in splits.values()) == [0, 0, 2]


def test_shares_are_rounded_to_counts(pack, refused, source):
    assert pack(source, "--splits", "44%/28%/28%").manifest == pack(source, "--splits", "3/2/2").manifest
    assert pack(source, "--splits", "0%/50%/50%").splits == pack(source, "--splits", "0/4/3").splits
    assert "don't add up to 100%" in refused(source, "--splits", "3%/2%/2%")


def test_small_classes_are_left_out_when_asked(pack, refused, source):
    (source / "train/bee/bee_0.png").unlink()
    assert "7 classes have under 16 images" in pack(source).said
    own = pack(source, "--min-images", 3)
    assert own.splits == SPLITS | {"train": ["ant", "cat"]}
    assert "left out 1 classes of under 3 images: bee" in own.said
    assert pack(source, "--min-images", 3, "--splits", "6/0/0").classes == own.classes
    assert "no class has 4 images" in refused(source, "--min-images", 4)


def test_a_class_that_bad_images_make_too_small_is_left_out(pack, source, images):
    write(source / "train/bee/bee_0.png", "")
    packed = pack(source, "--min-images", 3, "--skip-bad")
    packed.assert_holds(images, SPLITS | {"train": ["ant", "cat"]})
    assert "left out the class 'bee'" in packed.said


@pytest.mark.parametrize("spelling", ["Ant", "ant "])
def test_a_class_is_not_held_out_under_another_spelling(pack, refused, source, spelling):
    (source / "test/fox").rename(source / "test" / spelling)
    assert "differ only in letter case or spaces" in refused(source)
    (source / "test" / spelling).rename(source / "train" / spelling)
    assert "stay two classes" in pack(source).said
