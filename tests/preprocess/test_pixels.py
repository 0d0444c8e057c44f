"""Decoding and resizing, against Pillow."""

import numpy as np
import pytest
from packs import save, write
from PIL import Image, ImageOps, PngImagePlugin

SIDE = 37


def picture(height=SIDE, width=SIDE, channels=3):
    return Image.fromarray(
        np.random.default_rng(0).integers(0, 256, (height, width, channels), dtype=np.uint8)
    )


def as_shown(path):
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")


def largest_difference(one, other):
    return np.abs(np.asarray(one, int) - np.asarray(other, int)).max()


def with_gamma(value):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", round(value * 100_000).to_bytes(4))
    return chunks


VARIANTS = {
    "plain.jpg": (picture(), {}),
    "progressive.jpg": (picture(), {"progressive": True, "subsampling": 0}),
    "grey.jpg": (picture().convert("L"), {}),
    "cmyk.jpg": (Image.frombytes("CMYK", (SIDE, SIDE), picture(channels=4).tobytes()), {}),
    "png.JPEG": (picture(), {"format": "PNG"}),
    "grey.png": (picture().convert("L"), {}),
    "bits.png": (picture().convert("1"), {}),
    "palette.png": (picture().quantize(16), {}),
    "clear-palette.png": (picture().quantize(16), {"transparency": 3}),
    "clear-colour.png": (picture(), {"transparency": picture().getpixel((0, 0))}),
    "alpha.png": (picture(channels=4), {}),
    "grey-alpha.png": (picture(channels=2), {}),
    "gamma.png": (picture(), {"pnginfo": with_gamma(1.0)}),
    "plain.bmp": (picture(), {}),
    "bits.bmp": (picture().convert("1"), {}),
    "palette.bmp": (picture().quantize(200), {}),
    "lossy.webp": (picture(), {}),
    "alpha.webp": (picture(channels=4), {"lossless": True}),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_look_as_in_a_viewer(pack, tmp_path, name):
    image, options = VARIANTS[name]
    path = save(image, tmp_path / "data/train/a" / name, **options)
    assert largest_difference(pack(tmp_path / "data").images[0], as_shown(path)) <= 1


def test_sixteen_bits_are_scaled(pack, tmp_path):
    values = np.random.default_rng(0).integers(0, 65536, (SIDE, SIDE), dtype=np.uint16)
    save(values, tmp_path / "data/train/a/deep.png")
    assert largest_difference(pack(tmp_path / "data").images[0], np.round(values / 257)[..., None]) == 0


def test_ycck_is_told_from_cmyk(pack, tmp_path):
    path = save(VARIANTS["cmyk.jpg"][0], tmp_path / "data/train/a/inks.jpg")
    before = as_shown(path)
    content = bytearray(path.read_bytes())
    content[content.index(b"Adobe") + 11] = 2
    write(path, content)
    assert largest_difference(before, as_shown(path)) > 50
    assert largest_difference(pack(tmp_path / "data").images[0], as_shown(path)) <= 1


def test_a_jpeg_owes_nothing_to_the_one_before(pack, tmp_path):
    folder = tmp_path / "data/train/a"
    save(picture(), folder / "1.jpg", optimize=True, quality=20)
    # Video frames leave out the standard Huffman tables.
    whole = save(picture(), folder / "2.jpg").read_bytes()
    write(folder / "2.jpg", whole[: whole.index(b"\xff\xc4")] + whole[whole.index(b"\xff\xda") :])
    write(folder / "3.jpg", whole[:-200] + whole[-2:])
    write(folder / "4.jpg", whole)
    packed = pack(tmp_path / "data", "--skip-bad")
    assert packed.details("images")["skipped"] == ["a/3.jpg"]
    for pixels in packed.images[1:]:
        np.testing.assert_array_equal(pixels, Image.open(folder / "4.jpg"))


def test_photographs_are_turned_upright(pack, tmp_path):
    paths = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        paths.append(save(picture(30, 20), tmp_path / f"data/train/a/{orientation}.jpg", exif=exif))
    for packed, path in zip(pack(tmp_path / "data", "--size", 24).images, paths, strict=True):
        assert largest_difference(packed, as_shown(path).resize((24, 24))) <= 1, path


@pytest.mark.parametrize("size", [None, 1, 32, 200])
def test_resizing_agrees_with_pillow(pack, tmp_path, size):
    shapes = [(1, 1), (84, 500), (375, 84), (1, 900), *np.random.default_rng(1).integers(2, 400, (12, 2))]
    for i, shape in enumerate(shapes):
        save(picture(*shape), tmp_path / f"data/train/a/{i:02}.bmp")
    packed = pack(tmp_path / "data", *(("--size", size) if size else ()))
    for pixels, shape in zip(packed.images, shapes, strict=True):
        np.testing.assert_array_equal(
            pixels, picture(*shape).resize((size or 84,) * 2, Image.BICUBIC), str(shape)
        )


def test_bad_images_are_all_named_or_skipped(pack, refused, source, images):
    bad = [write(source / "val/dog/page.jpg", "<!DOCTYPE html>"), write(source / "val/dog/empty.png", "")]
    bad.append(save(picture(), source / "test/fox/other.gif"))
    for extension in ("jpg", "png", "bmp", "webp"):
        path = save(picture(), source / f"train/ant/a_cut.{extension}")
        bad.append(write(path, path.read_bytes()[: path.stat().st_size * 3 // 4]))
    message = refused(source)
    assert all(f"{path}: it is " in message for path in bad)
    assert "page.jpg: it is a web page" in message
    assert "--skip-bad" in message

    packed = pack(source, "--skip-bad")
    packed.assert_holds(images)
    assert sorted(packed.details("images")["skipped"]) == sorted(
        str(path.relative_to(source)) for path in bad
    )
    write(source / "train/yak/1.png", "")
    assert "no image of the class 'yak'" in refused(source, "--skip-bad")
