"""Contextual transfer's channels. An image's regions or tokens are one unpadded tensor [length, D]."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def pearson(classes: Tensor, queries: Tensor) -> Tensor:
    """Classes [..., W, D] and queries [Q, D] to [Q, W]."""
    classes, queries = classes - classes.mean(-1, True), queries - queries.mean(-1, True)
    return F.cosine_similarity(classes, queries[:, None], dim=-1)


class Text(nn.Module):
    def __init__(self, token_size: int, hidden: int, features: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(token_size, hidden)
        self.conv1, self.conv2 = nn.Linear(3 * hidden, hidden), nn.Linear(3 * hidden, hidden)
        self.to_visual = nn.Linear(hidden, features)

    def forward(self, tokens: Tensor) -> Tensor:
        if len(tokens) == 0:
            return tokens.new_zeros(self.to_visual.out_features)
        steps = self.lstm(tokens)[0].T
        for conv in (self.conv1, self.conv2):
            kernel = conv.weight.unflatten(1, (3, -1)).transpose(1, 2)
            steps = F.relu(F.conv1d(steps, kernel, conv.bias, padding=1))
        result: Tensor = self.to_visual(steps.amax(1))
        return result


class Context(nn.Module):
    def __init__(
        self, weights: dict[str, float], region_size: int, token_size: int, hidden: int, features: int
    ):
        super().__init__()
        self.weights, self.hidden = weights, hidden
        if weights["objects"] or weights["semantics"]:
            self.project = nn.Linear(region_size, hidden)
        if weights["semantics"]:
            self.semantics = nn.LSTM(hidden, hidden)
        if weights["text"]:
            self.text = Text(token_size, hidden, features)

    def vector(self, channel: str, sequence: Tensor) -> Tensor:
        if channel == "text":
            text: Tensor = self.text(sequence)
            return text
        if len(sequence) == 0:
            return sequence.new_zeros(self.hidden)
        regions = F.relu(self.project(sequence))
        return regions.mean(0) if channel == "objects" else self.semantics(regions)[0][-1]

    def forward(
        self, regions: list[Tensor], text: list[Tensor], ways: int, shots: int, visual: Tensor | None
    ) -> Tensor:
        """`visual` stands in for the queries' own text."""
        terms = []
        for channel, weight in self.weights.items():
            if weight:
                vectors = torch.stack(
                    [self.vector(channel, one) for one in (text if channel == "text" else regions)]
                )
                queries = visual if channel == "text" and visual is not None else vectors[ways * shots :]
                terms.append(
                    weight * pearson(vectors[: ways * shots].unflatten(0, (ways, shots)).mean(1), queries)
                )
        return torch.stack(terms).sum(0)
