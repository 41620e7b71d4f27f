"""Predictions back on the scan's grid."""

import pickle

import numpy as np
import pytest
import scans
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import ctpipe
from ctpipe import Pipeline, Volume, stages


@pytest.fixture(scope="module")
def case(scan):
    chain = [stages.reorient(to="SPR"), stages.resample(size=[21, 19, 23])]
    return pickle.loads(pickle.dumps(Pipeline(chain)(scan)))


@pytest.fixture(scope="module")
def scores(case):
    """(c, z, y, x)"""
    noise = np.random.default_rng(0).normal(size=(4, *case.image.shape))
    return ndimage.gaussian_filter(noise, (0, 2, 2, 2)).astype(np.float32)


def on_scan(case, classes, order=1):
    """SciPy's interpolation of (c, z, y, x) to (c, x, y, z) on the scan's grid."""
    matrix = np.linalg.inv(case.image.affine) @ scans.AFFINE
    settings = {"output_shape": scans.SIZE, "order": order, "mode": "nearest"}
    return np.stack(
        [ndimage.affine_transform(c.T.astype(float), matrix, **settings) for c in classes]
    )


def placed(array, device):
    return array if device == "cpu" else pytest.importorskip("torch").from_numpy(array).cuda()


def agreement(volume, xyz):
    return np.mean(volume.to("cpu").xyz == xyz)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_scores_give_scipys_argmax(case, scores, dtype, device, tmp_path):
    zyx = scores.astype(dtype)
    restored = case.restore(placed(zyx, device))
    assert restored.device.startswith(device) and restored.dtype == np.uint8
    assert agreement(restored, on_scan(case, zyx).argmax(0)) > 0.9999
    for xyz in (zyx.swapaxes(1, 3), zyx.swapaxes(1, 3).copy()):
        assert agreement(case.restore(placed(xyz, device), "xyz"), restored.to("cpu").xyz) == 1
    restored.save(tmp_path / "seg.nii.gz")
    assert_array_equal(scans.read(tmp_path / "seg.nii.gz")[1], scans.AFFINE)


def test_the_options_reach_the_kernel(case, scores, device):
    linear, given = on_scan(case, scores), placed(scores, device)
    assert_allclose(case.restore(given, as_="image").to("cpu").xyz, linear, atol=1e-6)
    regions = np.max((linear > 0.02) * np.arange(1, 5).reshape(4, 1, 1, 1), axis=0)
    assert agreement(case.restore(given, above=0.02), regions) > 0.9999
    table = np.array([5, 300, 7, 9])
    assert agreement(case.restore(given, class_labels=table), table[linear.argmax(0)]) > 0.9999

    # Far from 0, float16 is so coarse that rounding makes many ties.
    rounded = on_scan(case, scores + 40).astype("f2").argmax(0)
    assert agreement(case.restore(given + 40, round_to_float16=True), rounded) > 0.999
    assert agreement(case.restore(given + 40), rounded) < 0.95


def test_separate_z_takes_the_nearest_slice(scan):
    case = Pipeline([stages.resample(size=[0, 0, 6])])(scan)
    ramp = np.broadcast_to(np.arange(6, dtype="f4")[:, None, None] + 0.5, case.image.shape)
    for choice in ("auto", True, "z"):
        assert_array_equal(
            case.restore(ramp, separate_z=choice).zyx[:, 0, 0], ramp[:, 0, 0].repeat(3)
        )
    assert len(np.unique(case.restore(ramp))) > 6


def test_a_label_map_takes_the_nearest_or_a_vote(case, scores, device):
    marks = scores.argmax(0)
    restored = case.restore(placed(marks, device))
    assert restored.dtype.kind in "iu"
    assert agreement(restored, on_scan(case, marks[None], order=0)[0]) > 0.9999
    votes = on_scan(case, [marks == label for label in range(4)]).argmax(0)
    voted = case.restore(placed(marks, device), label_interpolation="argmax")
    assert agreement(voted, votes) > 0.999 > agreement(restored, votes)


def test_what_a_crop_cut_is_filled(scan, labels, device):
    case = Pipeline(["reorient", stages.crop(above=-500)], device)(scan, labels)
    assert case.image.shape < scans.SIZE[::-1]
    assert agreement(case.restore(case.image, fill=-1000), scans.ct_xyz()) == 1
    assert agreement(case.restore(case.labels), scans.labels_xyz()) == 1


def test_a_wrong_prediction_is_told_what_was_expected(scan, case, scores):
    for wrong, message in [
        (scores[:, 1:], "23, 19, 21"),
        (np.moveaxis(scores, 0, -1), "23, 19, 21"),
        (scores[None], r"\(z, y, x\) or \(c, z, y, x\), and it has 5"),
        (scores * np.nan, "NaN"),
        (Volume.from_zyx(scores[0], scans.AFFINE), "affine of the case's image"),
    ]:
        with pytest.raises(ctpipe.Error, match=message):
            case.restore(wrong)
    with pytest.raises(ctpipe.Error, match="4"):
        case.restore(scores, class_labels=[1, 2])
    flat = Pipeline(["project"])(scan)
    with pytest.raises(ctpipe.UsageError, match="project cannot be undone"):
        flat.restore(flat.image)


def test_separate_z_takes_the_commands_words(scan):
    case = Pipeline([stages.resample(spacing=[2, 2, 5])])(scan)
    scores = np.random.default_rng(0).random((2, *case.image.shape), np.float32)
    never, always = (case.restore(scores, separate_z=word).zyx for word in ("never", "always"))
    assert_array_equal(never, case.restore(scores).zyx)
    assert_array_equal(always, case.restore(scores, separate_z="z").zyx)
    assert (never != always).any()
