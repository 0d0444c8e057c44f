"""Times `kshot predict` on 25 support and 100 query JPEG images with Conv4, start-up included."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from workload import ROOT, execute


def write_classes(folder: Path, classes: int, images: int) -> Path:
    """Smooth noise at ImageNet's usual size."""
    random = np.random.default_rng(0)
    for label in range(classes):
        (folder / f"class{label}").mkdir(parents=True)
        for index in range(images):
            small = Image.fromarray(random.integers(256, size=(30, 40, 3), dtype=np.uint8))
            small.resize((500, 375)).save(folder / f"class{label}" / f"{index}.jpg")
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--program", type=Path, default=os.environ.get("KSHOT_PROGRAM", ROOT / "launch/kshot")
    )
    program = parser.parse_args().program
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        execute(
            program,
            "pack",
            "images",
            write_classes(folder / "all", 15, 16),
            "--splits",
            "5/5/5",
            "--out",
            folder / "pack",
        )
        brief = ("train.steps=1", "train.validation_episodes=2", "eval.episodes=2")
        execute(program, "train", "protonet", "--data", folder / "pack", "--out", folder / "run", *brief)
        support, queries = write_classes(folder / "support", 5, 5), write_classes(folder / "queries", 1, 100)
        times = [
            execute(program, "predict", folder / "run", "--support", support, queries).seconds
            for _ in range(5)
        ]
    print(f"predict: {np.median(times):.2f} s, the median of {len(times)} runs")


if __name__ == "__main__":
    main()
