"""What sweep files mean, seen through --dry-run."""

import re
import shutil
import subprocess

import pytest
from sweeps import sweep_words


def planned(kshot, *words):
    return re.findall(r"^# runs/\w+: '(.*)'$", kshot(*words, "--dry-run").stdout, re.MULTILINE)


def test_axes_variants_and_seeds_multiply_in_the_files_order(kshot, toy_pack, tmp_path):
    text = """seeds = [2, 1]
        [[linked]]
        episode.shots = [1, 5]
        episode.ways = [4, 3]
        [variants.plain]
        [variants.other]
        base = "cooperate"
        seeds = [7]
        grid.head.alpha = [0.5]"""
    assert planned(kshot, *sweep_words(tmp_path, toy_pack, text)) == [
        "plain episode.shots=1 episode.ways=4 seed=2",
        "plain episode.shots=1 episode.ways=4 seed=1",
        "plain episode.shots=5 episode.ways=3 seed=2",
        "plain episode.shots=5 episode.ways=3 seed=1",
        "other episode.shots=1 episode.ways=4 head.alpha=0.5 seed=7",
        "other episode.shots=5 episode.ways=3 head.alpha=0.5 seed=7",
    ]
    assert not (tmp_path / "out").exists()


def test_the_command_line_wins_over_an_axis(kshot, toy_pack, tmp_path):
    words = sweep_words(tmp_path, toy_pack, "grid.head.alpha = [1, 2]", "head.alpha=9")
    assert planned(kshot, *words) == ["protonet head.alpha=9 seed=1"]
    assert "holds head.alpha at 9" in kshot(*words, "--dry-run").stderr


def test_variants_that_are_the_same_are_pointed_out(kshot, toy_pack, tmp_path):
    words = sweep_words(tmp_path, toy_pack, "[variants.a]\n[variants.b]\nwords.enabled = false", "--dry-run")
    assert "a and b have the same settings" in kshot(*words).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[grid]\nhead.alfa = [1, 2]",
            "sweep.toml:3: unknown setting 'head.alfa'; did you mean 'head.alpha'",
        ),
        ("seeds = [1, 1]", "seed has 1 twice"),
        ("[[linked]]\nepisode.shots = [1, 5]\nhead.alpha = [1]", "linked"),
        ("grid.threads = [1, 2]", "can't be an axis"),
        ('select = ["eval.seed"]\ngrid.eval.seed = [1, 2]', "can't be chosen on validation"),
        ('reference = "ful"\n[variants.full]', "unknown variant 'ful'"),
        ("grid.episode.shots = [1, 50]", "episode.shots=50 seed=1: 50 shots and 3 queries need 53 images"),
        (f"seeds = {list(range(400))}\ngrid.head.alpha = {list(range(1, 400))}", "the limit is 100000"),
    ],
    ids=lambda text: text[:24],
)
def test_a_mistake_is_named_before_anything_is_written(kshot, toy_pack, tmp_path, text, message):
    assert message in kshot(*sweep_words(tmp_path, toy_pack, text), code=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_results_is_left_alone(kshot, toy_pack, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.md").write_text("mine")
    assert "not a sweep's folder" in kshot(*sweep_words(tmp_path, toy_pack, ""), code=2).stderr
    assert list((tmp_path / "out").iterdir()) == [tmp_path / "out" / "report.md"]


def test_a_variants_setting_that_an_axis_overrides_is_pointed_out(kshot, toy_pack, tmp_path):
    text = "[grid]\nhead.alpha = [1, 5]\n[variants.fixed]\nhead.alpha = 1"
    assert "grid.head.alpha = [1]" in kshot(*sweep_words(tmp_path, toy_pack, text, "--dry-run")).stderr


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not on the PATH")
def test_job_scripts_pass_shellcheck(kshot, toy_pack, tmp_path):
    (tmp_path / "site.toml").write_text('nodes = 2\nsetup = ["set -eu"]')
    words = sweep_words(tmp_path, toy_pack, "seeds = [1, 2]", "--slurm", tmp_path / "site.toml", "--dry-run")
    training, collecting = kshot(*words).stdout.split("#!/bin/bash\n")[1:]
    for script in (training, collecting):
        subprocess.run(["shellcheck", "--shell=bash", "-"], input=script, text=True, check=True)


def test_a_variants_setting_that_the_command_line_overrides_is_pointed_out(kshot, toy_pack, tmp_path):
    text = "[variants.plain]\n[variants.sharp]\nhead.alpha = 9"
    notices = kshot(*sweep_words(tmp_path, toy_pack, text, "--dry-run", "head.alpha=2")).stderr
    assert "variant sharp sets head.alpha" in notices
    assert "variant plain" not in notices
