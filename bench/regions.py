"""Times `kshot pack regions --detector` beside torchvision on this machine, and prints a Markdown table.

kshot's time is the whole command's, from loading the weights to the finished pack. torchvision's is that of a
warm model in channels-last, from reading an image to its detections. The weights are seeded.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from workload import ROOT, execute, run_peer


def write_images(folder: Path, count: int) -> None:
    """Smooth noise at ImageNet's usual size. Each gives the full 1,000 proposals, as a photograph does."""
    random = np.random.default_rng(0)
    for index in range(count):
        path = folder / "abc"[index % 3] / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(256, size=(30, 40, 3), dtype=np.uint8)).resize((500, 375)).save(path)


def row(options: argparse.Namespace, folder: Path, version: int) -> str:
    weights = folder / "weights.pth"
    request = {"version": version, "images": folder / "images", "weights": weights, "device": options.device}
    peers = {
        "compiled" if compiled else "eager": run_peer(
            "torchvision_regions.py", request | {"compiled": compiled}, keep_memory=True
        )
        for compiled in {False, options.compile}
    }
    name, peer = min(peers.items(), key=lambda item: item[1].seconds)
    words = [
        "pack",
        "regions",
        folder / "pack",
        "--detector",
        weights,
        "--device",
        options.device,
        "--replace",
    ]
    ours = execute(options.program, *words)
    seconds = ours.seconds / options.images
    cells = [
        f"regions of an image: Faster R-CNN v{version}",
        f"{1000 * seconds:.0f} ms",
        f"{1000 * peer.seconds:.0f} ms ({name})",
        f"**{peer.seconds / seconds:.2f}×**",
        f"{ours.peak_mib:.0f} / {peer.peak_mib:.0f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--program", type=Path, default=os.environ.get("KSHOT_PROGRAM", ROOT / "launch" / "kshot"))
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--versions", nargs="+", type=int, choices=[1, 2], default=[1, 2])
    add("--images", type=int, default=24, help="at least 3; a GPU needs about 1,000 to hide kshot's start")
    add("--compile", action="store_true", help="also try torch.compile, and take the faster")
    options = parser.parse_args()

    print("| Job | kshot | torchvision | Ratio | Peak host MiB, kshot / torchvision |")
    print("| --- | ---: | ---: | ---: | ---: |", flush=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_images(folder / "images", options.images)
        execute(
            options.program,
            "pack",
            "images",
            folder / "images",
            "--out",
            folder / "pack",
            "--splits",
            "1/1/1",
        )
        for version in options.versions:
            print(row(options, folder, version), flush=True)


if __name__ == "__main__":
    main()
