"""What docs/peers.md says of MONAI and nnU-Net, against those programs themselves."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import scans
from numpy.testing import assert_allclose, assert_array_equal

SOURCE = Path(__file__).parents[2]


def assert_listed(*words):
    """One item under Differences has all these words."""
    section = (SOURCE / "docs/peers.md").read_text().split("\n## Differences\n")[1]
    items = [" ".join(item.split()) for item in section.split("\n- ")]
    if not any(all(word in item for word in words) for item in items):
        pytest.fail(f"docs/peers.md lists no difference with {words}")


@pytest.fixture
def ours(command, tmp_path):
    """Gives the voxels and the affine of the image or the labels after the stages."""

    def run(stages, image, labels=None, affine=scans.AFFINE):
        volume = "image" if labels is None else "labels"
        writer = f"{{write_nifti: {{path: result.nii, volume: {volume}}}}}"
        (tmp_path / "config.yaml").write_text(f"stages: [{stages}, {writer}]")
        words = ["run", "config.yaml", scans.write(tmp_path / "ct.nii", image, affine), "-o", "out"]
        if labels is not None:
            words += ["--labels", scans.write(tmp_path / "labels.nii", labels, affine)]
        subprocess.run([command, *words, "--device", "cpu", "--force"], cwd=tmp_path, check=True)
        return scans.read(tmp_path / "out/result.nii")

    return run


@pytest.fixture
def monai():
    return pytest.importorskip("monai")


def theirs(transform, xyz, affine=scans.AFFINE):
    from monai.data import MetaTensor

    result = transform(MetaTensor(xyz[None].astype(np.float32), affine=affine))
    return result[0].numpy(), result.affine.numpy()


def test_monai_pads_a_margin_past_the_edge(monai, ours):
    image, affine = scans.ct_xyz(), np.diag([2.0, 2, 2, 1])

    def monais_crop(**options):
        crop = monai.transforms.CropForeground(lambda v: v > -500, margin=4, **options)
        return theirs(crop, image, affine)[0]

    # The tissue is 13 of the 18 slices.
    stopped, padded = (
        ours("{crop: {above: -500, margin: 8}}", image, None, affine)[0],
        monais_crop(),
    )
    assert (stopped.shape[2], padded.shape[2]) == (18, 13 + 2 * 4)
    assert_array_equal(stopped, monais_crop(allow_smaller=True))
    assert_listed("`CropForeground`", "margin", "`allow_smaller=True`", "`pad: true`")
    with_pad = "{crop: {above: -500, margin: 8, pad: true, fill: 0}}"
    assert_array_equal(ours(with_pad, image, None, affine)[0], padded)


def test_resized_labels_equal_only_monais_nearest_exact(monai, ours):
    labels = np.random.default_rng(0).integers(0, 9, scans.SIZE, np.uint8)
    size = [24, 19, 10]
    got = ours(f"{{resample: {{size: {size}}}}}", scans.ct_xyz(), labels)[0]
    exact, shifted = (
        theirs(monai.transforms.Resize(size, mode=mode), labels)[0]
        for mode in ("nearest-exact", "nearest")
    )
    assert_array_equal(got, exact)
    assert np.mean(got != shifted) > 0.5
    floors = (np.arange(m) * n // m for n, m in zip(scans.SIZE, size, strict=True))
    assert_array_equal(shifted, labels[np.ix_(*floors)])
    assert_listed("`Resize`", '"nearest-exact"', "floor(j * n / m)")


def shear(affine):
    """The largest cosine between two axes."""
    axes = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return np.abs(axes.T @ axes - np.eye(3)).max()


def test_monais_spacing_straightens_a_sheared_grid(monai, ours):
    image, tilted = scans.ct_xyz(), scans.AFFINE.copy()
    tilted[1, 2] = 0.8
    resample = "{resample: {spacing: 1.5, grid: origin}}"
    monais, monais_affine = theirs(monai.transforms.Spacing([1.5] * 3), image, tilted)
    assert shear(monais_affine) < 1e-6
    assert shear(tilted) > 0.3
    assert_allclose(shear(ours(resample, image, None, tilted)[1]), shear(tilted), atol=1e-6)
    assert_listed("`Spacing`", "sheared", "`untilt`")

    straight, affine = ours(f"untilt, {resample}", image, None, tilted)
    assert_allclose(affine[:3, :3], monais_affine[:3, :3], atol=1e-5)
    # Even where the two lie closest, and well inside the tissue, the values are others.
    offset = np.rint(np.linalg.solve(affine, monais_affine)[:3, 3]).astype(int)
    box = np.mgrid[5:14, 12:20, 8:18]
    assert np.abs(straight[tuple(box + offset[:, None, None, None])] - monais[tuple(box)]).max() > 1


@pytest.fixture
def data_set(tmp_path):
    """In nnU-Net's layout, with labels of which three meet in many places."""
    labels = np.random.default_rng(0).integers(0, 4, (14, 12, 9), np.uint8)
    for name, spacing in {"a": 1.37, "b": 0.81, "c": 0.81}.items():
        affine = np.diag([spacing, spacing, 2.0, 1])
        for path, voxels in {
            tmp_path / f"imagesTr/{name}_0000.nii.gz": scans.ct_xyz(labels.shape) | 1,
            tmp_path / f"labelsTr/{name}.nii.gz": labels,
        }.items():
            path.parent.mkdir(exist_ok=True)
            scans.write(path, voxels, affine)
    (tmp_path / "recipe.yaml").write_text((SOURCE / "configs/nnunet_ct.yaml").read_text())
    return tmp_path


def assert_gives_nnunets_labels(command, config):
    nnunet = pytest.importorskip("nnunetv2.preprocessing.resampling.default_resampling")
    subprocess.run([command, "run", config, "-o", "out"], cwd=config.parent, check=True)
    got, new_affine = scans.read(config.parent / "out/labels/a.nii.gz")
    labels, affine = scans.read(config.parent / "labelsTr/a.nii.gz")
    assert got.shape != labels.shape
    spacings = (np.diag(each)[2::-1] for each in (affine, new_affine))
    expected = nnunet.resample_data_or_seg_to_shape(
        labels.T[None], got.T.shape, *spacings, is_seg=True, order=1, force_separate_z=None
    )
    wrong = np.mean(expected[0] != got.T)
    assert wrong <= 1e-4, f"{wrong:.1%} of the labels differ from nnU-Net's"


def test_the_nnunet_recipe_gives_nnunets_labels(command, data_set):
    assert_gives_nnunets_labels(command, data_set / "recipe.yaml")


def test_a_written_config_gives_nnunets_labels(command, data_set):
    words = ["fingerprint", "recipe.yaml", "--write-config", "written.yaml"]
    subprocess.run([command, *words], cwd=data_set, check=True)
    assert_gives_nnunets_labels(command, data_set / "written.yaml")
