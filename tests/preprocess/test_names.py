"""From a folder's name or a names file to the words that stand for a class."""

import json
import random
import shutil
import zlib

import numpy as np
import pytest
from packs import Packed, random_images, write, write_folders


def vector_of(word):
    return np.random.default_rng(zlib.crc32(word.encode())).uniform(-1, 1, 4).round(4)


@pytest.fixture
def read(kshot, pack, tmp_path):
    """Each class must get the mean of its wanted words, though the file also has the `others`."""

    def run(wanted, names=None, others="", suffix=".txt", code=0):
        vocabulary = {*" ".join(wanted.values()).split(), *others.split(), *"0123456789:,-&s"}
        lines = [f"{word} {' '.join(map(str, vector_of(word)))}\n" for word in sorted(vocabulary)]
        glove = write(tmp_path / "glove.txt", "".join(lines))
        shutil.rmtree(tmp_path / "data", ignore_errors=True)
        root = write_folders(tmp_path / "data", random_images(wanted, 1, 4), "{name}/{i}.png")
        if "/" in next(iter(wanted)):
            write(root / "train.csv", "filename,label\n" + "".join(f"{id}/0.png,{id}\n" for id in wanted))
        folder = pack(root, "--splits", f"{len(wanted)}/0/0").folder
        if isinstance(names, str):
            names = write(tmp_path / f"names{suffix}", names)
        done = kshot(
            "pack", "words", folder, "--glove", glove, *(["--names", names] if names else []), code=code
        )
        assert (folder / "words.h5").exists() == (code == 0)
        if code == 0:
            words = Packed(folder).read("words.h5")
            assert Packed(folder).details("words")["words"] == wanted
            for id, vector in zip(words["classes"], words["vectors"], strict=True):
                mean = np.mean([vector_of(word) for word in wanted[id.decode()].split()], axis=0)
                np.testing.assert_allclose(vector, mean, atol=1e-6)
        return done.stdout + done.stderr

    return run


BIRDS = {"01": "house finch", "02": "owl", "10": "sea eagle"}
NUMBERED = {str(int(id)): name for id, name in BIRDS.items()}
WNIDS = {f"n0000000{i}": name for i, name in enumerate(BIRDS.values())}


@pytest.mark.parametrize(
    "content",
    [
        NUMBERED,
        {id: [name, "bird"] for id, name in NUMBERED.items()},
        {id: ["n01532829", name.replace(" ", "_")] for id, name in NUMBERED.items()},
        {id: {"family": "bird", "name": name} for id, name in NUMBERED.items()},
        {name: int(id) for id, name in BIRDS.items()},
        [[int(id), name] for id, name in BIRDS.items()],
        [{"id": int(id), "name": name, "group": "bird", "count": 2} for id, name in BIRDS.items()],
    ],
)
def test_names_as_json(read, content):
    read(BIRDS, json.dumps(content, indent=1), "bird n01532829", ".json")


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{0}. {1}"),
        ("", "{0}) {1}"),
        ("", "{0} - {1}"),
        ("", "{0} = {1}, bird"),
        ("{", " {0}: '{1}, bird',"),
        ("", '"{0}": "{1}",'),
        ("", "{0} n01532829 {1}"),
        ("", "{0}\tn01532829\t{1}"),
        ("", "{0}.0,{1}"),
        ("", "{0},{1}; bird"),
        ("", "{1}\t{0}"),
        ("Birds of the coast\n\nBirdId,BirdName\n", "{0},{1}, bird"),
        ("ClassId;Group;BirdName\n", "{0};bird;{1}"),
        ("id | group | name\n", "{0} | bird | {1}"),
        (",label,species\n", "7{0},{0},{1}"),
    ],
)
def test_names_as_lines_and_tables(read, header, line):
    said = read(
        BIRDS, header + "".join(line.format(*row) + "\n" for row in NUMBERED.items()), "bird n01532829"
    )
    assert "01 is 'house finch'" in said


@pytest.mark.parametrize("line", ["{i} {id} {name}", "{id} {i} {name}", "{i},{id},{name}"])
def test_an_index_column_is_no_part_of_a_name(read, line):
    read(
        WNIDS,
        "".join(line.format(i=i, id=id, name=name) + "\n" for i, (id, name) in enumerate(WNIDS.items())),
    )


def test_ids_with_spaces_or_in_two_cases(read):
    read(
        {"red": "crimson", "red fox": "vixen", "owl": "bird"},
        "red fox vixen\nRED crimson\nowl\tbird\n",
        "fox",
    )
    read({"A": "capital", "a": "small"}, "a small\nA capital\n")


def test_names_in_an_archive(read, tmp_path):
    write(tmp_path / "in/birds/names.json", json.dumps(NUMBERED))
    alone = shutil.make_archive(tmp_path / "alone", "zip", tmp_path / "in/birds")
    write(tmp_path / "in/birds/other.txt", "1 cat\n")
    shutil.make_archive(tmp_path / "all", "gztar", tmp_path / "in")
    for path in (alone, "all.tar.gz/birds/names.json", "all.tar.gz/names.json"):
        read(BIRDS, tmp_path / path)
    assert "has no file or folder absent.txt" in read(BIRDS, tmp_path / "all.tar.gz/absent.txt", code=2)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("1,ant\n2,bee\n3,cat\n", "no name for 1 classes: 0; check that it counts"),
        ("0,2,ant\n1,0,bee\n2,1,cat\n", "columns 1 and 2 could both be the ids"),
        ("id,family,species\n0,bee,ant\n1,cat,bee\n2,ant,cat\n", "head one 'name'"),
        ("code,family,species\n0,bee,ant\n1,cat,bee\n2,ant,cat\n", "head one 'name'"),
        ("id,group,name\n0,a,ant\n1,a, b,bee\n2,a,cat\n", "line 3 has more cells"),
        ("ant\nbee\ncat\n", "names none"),
    ],
)
def test_doubtful_names_files_are_refused(read, names, cause):
    assert cause in read({"0": "ant", "1": "bee", "2": "cat"}, names, code=2)


def test_a_word_is_divided_only_when_it_is_unknown(read):
    wanted = {
        "iPod": "ipod",
        "(three-toed)": "three-toed",
        "long-tailed": "long tailed",
        "SeaLake": "sea lake",
        "DVDPlayer": "dvd player",
        "ÉlanÉlevé": "élan élevé",
        "Corn_(maize)___rust_": "corn maize rust",
        "Pepper,_bell": "pepper bell",
        "cat, dog": "cat dog",
        "potter's wheel": "potter wheel",
        "St. Bernard": "st. bernard",
        "salt & pepper": "salt pepper",
        "New York": "New_York",
        "ice_floe": "ice_floe",
        "limit (20km per h)": "limit 20 km per h",
        "+": "+",
        "747": "747",
    }
    read(wanted, others="i pod three toed st ice")


def test_a_comma_before_an_underscore_divides_no_synonyms(read):
    read(
        {"0": "pepper bell spot", "1": "pepper bell healthy"},
        "0\tPepper,_bell___spot\n1\tPepper,_bell___healthy\n",
    )


@pytest.mark.parametrize(
    "wanted",
    [
        {"001.Sea_eagle": "sea eagle", "002.Owl": "owl"},
        {"n02085620-Chihuahua": "chihuahua", "n02086079-Pekinese": "pekinese"},
        {"3.toed": "3 toed", "4_by_4": "4 by 4", "owl": "owl"},
        {"5_iron": "5 iron", "9_iron": "9 iron", "3_wood": "3 wood"},
        {
            "Birds/1.owl": "birds owl",
            "Birds/2.gull": "birds gull",
            "Fish/1.eel": "fish eel",
            "Fish/2.cod": "fish cod",
        },
    ],
)
def test_a_number_goes_only_if_all_have_one(read, wanted):
    read(wanted, others="001 002 n02085620 n02086079")


def test_naming_one_class_leaves_the_others_alone(read):
    read({"1.Owl": "owl", "2.Geococcyx": "2 legged roadrunner"}, "2.Geococcyx 2 legged roadrunner\n")


def test_names_that_get_one_vector_are_listed(read):
    said = read({"Latin_character01": "latin", "Latin_character02": "latin", "Greek_alpha": "greek alpha"})
    assert "differ in name but get one vector: Latin_character01, Latin_character02\n" in said
    assert "one vector" not in read({"a": "crane", "b": "crane", "c": "owl"}, "a crane\nb crane\nc owl\n")
    assert "every class would get the vector of 'species'" in read(
        {"species_a1": "species", "species_b2": "species"}, code=2
    )


def test_any_joining_of_known_words_gives_them_back(read):
    draw = random.Random(0)
    wanted = {}
    for _ in range(60):
        words = draw.sample(["red", "sea", "eagle", "owl", "great", "crêpe", "north"], draw.randint(1, 4))
        gap = draw.choice([" ", "_", "-", "", ", ", "___", " (", ".", "\u00a0", " – "])
        wanted[gap.join(word.title() for word in words)] = " ".join(words)
    read(wanted)
