"""A whole step of the real loop, against the twin and the paper's schedule."""

import numpy as np
import pytest
import torch
from region_packs import column
from safetensors.torch import load_file
from toy_data import TINY, checkpoint, make_pack, normalised, result_of
from twin.backbones import Norm
from twin.model import Episode, Sizes, make_twin


def test_one_step_gives_the_twins_weights_and_running_statistics(kshot, tmp_path):
    """Each class is copies of one image and an episode has every class, so all episodes are alike."""
    pack = make_pack(kshot, tmp_path, "--keep-copies", words=False, noise=0)
    step = """episode.ways=8 episode.queries=1 train.steps=1 augment.crop=false augment.flip=false
        optimizer.name=sgd optimizer.schedule=cosine optimizer.clip=0.01 optimizer.weight_decay=0.001
        head.metric=cosine"""
    for rate in (0, 1):
        kshot(
            "train",
            "protonet",
            "--data",
            pack,
            "--out",
            tmp_path / str(rate),
            *TINY,
            *step.split(),
            f"optimizer.lr={rate}",
        )
    before, after = (load_file(tmp_path / f"{rate}/best.safetensors") for rate in (0, 1))

    twin = make_twin(result_of(tmp_path / "1")["settings"], Sizes(16, 8))
    twin.load_state_dict(before)
    moments = {}
    for name, module in twin.named_modules():
        if isinstance(module, Norm):
            convolution = twin.get_submodule(name.replace("bn", "conv"))
            convolution.register_forward_hook(
                lambda _, __, maps, name=name: moments.update({name: maps.detach()})
            )
    images = normalised(column(pack, "images", "images")[:96:12]).repeat(2, 1, 1, 1)
    twin(Episode(images, 8, 1, torch.arange(8)))[1].backward()
    assert torch.nn.utils.clip_grad_norm_(twin.parameters(), 0.01) > 0.01

    for name, weight in twin.named_parameters():
        if weight.requires_grad:
            change = weight.grad + (0.001 * weight.detach() if weight.dim() > 1 else 0)
            assert (before[name] - after[name] - change).norm() < 0.01 * change.norm(), name
    assert len(moments) == 4
    for name, maps in moments.items():
        variance, mean = torch.var_mean(maps, (0, 2, 3), correction=0)
        np.testing.assert_allclose(after[f"{name}.running_mean"], 0.1 * mean, atol=1e-5)
        np.testing.assert_allclose(after[f"{name}.running_var"], 0.9 + 0.1 * variance, atol=1e-5)


def test_the_auxiliary_task_runs_as_often_as_the_paper_says(kshot, toy_pack, tmp_path):
    small = """train.steps=400 train.validate_every=400 train.episodes_per_step=1 episode.queries=1
        auxiliary.images=4 auxiliary.group=4"""
    kshot(
        "train",
        "protonet",
        "--data",
        toy_pack,
        "--out",
        tmp_path,
        *TINY,
        *small.split(),
        "auxiliary.enabled=true",
        "auxiliary.mode=separate",
    )
    chances = 0.9 ** (1 + 20 * np.arange(400) // 400)
    extra_updates = checkpoint(tmp_path / "last.safetensors")[0]["optimizer.updates"] - 400
    assert extra_updates == pytest.approx(chances.sum(), abs=3 * np.sqrt((chances * (1 - chances)).sum()))
