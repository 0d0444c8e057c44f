import gzip
import zipfile

import numpy as np
import pytest
from packs import SPLIT_OF, Packed, random_images, write, write_folders

NAME_WORDS = "house finch linnet black footed three toed t-shirt t shirt Paris paris"
WORDS = ["the", *SPLIT_OF, *NAME_WORDS.split()]
VECTORS = dict(zip(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 4)).round(4), strict=True))
GLOVE = "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in VECTORS.items()).encode()


def mean(*words):
    return np.mean([VECTORS[word] for word in words], axis=0)


@pytest.fixture
def add_words(kshot, tmp_path):
    def run(packed, *options, glove=None, code=0):
        glove = glove or write(tmp_path / "glove.txt", GLOVE)
        done = kshot("pack", "words", packed.folder, "--glove", glove, *options, code=code)
        if code != 0:
            return done.stderr
        words = Packed(packed.folder).read("words.h5")
        assert words["vectors"].dtype == np.float32
        return dict(zip(map(bytes.decode, words["classes"]), words["vectors"], strict=True)), done.stdout

    return run


def test_the_papers_rule(pack, add_words, tmp_path):
    expected = {
        "house finch, linnet": mean("house", "finch"),
        "house sparrow, linnet": mean("linnet"),
        "Black_footed_Albatross": mean("black", "footed"),
        "sloth, three-toed sloth": mean("three", "toed"),
        "T-shirt": mean("t-shirt"),
        "Paris": mean("Paris"),
    }
    ids = {f"id{i}": name for i, name in enumerate(expected)}
    names = write(tmp_path / "names.txt", "".join(f"{id} {name}\n" for id, name in ids.items()))
    root = write_folders(tmp_path / "data/train", random_images([*ids, "komondor"], 1, 4))
    vectors, said = add_words(pack(root), "--names", names)
    for id, name in ids.items():
        np.testing.assert_allclose(vectors[id], expected[name], atol=1e-6, err_msg=name)
    assert {line.split(":")[0].strip() for line in said.splitlines()[1:]} == {"id1", "id2", "id3", "komondor"}

    write_folders(root, random_images(["ant"], 1, 5))
    again = add_words(pack(root), "--names", names)[0]
    np.testing.assert_array_equal(again["komondor"], vectors["komondor"])
    assert 0 < np.abs(vectors["komondor"]).max() < 1


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.txt", content)
    return path


AWKWARD = b"ant x@y.com 9 9 9 9\n. . . 9 9 9 9\n\xc2\xa0 9 9 9 9\n\xff\xfe 9 9 9 9\n  9 9 9 9\n"
FORMS = {
    "gz": lambda folder: write(folder / "glove.txt.gz", gzip.compress(GLOVE)),
    "zip": lambda folder: zipped(folder / "glove.zip", vectors=GLOVE, README=b"Read me"),
    "member": lambda folder: zipped(folder / "glove.zip", small=b"ant 1 2\n", large=GLOVE) / "large.txt",
    "word2vec": lambda folder: write(folder / "wiki.vec", b"20 4\n" + GLOVE.replace(b"\n", b" \n")),
    "windows": lambda folder: write(
        folder / "v.txt", b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b"\r\n").strip()
    ),
    "840B": lambda folder: write(
        folder / "v.txt", GLOVE.replace(b"ant ", AWKWARD + b"ant ") + b"bee 9 9 9 9\n"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_file(pack, source, add_words, tmp_path, form):
    vectors, _ = add_words(pack(source), glove=FORMS[form](tmp_path))
    assert len(vectors) == 7
    for name, vector in vectors.items():
        np.testing.assert_allclose(vector, VECTORS[name], atol=1e-6)


@pytest.mark.parametrize("name", ["long.txt", "long.txt.gz"])
def test_a_long_file_is_read_in_order(pack, source, add_words, tmp_path, name):
    filler = (b"filler" * 100 + b" 0 0 0 0\n") * 3000
    content = filler.join(GLOVE.splitlines(keepends=True)[:8]) + filler + b"ant 9 9 9 9\n"
    content = b"%d 4\n" % content.count(b"\n") + content
    glove = write(tmp_path / name, gzip.compress(content, 1) if name.endswith(".gz") else content)
    for word, vector in add_words(pack(source), glove=glove)[0].items():
        np.testing.assert_allclose(vector, VECTORS[word], atol=1e-6)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GLOVE[:-12], "cut short"),
        (gzip.compress(GLOVE)[:-30], "cut short"),
        (gzip.compress(GLOVE, 0).replace(b"cat ", b"cot "), "damaged"),
        (b"25 4\n" + GLOVE, "announces 25 words, but it has 20"),
        (gzip.compress(b"19 4\n" + GLOVE + b"\n\n"), "announces 19 words, but it has 20"),
        (b"<html>Not found", "web page"),
        (b"", "doesn't start with lines of a word"),
        (b"20 4\nant \x00\x00\x80\x3f\x00\x00", "binary word2vec"),
        (GLOVE.decode().encode("utf-16"), "UTF-16"),
        (GLOVE.replace(b"cat ", b"cat nan 1 1 1\nkat "), "'nan' for a number"),
        (GLOVE.replace(b"cat ", b"cat 1 1\nkat "), "has 2 numbers, not 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files(pack, source, add_words, tmp_path, content, cause):
    packed = pack(source)
    assert cause in add_words(packed, glove=write(tmp_path / "broken.txt", content), code=2)
    assert not (packed.folder / "words.h5").exists()


def test_a_zip_of_several_files_needs_a_choice(pack, source, add_words, tmp_path):
    assert "name one" in add_words(pack(source), glove=zipped(tmp_path / "g.zip", a=GLOVE, b=GLOVE), code=2)


@pytest.mark.parametrize(
    "line",
    ["{}\t{}\n", "{} {}\r\n", '{},"{}"\n', '"{}";"{}";;\n\n'],
    ids=["tab", "space", "comma", "semicolon"],
)
def test_wordnet_ids_need_names(pack, add_words, tmp_path, line):
    names = {"n01": "house\u00a0finch, linnet", "n02": "cat", "n03": "cat", "n04": "another class"}
    root = write_folders(tmp_path / "data/train", random_images(["n01", "n02", "n03"], 1, 4))
    file = write(
        tmp_path / "names.txt", "\ufeffWordNet names\n" + "".join(line.format(*row) for row in names.items())
    )
    bare = pack(root)
    assert "--names" in add_words(bare, code=2)
    for vectors, _ in (add_words(bare, "--names", file), add_words(pack(root, "--names", file))):
        np.testing.assert_allclose(
            [*vectors.values()], [mean("house", "finch"), mean("cat"), mean("cat")], atol=1e-6
        )


def test_names_that_do_not_fit(refused, source, tmp_path):
    assert "names none of the classes" in refused(source, "--names", write(tmp_path / "a.txt", "n01 finch\n"))
    assert "names none" in refused(source, "--names", write(tmp_path / "a.txt", "cat, true cat\tfeline\n"))
    assert "lines 1 and 2 both" in refused(
        source, "--names", write(tmp_path / "b.txt", "ant emmet\nant bug\n")
    )


def test_other_vectors_need_replace(pack, source, add_words, tmp_path):
    packed = pack(source)
    add_words(packed)
    add_words(packed)
    other = write(tmp_path / "other/glove.txt", GLOVE.replace(b"ant ", b"ant 1 2 3 4\nemmet "))
    assert "--replace" in add_words(packed, glove=other, code=2)
    assert list(add_words(packed, "--replace", glove=other)[0]["ant"]) == [1, 2, 3, 4]


@pytest.mark.parametrize("pattern", ["{}", "train-{}", "class_{}"])
def test_numbered_classes_have_no_words(pack, add_words, tmp_path, pattern):
    folder = write_folders(tmp_path / "numbered", random_images([pattern.format(i) for i in range(3)]))
    glove = write(
        tmp_path / "numerals.txt", "".join(f"{word} 0.5 0.25\n" for word in ("train", "class", 0, 1, 2))
    )
    assert "--names" in add_words(pack(folder, "--splits", "1/1/1"), glove=glove, code=2)


@pytest.mark.parametrize("pattern", ["{i:02} {name}", "{i}-{name}", "{i} - {name}", "{name} - {name}"])
def test_numbers_and_dashes_in_a_name_are_not_words(pack, add_words, tmp_path, pattern):
    names = {pattern.format(i=i, name=name): name for i, name in enumerate(SPLIT_OF)}
    root = write_folders(tmp_path / "data/train", random_images(names, 1, 4))
    numerals = "".join(f"{word} 9 9 9 9\n" for i in range(7) for word in (i, f"{i:02}", "-"))
    vectors, _ = add_words(pack(root), glove=write(tmp_path / "all.txt", GLOVE + numerals.encode()))
    for folder, name in names.items():
        np.testing.assert_allclose(vectors[folder], VECTORS[name], atol=1e-6)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("ID,Group,Name\n", "{0},the,{1}\n"),
        ("id,folder,name,synonyms\n", "7,{0},xyzzy,{1}\n"),
        ("name;id\n", "{1};{0}\n"),
        ("", "{0},600,{1}\n"),
        ("", "{0},0.25,{1}\n"),
    ],
)
def test_only_a_tables_names_are_read(pack, add_words, tmp_path, header, row):
    names = {"n01": "cat", "n02": "dog"}
    root = write_folders(tmp_path / "data/train", random_images(names, 1, 4))
    table = write(tmp_path / "names.csv", header + "".join(row.format(*pair) for pair in names.items()))
    glove = write(tmp_path / "all.txt", GLOVE + b"600 9 9 9 9\n0.25 8 8 8 8\n")
    vectors, _ = add_words(pack(root), "--names", table, glove=glove)
    np.testing.assert_allclose([*vectors.values()], [mean("cat"), mean("dog")], atol=1e-6)


def test_a_number_that_is_part_of_a_name_stays(pack, add_words, tmp_path):
    root = write_folders(tmp_path / "data/train", random_images(["5 iron", "9 iron", "737-200"], 1, 4))
    glove = write(tmp_path / "all.txt", "iron 0 0\n5 2 0\n9 4 0\n737-200 3 3\n")
    vectors, _ = add_words(pack(root), glove=glove)
    assert [vectors[name][0] for name in ("5 iron", "9 iron", "737-200")] == [1, 2, 3]
