"""The peer of pack_images.py: pillow_pack.py FOLDER OUT.h5 SIZE."""

import os
import sys
from functools import partial
from multiprocessing import get_context

import h5py
import numpy as np
from numpy.typing import NDArray
from PIL import Image

BATCH = 128


def load(size: int, paths: list[str]) -> NDArray[np.uint8]:
    return np.stack([np.asarray(Image.open(path).convert("RGB").resize((size, size))) for path in paths])


def main(folder: str, out: str, size: int) -> None:
    files = sorted(
        (os.path.basename(parent), os.path.join(parent, name))
        for parent, _, names in os.walk(folder)
        for name in names
        if name.endswith((".jpg", ".jpeg", ".png")) and not parent.endswith("BACKGROUND_Google")
    )
    paths = [path for _, path in files]
    batches = [paths[first : first + BATCH] for first in range(0, len(paths), BATCH)]
    with get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool, h5py.File(out, "w") as file:
        file["labels"] = np.unique([name for name, _ in files], return_inverse=True)[1]
        file["ids"] = paths
        images = file.create_dataset("images", (len(paths), size, size, 3), np.uint8)
        for i, pixels in enumerate(pool.imap(partial(load, size), batches)):
            images[i * BATCH : i * BATCH + len(pixels)] = pixels


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
