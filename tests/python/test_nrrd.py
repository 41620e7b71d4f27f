"""NRRD in and out, held against SimpleITK and pynrrd."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scans
from scipy.spatial.transform import Rotation

import ctpipe

nrrd = pytest.importorskip("nrrd")
sitk = pytest.importorskip("SimpleITK")

FLIP = np.diag([-1.0, -1, 1, 1])
OBLIQUE = scans.AFFINE.copy()
OBLIQUE[:3, :3] = Rotation.from_euler("xyz", [0.3, -0.2, 1]).as_matrix() @ OBLIQUE[:3, :3]


def affine_of(image):
    lps = np.eye(4)
    lps[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    lps[:3, 3] = image.GetOrigin()
    return FLIP @ lps


def assert_same(volume, image):
    np.testing.assert_array_equal(volume.zyx, sitk.GetArrayViewFromImage(image))
    np.testing.assert_allclose(volume.affine, affine_of(image), rtol=0, atol=1e-9)


def geometry(affine):
    lps = FLIP @ affine
    return {"space": "LPS", "space directions": lps[:3, :3].T, "space origin": lps[:3, 3]}


@pytest.mark.parametrize("dtype", ["u1", "i1", "<u2", ">i2", "u4", "i4", "u8", "i8", ">f4", "f8"])
@pytest.mark.parametrize(("name", "encoding"), [("a.nrrd", "gzip"), ("a.nhdr", "raw")])
def test_files_from_pynrrd(tmp_path, dtype, name, encoding):
    xyz = (scans.ct_xyz() % 100).astype(dtype)
    nrrd.write(str(tmp_path / name), xyz, {**geometry(OBLIQUE), "encoding": encoding})
    volume = ctpipe.load(tmp_path / name)
    np.testing.assert_array_equal(volume.xyz, xyz)
    np.testing.assert_allclose(volume.affine, OBLIQUE, rtol=0, atol=1e-12)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("compressed", [False, True])
def test_files_from_simpleitk(tmp_path, name, compressed):
    image = sitk.ReadImage(scans.write(tmp_path / "a.nii", scans.ct_xyz(), OBLIQUE))
    sitk.WriteImage(image, tmp_path / name, compressed)
    assert_same(ctpipe.load(tmp_path / name), image)


@pytest.mark.filterwarnings("ignore::ctpipe.ScanWarning")
def test_slices_series_vectors_and_colours_from_simpleitk(tmp_path, scan):
    image = sitk.ReadImage(scan)
    zyx = sitk.GetArrayFromImage(image)
    grey = sitk.Cast(image % 100, sitk.sitkUInt8)
    colour = sitk.Compose(grey, grey + 1, grey + 2)
    for saved, expected in [
        (image[:, :, 5], zyx[5:6]),
        (sitk.JoinSeries(image, image + 1), [zyx, zyx + 1]),
        (sitk.Compose(image, image + 1), [zyx, zyx + 1]),
        (colour, sitk.GetArrayFromImage(colour)),
    ]:
        sitk.WriteImage(saved, tmp_path / "a.nrrd")
        volume = ctpipe.load(tmp_path / "a.nrrd")
        np.testing.assert_array_equal(volume.zyx, expected)
        np.testing.assert_allclose(volume.affine[:2], scans.AFFINE[:2], atol=1e-9)
    volume.save(tmp_path / "b.nrrd")
    assert_same(volume, sitk.ReadImage(tmp_path / "b.nrrd"))


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "f4"])
def test_a_saved_volume(tmp_path, dtype):
    volume = ctpipe.Volume.from_xyz(scans.ct_xyz().astype(dtype), OBLIQUE)
    volume.save(tmp_path / "a.nrrd")
    assert_same(volume, sitk.ReadImage(tmp_path / "a.nrrd"))
    xyz, header = nrrd.read(str(tmp_path / "a.nrrd"))
    assert xyz.dtype == dtype
    np.testing.assert_array_equal(xyz, volume.xyz)
    np.testing.assert_array_equal(header["space directions"], (FLIP @ OBLIQUE)[:3, :3].T)


@pytest.mark.parametrize("compression", ["fast", "small", "none"])
def test_write_nrrd_stacks_channels(tmp_path, scan, labels, compression):
    (tmp_path / "config.yaml").write_text(
        f"input: {{image: {scan}, channels: {{other: {labels}}}}}\noutput: out\n"
        f"stages: [write_nrrd: {{channel: all, compression: {compression}}}]"
    )
    assert ctpipe.run(tmp_path / "config.yaml").done == 1
    expected = np.stack([scans.ct_xyz(), scans.labels_xyz()], -1)
    xyzc, header = nrrd.read(str(tmp_path / "out/ct.nrrd"))
    np.testing.assert_array_equal(xyzc, expected)
    assert header["encoding"] == ("raw" if compression == "none" else "gzip")
    image = sitk.ReadImage(tmp_path / "out/ct.nrrd")
    np.testing.assert_array_equal(sitk.GetArrayViewFromImage(image), expected.transpose(2, 1, 0, 3))
    np.testing.assert_allclose(affine_of(image), scans.AFFINE, atol=1e-9)


def test_a_prediction_is_restored_from_and_to_nrrd(tmp_path, scan, labels, command):
    (tmp_path / "config.yaml").write_text(
        f"input: {{image: {scan}, labels: {labels}}}\noutput: out\n"
        "stages: [reorient: {to: SPR}, write_nrrd: {volume: labels}]"
    )
    assert ctpipe.run(tmp_path / "config.yaml").done == 1
    restore = [command, "restore", "out/records/ct.json", "out/ct.nrrd", "-o", "back.nrrd"]
    subprocess.run(restore, cwd=tmp_path, check=True)
    assert_same(ctpipe.load(labels), sitk.ReadImage(tmp_path / "back.nrrd"))
    restore = [command, "restore", "out", "out/{case}.nrrd", "-o", "all", "--format", "nrrd"]
    subprocess.run(restore, cwd=tmp_path, check=True)
    assert_same(ctpipe.load(labels), sitk.ReadImage(tmp_path / "all/ct.nrrd"))


def test_a_layered_segmentation_of_part_of_the_scan(tmp_path, scan):
    organs = scans.labels_xyz()
    lesion = np.zeros_like(organs)
    lesion[18:24, 14:18, 8:10] = 1
    affine = scans.AFFINE.copy()
    affine[:, 3] = scans.AFFINE @ [5, 4, 2, 1]
    header = {**geometry(affine), "kinds": ["list", "domain", "domain", "domain"]}
    header["space directions"] = np.vstack([np.full(3, np.nan), header["space directions"]])
    for i, (name, layer, value) in enumerate([("left", 0, 1), ("right", 0, 2), ("lesion", 1, 1)]):
        header[f"Segment{i}_Name"] = name
        header[f"Segment{i}_Layer"], header[f"Segment{i}_LabelValue"] = layer, value
    path = tmp_path / "a.seg.nrrd"
    nrrd.write(str(path), np.stack([organs, lesion])[:, 5:35, 4:30, 2:16], header)
    config = tmp_path / "config.yaml"
    config.write_text(
        f"input: {{image: {scan}, labels: {path}, segments: {{4: [left, right], 9: lesion}}}}\n"
        "stages: [max]"
    )
    with pytest.warns(ctpipe.ScanWarning, match="later structures replace"):
        case = ctpipe.Pipeline(config)(scan, labels=path)
    np.testing.assert_array_equal(case.labels.xyz, np.where(lesion, 9, 4 * (organs > 0)))


@pytest.mark.skipif("CTPIPE_TEST_DATA" not in os.environ, reason="needs CTPIPE_TEST_DATA")
def test_real_files():
    paths = sorted(Path(os.environ["CTPIPE_TEST_DATA"], "dicom/seg").rglob("*.nrrd"))
    assert paths
    for path in paths:
        assert_same(ctpipe.load(path), sitk.ReadImage(path))
