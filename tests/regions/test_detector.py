import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import seeded_detector
import torch
from interruptions import interrupt, stall_last_rank
from PIL import Image
from region_packs import column, contents_of, image_ids, regions_of
from safetensors.torch import save_file
from toy_data import NAMES, write_images

MIN_SIZE = 160
QUICK = ("--min-size", 32, "--boxes", 5, "--device", "cpu")


def pack_of(kshot, images):
    kshot("pack", "images", images, "--out", images.parent / "pack", "--splits", "1/1/1", "--size", 32)
    return images.parent / "pack"


@pytest.fixture(scope="module")
def photographs(unpacked, tmp_path_factory):
    """The widest, the tallest and a grey one."""
    shapes = {}
    for path in sorted(unpacked("caltech101-sample").rglob("*.jpg")):
        with Image.open(path) as image:
            shapes[path] = (image.width / image.height, image.mode)
    grey = next(path for path, (_, mode) in shapes.items() if mode == "L")
    folder = tmp_path_factory.mktemp("photographs") / "images"
    for name, path in zip(
        NAMES, [max(shapes, key=shapes.get), min(shapes, key=shapes.get), grey], strict=False
    ):
        (folder / name).mkdir(parents=True)
        shutil.copy(path, folder / name)
    return folder


def assert_agrees(found, expected):
    assert len(found["boxes"]) == len(expected["boxes"])
    errors = seeded_detector.differences(found, expected)
    assert errors["missing"] == 0
    assert errors["boxes"] < 0.05
    assert errors["scores"] < 1e-3
    assert errors["features"] < 2e-3
    assert (np.diff(found["scores"]) <= 0).all()


@pytest.mark.parametrize("version", [1, 2])
def test_agrees_with_torchvision_on_photographs(kshot, photographs, tmp_path, version, device):
    pack = pack_of(kshot, shutil.copytree(photographs, tmp_path / "images"))
    pictures = {name: seeded_detector.read_picture(photographs / name) for name in image_ids(pack)}
    model = seeded_detector.seeded(version, next(iter(pictures.values())), min_size=MIN_SIZE)
    torch.save(model.state_dict(), tmp_path / "weights.pth")
    options = ("--detector", tmp_path / "weights.pth", "--min-size", MIN_SIZE, "--device", device)
    kshot("pack", "regions", pack, *options, env={"NVIDIA_TF32_OVERRIDE": "0"})
    for name, found in regions_of(pack).items():
        assert len(found["boxes"]) >= 20
        assert tuple(found["size"]) == pictures[name].shape[1:]
        assert_agrees(found, seeded_detector.detect(model, pictures[name]))


def small_model(version):
    picture = torch.rand(3, 64, 64, generator=torch.Generator().manual_seed(0))
    return seeded_detector.seeded(version, picture, min_size=32, boxes=5, classes=6)


@pytest.fixture(scope="module")
def model():
    return small_model(1)


@pytest.fixture(scope="module")
def weights(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "detector.pth"
    torch.save(model.state_dict(), path)
    return path


def small_pack(kshot, folder, images):
    return pack_of(kshot, write_images(folder / "images", NAMES[:3], images=images, size=48))


@pytest.fixture(scope="module")
def bare_pack(kshot, tmp_path_factory):
    """Four shards' worth."""
    return small_pack(kshot, tmp_path_factory.mktemp("bare"), images=9)


@pytest.fixture
def pack(bare_pack, tmp_path):
    return shutil.copytree(bare_pack, tmp_path / "pack")


@pytest.fixture(scope="module")
def unbroken(kshot, bare_pack, weights, tmp_path_factory):
    pack = shutil.copytree(bare_pack, tmp_path_factory.mktemp("unbroken") / "pack")
    kshot("pack", "regions", pack, "--detector", weights, *QUICK)
    return pack


def assert_same_regions(pack, other):
    expected = regions_of(other)
    for name, found in regions_of(pack).items():
        assert_agrees(found, expected[name])


@pytest.mark.parametrize("version", [1, 2])
def test_every_checkpoint_format_gives_the_same_regions(kshot, tmp_path, version):
    model = small_model(version)
    state = model.state_dict()
    wrapped = {"model": {f"module.{key}": value for key, value in state.items()}, "epoch": 3}
    savers = [
        lambda path: torch.save(wrapped, path),
        lambda path: save_file(state, path),
        lambda path: seeded_detector.save_in_older_format(model, path, old_keys=version == 1),
    ]
    pack = small_pack(kshot, tmp_path, images=1)
    expected = {
        name: seeded_detector.detect(model, seeded_detector.read_picture(tmp_path / "images" / name))
        for name in image_ids(pack)
    }
    for save in savers:
        save(tmp_path / "weights")
        kshot("pack", "regions", pack, "--detector", tmp_path / "weights", *QUICK, "--replace")
        for name, found in regions_of(pack).items():
            assert_agrees(found, expected[name])


def test_ranks_and_batches_change_nothing(kshot, pack, weights, unbroken):
    kshot("pack", "regions", pack, "--detector", weights, *QUICK, "--ranks", 3, "--batch", 3)
    assert_same_regions(pack, unbroken)
    kshot("inspect", pack, "--verify")


def test_runs_as_a_slurm_job_on_two_nodes(cluster, pack, weights, unbroken, tmp_path):
    site = cluster.site(tmp_path, nodes=2)
    cluster.kshot("pack", "regions", pack, "--detector", weights, *QUICK, "--slurm", site, "--wait")
    assert "--ntasks=2" in next(pack.glob(".regions-job/jobs/*/job.sh")).read_text()
    assert_same_regions(pack, unbroken)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGUSR1, 75), (signal.SIGKILL, -9)])
def test_resumes_from_its_finished_shards(kshot, pack, weights, unbroken, stop, code):
    words = ["pack", "regions", pack, "--detector", weights, *QUICK]
    before = contents_of(pack)
    shard = pack / ".regions-unfinished" / "regions-00000.h5"
    with subprocess.Popen([kshot.path, *map(str, words)]) as process:
        while not shard.exists() and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(stop)
    assert process.returncode == code
    assert contents_of(pack) == before
    written = shard.stat().st_mtime_ns

    assert "unfinished regions" in kshot(*words, "--min-score", 0.1, code=2).stderr
    assert "resuming" in kshot(*words).stderr
    assert (pack / shard.name).stat().st_mtime_ns == written
    assert contents_of(pack) == contents_of(unbroken)
    assert not shard.parent.exists()


def test_finished_regions_are_kept(kshot, weights, unbroken):
    words = ["pack", "regions", unbroken, "--detector", weights, *QUICK]
    assert "already has these regions" in kshot(*words).stderr
    assert "--replace" in kshot(*words, "--min-score", 0.1, code=2).stderr


def test_asks_before_it_uses_the_packed_pixels(kshot, model, weights, tmp_path):
    pack = small_pack(kshot, tmp_path, images=1)
    shutil.rmtree(tmp_path / "images")
    words = ["pack", "regions", pack, "--detector", weights, *QUICK]
    assert "--packed-pixels" in kshot(*words, code=2).stderr
    kshot(*words, "--packed-pixels")
    for found, pixels in zip(regions_of(pack).values(), column(pack, "images", "images"), strict=True):
        assert_agrees(found, seeded_detector.detect(model, torch.from_numpy(pixels).permute(2, 0, 1) / 255))


def test_asks_for_an_epsilon_that_matters(kshot, tmp_path):
    state = seeded_detector.build(1, min_size=64, classes=3).state_dict()
    state["backbone.body.bn1.running_var"][0] = 1e-6
    torch.save(state, tmp_path / "own.pth")
    words = [
        "pack",
        "regions",
        small_pack(kshot, tmp_path, images=1),
        "--detector",
        tmp_path / "own.pth",
        *QUICK,
    ]
    assert "--norm-epsilon 0" in kshot(*words, code=2).stderr
    kshot(*words, "--norm-epsilon", 1e-5, "--min-score", 0.9999999)


def test_an_image_may_have_no_boxes(kshot, weights, tmp_path):
    pack = small_pack(kshot, tmp_path, images=1)
    done = kshot("pack", "regions", pack, "--detector", weights, *QUICK, "--min-score", 0.9999999)
    assert "3 images have none" in done.stdout


def test_other_weights_are_refused_once_by_all_ranks(kshot, pack, tmp_path):
    torch.save({"conv1.weight": torch.zeros(64, 3, 7, 7)}, tmp_path / "resnet.pth")
    before = sorted(pack.iterdir())
    message = kshot(
        "pack", "regions", pack, "--detector", tmp_path / "resnet.pth", "--ranks", 2, code=2
    ).stderr
    assert message.count("is not torchvision's Faster R-CNN") == 1
    assert sorted(pack.iterdir()) == before


def test_a_waiting_shard_that_is_damaged_is_made_again(kshot, pack, weights, unbroken):
    words = [str(word) for word in ("pack", "regions", pack, "--detector", weights, *QUICK)]
    shard = pack / ".regions-unfinished" / "regions-00000.h5"
    assert interrupt(kshot, words, shard, lambda process: process.terminate())[0] == 75
    shard.write_bytes(shard.read_bytes()[:-1] + b"?")
    assert "is damaged" in kshot(*words).stderr
    assert contents_of(pack) == contents_of(unbroken)


@pytest.mark.all_faults
def test_a_stalled_rank_ends_the_job(kshot, pack, weights, unbroken):
    words = [str(word) for word in ("pack", "regions", pack, "--detector", weights, *QUICK)]
    plan = pack / ".regions-unfinished" / "plan.json"
    code, stderr = interrupt(kshot, [*words, "--ranks=2", "--stall-seconds=10"], plan, stall_last_rank)
    assert (code, "stalled" in stderr) == (1, True)
    kshot(*words)
    assert_same_regions(pack, unbroken)
