"""The manual says what the program does."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from toy_data import TINY, result_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_settings_page_is_the_help_text(kshot):
    keys = re.findall(r"^  [\w.]+ = .*\n      .*\n", kshot("train", "--help").stdout, re.MULTILINE)
    assert block("docs/settings.md", "text") == "".join(keys), "paste in the keys from kshot train --help"


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_python_example_reproduces_a_runs_accuracy(kshot, toy_pack, tmp_path):
    kshot("train", "protonet", "--data", toy_pack, "--out", tmp_path, *TINY)
    kshot("export", tmp_path, "--features", "--episodes", "--out", tmp_path / "exam.h5")
    printed = subprocess.check_output(
        [sys.executable, "-c", block("docs/training.md", "python")], cwd=tmp_path
    )
    assert float(printed) == pytest.approx(result_of(tmp_path)["results"][0]["accuracy"])
