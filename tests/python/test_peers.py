"""The images of SimpleITK and TorchIO."""

import numpy as np
import pytest
import scans
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import ctpipe


@pytest.fixture
def oblique(tmp_path):
    affine = scans.AFFINE.copy()
    affine[:3] = Rotation.from_euler("xyz", [10, 20, 30], degrees=True).as_matrix() @ affine[:3]
    return scans.write(tmp_path / "oblique.nii.gz", scans.ct_xyz(), affine)


def test_simpleitk_images_go_in_and_out(oblique):
    sitk = pytest.importorskip("SimpleITK")
    theirs, ours = sitk.ReadImage(oblique), ctpipe.load(oblique).to_simpleitk()
    assert_array_equal(sitk.GetArrayFromImage(ours), sitk.GetArrayFromImage(theirs))
    for name in ("GetOrigin", "GetSpacing", "GetDirection"):
        assert_allclose(getattr(ours, name)(), getattr(theirs, name)(), atol=1e-5)
    image = ctpipe.Pipeline([])(sitk.Cast(theirs, sitk.sitkFloat64)).image
    assert_array_equal(image.xyz, scans.ct_xyz())
    assert_allclose(image.affine, scans.read(oblique)[1], atol=1e-5)
    with pytest.raises(ctpipe.UsageError, match="must be a 3D image"):
        ctpipe.Pipeline([])(theirs[:, :, 0])


def test_torchio_reads_through_ctpipe(oblique, tmp_path):
    tio = pytest.importorskip("torchio")
    from ctpipe.torchio import read

    frames = scans.write(tmp_path / "4d.nii", np.stack([scans.ct_xyz(), scans.ct_xyz(seed=1)], -1))
    for path in (oblique, frames):
        ours, theirs = tio.ScalarImage(path, reader=read), tio.ScalarImage(path)
        assert_array_equal(ours.data, theirs.data)
        assert_allclose(ours.affine, theirs.affine, atol=1e-5)
        assert_array_equal(tio.ToCanonical()(ours).data, tio.ToCanonical()(theirs).data)


@pytest.mark.parametrize(("unit", "mm"), [("meter", 1000), ("micron", 0.001), ("unknown", 1)])
def test_a_nibabel_image_is_converted_to_mm(unit, mm):
    nibabel = pytest.importorskip("nibabel")
    image = nibabel.Nifti1Image(scans.ct_xyz(), np.diag([1 / mm] * 3 + [1]) @ scans.AFFINE)
    image.header.set_xyzt_units(unit, "sec")
    assert_allclose(ctpipe.Pipeline([])(image).image.affine, scans.AFFINE)
