"""The commands compare and convert, held against MONAI and nibabel."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scans
from scipy import ndimage


def compare(command, *arguments):
    done = subprocess.run([command, "compare", "--json", *arguments], capture_output=True)
    result = json.loads(done.stdout)
    assert done.returncode == (not result["same"])
    return result


def assert_as_monai(rows, a, b, affine):
    torch = pytest.importorskip("torch")
    metrics = pytest.importorskip("monai.metrics")
    spacing = np.linalg.norm(affine[:3, :3], axis=0).tolist()
    assert [row["label"] for row in rows] == [value for value in np.union1d(a, b) if value]
    for row in rows:
        masks = [torch.from_numpy(labels == row["label"])[None, None] for labels in (a, b)]
        assert [row["voxels_a"], row["voxels_b"]] == [mask.sum() for mask in masks]
        dice = metrics.compute_dice(*masks, ignore_empty=False)
        distance = metrics.compute_hausdorff_distance(
            *masks, include_background=True, percentile=95, spacing=spacing
        )
        # MONAI's results are float32, and so is the rank that it interpolates at.
        assert row["dice"] == pytest.approx(dice.item(), rel=1e-6)
        if row["hd95"] is None:
            assert not distance.isfinite()
        else:
            assert row["hd95"] == pytest.approx(distance.item(), rel=1e-4)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("size", [scans.SIZE, (50, 41, 1)])
def test_dice_and_hausdorff_distance(tmp_path, command, size):
    def blobs(seed):
        field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=size), 3)
        return np.digitize(field / field.std(), [0, 0.6, 1.2, 2]).astype(np.int32)

    a, b = blobs(1), blobs(2)
    a[0, 0, 0], b[-1, -1, -1] = 70000, 70000
    a[5, 5, 0], b[9, 9, 0] = 8, -3
    paths = scans.write(tmp_path / "a.nii", a), scans.write(tmp_path / "b.nii", b.astype("f4"))
    assert_as_monai(compare(command, "--labels", *paths)["labels"], a, b, scans.AFFINE)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.skipif("CTPIPE_TEST_DATA" not in os.environ, reason="needs CTPIPE_TEST_DATA")
def test_dice_and_hausdorff_distance_of_real_organs(tmp_path, command):
    path = Path(os.environ["CTPIPE_TEST_DATA"], "pairs/labels/abdomen.nii.gz")
    organs, affine = scans.read(path)
    turned = ndimage.rotate(organs, 5, reshape=False, order=0)
    rows = compare(command, "--labels", scans.write(tmp_path / "a.nii", turned, affine), path)
    assert_as_monai(rows["labels"], turned, organs, affine)


def test_json_for_folders(tmp_path, command):
    xyz = scans.ct_xyz()
    for side in "ab":
        (tmp_path / side).mkdir()
        scans.write(tmp_path / side / "both.nii", xyz)
        scans.write(tmp_path / side / f"{side}.nii", xyz)
        xyz[3, 2, 1] += 5
    result = compare(command, tmp_path / "a", tmp_path / "b")
    assert [file["status"] for file in result["files"]] == ["only_in_a", "only_in_b", "different"]
    worst = {"index": [3, 2, 1], "frame": 0, "a": -1000, "b": -995, "difference": 5}
    assert result["files"][2]["worst"] == worst
    assert result["counts"]["different"] == result["files"][2]["differing_voxels"] == 1


def test_a_series_is_converted_and_compared_as_a_scan(tmp_path, command):
    affine = scans.write_series(tmp_path / "a", scans.ct_xyz())
    scans.write_series(tmp_path / "b", scans.ct_xyz(seed=1))
    assert compare(command, tmp_path / "a", tmp_path / "b")["differing_voxels"] > 0
    subprocess.run([command, "convert", "a/", "a.nii.gz"], cwd=tmp_path, check=True)
    xyz, written = scans.read(tmp_path / "a.nii.gz")
    np.testing.assert_array_equal(xyz, scans.ct_xyz())
    np.testing.assert_array_equal(written, affine)


def test_converting_keeps_frames_and_nan(tmp_path, command):
    xyzt = np.random.default_rng(0).normal(size=(5, 4, 3, 2)).astype(np.float32)
    xyzt[1, 1, 1, 1] = np.nan
    scans.write(tmp_path / "a.nii", xyzt)
    for names in (["a.nii", "b.nrrd"], ["b.nrrd", "c.nii.gz"]):
        subprocess.run([command, "convert", *names], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(scans.read(tmp_path / "c.nii.gz")[0], xyzt)
