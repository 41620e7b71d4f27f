"""label_stats.csv against NumPy."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
import scans
from numpy.testing import assert_allclose

import ctpipe

HEADER = (
    "case,label,name,channel,voxels,volume_ml,mean,std,min,median,max,"
    "centroid_x,centroid_y,centroid_z,touches_edge\n"
)
INPUT = 'image: "images/{case}.nii.gz", labels: "labels/{case}.nii.gz"'


def run(folder, stages, more_input="", **options):
    (folder / "c.yaml").write_text(f"input: {{{INPUT}, {more_input}}}\nstages: {stages}")
    return ctpipe.run(folder / "c.yaml", output=folder / "out", device="cpu", **options)


def table(folder):
    with open(folder / "out" / "label_stats.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def assert_as_numpy(rows, image, labels, affine):
    assert [int(row["label"]) for row in rows] == [v for v in np.unique(labels) if v != 0]
    for row in rows:
        where = np.argwhere(labels == int(row["label"]))
        values = image[tuple(where.T)].astype(np.float64)
        got = {key: float(row[key]) for key in HEADER.strip().split(",")[4:]}
        assert (got["voxels"], got["min"], got["max"]) == (len(values), values.min(), values.max())
        assert got["median"] == np.median(values)
        assert_allclose([got["mean"], got["std"]], [values.mean(), values.std()], rtol=1e-12)
        assert_allclose(got["volume_ml"], len(values) * abs(np.linalg.det(affine)) / 1000, 1e-12)
        centroid = (affine @ [*where.mean(0), 1])[:3]
        assert_allclose([got[f"centroid_{axis}"] for axis in "xyz"], centroid, 0, 1e-9)
        assert got["touches_edge"] == ((where == 0) | (where + 1 == labels.shape)).any()


@pytest.fixture
def study(tmp_path):
    for kind in ("images", "labels", "pet"):
        (tmp_path / kind).mkdir()
    for seed, name in enumerate(["=a", "b"]):
        scans.write(tmp_path / "images" / f"{name}.nii.gz", scans.ct_xyz(seed=seed))
        scans.write(tmp_path / "labels" / f"{name}.nii.gz", scans.labels_xyz())
        scans.write(tmp_path / "pet" / f"{name}.nii.gz", scans.ct_xyz(seed=9) / np.float32(7))
    return tmp_path


@pytest.mark.filterwarnings("ignore::ctpipe.ScanWarning")
def test_real_scans(tmp_path):
    if "CTPIPE_TEST_DATA" not in os.environ:
        pytest.skip("no CTPIPE_TEST_DATA")
    pairs = Path(os.environ["CTPIPE_TEST_DATA"]).resolve() / "pairs"
    for kind in ("images", "labels"):
        (tmp_path / kind).symlink_to(pairs / kind)
    assert run(tmp_path, "[label_stats]").done == 3
    for path in (pairs / "images").iterdir():
        image, affine = scans.read(path)
        rows = [row for row in table(tmp_path) if row["case"] + ".nii.gz" == path.name]
        assert_as_numpy(rows, image, scans.read(pairs / "labels" / path.name)[0], affine)


def test_every_channel_is_measured_and_text_stays_text(study):
    more = """channels: {pet: "pet/{case}.nii.gz"}, label_names: {2: '=1+1, "x"'}"""
    run(study, "[reorient, label_stats]", more)
    assert (study / "out" / "label_stats.csv").read_text().startswith(HEADER)
    rows = table(study)
    assert [row["case"] for row in rows] == ["'=a"] * 4 + ["b"] * 4
    assert [row["name"] for row in rows[:4]] == ["", "", '\'=1+1, "x"', '\'=1+1, "x"']
    for channel, folder in (("image", "images"), ("pet", "pet")):
        image = scans.read(study / folder / "b.nii.gz")[0]
        chosen = [row for row in rows[4:] if row["channel"] == channel]
        assert_as_numpy(chosen, image, scans.labels_xyz(), scans.AFFINE)

    (study / "out" / "label_stats.csv").unlink()
    assert run(study, "[reorient, label_stats]", more).skipped == 2
    assert table(study) == rows


def test_several_stages_share_the_table(study):
    run(study, "[label_stats, threshold: {min: 0}, label_stats: {volume: mask}]")
    rows = table(study)[3:]
    assert [(row["stage"], row["name"]) for row in rows] == [("0", ""), ("0", ""), ("2", "mask")]
    image = scans.ct_xyz(seed=1)
    assert_as_numpy(rows[2:], image, (image >= 0).astype(int), scans.AFFINE)


@pytest.mark.filterwarnings("ignore::ctpipe.ScanWarning")
def test_failed_cases_leave_the_header_alone(study):
    assert run(study, "[label_stats, rescale: {scale: 1e38}]").failed == 2
    assert (study / "out" / "label_stats.csv").read_text() == HEADER


@pytest.mark.filterwarnings("ignore::ctpipe.ScanWarning")
def test_only_a_table_that_ctpipe_wrote_is_ever_removed(study):
    path = study / "out" / "label_stats.csv"
    run(study, "[label_stats]")
    run(study, "[label_stats, write_npy]", labels="none")
    assert not path.exists()
    run(study, "[label_stats]")
    path.write_text("my notes")
    run(study, "[write_npy]")
    assert path.read_text() == "my notes"
    with pytest.warns(ctpipe.ScanWarning, match="label_stats.csv"):
        run(study, "[label_stats]")
    assert (study / "out/.ctpipe/replaced/1/label_stats.csv").read_text() == "my notes"


def test_no_output_may_take_the_tables_place(study):
    stage = 'write_npy: {path: "label_stats.csv/{case}.npy"}'
    with pytest.raises(ctpipe.UsageError, match="both a file and the folder"):
        run(study, f"[label_stats, {stage}]")
    assert run(study, f"[{stage}]").done == 2
