"""Times kshot's command line beside PyTorch on this machine, and prints a Markdown table.

docs/performance.md explains the rows and the baselines.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from workload import ROOT, WARM_WINDOWS, Timing, execute, make_data, run_peer, steady_seconds

# Rough costs beside Conv4's, which only set how many steps are timed.
BACKBONE_COSTS = {"conv4": 1, "resnet12": 16, "resnet12-wide": 24}


@dataclass
class Row:
    job: str
    kshot: Timing
    baselines: dict[str, Timing]

    def __str__(self) -> str:
        name, best = min(self.baselines.items(), key=lambda item: item[1].seconds)
        others = ", ".join(
            f"{other} {timing.seconds / self.kshot.seconds:.1f}×"
            for other, timing in self.baselines.items()
            if other != name
        )
        cells = [
            self.job,
            duration(self.kshot.seconds),
            f"{duration(best.seconds)} ({name})",
            f"**{best.seconds / self.kshot.seconds:.2f}×**",
            others,
            f"{self.kshot.peak_mib:.0f} / {best.peak_mib:.0f}",
        ]
        return f"| {' | '.join(cells)} |"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


@dataclass
class Trained:
    run: Path
    step: Timing
    # What a peer needs to do the same work.
    request: dict[str, Any]


class Benchmark:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.on_gpu = options.device == "cuda"
        self.precision = "bf16" if self.on_gpu else "fp32"

    def train(self, recipe: str, backbone: str, size: int, *words: str, test_images: int = 40) -> Trained:
        options = self.options
        data = make_data(options.program, self.folder / f"data-{size}-{test_images}", size, test_images)
        cost = 1 if self.on_gpu else BACKBONE_COSTS[backbone] * (size / 32) ** 2
        windows, per_window = (
            max(3, int((10 if options.quick or self.on_gpu else 80) / cost)),
            10 if self.on_gpu else 1,
        )
        run = Path(tempfile.mkdtemp(dir=self.folder)) / "run"
        settings = {
            "backbone.name": backbone,
            "device": options.device,
            "precision": self.precision,
            "threads": options.threads,
            "auxiliary.enabled": "false",
            "train.episodes_per_step": 1,
            "train.steps": (WARM_WINDOWS + windows) * per_window,
            "train.log_every": per_window,
            "train.validation_episodes": 2,
            "eval.episodes": 2,
        }
        overrides = [*(f"{key}={value}" for key, value in settings.items()), *options.set, *words]
        finished = execute(
            options.program, "train", recipe, "--data", data / "pack", "--out", run, *overrides
        )
        lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
        step = steady_seconds([line["seconds"] for line in lines if "loss" in line], per_window)
        request = {
            "job": "train",
            "settings": json.loads((run / "result.json").read_text())["settings"],
            "data": data,
            "size": size,
            "device": options.device,
            "precision": self.precision,
            "threads": options.threads,
            "windows": windows,
            "steps_per_window": per_window,
        }
        return Trained(run, Timing(step, finished.peak_mib), request)

    def tuned(self, request: dict[str, Any]) -> dict[str, Timing]:
        if self.options.bf16:
            request = request | {"precision": "bf16"}
        modes = ["eager"] if self.options.quick or self.options.no_compile else ["eager", "compiled"]
        return {
            mode: run_peer("tuned.py", request | {"compiled": mode == "compiled"}, keep_memory=True)
            for mode in modes
        }

    def training_rows(self) -> Iterator[Row]:
        for backbone, size, recipe in product(
            self.options.backbones, self.options.sizes, self.options.recipes
        ):
            trained = self.train(recipe, backbone, size)
            baselines = self.tuned(trained.request)
            if self.options.stock and recipe == "protonet":
                baselines["easyfsl"] = run_peer("stock.py", trained.request, keep_memory=False)
            yield Row(f"step: {recipe}, {backbone}, {size} px", trained.step, baselines)

    def evaluation_rows(self) -> Iterator[Row]:
        episodes, backbone, size = self.options.episodes, self.options.backbones[0], self.options.sizes[0]

        def scaled(timing: Timing) -> Timing:
            return Timing(timing.seconds * episodes, timing.peak_mib)

        jobs = [[recipe] for recipe in self.options.recipes]
        if "cooperate" in self.options.recipes:
            jobs.append(["cooperate", "conditioning.sites=last"])
        for recipe, *words in jobs:
            trained = self.train(recipe, backbone, size, *words, test_images=600)
            ours = execute(
                self.options.program,
                "eval",
                trained.run,
                f"eval.episodes={episodes}",
                f"threads={self.options.threads}",
            )
            baselines = self.tuned(trained.request | {"job": "test"})
            if self.options.stock and recipe == "protonet":
                for name, job, count in [("easyfsl", "test", 100), ("easyfsl, cached", "cached", episodes)]:
                    request = trained.request | {"job": job, "episodes": count}
                    baselines[name] = run_peer("stock.py", request, keep_memory=False)
            yield Row(
                f"{episodes:,} test episodes: {', '.join([recipe, *words, backbone])}, {size} px",
                Timing(ours.seconds, ours.peak_mib),
                {name: scaled(timing) for name, timing in baselines.items()},
            )

    def scaling_rows(self) -> Iterator[Row]:
        backbone, size = self.options.backbones[0], self.options.sizes[0]
        one, two = (
            self.train(
                "protonet", backbone, size, "threads=1", "train.episodes_per_step=8", f"--ranks={ranks}"
            ).step
            for ranks in (1, 2)
        )
        yield Row(f"step of 8 episodes on 2 ranks of 1 thread: {backbone}, {size} px", two, {"1 rank": one})


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--program", type=Path, default=os.environ.get("KSHOT_PROGRAM", ROOT / "launch" / "kshot"))
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--rows", nargs="+", choices=["training", "evaluation", "scaling"], default=["training"])
    add("--recipes", nargs="+", default=["protonet", "cooperate"])
    add("--backbones", nargs="+", choices=BACKBONE_COSTS, default=["conv4", "resnet12"])
    add(
        "--sizes",
        nargs="+",
        type=int,
        default=[32, 84],
        help="evaluation and scaling use the first size and backbone",
    )
    add("--set", nargs="+", default=[], metavar="KEY=VALUE", help="more settings, such as episode.ways=20")
    add("--episodes", type=int, default=10000, help="test episodes")
    add("--stock", action="store_true", help="also time easyfsl")
    add("--bf16", action="store_true", help="let PyTorch use bf16 on the CPU, while kshot keeps fp32")
    add("--no-compile", action="store_true", help="skip torch.compile, which takes about a minute a row")
    add("--quick", action="store_true", help="fewer steps, and no torch.compile")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    print(f"Device {options.device}, {options.threads} threads.\n")
    print("| Job | kshot | Fastest baseline | Ratio | Other baselines | Peak host MiB, kshot / baseline |")
    print("| --- | ---: | ---: | ---: | --- | ---: |", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options, Path(folder))
        for kind in options.rows:
            for row in getattr(benchmark, f"{kind}_rows")():
                print(row, flush=True)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
