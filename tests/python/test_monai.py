"""Against MONAI's own transforms, as its spleen bundle chains them."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest
import scans
from exports import Series, box, save
from numpy.testing import assert_allclose, assert_array_equal

from ctpipe import Pipeline, ScanWarning, stages

monai = pytest.importorskip("monai")
torch = pytest.importorskip("torch")
T = monai.transforms

from ctpipe.monai import Preprocessd, Reader  # noqa: E402

# Spacings at which no point lies halfway between two voxels, where MONAI may take either.
OFF_THE_HALVES = np.diag([1.03, 0.77, 1.31, 1])
SPLEEN = [
    stages.reorient(to="RAS"),
    stages.resample(spacing=[1.5, 1.5, 2], grid="origin"),
    stages.window(min=-57, max=164),
]


def monais_spleen(keys, *more):
    return T.Compose(
        [
            T.LoadImaged(keys),
            T.EnsureChannelFirstd(keys),
            T.Orientationd(keys, axcodes="RAS", labels=(("L", "R"), ("P", "A"), ("I", "S"))),
            T.Spacingd(keys, pixdim=[1.5, 1.5, 2], mode=["bilinear", "nearest"][: len(keys)]),
            T.ScaleIntensityRanged("image", a_min=-57, a_max=164, b_min=0, b_max=1, clip=True),
            *more,
            T.EnsureTyped(keys),
        ]
    )


@pytest.fixture(params=["made", "real"])
def sample(request, tmp_path):
    if request.param == "real":
        if not (data := os.environ.get("CTPIPE_TEST_DATA")):
            pytest.skip("no CTPIPE_TEST_DATA")
        paths = [Path(data, "pairs", kind, "sts_002.nii.gz") for kind in ("images", "labels")]
    else:
        affine = scans.AFFINE @ OFF_THE_HALVES
        paths = [
            scans.write(tmp_path / "ct.nii.gz", scans.ct_xyz(), affine),
            scans.write(tmp_path / "seg.nii.gz", scans.labels_xyz(), affine),
        ]
    return {"image": str(paths[0]), "label": str(paths[1])}


def assert_same(ours, theirs, atol=0.0):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert_allclose(ours.affine, theirs.affine, atol=1e-4)
    assert_allclose(ours.cpu(), theirs, atol=atol, rtol=0)


def predict(transform, sample, **inverting):
    """Through a batch, a stand-in for the network, and the bundle's postprocessing."""
    batch = monai.data.list_data_collate([transform({"image": sample["image"]})])
    smooth = torch.nn.functional.avg_pool3d(batch["image"], 3, 1, 1)
    batch["pred"] = torch.cat([0.6 - smooth, smooth * 0, smooth - 0.7], 1).mul(9).softmax(1)
    invert = T.Invertd("pred", transform, "image", **inverting)
    return invert(monai.data.decollate_batch(batch)[0])["pred"]


def test_the_spleen_bundles_training_chain(sample, device):
    keys = ["image", "label"]
    theirs = monais_spleen(keys, T.CropForegroundd(keys, "image", allow_smaller=True))(sample)
    ours = Preprocessd(Pipeline([*SPLEEN, stages.crop(above=0)], device))(sample)
    assert ours["image"].device.type == device and ours["image"].is_contiguous()
    assert_same(ours["image"], theirs["image"], atol=1e-5)
    assert_same(ours["label"], theirs["label"])
    assert ours["image"].meta["filename_or_obj"] == sample["image"]


def test_the_spleen_bundles_invertd_with_an_argmax(sample, device):
    pipeline = Pipeline(SPLEEN, device)
    theirs = predict(monais_spleen(["image"]), sample, nearest_interp=False)
    ours = predict(T.Compose([Preprocessd(pipeline)]), sample, nearest_interp=False)
    assert_same(ours, theirs, atol=1e-4)
    assert_allclose(ours.affine, scans.read(sample["image"])[1], atol=1e-4)
    fused = predict(Preprocessd(pipeline, restore={"as_": "argmax"}), sample)
    assert len(np.unique(fused.cpu())) == 3
    for marks in (ours.argmax(0), fused[0]):
        assert (marks.cpu() == theirs.argmax(0)).float().mean() > 0.99999


def test_invertd_takes_the_nearest_unless_told_otherwise(sample):
    theirs = predict(monais_spleen(["image"]), sample)
    assert_same(predict(Preprocessd(Pipeline(SPLEEN)), sample), theirs, atol=1e-4)


def test_inverting_goes_through_later_transforms_and_saves(scan, labels, tmp_path):
    chain = T.Compose([Preprocessd(Pipeline(["reorient"])), T.Flipd(["image", "label"], 1)])
    back = chain.inverse(chain({"image": scan, "label": labels}))
    assert_array_equal(back["image"][0], scans.ct_xyz())
    T.SaveImage(tmp_path, separate_folder=False, print_log=False)(back["label"])
    voxels, affine = scans.read(tmp_path / "seg_trans.nii.gz")
    assert_array_equal(voxels, scans.labels_xyz())
    assert_allclose(affine, scans.AFFINE)


def test_channels_are_stacked_behind_the_image(scan, labels):
    sample = Preprocessd(Pipeline([]), "ct", channel_keys=["pet"])({"ct": scan, "pet": labels})
    assert list(sample) == ["ct"]
    assert_array_equal(sample["ct"], [scans.ct_xyz(), scans.labels_xyz()])


def test_the_reader_gives_what_monais_own_does(scan, labels, tmp_path):
    frames = scans.write(tmp_path / "4d.nii", np.stack([scans.ct_xyz(), scans.ct_xyz(seed=1)], -1))
    for given in (scan, [scan, labels], frames):
        for first in (False, True):
            ours = T.LoadImage(reader=Reader(), ensure_channel_first=first)(given)
            assert_same(ours, T.LoadImage(ensure_channel_first=first)(given))
            assert "pixdim" not in ours.meta  # which nibabel's reader would have left


def test_a_file_that_the_reader_refuses_does_not_pass_to_another_unseen(tmp_path):
    path = scans.write(tmp_path / "complex.nii", np.ones((3, 4, 5), np.complex64))
    with pytest.warns(ScanWarning, match="complex.nii.*other readers") as caught:
        T.LoadImage(reader=Reader(), dtype=None)(path)
    assert caught[0].message.code == "reader_refused"


def test_the_example_gives_the_labels_of_the_bundles_own_steps(tmp_path):
    scan = scans.write(tmp_path / "ct.nii.gz", scans.ct_xyz(), scans.AFFINE @ OFF_THE_HALVES)
    torch.manual_seed(0)
    network = monai.networks.nets.UNet(
        3, 1, 2, (16, 32, 64, 128, 256), (2, 2, 2, 2), num_res_units=2, norm="batch"
    )
    chain = monais_spleen(["image"])
    sample = chain({"image": scan})
    with torch.no_grad():
        infer = monai.inferers.SlidingWindowInferer((96, 96, 96), overlap=0.5)
        logits = infer(sample["image"][None], network.eval())[0]
        # Untrained, it would give one class everywhere. Its last parameter is the logits' bias.
        lead = float((logits[1] - logits[0]).mean())
        logits[1] -= lead
        list(network.parameters())[-1][1] -= lead
    torch.save(network.state_dict(), tmp_path / "model.pt")
    example = runpy.run_path(Path(__file__).parents[2] / "examples/monai/segment.py")
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        example["main"](scan, tmp_path / "seg.nii.gz", tmp_path / "model.pt")

    sample["pred"] = logits.softmax(0)
    wanted = T.Invertd("pred", chain, "image", nearest_interp=False)(sample)["pred"].argmax(0)
    voxels, affine = scans.read(tmp_path / "seg.nii.gz")
    assert_allclose(affine, scans.read(scan)[1])
    assert 0.1 < voxels.mean() < 0.9 and np.mean(voxels == wanted.numpy()) > 0.9999


def tissue(voxels):
    return voxels > -500


@pytest.mark.parametrize(
    ("chain", "theirs"),
    [
        (
            [stages.crop(above=-500, margin_voxels=[2, 9, 1])],
            T.CropForeground(tissue, margin=[2, 9, 1], allow_smaller=True),
        ),
        (
            [stages.crop(above=-500, margin_voxels=7, pad=True, fill=0)],
            T.CropForeground(tissue, margin=7, allow_smaller=False),
        ),
        (
            [stages.crop(above=-500, margin_voxels=1, pad=True, multiple_of=[16, 7, 4], fill=0)],
            T.CropForeground(tissue, margin=1, k_divisible=[16, 7, 4], allow_smaller=False),
        ),
        ([stages.fit(size=[32, 48, 21], pad_only=True, fill=0)], T.SpatialPad([32, 48, 21])),
        (
            [stages.window(min=-57, max=164), stages.normalize(method="zscore", nonzero=True)],
            T.Compose(
                [T.ScaleIntensityRange(-57, 164, 0, 1, True), T.NormalizeIntensity(nonzero=True)]
            ),
        ),
    ],
)
def test_the_options_of_the_ct_bundles(scan, chain, theirs):
    ours = Preprocessd(Pipeline(chain))({"image": scan})["image"]
    assert_same(ours, theirs(T.LoadImage(ensure_channel_first=True)(scan)), atol=1e-5)


def test_labels_that_come_with_a_series_need_a_label_key(tmp_path):
    series = Series().write(tmp_path / "ct")
    save(series.structure_set({"GTV": [(1, box(1, 1, 5, 5))]}), tmp_path / "ct/rs.dcm")
    (tmp_path / "config.yaml").write_text("input: {segments: {1: GTV}}\nstages: [stats]")
    pipeline, sample = Pipeline(tmp_path / "config.yaml"), {"image": tmp_path / "ct"}
    assert Preprocessd(pipeline)(sample)["label"].sum() == 16
    assert list(Preprocessd(pipeline, label_key=None)(sample)) == ["image"]


def test_one_channel_key_needs_no_list(scan):
    sample = Preprocessd(Pipeline([]), channel_keys="pet")({"image": scan, "pet": scan})
    assert_array_equal(sample["image"], [scans.ct_xyz()] * 2)


def test_a_list_of_files_is_stacked_as_by_load_imaged(scan, tmp_path):
    other = scans.write(tmp_path / "other.nii.gz", scans.ct_xyz(seed=1))
    sample = {"image": [scan, other]}
    ours, theirs = (
        Preprocessd(Pipeline([]))(sample)["image"],
        T.LoadImaged("image")(sample)["image"],
    )
    assert_array_equal(ours, theirs)
    assert ours.meta["filename_or_obj"] == theirs.meta["filename_or_obj"]
    second = Pipeline([stages.rescale(scale=2, channel="image_1")])
    assert_array_equal(Preprocessd(second)(sample)["image"][1], 2 * theirs[1])
