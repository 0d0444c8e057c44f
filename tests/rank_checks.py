"""Comparing a step on different numbers of ranks."""

import numpy as np
from toy_data import checkpoint

# With these, a step subtracts the plain gradient from the weights.
ONE_STEP = [
    "train.steps=1",
    "train.episodes_per_step=5",
    "optimizer.name=sgd",
    "optimizer.lr=0.01",
    "optimizer.schedule=cosine",
    "optimizer.clip=0",
    "optimizer.weight_decay=0",
    "precision=fp32",
]


def assert_close_checkpoints(one, other):
    tensors, expected = checkpoint(one)[0], checkpoint(other)[0]
    # After one step of SGD, the optimiser's state is the gradient.
    assert np.linalg.norm(expected["optimizer.first_moments"]) > 0.1
    for name, tensor in expected.items():
        assert np.linalg.norm(tensors[name] - tensor) <= 1e-4 * np.linalg.norm(tensor) + 1e-9, name
