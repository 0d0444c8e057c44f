"""torchvision's Faster R-CNN with seeded weights, scaled so that many boxes survive."""

import re

import numpy as np
import torch
from PIL import Image
from torch import nn
from torchvision.models import detection, resnet50
from torchvision.models.detection.backbone_utils import _resnet_fpn_extractor
from torchvision.ops import FrozenBatchNorm2d
from torchvision.transforms.functional import to_tensor


def build(version, min_size, boxes=36, classes=91):
    options = {"min_size": min_size, "max_size": min_size * 1333 // 800, "box_detections_per_img": boxes}
    if version == 2:
        return detection.fasterrcnn_resnet50_fpn_v2(num_classes=classes, **options).eval()
    # As the published v1 model is put together.
    body = resnet50(norm_layer=lambda channels: FrozenBatchNorm2d(channels, eps=0.0))
    return detection.FasterRCNN(_resnet_fpn_extractor(body, 3), num_classes=classes, **options).eval()


def normalise_input(norm, inputs):
    """Gives batch norm statistics near those of its input, as training would."""
    (maps,) = inputs
    jitter = torch.rand(4, maps.shape[1])
    norm.running_mean.copy_(maps.mean() + maps.std() * (jitter[0] - 0.5) / 2)
    norm.running_var.copy_(maps.var() * (jitter[1] + 0.5))
    norm.weight.copy_(jitter[2] + 0.5)
    norm.bias.copy_(jitter[3] - 0.5)


def spread_output(deviation):
    """Centres each of a layer's outputs, and scales them to this deviation."""

    def hook(layer, inputs):
        if getattr(layer, "is_spread", False):
            return
        outputs = layer.forward(*inputs).transpose(0, 1).flatten(1)
        scale = deviation / outputs.std(1).mean()
        layer.bias.copy_((layer.bias - outputs.mean(1)) * scale)
        layer.weight.mul_(scale)
        layer.is_spread = True

    return hook


@torch.no_grad()
def seeded(version, picture, **options):
    """`picture` is a float [3, H, W] image to scale the weights on."""
    torch.manual_seed(version)
    model = build(version, **options)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            parameter.normal_(std=0.05)
    norms = [module for module in model.modules() if isinstance(module, nn.BatchNorm2d | FrozenBatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(normalise_input) for norm in norms]
    deviations = {
        model.rpn.head.cls_logits: 1.0,
        model.rpn.head.bbox_pred: 0.4,
        model.roi_heads.box_predictor.cls_score: 1.2,
        model.roi_heads.box_predictor.bbox_pred: 1.0,
    }
    hooks += [layer.register_forward_pre_hook(spread_output(value)) for layer, value in deviations.items()]
    model([picture])
    for hook in hooks:
        hook.remove()
    return model


@torch.no_grad()
def detect(model, picture):
    """The detections, with the box head's output for the proposal that each came from."""
    seen = {}
    predictor = model.roi_heads.box_predictor
    hook = predictor.register_forward_hook(
        lambda _, inputs, outputs: seen.update(x=inputs[0], logits=outputs[0])
    )
    (found,) = model([picture])
    hook.remove()
    scores = seen["logits"].softmax(1)
    rows = (scores[:, found["labels"]] - found["scores"]).abs().argmin(0)
    return {name: values.numpy() for name, values in (found | {"features": seen["x"][rows]}).items()}


def read_picture(path):
    return to_tensor(Image.open(path).convert("RGB"))


def save_in_older_format(model, path, old_keys):
    """`old_keys` are those that torchvision had before 0.13."""
    state = model.state_dict()
    if old_keys:
        state = {re.sub(r"(fpn\.\w+\.\d|rpn\.head\.conv)(\.0)+\.", r"\1.", key): state[key] for key in state}
    torch.save(state, path, _use_new_zipfile_serialization=False)


def differences(found, expected):
    """How many of the expected detections are missing, and the largest errors among the rest."""
    distances = np.abs(expected["boxes"][:, None] - found["boxes"][None]).max(2)
    distances[expected["labels"][:, None] != found["labels"][None]] = np.inf
    is_matched = distances.min(1) < 0.5
    rows = distances.argmin(1)[is_matched]
    features = expected["features"][is_matched]
    return {
        "missing": int((~is_matched).sum()),
        "boxes": distances.min(1)[is_matched].max(),
        "scores": np.abs(found["scores"][rows] - expected["scores"][is_matched]).max(),
        "features": (
            np.linalg.norm(found["features"][rows] - features, axis=1) / np.linalg.norm(features, axis=1)
        ).max(),
    }
