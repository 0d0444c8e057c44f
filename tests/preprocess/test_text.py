import csv
import io
import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from packs import SPLIT_OF, Packed, random_images, write, write_folders
from toy_data import write_glove

COLOURS = ["red", "green", "blue"]
WORDS = [
    *SPLIT_OF,
    *COLOURS,
    "a",
    "small",
    "animal",
    "it",
    "is",
    "well-fed",
    "long",
    "tailed",
    "wing",
    "color",
]
IMAGES = [(name, i) for name in SPLIT_OF for i in range(3)]
CAPTIONS = {
    f"{name}/{name}_{i}.png": [
        f"A small, {COLOURS[i]} {name if i == 0 else 'animal'}.",
        "It is “well-fed”; long-tailed xyzzy",
    ]
    for name, i in IMAGES
}
EXPECTED = [
    f"a small {COLOURS[i]} {name if i == 0 else 'animal'} it is well-fed long tailed" for name, i in IMAGES
]


def words_of(packed):
    text = packed.read("text.h5")
    words = text["words"][text["tokens"]]
    return [b" ".join(words[start:end]).decode() for start, end in itertools.pairwise(text["starts"])]


@pytest.fixture
def add_text(kshot, pack, source, tmp_path):
    def run(option, path, code=0):
        folder = pack(source).folder
        done = kshot(
            "pack", "text", folder, "--glove", write_glove(tmp_path / "g.txt", WORDS), option, path, code=code
        )
        assert (folder / "text.h5").exists() == (code == 0)
        return (Packed(folder), done.stdout + done.stderr) if code == 0 else done.stderr

    return run


def tree(folder, captions=CAPTIONS):
    for image, lines in captions.items():
        write(folder / "text_c10" / image.replace(".png", ".txt"), "\r\n\r\n".join(lines))
    return folder / "text_c10"


def table(folder, captions=CAPTIONS, header=("image", "text"), **dialect):
    stream = io.StringIO()
    rows = [(image, line) for image, lines in captions.items() for line in lines]
    csv.writer(stream, **dialect).writerows([header, *rows])
    return write(folder / "captions.csv", stream.getvalue())


def spreadsheet(folder):
    by_file = {image.split("/")[1].upper(): lines for image, lines in CAPTIONS.items()}
    return table(folder, by_file, ("\ufeffFile name", "Caption"), delimiter=";")


def json_lines(folder):
    lines = [json.dumps({"image": image, "text": lines}) for image, lines in reversed(CAPTIONS.items())]
    return write(folder / "captions.jsonl", "\n".join(lines))


def json_array(folder):
    items = [{"file_name": image, "caption": line} for image, lines in CAPTIONS.items() for line in lines]
    return write(folder / "captions.json", json.dumps(items, indent=2))


@pytest.mark.parametrize("form", [tree, table, spreadsheet, json_lines, json_array])
def test_each_form_of_captions(add_text, tmp_path, form):
    packed, said = add_text("--captions", form(tmp_path))
    assert words_of(packed) == EXPECTED
    assert packed.details("text")["class_level"] is False
    assert "7 captions name their image's class" in said
    assert "no vector for 21 of the text's 210 words (xyzzy)" in said

    text = packed.read("text.h5")
    glove = {line.split()[0]: line.split()[1:] for line in (tmp_path / "g.txt").read_bytes().splitlines()}
    assert not text["vectors"][0].any()
    np.testing.assert_array_equal(
        text["vectors"][1:], np.float32([glove[word] for word in text["words"][1:]])
    )


def test_one_text_for_a_whole_class_is_class_level(add_text, tmp_path):
    shuffled = {"fox/fox_0.png": ["red", "small"], "fox/fox_1.png": ["Small!", "red"], "fox/fox_2.png": []}
    assert (
        add_text("--captions", table(tmp_path, CAPTIONS | shuffled))[0].details("text")["class_level"] is True
    )

    packed, said = add_text("--captions", table(tmp_path, {"bee": ["small"]}, ("class", "description")))
    assert words_of(packed) == [""] * 3 + ["small"] * 3 + [""] * 15
    assert "queries never see it" in said


def test_missing_and_foreign_images_are_reported(add_text, tmp_path):
    packed, said = add_text("--captions", table(tmp_path, {"ant_1": ["red"], "bee/ant_2.png": ["blue"]}))
    assert words_of(packed) == ["", "red"] + [""] * 19
    assert "for 1 of the 21 images" in said
    assert "1 other images: bee/ant_2.png" in said


def test_captions_that_cannot_be_used(add_text, source, tmp_path):
    def refusal(path):
        return add_text("--captions", path, code=2)

    assert "text for none of the images" in refusal(table(tmp_path, {"yak.png": ["red"]}))
    assert "the text's language" in refusal(table(tmp_path, {"ant_0.png": ["eine rote Ameise"]}))
    assert "no headings" in refusal(write(tmp_path / "a.csv", "ant_0.png,red\n"))
    assert "line 2 has 3 cells" in refusal(write(tmp_path / "a.csv", "image,text\nant_0.png,small, red\n"))
    assert "line 2 is not UTF-8" in refusal(write(tmp_path / "a.csv", b"image,text\nant_0.png,caf\xe9\n"))
    assert 'line 2: it is not a JSON object with "text"' in refusal(
        write(tmp_path / "a.jsonl", '\n{"image": "a"}')
    )
    (source / "train/bee/bee_0.png").rename(source / "train/bee/ant_0.png")
    assert "could be train/ant/ant_0.png, train/bee" in refusal(table(tmp_path, {"ant_0.png": ["red"]}))


@pytest.fixture
def cub(tmp_path):
    def numbered(names):
        return "".join(f"{i} {name}\n" for i, name in enumerate(names, 1))

    write(tmp_path / "cub/attributes.txt", numbered(f"has_wing_color::{colour}" for colour in COLOURS))
    write(tmp_path / "cub/CUB_200_2011/classes.txt", numbered(reversed(SPLIT_OF)))
    write(tmp_path / "cub/CUB_200_2011/images.txt", numbered(CAPTIONS))
    return tmp_path / "cub/CUB_200_2011"


def test_attributes_by_image(add_text, cub):
    rows = [
        f"{image + 1} {j + 1} {int(j == image % 3)} 3 {'0 ' * (j % 2)} 27.7\n"
        for image in range(21)
        for j in range(3)
    ]
    path = write(cub / "attributes/image_attribute_labels.txt", "".join(rows))
    for given in (path, cub, cub.parent):
        packed, _ = add_text("--attributes", given)
        assert words_of(packed) == [f"wing color {COLOURS[i]}" for _, i in IMAGES]
        assert packed.details("text")["class_level"] is False
    write(path, "1 1 1 3 2.0\n22 1 1 3 2.0\n1 2\n")
    message = add_text("--attributes", path, code=2)
    assert "line 2: images.txt has no number 22" in message
    assert "line 3: it has 2 numbers" in message


def test_attributes_by_class(add_text, cub):
    path = write(
        cub / "attributes/class_attribute_labels_continuous.txt", "49.9 0.0 80\n" * 6 + "50.0 100 3\n"
    )
    packed, _ = add_text("--attributes", path)
    assert words_of(packed) == ["wing color red wing color green"] * 3 + ["wing color blue"] * 18
    assert packed.details("text")["class_level"] is True
    assert "6 rows, but classes.txt has 7" in add_text("--attributes", write(path, "0 0 80\n" * 6), code=2)


def test_a_path_column_is_preferred_to_a_row_number(add_text, tmp_path):
    rows = [(image, text) for image, texts in CAPTIONS.items() for text in texts]
    with (tmp_path / "captions.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("id", "image_path", "caption"), *((i, *row) for i, row in enumerate(rows))]
        )
    assert words_of(add_text("--captions", tmp_path / "captions.csv")[0]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message", "code"),
    [
        ("image,text,notes\nant_0,red,\nant_1,small, red,\n", "line 3 has 4 cells", 2),
        ("image,text,Text\nant_0,red,small\n", "two columns headed", 2),
        ("image,text,text_2\nant_0,red,small\n", "columns are not read: text_2", 0),
        ("ant_0,red\nimage,text\nant_1,red\n", "above the headings, and are not read: 1", 0),
        ('image,text\nant_0,"a small red\nant_1,a small blue"\n', "past the end of these lines: 2", 0),
    ],
)
def test_no_text_of_a_table_is_lost_in_silence(add_text, tmp_path, text, message, code):
    outcome = add_text("--captions", write(tmp_path / "a.csv", text), code=code)
    assert message in (outcome if code else outcome[1])


def test_a_caption_names_a_numbered_class(kshot, pack, tmp_path):
    folder = pack(write_folders(tmp_path / "data/train", random_images(["01 red", "02 blue"], 1, 4))).folder
    captions = write(tmp_path / "captions.csv", "class,text\n01 red,a red animal\n02 blue,a small animal\n")
    kshot("pack", "text", folder, "--glove", write_glove(tmp_path / "g.txt", WORDS), "--captions", captions)
    assert Packed(folder).details("text")["captions_naming_their_class"] == 1


@pytest.mark.parametrize("form", [tree, table, json_lines])
@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_works_like_what_it_holds(add_text, tmp_path, form, kind):
    inner = form(tmp_path / "loose").name
    write(tmp_path / "loose/README.txt", "Read me")
    archive = Path(shutil.make_archive(tmp_path / "captions", kind, tmp_path / "loose"))
    for path in (archive, archive / inner):
        packed, _ = add_text("--captions", path)
        assert words_of(packed) == EXPECTED
        assert not (packed.folder / ".staging").exists()


def test_attributes_in_an_archive(add_text, cub, tmp_path):
    write(cub / "attributes/class_attribute_labels_continuous.txt", "0 0 80\n" * 7)
    packed, _ = add_text("--attributes", shutil.make_archive(tmp_path / "birds", "gztar", cub.parent))
    assert words_of(packed) == ["wing color blue"] * 21


def test_null_captions_are_named(add_text, tmp_path):
    def lines(*texts):
        rows = [json.dumps({"image": f"ant_{i}", "text": text}) for i, text in enumerate(texts)]
        return write(tmp_path / "a.jsonl", "\n".join(rows))

    packed, said = add_text("--captions", lines("red", None, ["blue", None]))
    assert words_of(packed)[:3] == ["red", "", "blue"]
    assert "2 null captions, which are left out: line 2, line 3" in said
    assert "line 2: its text is not" in add_text("--captions", lines("red", {"lang": "en"}), code=2)
