"""Reads a pack's regions with h5py."""

import h5py
import numpy as np


def column(pack, part, name):
    arrays = []
    for path in sorted(pack.glob(f"{part}-*.h5")):
        with h5py.File(path) as file:
            arrays.append(file[name][:])
    return np.concatenate(arrays)


def image_ids(pack):
    return [name.decode() for name in column(pack, "images", "ids")]


def regions_of(pack):
    """By image id."""
    columns = {name: column(pack, "regions", name) for name in ("boxes", "scores", "labels", "features")}
    images = zip(
        image_ids(pack), column(pack, "regions", "counts"), column(pack, "regions", "sizes"), strict=True
    )
    return {
        name: {key: values[row, :count] for key, values in columns.items()} | {"size": size}
        for row, (name, count, size) in enumerate(images)
    }


def contents_of(pack):
    return {path.name: path.read_bytes() for path in pack.iterdir() if path.is_file()}
