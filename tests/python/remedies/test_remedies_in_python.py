"""Messages that only the Python package gives."""

import numpy as np
import pytest
from advice import AFFINE, IMAGE, LABELS, assert_says, by_call

from ctpipe import Pipeline, Volume, load, stages

SCORES = np.stack([k == LABELS.T for k in range(3)]).astype(np.float32)
CHANCE = np.where(LABELS.T > 0, 0.9, 0.1).astype(np.float32)


def restore(prediction, **options):
    return Pipeline([])("ct.nii").restore(prediction, **options)


def image_of(given, stages=(), **more):
    return Pipeline(stages)(given, **more).image


def first_of(cases):
    return next(iter(Pipeline([]).map(cases))).image


def thresholded():
    return restore(CHANCE, above=0.5)


# The advice, the call that gets it, the call of someone who took it, and the right voxels.
ROWS = [
    (
        "Volume.from_xyz(array, affine)",
        lambda: Volume(IMAGE, AFFINE),
        lambda: Volume.from_xyz(IMAGE, AFFINE),
        IMAGE,
    ),
    (
        "see Volume.from_zyx",
        lambda: image_of(IMAGE.T),
        lambda: image_of(Volume.from_zyx(IMAGE.T, AFFINE)),
        IMAGE,
    ),
    (
        "whose last row is 0, 0, 0, 1",
        lambda: Volume.from_xyz(IMAGE, AFFINE.T),
        lambda: Volume.from_xyz(IMAGE, AFFINE),
        IMAGE,
    ),
    (
        "as ctpipe.stages' functions return",
        lambda: Pipeline([stages.clip]),
        lambda: image_of("ct.nii", [stages.clip(min=0)]),
        np.maximum(IMAGE, 0),
    ),
    (
        "a case's keys are",
        lambda: first_of([{"scan": "ct.nii"}]),
        lambda: first_of([{"image": "ct.nii"}]),
        IMAGE,
    ),
    (
        "'cpu', 'cuda' or 'cuda:N'",
        lambda: load("ct.nii", "host"),
        lambda: load("ct.nii", "cpu"),
        IMAGE,
    ),
    ("in Python, above=0.5", lambda: restore(CHANCE, as_="argmax"), thresholded, LABELS > 0),
    ("in Python, above=0.5", lambda: restore(CHANCE, as_="labels"), thresholded, LABELS > 0),
    (
        "cannot go with as_",
        lambda: restore(CHANCE, as_="labels", above=0.5),
        thresholded,
        LABELS > 0,
    ),
    (
        "restore it as argmax",
        lambda: restore(SCORES, as_="labels"),
        lambda: restore(SCORES, as_="argmax"),
        LABELS,
    ),
    (
        "with `above` where none is",
        lambda: restore(SCORES[1:], as_="labels"),
        lambda: restore(SCORES[1:], above=0.5),
        LABELS,
    ),
    (
        "or with `above`",
        lambda: restore(CHANCE, class_labels=[7]),
        lambda: restore(CHANCE, class_labels=[7], above=0.5),
        7 * (LABELS > 0),
    ),
    ("as scores.T does", lambda: restore(SCORES.T), lambda: restore(SCORES), LABELS),
    (
        "np.swapaxes(array, -1, -3)",
        lambda: restore(LABELS),
        lambda: restore(np.swapaxes(LABELS, -1, -3)),
        LABELS,
    ),
    (
        "run it in float32",
        lambda: restore(np.where(SCORES, np.inf, 0).astype(np.float16)),
        lambda: restore(SCORES * 1e5),
        LABELS,
    ),
]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_a_call_is_rewritten(row):
    advice, wrong, mended, right = row
    assert_says(by_call(wrong)[0], advice)
    said, check = by_call(mended)
    assert said == ""
    check(right)


def test_a_volume_on_a_gpu_is_brought_to_numpy(gpu):
    volume = load("ct.nii", "cuda")
    assert_says(by_call(lambda: np.asarray(volume))[0], 'use .to("cpu")')
    np.testing.assert_array_equal(np.asarray(volume.to("cpu")), IMAGE.T)
