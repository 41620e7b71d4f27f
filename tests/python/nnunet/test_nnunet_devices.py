"""The work on voxels on each device, against NumPy and SciPy. None of it needs nnU-Net."""

import numpy as np
import pytest
from scipy import ndimage
from studies import INTENSITIES, assert_same, case_zyx

from ctpipe.nnunet._cases import preprocess
from ctpipe.nnunet._plans import Normalization, Recipe, Resampling
from ctpipe.nnunet._scans import Header, Scan
from ctpipe.nnunet._worker import Workers

SPACING = [4.0, 0.9, 1.0]


def preprocessed(device, images, labels, spacing, transpose=(0, 1, 2)):
    recipe = Recipe(
        transpose,
        spacing,
        [
            Normalization("CTNormalization", False, INTENSITIES),
            Normalization("ZScoreNormalization", True),
        ],
        Resampling(force_separate_z=None),
        Resampling(True, 1, force_separate_z=None),
        "argmax",
        [1, (3, 2), 7, (-1, 0)],
    )
    scan = Scan(Header(labels.shape, {"spacing": SPACING}), images, labels)
    with Workers(device).lend() as worker:
        case = preprocess(worker, scan, recipe, wants_labels=True)
    assert case.labels.device.startswith(device)
    return [
        np.asarray(volume.to("cpu")) for volume in (*case.channels, case.labels)
    ], case.properties


def test_crop_mask_and_locations(device):
    images, labels = case_zyx(0, (30, 60, 64), channels=2)
    (_, pet, seg), properties = preprocessed(device, images, labels, SPACING)

    mask = ndimage.binary_fill_holes((images[0] != 0) | (images[1] != 0))
    (box,) = ndimage.find_objects(mask.astype(int))
    expected = np.where((labels == 0) & ~mask, -1, labels.astype(np.int16))[box]
    assert properties["bbox_used_for_cropping"] == [[side.start, side.stop] for side in box]
    assert_same(seg, expected)
    inside = images[1][box][expected >= 0]
    scaled = np.where(expected >= 0, (images[1][box] - inside.mean()) / inside.std(), 0)
    np.testing.assert_allclose(pet, scaled, rtol=0, atol=1e-5)

    random = np.random.RandomState(1234)
    for group, found in properties["class_locations"].items():
        voxels = np.concatenate([np.argwhere(expected[None] == one) for one in np.ravel(group)])
        if group == 7:
            assert found == []
        else:
            assert_same(found, voxels[random.choice(len(voxels), min(len(voxels), 10000), False)])


def test_a_gpu_gives_the_same_bits(gpu):
    images, labels = case_zyx(1, channels=2)
    for spacing in ([1.1, 0.7, 1.3], [0.7, 1.3]):
        assert_same(
            *(preprocessed(on, images, labels, spacing, (1, 0, 2)) for on in ("cuda", "cpu"))
        )


def test_lists_of_voxels(device, tmp_path):
    (image,), _ = case_zyx(2)
    labels = np.random.default_rng(0).integers(
        -1, 3, image.shape, np.int16
    )  # runs outgrow the room
    np.save(tmp_path / "image.npy", image)
    with Workers(device).lend() as worker:
        loaded = worker.load(str(tmp_path / "image.npy")).zyx
        case = worker.process(["max"], np.eye(4), [loaded], labels)
        assert_same(worker.foreground(case.image, case.labels), image[labels > 0])
        starts, values = worker.runs(case.labels)
    assert_same(starts, np.flatnonzero(np.diff(labels.ravel(), prepend=9)))
    assert_same(values, labels.ravel()[starts])


def test_logits_are_restored_where_they_are(device):
    torch = pytest.importorskip("torch")
    from ctpipe.nnunet._export import restore_logits

    logits = np.random.default_rng(0).normal(size=(4, 9, 16, 12)).astype(np.float16)
    properties = {
        "shape_before_cropping": (20, 21, 22),
        "bbox_used_for_cropping": [[1, 19], [3, 11], [0, 22]],
    }
    zoom = (1, 18 / 9, 8 / 16, 22 / 12)
    scores = ndimage.zoom(logits.astype(float), zoom, order=1, mode="nearest", grid_mode=True)
    expected = np.zeros((20, 21, 22), np.uint8)
    expected[1:19, 3:11] = scores.astype(np.float16).argmax(0)
    with torch.inference_mode():
        padded = torch.nn.functional.pad(torch.from_numpy(logits).to(device), (1, 2))
        assert_same(restore_logits(padded[..., 1:-2], properties, as_="argmax"), expected)
