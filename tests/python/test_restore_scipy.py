"""Scores back to the scan, from files and in memory, against SciPy and nnU-Net."""

import gzip
import os
import shutil
import subprocess

import nibabel
import numpy as np
import pytest
import scans
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.transform import Rotation

import ctpipe

SIZE = (72, 61, 34)
CROP = "crop: {start: [3, 5, 2], size: [68, 50, 29]}"
BOX = np.s_[3:71, 5:55, 2:31]
CHAINS = {
    "flips": ["reorient: {to: RPI}", "resample: {spacing: 1.7}"],
    "permuted": [CROP, "reorient: {to: SPR}", "resample: {size: [41, 37, 29], grid: extent}"],
    "padded": [CROP, "resample: {spacing: [1.1, 0.9, 4]}", "fit: {multiple_of: 16}"],
    "oblique": ["untilt", "reorient: {to: ASL}", "resample: {spacing: 1.9}"],
}


def tilted_affine():
    """A gantry tilt and a turn, so that no axis is left parallel by `untilt`."""
    affine = scans.AFFINE.copy()
    affine[:2, 2] = 0.3, 0.7
    affine[:3] = Rotation.from_euler("xyz", [9, -6, 14], degrees=True).as_matrix() @ affine[:3]
    return affine.astype("f4").astype("f8")


class Study:
    """One scan that has been through a chain, by the program and in memory."""

    def __init__(self, folder, chain, affine=scans.AFFINE):
        self.program = os.environ.get("CTPIPE") or shutil.which("ctpipe")
        if not self.program:
            pytest.skip("no ctpipe program")
        self.folder, self.affine = folder, affine
        scan = scans.write(folder / "ct.nii", scans.ct_xyz(SIZE), affine)
        steps = "stages:\n" + "".join(f"  - {stage}\n" for stage in chain)
        (folder / "chain.yaml").write_text(steps)
        (folder / "config.yaml").write_text(f"input: ct.nii\noutput: out\n{steps}  - write_nifti")
        self.run("run", "config.yaml", "--device", "cpu").check_returncode()
        self.case = ctpipe.Pipeline(folder / "chain.yaml")(scan)
        self.kept = np.zeros(SIZE, bool)
        self.kept[BOX if CROP in chain else ...] = True

    def run(self, *words):
        return subprocess.run(
            [self.program, *words], cwd=self.folder, capture_output=True, text=True, check=False
        )

    def try_file(self, name, *options):
        return self.run("restore", "out/records/ct.json", name, "-o", "back/seg.nii", *options)

    def restore_file(self, name, *options):
        process = self.try_file(name, *options)
        assert process.returncode == 0, process.stderr
        assert os.listdir(self.folder / "back") == ["seg.nii"]
        voxels, affine = scans.read(self.folder / "back/seg.nii")
        assert_allclose(affine, self.affine, atol=1e-5)
        return voxels.copy()

    def restore(self, zyx, *options):
        np.save(self.folder / "scores.npy", zyx)
        return self.restore_file("scores.npy", *options)

    def scores(self, dtype, classes=6):
        noise = np.random.default_rng(1).normal(size=(classes, *self.case.image.shape))
        return (30 * ndimage.gaussian_filter(noise, (0, 2, 2, 2))).astype(dtype)

    def interpolate(self, classes):
        """SciPy's (c, x, y, z) on the scan's grid, from (c, z, y, x)."""
        matrix = np.linalg.inv(self.case.image.affine) @ self.affine
        settings = {"output_shape": SIZE, "order": 1, "mode": "nearest"}
        return np.stack(
            [ndimage.affine_transform(c.T.astype(float), matrix, **settings) for c in classes]
        )

    def inside(self):
        """Whether each voxel of the scan was kept, and lies within the prediction's outer faces."""
        matrix = np.linalg.inv(self.case.image.affine) @ self.affine
        places = nibabel.affines.apply_affine(matrix, np.moveaxis(np.indices(SIZE), 0, -1))
        size = np.array(self.case.image.shape[::-1])
        return self.kept & ((places >= -0.5) & (places <= size - 0.5)).all(-1)


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return {
        name: Study(
            tmp_path_factory.mktemp(name),
            chain,
            tilted_affine() if name == "oblique" else scans.AFFINE,
        )
        for name, chain in CHAINS.items()
    }


@pytest.fixture
def study(studies):
    return studies["permuted"]


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("chain", CHAINS)
def test_labels_are_scipys_through_every_chain(studies, chain, dtype, device):
    study = studies[chain]
    scores, inside = study.scores(dtype), study.inside()
    assert inside.mean() > 0.5
    linear = study.interpolate(scores)
    regions = np.max((linear > 1) * np.arange(1, 7).reshape(-1, 1, 1, 1), axis=0)
    given = scores if device == "cpu" else pytest.importorskip("torch").from_numpy(scores).cuda()
    for expected, flags, above in [(linear.argmax(0), [], None), (regions, ["--above", "1"], 1)]:
        labels = study.restore(scores, "--fill", "99", *flags)
        assert np.mean(labels[inside] == expected[inside]) >= 0.99999
        assert np.all(labels[~study.kept] == 99)
        assert_array_equal(study.case.restore(given, fill=99, above=above).to("cpu").xyz, labels)


def test_an_image_keeps_every_class(study):
    scores = study.scores("f2")
    expected = np.where(study.kept, study.interpolate(scores), -3)
    image = study.restore(scores, "--as", "image", "--fill", "-3")
    assert image.dtype == np.float32
    assert_allclose(np.moveaxis(image, -1, 0), expected, atol=1e-6)


def test_one_sigmoid_output_is_thresholded(study):
    chance = 1 / (1 + np.exp(-study.scores("f4", classes=1)))
    expected = (study.interpolate(chance)[0] > 0.5) & study.kept
    assert_array_equal(study.restore(chance, "--above", "0.5"), expected)


def test_a_label_map_is_voted_on(study):
    marks = study.scores("f4").argmax(0).astype("u1")
    shares = study.interpolate([marks == label for label in range(6)])
    voted = study.restore(marks, "--label-interpolation", "argmax")
    share_of_vote = np.take_along_axis(shares, voted[None], 0)[0]
    assert_allclose(share_of_vote[BOX], shares.max(0)[BOX], atol=1e-6)
    assert np.mean(study.restore(marks) == voted) < 0.99


def test_every_way_to_store_scores_gives_the_same_labels(study):
    scores = np.round(study.scores("f4") * 8) / 8
    expected = study.restore(scores)
    for stored in [
        scores.astype(">f2"),
        scores.astype("f8"),
        scores[None],
        np.asfortranarray(scores),
        np.asfortranarray(scores * 8).astype(">i2"),
    ]:
        assert_array_equal(study.restore(stored), expected)
    for name in ["scores.nii", "scores.nii.gz"]:
        scans.write(study.folder / name, scores.T, study.case.image.affine)
        assert_array_equal(study.restore_file(name), expected)

    scaled = nibabel.Nifti1Image((scores.T * -8).astype("i2"), study.case.image.affine)
    scaled.header.set_slope_inter(-0.125, 0)
    nibabel.save(scaled, study.folder / "scaled.nii.gz")
    assert_array_equal(study.restore_file("scaled.nii.gz"), expected)


@pytest.mark.parametrize("order", "CF")
def test_a_4d_array_loads_in_either_order(tmp_path, order):
    array = np.arange(120, dtype="i2").reshape(2, 3, 4, 5)
    np.save(tmp_path / "a.npy", np.asarray(array, order=order))
    assert_array_equal(ctpipe.load(tmp_path / "a.npy").zyx, array)


def test_bad_files_are_told_what_was_expected(study):
    scores = study.scores("f2")
    spoilt = scores.copy()
    spoilt[-1, -1, -1, -1] = np.nan
    (study.folder / "back/seg.nii").unlink(missing_ok=True)

    def refusal(name):
        process = study.try_file(name)
        assert process.returncode == 1 and process.stderr.count(name) == 1, process.stderr
        assert not list(study.folder.glob("back/*"))
        return process.stderr

    for wrong, message in [
        (spoilt, "NaN or infinity"),
        (scores[:, 1:], "(29, 37, 41), as (z, y, x)"),
        (np.moveaxis(scores, 0, -1), "np.moveaxis(scores, -1, 0)"),
        (scores.T, "scores.T"),
        (np.stack([scores, scores]), "(c, z, y, x) is needed"),
    ]:
        np.save(study.folder / "wrong.npy", wrong)
        assert message in refusal("wrong.npy")

    whole = scans.write(study.folder / "a.nii", scores.T.astype("f4"), study.case.image.affine)
    packed = gzip.compress(whole.read_bytes(), 1)
    for content, message in [
        (packed[:-100], "cut short"),
        (gzip.compress(whole.read_bytes()[:-4], 1), "cut short"),
        (packed[:-8] + bytes(4) + packed[-4:], "CRC"),
    ]:
        (study.folder / "wrong.nii.gz").write_bytes(content)
        assert message in refusal("wrong.nii.gz")


@pytest.mark.parametrize("spacing", [(0.9, 1.1, 1.3), (0.7, 0.9, 5), (6, 1, 1.4), (1, 4, 4)])
def test_labels_are_those_of_nnunets_export(tmp_path, spacing):
    resampling = pytest.importorskip("nnunetv2.preprocessing.resampling.default_resampling")
    study = Study(tmp_path, [CROP, f"resample: {{spacing: {list(spacing)}, grid: extent}}"])

    def export(scores):
        shape, scan_spacing = study.kept[BOX].shape[::-1], (2.5, 1.25, 0.75)
        return resampling.resample_data_or_seg_to_shape(
            scores, shape, spacing[::-1], scan_spacing, order=1, force_separate_z=None
        ).argmax(0)

    scores = study.scores("f4")
    assert_array_equal(study.restore(scores, "--separate-z", "auto")[BOX].T, export(scores))
    halves = (scores + 30).astype("f2")
    rounded = study.case.restore(halves, separate_z="auto", round_to_float16=True)
    assert_array_equal(rounded.xyz[BOX].T, export(halves))
