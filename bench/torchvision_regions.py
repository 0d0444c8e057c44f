"""The baseline for regions.py: saves seeded weights, and prints the median seconds for an image."""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import torch
from seeded_detector import read_picture, seeded

BATCHES = 4


def main(request: dict[str, Any]) -> float:
    device, paths = request["device"], sorted(Path(request["images"]).rglob("*.jpg"))
    model = seeded(request["version"], read_picture(paths[0]), min_size=160)
    torch.save(model.state_dict(), request["weights"])
    model.transform.min_size, model.transform.max_size = (800,), 1333
    model.to(device, memory_format=torch.channels_last)
    torch.backends.cudnn.benchmark = True
    if request["compiled"]:
        for part in (model.backbone, model.rpn.head, model.roi_heads.box_head):
            part.compile(options={"freezing": True})

    batch, times = paths[: 8 if device == "cuda" else 1], []
    with torch.no_grad():
        for _ in range(BATCHES):
            start = time.perf_counter()
            for found in model([read_picture(path).to(device) for path in batch]):
                found["boxes"].cpu()
            times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) / len(batch)


if __name__ == "__main__":
    print(main(json.loads(sys.argv[1])))
