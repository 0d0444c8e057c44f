"""A camera's 10 bits in 16-bit files."""

import json

import numpy as np
from packs import save
from PIL import Image
from toy_data import TINY, write_images


def test_predict_scales_them_as_training_did(kshot, toy_pack, tmp_path):
    for path in write_images(tmp_path / "colour", images=5).glob("*/*"):
        grey = np.asarray(Image.open(path).convert("L"))
        name = path.relative_to(tmp_path / "colour")
        save(grey, tmp_path / "8" / name)
        save(np.round(grey * (1023 / 255)).astype(np.uint16), tmp_path / "10" / name)
    kshot("pack", "images", tmp_path / "10", "--bits", 10, "--splits", "8/6/6", "--out", tmp_path / "pack")
    for pack, run in ((tmp_path / "pack", "deep"), (toy_pack, "plain")):
        kshot("train", "protonet", "--data", pack, "--out", tmp_path / run, *TINY, "eval.shots=[1]")

    def predict(run, images, *options, code=0):
        words = [tmp_path / run, "--support", tmp_path / images, tmp_path / images / "ant", "--json"]
        done = kshot("predict", *words, *options, code=code)
        return done.stderr if code else [row["scores"] for row in json.loads(done.stdout)["predictions"]]

    assert predict("deep", "10") == predict("deep", "8")
    assert "pass --bits 10" in predict("plain", "10", code=2)
    assert predict("plain", "10", "--bits", 10) == predict("plain", "8")
