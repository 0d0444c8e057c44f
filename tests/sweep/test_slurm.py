"""Sweeps on a real Slurm, and the things that a cluster does to them."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from local_slurm import wait_until, with_command
from sweeps import (
    LONGER,
    process_in_mid_run,
    rebuilt,
    report_of,
    runs_in,
    started_tasks,
    status_of,
    sweep_words,
)
from toy_data import assert_same_run, result_of


@pytest.fixture(scope="module")
def unbroken(kshot, toy_pack, tmp_path_factory):
    """What a run of two ranks gives when nothing disturbs it."""
    folder = tmp_path_factory.mktemp("unbroken")
    kshot(*sweep_words(folder, toy_pack, "", *LONGER, "--ranks", 2))
    return runs_in(folder / "out")[0]


class PausedRun:
    """A two-node run, held still after its first checkpoint."""

    def __init__(self, cluster, pack, folder, **site):
        self.cluster, self.out = cluster, folder / "out"
        self.words = sweep_words(folder, pack, "", *LONGER, "--slurm", cluster.site(folder, nodes=2, **site))
        cluster.kshot(*self.words)
        self.rank = process_in_mid_run(self.out)
        cluster.signal("STOP", self.rank)

    def job(self):
        return status_of(self.cluster.kshot, self.out)["runs"][0]["job"]

    def assert_ends_like(self, unbroken):
        """With no new submission."""
        wait_until((self.out / "report.html").exists)
        (run,) = runs_in(self.out)
        assert_same_run(run, unbroken)
        assert result_of(run)["resumed_from"]
        assert len(started_tasks(self.out)) == 1


@pytest.fixture(scope="module", autouse=True)
def short_of_time(cluster, toy_pack, tmp_path_factory):
    """Slurm looks at time limits twice a minute, so this starts first and waits while other tests run."""
    return PausedRun(cluster, toy_pack, tmp_path_factory.mktemp("limit"), time="20", warning_seconds=1199)


def test_two_node_runs_on_real_images_give_the_local_table(kshot, cluster, unpacked, tmp_path):
    source, pack = unpacked("cifar100-sample"), tmp_path / "pack"
    splits = source / "splits" / "cifar-fs"
    kshot("pack", "images", source / "images", "--splits", splits, "--size", 16, "--out", pack)
    text = """seeds = [1, 2]
        select = ["head.alpha"]
        grid.head.alpha = [1, 5]
        grid.eval.shots = [1, 5]
        grid.conditioning.enabled = [true, false]"""
    site = cluster.site(tmp_path, nodes=2)
    queued = cluster.kshot(*sweep_words(tmp_path, pack, text, "--slurm", site, "--wait"))
    local = kshot(*sweep_words(tmp_path, pack, text, "--ranks", 2, out="local"))
    assert queued.stdout == local.stdout
    assert report_of(kshot, tmp_path / "out") == report_of(kshot, tmp_path / "local")
    assert len({result_of(run)["job"] for run in runs_in(tmp_path / "out")}) == 8
    assert all("node[1-2]" in log.read_text() for log in tmp_path.glob("out/jobs/000[12]/?.log"))


def test_a_sweep_larger_than_an_array_and_refused_half_way(cluster, toy_pack, tmp_path):
    out = tmp_path / "out"
    words = sweep_words(
        tmp_path, toy_pack, "seeds = [1, 2, 3, 4, 5]", "--slurm", cluster.site(tmp_path, max_running=2)
    )
    one_array_only = """echo 'Welcome, 1 and all'
        (($(wc -l <"$0.calls") == 1)) && exec $real "$@"
        echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"""
    refusal = cluster.kshot(*words, code=75, env=with_command(tmp_path, "sbatch", one_array_only)).stderr
    assert "Slurm took 4 of 5 runs" in refusal
    assert "QOSMaxSubmitJobPerUserLimit" in refusal
    assert "1 to start" in cluster.kshot(*words, "--wait").stderr
    assert sorted(started_tasks(out)) == [f"runs/{run.name}" for run in runs_in(out)]
    assert [row["seeds"] for row in report_of(cluster.kshot, out)["rows"]] == [5]


def test_rerun_discards_nothing_until_slurm_has_taken_it_all(cluster, toy_pack, tmp_path):
    out, site = tmp_path / "out", cluster.site(tmp_path, sbatch=["--hold"], max_array_size=1)
    words = sweep_words(tmp_path, toy_pack, "seeds = [1, 2]")
    table = cluster.kshot(*words).stdout
    rerun = [*words, "--slurm", site, "--rerun"]
    for refusal, code in (("invalid partition", 2), ("QOSMaxSubmitJobPerUserLimit", 75)):
        refusing = with_command(tmp_path, "sbatch", f"echo {refusal} >&2; exit 1")
        assert "the earlier ones stay" in cluster.kshot(*rerun, code=code, env=refusing).stderr
        assert cluster.kshot("collect", out).stdout == table
    assert not list(out.glob("replaced-*"))

    whole = shutil.copytree(out, tmp_path / "whole")
    cluster.kshot(*sweep_words(tmp_path, toy_pack, "seeds = [1, 2]", "--slurm", site, "--rerun", out="whole"))
    assert sorted(path.name for path in whole.glob("r*/*")) == []
    cluster.kshot("cancel", whole)

    (tmp_path / "bin" / "sbatch.calls").unlink()
    one_only = with_command(tmp_path, "sbatch", '(($(wc -l <"$0.calls") == 1)) && exec $real "$@"; exit 1')
    assert "kept in" in cluster.kshot(*rerun, code=75, env=one_only).stderr
    assert [row["seeds"] for row in report_of(cluster.kshot, out / "replaced-1" / "runs")["rows"]] == [2]
    cluster.kshot("cancel", out)


def test_queued_jobs_are_never_submitted_again(cluster, toy_pack, tmp_path):
    out = tmp_path / "out"
    site = cluster.site(tmp_path, sbatch=["--hold"], runs_per_gpu=2)
    words = sweep_words(tmp_path, toy_pack, f"seeds = {list(range(20))}", "--slurm", site)

    # sbatch can queue a job and still time out.
    lost_answer = (
        """$real "$@" >/dev/null; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"""
    )
    assert (
        "timed out" in cluster.kshot(*words, code=2, env=with_command(tmp_path, "sbatch", lost_answer)).stderr
    )
    (tmp_path / "bin" / "sbatch").unlink()

    with ThreadPoolExecutor() as pool:
        at_once = list(pool.map(lambda _: cluster.kshot(*words, code=None), range(2)))
    assert min(done.returncode for done in at_once) == 0
    assert all(done.returncode == 0 or "is in use by" in done.stderr for done in at_once)
    assert len(started_tasks(out)) == len(set(started_tasks(out))) == 20

    counted = with_command(tmp_path, "squeue", 'exec $real "$@"')
    assert "20 runs: 20 queued" in cluster.kshot("status", out, env=counted).stdout
    assert (tmp_path / "bin" / "squeue.calls").read_text() == "\n"

    broken = with_command(tmp_path, "squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    assert "20 runs: 20 unknown" in cluster.kshot("status", out, env=broken).stdout
    assert "Unable to contact" in cluster.kshot(*words, code=1, env=broken).stderr
    assert len(started_tasks(out)) == 20
    cluster.kshot("cancel", out)
    assert status_of(cluster.kshot, out)["counts"] == {"missing": 20}


def test_an_edit_and_a_rebuild_change_no_queued_job(cluster, toy_pack, tmp_path):
    out, site = tmp_path / "out", cluster.site(tmp_path, sbatch=["--hold"])
    program = tmp_path / "kshot"
    shutil.copy(cluster.kshot.whole, program)
    type(cluster.kshot)(program, cluster.prefix)(
        *sweep_words(tmp_path, toy_pack, "seeds = [1]", "--slurm", site)
    )
    changed = rebuilt(cluster.kshot, program)
    words = sweep_words(tmp_path, toy_pack, "seeds = [1, 2]", "--slurm", cluster.site(tmp_path), "--wait")
    assert "the program has changed" in changed(*words, code=2).stderr

    cluster.run("scontrol", "release", ",".join(cluster.run("squeue", "-h", "-t", "PD", "-o", "%F").split()))
    assert "mixes builds" in changed(*words, "--reuse").stdout
    (row,) = report_of(changed, out)["rows"]
    assert [result_of(out / run["run"])["source_hash"] == "0123456789abcdef" for run in row["runs"]] == [
        False,
        True,
    ]


def test_srun_without_pmix_is_named_and_mpirun_works(cluster, toy_pack, tmp_path):
    words = sweep_words(tmp_path, toy_pack, "", "--slurm", tmp_path / "site.toml", "--wait")
    cluster.site(tmp_path, nodes=2, launcher_options=["--mpi=none"])
    assert "needs PMIx" in cluster.kshot(*words, code=1).stderr
    assert not runs_in(tmp_path / "out")
    cluster.site(tmp_path, nodes=2, launcher="mpirun")
    cluster.kshot(*words)
    assert result_of(runs_in(tmp_path / "out")[0])["ranks"] == 2


def test_names_and_paths_stay_text_in_jobs_that_share_pretraining(cluster, toy_pack, tmp_path):
    name = f"a b'$(touch {tmp_path}/ran)`false`;%j#@FOLDER@"
    out = "a b'\"$(false)`false`;%j #@TASKS@"
    text = f'pretrain.epochs = 1\npretrain.batch = 32\n[variants."{name}"]\ngrid.head.alpha = [1, 2]'
    site = cluster.site(tmp_path, runs_per_gpu=2, setup=["set -eu", f"echo ready >>{tmp_path}/setup"])
    cluster.kshot(*sweep_words(tmp_path, toy_pack, text, "--slurm", site, "--wait", out=out))
    assert [row["variant"] for row in report_of(cluster.kshot, tmp_path / out)["rows"]] == [name, name]
    assert (tmp_path / "setup").read_text() == "ready\n" * 3
    assert len(list((tmp_path / out).glob("jobs/*/job-0.log"))) == 3
    assert not (tmp_path / "ran").exists()


def test_cancel_keeps_the_checkpoint(cluster, toy_pack, unbroken, tmp_path):
    run = PausedRun(cluster, toy_pack, tmp_path)
    cluster.kshot("cancel", run.out)
    (status,) = status_of(cluster.kshot, run.out)["runs"]
    assert (status["state"], status["cause"]) == ("stopped", "cancelled")
    cluster.kshot(*run.words, "--wait")
    assert_same_run(runs_in(run.out)[0], unbroken)
    assert result_of(runs_in(run.out)[0])["resumed_from"]


def test_a_time_limit_in_mid_run(cluster, short_of_time, unbroken):
    wait_until(lambda: "time is nearly up" in (short_of_time.out / "jobs/0001/job-0.log").read_text())
    cluster.signal("CONT", short_of_time.rank)
    short_of_time.assert_ends_like(unbroken)
    assert "stopped at step" in (short_of_time.out / "jobs/0001/0.log").read_text()


def test_a_killed_rank(cluster, toy_pack, unbroken, tmp_path):
    run = PausedRun(cluster, toy_pack, tmp_path)
    cluster.signal("KILL", run.rank)
    run.assert_ends_like(unbroken)


def test_a_requeue(cluster, toy_pack, unbroken, tmp_path):
    run = PausedRun(cluster, toy_pack, tmp_path)
    cluster.run("scontrol", "requeue", run.job())
    run.assert_ends_like(unbroken)


def test_a_lost_node(cluster, toy_pack, unbroken, tmp_path):
    run = PausedRun(cluster, toy_pack, tmp_path)
    cluster.run("scontrol", "update", "nodename=node2", "state=down", "reason=test")
    cluster.run("scontrol", "update", "nodename=node2", "state=resume")
    run.assert_ends_like(unbroken)
