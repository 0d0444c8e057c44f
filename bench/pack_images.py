"""Times `kshot pack images` beside a Pillow and h5py script on all cores, and checks that the pixels agree.

Each FOLDER has class folders, at any depth.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from workload import ROOT, execute


def assert_same_pixels(pack: Path, peer: Path) -> int:
    with h5py.File(peer) as theirs:
        row = 0
        for shard in sorted(pack.glob("images-*.h5")):
            with h5py.File(shard) as ours:
                for first in range(0, len(ours["images"]), 1000):
                    pixels = ours["images"][first : first + 1000]
                    np.testing.assert_array_equal(pixels, theirs["images"][row : row + len(pixels)])
                    row += len(pixels)
        assert row == len(theirs["images"])
    return row


def compare(program: Path, folder: Path, size: int, repeats: int, scratch: Path) -> str:
    classes = {path.parent.name for path in folder.rglob("*.[jp][pn]*g")} - {"BACKGROUND_Google"}
    options = ["--size", size, "--splits", f"{len(classes)}/0/0"]
    ours, theirs = [], []
    for _ in range(repeats):
        shutil.rmtree(scratch)
        scratch.mkdir()
        ours.append(execute(program, "pack", "images", folder, "--out", scratch / "pack", *options).seconds)
        theirs.append(
            execute(sys.executable, ROOT / "bench/pillow_pack.py", folder, scratch / "peer.h5", size).seconds
        )
    images = assert_same_pixels(scratch / "pack", scratch / "peer.h5")
    times = f"{min(ours):.2f} s | {min(theirs):.2f} s | **{min(theirs) / min(ours):.2f}×**"
    return f"| {folder.name}: {images} images to {size} px | {times} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--size", type=int, default=84)
    parser.add_argument("--repeats", type=int, default=3, help="the best time counts")
    parser.add_argument(
        "--program", type=Path, default=os.environ.get("KSHOT_PROGRAM", ROOT / "launch/kshot")
    )
    options = parser.parse_args()
    print("| Packing | kshot | Pillow and h5py | Ratio |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.folders:
            print(compare(options.program, folder, options.size, options.repeats, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
