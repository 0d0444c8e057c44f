"""Small sweeps, and what the program says of them."""

import json

from local_slurm import wait_until
from toy_data import TINY

# Long enough to be caught half way.
LONGER = ["train.steps=100", "train.validate_every=10", "train.validation_episodes=2"]


def sweep_words(folder, pack, text, *more, out="out", base="protonet", small=TINY):
    path = folder / "sweep.toml"
    path.write_text(f'base = "{base}"\n{text}\n')
    return ["sweep", path, "--data", pack, "--out", folder / out, *small, *more]


def report_of(kshot, *folders):
    return json.loads(kshot("collect", *folders, "--format", "json").stdout)


def status_of(kshot, folder):
    return json.loads(kshot("status", folder, "--json").stdout)


def runs_in(folder):
    return sorted((folder / "runs").glob("[0-9a-f]*"))


def started_tasks(folder):
    """The id of a run for each time that it was handed to an executor."""
    batches = [json.loads(path.read_text()) for path in sorted(folder.glob("jobs/*/batch.json"))]
    return [task for batch in batches for task in batch["ids"] if task != "collect"]


def process_in_mid_run(folder):
    """Waits for the sweep's first checkpoint, and gives the number of that run's first rank."""
    checkpoint = wait_until(lambda: next(folder.glob("runs/*/best.safetensors"), None))
    return json.loads(next(checkpoint.parent.glob(".claim-*/holder.json")).read_text())["pid"]


def rebuilt(kshot, path):
    """Writes the program as it would be after a change to its sources."""
    source_hash = kshot("--version").stdout.split("(")[1].strip(")\n")
    path.unlink(missing_ok=True)
    path.write_bytes(kshot.whole.read_bytes().replace(source_hash.encode(), b"0123456789abcdef"))
    path.chmod(0o755)
    return type(kshot)(path, kshot.prefix)
