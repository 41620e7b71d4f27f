"""Loading, viewing and saving one volume."""

import gc
import io
import pickle
import struct
import subprocess
import sys
import zlib

import nibabel
import numpy as np
import pytest
import scans
from numpy.testing import assert_allclose, assert_array_equal

import ctpipe
from ctpipe import Volume

needs_dicom = pytest.mark.skipif("dicom" not in ctpipe.features, reason="built without DICOM")


def test_load_gives_nibabels_voxels_and_affine(scan, device):
    volume = ctpipe.load(scan, device=device)
    assert volume.device == {"cpu": "cpu", "cuda": "cuda:0"}[device]
    assert (volume.shape, volume.dtype) == (scans.SIZE[::-1], np.int16)
    assert_array_equal(volume.to("cpu").xyz, scans.read(scan)[0])
    assert_array_equal(volume.affine, scans.AFFINE)
    assert volume.spacing == (0.75, 1.25, 2.5)


def test_all_views_are_of_one_buffer_and_outlive_the_volume(scan):
    volume = ctpipe.load(str(scan))
    views = [volume.zyx, volume.xyz.T, np.asarray(volume), np.from_dlpack(volume)]
    assert views[0].flags.c_contiguous
    views[0][1, 2, 3] = 77
    del volume
    gc.collect()
    others = [ctpipe.load(scan) for _ in range(3)]
    assert [view[1, 2, 3] for view in views] == [77] * 4
    assert others[0].zyx[1, 2, 3] == -1000


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.npy"])
def test_save_writes_what_others_read(scan, tmp_path, name, device):
    ctpipe.load(scan, device).save(tmp_path / name)
    if name.endswith("npy"):
        assert_array_equal(np.load(tmp_path / name), scans.ct_xyz().T)
    else:
        voxels, affine = scans.read(tmp_path / name)
        assert_array_equal(voxels, scans.ct_xyz())
        assert_array_equal(affine, scans.AFFINE)


def test_frames_and_nan_are_kept(tmp_path, device):
    frames = np.random.default_rng(0).normal(size=(5, 3, 7, 3)).astype(np.float32)
    frames[1, 2, 3, 2] = np.nan
    volume = ctpipe.load(scans.write(tmp_path / "4d.nii", frames), device)
    assert_array_equal(volume.to("cpu").zyx, frames.T)
    assert_array_equal(volume.to("cpu").xyz, np.moveaxis(frames, 3, 0))
    assert_array_equal(volume.to_nibabel().dataobj, frames)
    pickle.loads(pickle.dumps(volume)).save(tmp_path / "again.nii.gz")
    assert_array_equal(scans.read(tmp_path / "again.nii.gz")[0], frames)
    with pytest.raises(ctpipe.UsageError, match="must be 3D, and it has 3 frames"):
        ctpipe.Pipeline([], device)(volume)


def test_colour_is_a_last_axis(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (4, 5, 6, 3), np.uint8)
    packed = rgb.view([(colour, "u1") for colour in "RGB"])[..., 0]
    volume = pickle.loads(pickle.dumps(ctpipe.load(scans.write(tmp_path / "rgb.nii", packed))))
    assert_array_equal(volume.xyz, rgb)
    assert_array_equal(volume.to_nibabel().dataobj, packed)


@needs_dicom
def test_a_dicom_folder_gives_its_one_ct_series(tmp_path, device):
    affine = scans.write_series(tmp_path / "study" / "ct", scans.ct_xyz())
    scans.write_series(tmp_path / "study" / "mr", scans.ct_xyz(seed=1), 2, "MR")
    volume = ctpipe.load(tmp_path, device)
    assert_array_equal(volume.to("cpu").xyz, scans.ct_xyz())
    assert_allclose(volume.affine, affine)
    assert_array_equal(ctpipe.Pipeline([], device)(tmp_path).image.to("cpu").xyz, scans.ct_xyz())
    assert_array_equal(ctpipe.load(tmp_path / "study" / "mr").xyz, scans.ct_xyz(seed=1))

    scans.write_series(tmp_path / "study" / "ct", scans.ct_xyz(), 3)
    with pytest.raises(ctpipe.InputError, match=r"3 scans, of which 2 .*series 3, CT"):
        ctpipe.load(tmp_path)


def test_bad_files_are_named(tmp_path, scan):
    cut = tmp_path / "cut.nii.gz"
    cut.write_bytes(scan.read_bytes()[:-200])
    (tmp_path / "empty").mkdir()
    for path in (cut, tmp_path / "missing.nii", tmp_path / "empty"):
        with pytest.raises(ctpipe.InputError, match=path.name):
            ctpipe.load(path)
    with pytest.raises(ctpipe.UsageError, match=r"must end in \.nii\.gz, \.nii, \.nrrd or \.npy"):
        ctpipe.load(scan).save(tmp_path / "a.png")
    with pytest.raises(ctpipe.OutputError, match="cut.nii.gz"):
        ctpipe.load(scan).save(cut / "a.nii")


def test_a_pickle_keeps_voxels_grid_and_device(scan, device):
    volume = ctpipe.load(scan, device)
    copy = pickle.loads(pickle.dumps(volume))
    assert (copy.device, copy.spacing) == (volume.device, volume.spacing)
    assert_array_equal(copy.affine, scans.AFFINE)
    assert_array_equal(copy.to("cpu").xyz, scans.ct_xyz())


def test_to_nibabel_can_be_saved(scan, tmp_path):
    nibabel.save(ctpipe.load(scan).to_nibabel(), tmp_path / "a.nii")
    voxels, affine = scans.read(tmp_path / "a.nii")
    assert_array_equal(voxels, scans.ct_xyz())
    assert_array_equal(affine, scans.AFFINE)


def png_indices(png: bytes) -> np.ndarray:
    """Each row's bytes, still filtered."""
    file, chunks = io.BytesIO(png[8:]), {}
    while head := file.read(8):
        size, kind = struct.unpack(">I4s", head)
        chunks[kind] = chunks.get(kind, b"") + file.read(size + 4)[:-4]
    height = struct.unpack(">II", chunks[b"IHDR"][:8])[1]
    return np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, -1)[:, 1:]


def test_a_notebook_gets_three_planes(scan, labels, device):
    plain = ctpipe.load(scan, device)._repr_png_()
    rows = png_indices(plain)
    assert rows.shape == (256, 3 * 256)
    assert all(square.any() for square in np.split(rows, 3, axis=1))
    pipeline = ctpipe.Pipeline([], device)
    assert pipeline(scan)._repr_png_() == plain != pipeline(scan, labels)._repr_png_()
    assert Volume.from_zyx(np.full((2, 2, 2), np.nan), scans.AFFINE)._repr_png_() is None


def test_the_import_needs_only_numpy():
    script = (
        "import sys, numpy; old = set(sys.modules); import ctpipe; print(*set(sys.modules) - old)"
    )
    added = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in added} - sys.stdlib_module_names <= {
        "ctpipe",
        "numpy",
    }
