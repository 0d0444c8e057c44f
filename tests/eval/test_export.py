"""What export writes, in the hands of easyfsl, timm and the twin."""

import json

import h5py
import numpy as np
import pytest
import timm
import torch
import torchvision
from easyfsl.methods import PrototypicalNetworks, RelationNetworks
from huggingface_hub import hf_hub_download
from region_packs import column
from safetensors.torch import load_file
from torch import nn
from toy_data import TINY, TINY_FIT, make_pack, normalised, result_of
from twin.model import Episode, Sizes, make_twin


def train_and_export(kshot, recipe, pack, folder, *overrides, small=TINY):
    kshot("train", recipe, "--data", pack, "--out", folder / "run", *small, *overrides)
    kshot("export", folder / "run", "--features", "--scores", "--out", folder / "out.h5", *small, *overrides)
    return h5py.File(folder / "out.h5")


@torch.no_grad()
def easyfsl_logits(method, features, group):
    logits = []
    for support, queries in zip(group["support"][:], group["queries"][:], strict=True):
        method.process_support_set(features[support.ravel()], torch.arange(support.size) // support.shape[1])
        logits.append(method(features[queries.ravel()]).unflatten(0, queries.shape))
    return torch.stack(logits).numpy()


def test_easyfsls_protonet_sits_the_same_exam(kshot, toy_pack, tmp_path):
    kshot(
        "train",
        "protonet",
        "--data",
        toy_pack,
        "--out",
        tmp_path,
        *TINY,
        "eval.shots=[1,5]",
        "eval.episodes=200",
    )
    for what, ranks in (("features", 2), ("episodes", 1), ("scores", 1)):
        kshot(
            "export", tmp_path, f"--{what}", "--out", tmp_path / f"{what}.h5", "--ranks", ranks, "threads=1"
        )
    features, episodes, scores = (
        h5py.File(tmp_path / f"{what}.h5") for what in ("features", "episodes", "scores")
    )
    assert json.loads(scores["result"][0])["results"] == result_of(tmp_path)["results"]
    for score in result_of(tmp_path)["results"]:
        group = f"{score['shots']}-shot"
        logits = easyfsl_logits(
            PrototypicalNetworks(), torch.from_numpy(features["features"][:]), episodes[group]
        )
        np.testing.assert_allclose(scores[group]["logits"], logits, atol=1e-4)
        assert 100 * (logits.argmax(-1) == np.arange(5)[:, None]).mean() == pytest.approx(
            score["accuracy"], abs=0.04
        )
        assert episodes[group]["episodes_hash"].asstr()[0] == score["episodes_hash"]


def test_easyfsls_relationnet_gives_the_same_scores(kshot, toy_pack, tmp_path):
    """With the paper's module. easyfsl's default one pools adaptively instead."""
    file = train_and_export(
        kshot,
        "relationnet",
        toy_pack,
        tmp_path,
        "episode.shots=2",
        "train.steps=40",
        "train.validate_every=40",
    )
    module = nn.Sequential()
    for i, inputs in ((1, 128), (2, 64)):
        module.add_module(f"conv{i}", nn.Conv2d(inputs, 64, 3, padding=1, bias=False))
        module.add_module(f"bn{i}", nn.BatchNorm2d(64))
        module.add_module(f"pool{i}", nn.Sequential(nn.ReLU(), nn.MaxPool2d(2)))
    module.add_module("score", nn.Sequential(nn.Flatten()))
    for name, layer in dict(
        hidden=nn.Linear(64, 8), relu=nn.ReLU(), output=nn.Linear(8, 1), end=nn.Sigmoid()
    ).items():
        module.score.add_module(name, layer)
    weights = load_file(tmp_path / "run/best.safetensors")
    module.load_state_dict(
        {name[5:]: one for name, one in weights.items() if name[:5] == "head." and "alpha" not in name}
    )
    maps = torch.from_numpy(file["features"][:]).view(-1, 4, 4, 64).permute(0, 3, 1, 2).contiguous()
    logits = easyfsl_logits(
        RelationNetworks(feature_dimension=64, relation_module=module.eval()), maps, file["2-shot"]
    )
    assert logits.std() > 0.01
    np.testing.assert_allclose(file["2-shot/logits"], logits, atol=1e-5)


@pytest.mark.parametrize(
    "overrides",
    [
        "conditioning.sites=block",
        "conditioning.sites=last",
        "conditioning.enabled=false",
        "conditioning.sites=last eval.cache_mb=0",
    ],
)
def test_cached_evaluation_equals_the_twin_on_the_pixels(kshot, toy_pack, tmp_path, overrides):
    file = train_and_export(
        kshot, "cooperate", toy_pack, tmp_path, *overrides.split(), "episode.shots=2", "optimizer.lr=0.02"
    )
    twin = make_twin(result_of(tmp_path / "run")["settings"], Sizes(16, 8, word=8)).eval()
    twin.load_state_dict(load_file(tmp_path / "run/best.safetensors"))
    images = normalised(column(toy_pack, "images", "images"))
    words = torch.from_numpy(h5py.File(toy_pack / "words.h5")["vectors"][:])
    for classes, support, queries, logits in zip(
        *(file["2-shot"][name] for name in ("classes", "support", "queries", "logits")), strict=True
    ):
        episode = Episode(images[[*support.flat, *queries.flat]], 5, 2, torch.arange(15) // 3, words[classes])
        np.testing.assert_allclose(logits.reshape(15, 5), twin(episode)[0].detach(), atol=1e-4)


def assert_frozen_features(kshot, pack, folder, backbone, weights, reference):
    file = train_and_export(
        kshot,
        "protonet",
        pack,
        folder,
        f"backbone.name={backbone}",
        f"backbone.init={weights}",
        "backbone.frozen_stages=4",
        small=TINY_FIT,
    )
    with torch.no_grad():
        expected = reference.eval()(normalised(column(pack, "images", "images")[:12])).numpy()
    assert np.abs(file["features"][:12] - expected).max() < 1e-4 * np.abs(expected).max()
    assert result_of(folder / "run")["outside_weights"]


@pytest.fixture(scope="module")
def photographs(kshot, unpacked, tmp_path_factory):
    folder = tmp_path_factory.mktemp("photographs")
    for one in sorted({path.parent for path in unpacked("caltech101-sample").rglob("*.jpg")})[1:16]:
        (folder / "images" / one.name).mkdir(parents=True)
        for path in sorted(one.glob("*.jpg"))[:4]:
            (folder / "images" / one.name / path.name).write_bytes(path.read_bytes())
    kshot("pack", "images", folder / "images", "--out", folder / "pack", "--splits", "5/5/5", "--size", 75)
    return folder / "pack"


def test_resnet18_gives_timms_features(kshot, photographs, tmp_path):
    weights = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    reference = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    assert_frozen_features(kshot, photographs, tmp_path, "resnet18", weights, reference)


def test_resnet34_gives_torchvisions_features_and_is_no_resnet18(kshot, tmp_path):
    pack = make_pack(kshot, tmp_path, words=False, size=40, images=4)
    torch.manual_seed(0)
    reference = torchvision.models.resnet34()
    reference(torch.randn(4, 3, 40, 40))
    weights = tmp_path / "resnet34.pth"
    torch.save({"state_dict": nn.DataParallel(reference).state_dict()}, weights)
    reference.fc = nn.Identity()
    assert_frozen_features(kshot, pack, tmp_path, "resnet34", weights, reference)
    done = kshot(
        "train",
        "protonet",
        "--data",
        pack,
        "--out",
        tmp_path / "other",
        *TINY,
        "backbone.name=resnet18",
        f"backbone.init={weights}",
        code=2,
    )
    assert "another architecture" in done.stderr


def test_a_file_is_not_overwritten_unasked(kshot, toy_pack, tmp_path):
    kshot("train", "protonet", "--data", toy_pack, "--out", tmp_path / "run", *TINY)
    out = tmp_path / "mine.h5"
    out.write_text("mine")
    assert "--replace" in kshot("export", tmp_path / "run", "--episodes", "--out", out, code=2).stderr
    assert out.read_text() == "mine"
    kshot("export", tmp_path / "run", "--episodes", "--out", out, "--replace")
    assert h5py.File(out)["1-shot/support"].shape == (20, 5, 1)
