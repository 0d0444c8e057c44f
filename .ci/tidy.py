"""Runs clang-tidy with precompiled headers of its own, and remembers by content which files passed."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_FOLDERS = [ROOT / "include", ROOT / "tests", ROOT / "src", ROOT / "preprocess", ROOT]
# GCC's own flags and those that only affect the object file. GCC reports the compiler warnings.
IGNORED_FLAG = re.compile(r"-c|-fpch-preprocess|-O.|-W.*|-ffp-contract=.*")


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]
    precompiled_header: Path | None


def read_unit(entry: dict[str, str]) -> Unit:
    flags, header = [], None
    words = iter(shlex.split(entry["command"])[1:])
    for word in words:
        if word == "-include":
            header = Path(next(words))
        elif word in ("-o", "-x"):
            next(words)
        elif word != entry["file"] and not IGNORED_FLAG.fullmatch(word):
            flags.append(word)
    return Unit(Path(entry["file"]), tuple(flags), header)


@cache
def direct_includes(file: Path) -> set[Path]:
    names = re.findall(r'^\s*#\s*include "(.+)"', file.read_text(), re.MULTILINE)
    candidates = (folder / name for name in names for folder in [file.parent, *INCLUDE_FOLDERS])
    return {path.resolve() for path in candidates if path.is_file()}


def project_files_read_by(source: Path) -> set[Path]:
    found, pending = {source}, [source]
    while pending:
        new = direct_includes(pending.pop()) - found
        found |= new
        pending += new
    return found


def fingerprint(*texts: str) -> str:
    """The same in every clone."""
    return hashlib.sha256("\0".join(texts).replace(str(ROOT), "").encode()).hexdigest()[:32]


class Tidy:
    def __init__(self, toolchain: Path, lint: Path, cache_folder: Path, units: list[Unit]) -> None:
        self.programs = lint / "bin"
        self.cache = cache_folder / f"{toolchain.name}-{lint.name}"
        self.cache.mkdir(parents=True, exist_ok=True)
        target = "x86_64-conda-linux-gnu"
        self.flags = [
            "--no-default-config",
            f"--target={target}",
            f"--gcc-toolchain={toolchain}",
            f"--sysroot={toolchain / target / 'sysroot'}",
        ]
        self.header_units = {
            unit.precompiled_header: unit for unit in units if unit.source.name == "cmake_pch.hxx.cxx"
        }

    def stamp(self, unit: Unit) -> Path:
        files = [ROOT / ".clang-tidy", Path(__file__), *sorted(project_files_read_by(unit.source))]
        if unit.precompiled_header:
            files.append(unit.precompiled_header)
        return self.cache / fingerprint(str(unit.source), *unit.flags, *(file.read_text() for file in files))

    def precompile(self, header: Path) -> Path:
        text, flags = header.read_text(), self.header_units[header].flags
        copy = self.cache / f"{fingerprint(text, *flags)}.hpp"
        result = copy.with_suffix(".pch")
        if not result.exists():
            copy.write_text(text)
            partial = copy.with_suffix(f".{os.getpid()}")
            options = [
                "-fpch-instantiate-templates",
                "-Xclang",
                "-fno-pch-timestamp",
                "-w",
                "-x",
                "c++-header",
            ]
            command = [str(self.programs / "clang++"), *self.flags, *flags, *options, str(copy)]
            subprocess.run([*command, "-o", partial], check=True)
            partial.rename(result)
        return result

    def check(self, unit: Unit) -> bool:
        stamp = self.stamp(unit)
        flags = [*self.flags, *unit.flags]
        if unit.precompiled_header:
            flags += ["-include-pch", str(self.precompile(unit.precompiled_header))]
        command = [str(self.programs / "clang-tidy"), "--quiet", str(unit.source), "--", *flags, "-w"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode == 0:
            stamp.touch()
        else:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0


def select(units: list[Unit], build: Path, files: list[Path]) -> list[Unit]:
    sources = {
        unit.source: unit
        for unit in units
        if unit.source.suffix == ".cpp" and not unit.source.is_relative_to(build)
    }
    wanted = {file.resolve() for file in files}
    chosen = [unit for unit in sources.values() if not wanted or wanted & project_files_read_by(unit.source)]
    for file in sorted(wanted.difference(*(project_files_read_by(unit.source) for unit in chosen))):
        print(f"clang-tidy: this build compiles no C++ file that reads {file}")
    return chosen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("--build", "--toolchain", "--lint", "--cache"):
        parser.add_argument(folder, type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("files", type=Path, nargs="*")
    options = parser.parse_args()

    units = [read_unit(entry) for entry in json.loads((options.build / "compile_commands.json").read_text())]
    tidy = Tidy(options.toolchain, options.lint, options.cache, units)
    chosen = select(units, options.build, options.files)
    changed = [unit for unit in chosen if not tidy.stamp(unit).exists()]
    with ThreadPoolExecutor(options.jobs) as pool:
        list(
            pool.map(
                tidy.precompile, {unit.precompiled_header for unit in changed if unit.precompiled_header}
            )
        )
        failures = list(pool.map(tidy.check, changed)).count(False)
    print(
        f"clang-tidy: {len(chosen)} files, {len(chosen) - len(changed)} unchanged, {failures} with findings"
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
