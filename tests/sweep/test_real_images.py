"""From raw images to a table, on 2 ranks."""

import pytest
from sweeps import report_of, runs_in
from toy_data import result_of

BOTH_RECIPES = """
[set]
backbone.name = "conv4"
episode.queries = 4
auxiliary.images = 16
auxiliary.group = 8
train.steps = 300
train.episodes_per_step = 2
train.validate_every = 150
train.validation_episodes = 40
eval.episodes = 500
eval.queries = 5
eval.split = "val"
[variants.protonet]
base = "protonet"
[variants.cooperate]
base = "cooperate"
[variants.untrained]
base = "protonet"
train.steps = 1
optimizer.lr = 1e-9
"""


@pytest.mark.parametrize("name", ["cifar100-sample", "miniimagenet-sample"])
def test_both_recipes_learn(kshot, unpacked, test_data, tmp_path, name):
    source, pack = unpacked(name), tmp_path / "pack"
    if name == "cifar100-sample":
        layout = [source / "images", "--splits", source / "splits" / "cifar-fs"]
    else:
        layout = [source, "--names", source / "class_names.tsv"]
    kshot("pack", "images", *layout, "--size", 16, "--out", pack)
    kshot("pack", "words", pack, "--glove", test_data / "glove.6B.300d.subset.txt.gz")
    (tmp_path / "sweep.toml").write_text(BOTH_RECIPES)
    kshot("sweep", tmp_path / "sweep.toml", "--data", pack, "--out", tmp_path / "out", "--ranks", 2)

    protonet, cooperate, untrained = report_of(kshot, tmp_path / "out")["rows"]
    for row in (protonet, cooperate):
        assert row["accuracy"] - row["ci95"] > untrained["accuracy"] + untrained["ci95"]
    assert {result_of(run)["ranks"] for run in runs_in(tmp_path / "out")} == {2}
