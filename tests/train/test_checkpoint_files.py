"""`backbone.init` reads what other people's training scripts save."""

import argparse
import collections
import datetime
import enum
import functools
import os
import pathlib

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from toy_data import TINY


class Mode(enum.Enum):
    FAST = 1


class Options(dict):
    pass


class MakesFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def backbone_of(run):
    tensors = load_file(run / "best.safetensors")
    return {
        key.removeprefix("backbone."): value for key, value in tensors.items() if key.startswith("backbone.")
    }


def under(prefix, weights):
    return {prefix + key: value for key, value in weights.items()}


@pytest.fixture(scope="module")
def weights(kshot, toy_pack, tmp_path_factory):
    run = tmp_path_factory.mktemp("first") / "run"
    kshot("train", "protonet", "--data", toy_pack, "--out", run, *TINY, "seed=9")
    return backbone_of(run)


@pytest.fixture
def start_from(kshot, toy_pack, weights, tmp_path):
    def run(checkpoint, code=0, **options):
        torch.save(checkpoint, tmp_path / "saved.pth.tar", **options)
        init = [f"backbone.init={tmp_path / 'saved.pth.tar'}", "backbone.frozen_stages=3"]
        done = kshot(
            "train", "protonet", "--data", toy_pack, "--out", tmp_path / "run", *TINY, *init, code=code
        )
        if code == 0:
            frozen = {
                key: value for key, value in backbone_of(tmp_path / "run").items() if "block4" not in key
            }
            assert frozen
            assert all(torch.equal(value, weights[key]) for key, value in frozen.items())
        return done.stderr

    return run


@pytest.mark.parametrize(("protocol", "zipped"), [(2, True), (2, False), (4, True)])
def test_all_else_in_a_checkpoint_is_passed_over(start_from, weights, tmp_path, protocol, zipped):
    layer = torch.nn.Linear(2, 2)
    optimizer = torch.optim.Adam(layer.parameters())
    layer(torch.ones(2)).sum().backward()
    optimizer.step()
    checkpoint = {
        "args": argparse.Namespace(out=pathlib.Path("runs"), mode=Mode.FAST, mean=torch.ones(3), tags={"a"}),
        "options": Options(device=torch.device("cpu"), dtype=torch.float16, big=7**900),
        "scheduler": torch.optim.lr_scheduler.MultiStepLR(optimizer, [16, 22]).state_dict(),
        "optimizer": optimizer.state_dict(),
        "history": [collections.deque([1.5]), collections.defaultdict(float, a=1), datetime.date(2020, 1, 1)],
        "random": [np.random.RandomState(0), np.random.default_rng(0), np.float64(0.5)],
        "criterion": [layer, functools.partial(max, 0)],
        "hook": MakesFolder(tmp_path / "made"),
        "net": weights,
    }
    checkpoint["self"] = checkpoint
    start_from(checkpoint, pickle_protocol=protocol, _use_new_zipfile_serialization=zipped)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("prefix", ["encoder.", "_orig_mod.module.", "model.backbone."])
def test_a_prefix_on_the_keys_is_passed_over(start_from, weights, prefix):
    start_from({"state_dict": under(prefix, weights) | {"head.weight": torch.ones(2, 2, 1, 1)}})


def test_one_of_several_models_is_never_guessed(start_from, weights):
    other = {key: value + 1 for key, value in weights.items()}
    assert "under 'key.', 'query.'" in start_from(under("query.", weights) | under("key.", other), code=2)
    start_from(under("backbone.", weights) | under("average.backbone.", other))


def test_a_pickled_model_is_refused(start_from):
    assert "runs no code" in start_from(torch.nn.Linear(2, 2), code=2)
    assert "state_dict()" in start_from({"model": torch.nn.Linear(2, 2)}, code=2)
