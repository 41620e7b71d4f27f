"""One case through Preprocessor and logits_to_segmentation, against nnU-Net's own functions."""

import copy
import pickle

import nibabel
import numpy as np
import pytest
import studies
from studies import ORGANS, REGIONS, assert_same, assert_same_case, case_zyx, plans_for

import ctpipe

studies.need_nnunet()
pytestmark = pytest.mark.filterwarnings("ignore:.*no voxel is left:ctpipe.ScanWarning")

import torch  # noqa: E402
from nnunetv2.inference import export_prediction  # noqa: E402
from nnunetv2.preprocessing.preprocessors.default_preprocessor import (  # noqa: E402
    DefaultPreprocessor,
)

from ctpipe.nnunet import Preprocessor, UnsupportedPlanError, logits_to_segmentation  # noqa: E402

WITH_ORGANS = {"labels": ORGANS}
WITH_REGIONS = {"labels": REGIONS, "regions_class_order": [1, 3, 2]}
FINE, THICK = (2.0, 0.9, 1.0), (4.0, 0.9, 1.0)
CT, ZSCORE = "CTNormalization", "ZScoreNormalization"


def compare_arrays(data, seg, spacing, plans, dataset=WITH_ORGANS):
    results = [
        kind(verbose=False).run_case_npy(data, seg, {"spacing": list(spacing)}, *plans, dataset)
        for kind in (Preprocessor, DefaultPreprocessor)
    ]
    assert_same_case(*results)
    return results[0]


def compare_files(images, labels, plans):
    assert_same_case(
        *(
            kind(verbose=False).run_case(images, labels, *plans, WITH_ORGANS)
            for kind in (Preprocessor, DefaultPreprocessor)
        )
    )


def arrays(seed=0, **options):
    images, labels = case_zyx(seed, **options)
    return np.stack(images), labels[None].astype(np.float32)


GEOMETRIES = [
    (FINE, {}),
    (THICK, {}),
    (FINE, {"spacing": [5, 1.2, 1.2]}),
    ((0.3, 1.25, 1.25), {}),
    (FINE, {"spacing": list(FINE)}),
    (FINE, {"spacing": [4.0, 1.8, 0.5]}),  # every sample lies between two voxels
    (THICK, {"spacing": [0.7, 1.3]}),
    (THICK, {"transpose": (2, 0, 1)}),
    (THICK, {"transpose": (1, 2, 0), "spacing": [0.7, 1.3]}),
]


@pytest.mark.parametrize(("spacing", "plan"), GEOMETRIES)
def test_geometries(spacing, plan):
    compare_arrays(*arrays(), spacing, plans_for(**plan))


@pytest.mark.parametrize(
    "plan",
    [
        {"data": {"order": 1}, "seg": {"order": 0}},
        {"data": {"order": 0}},
        {"data": {"force_separate_z": True}},
        {"seg": {"separate_z_anisotropy_threshold": 2}},
    ],
)
def test_edited_resampling(plan):
    compare_arrays(*arrays(), FINE, plans_for(**plan))


@pytest.mark.parametrize("has_labels", [True, False])
@pytest.mark.parametrize("uses_mask", [True, False])
def test_every_normalization(uses_mask, has_labels):
    schemes = [CT, ZSCORE, "NoNormalization", "RescaleTo01Normalization", "RGBTo01Normalization"]
    data, seg = arrays(channels=6)
    data[5] = 0  # a missing channel
    plans = plans_for([*schemes, ZSCORE], use_mask_for_norm=[uses_mask] * 6)
    _, labels, _ = compare_arrays(data, seg if has_labels else None, FINE, plans)
    assert labels.min() == -1


def test_regions_and_the_ignore_label():
    data, seg = arrays(shape=(30, 60, 64), highest=4)
    _, _, properties = compare_arrays(data, seg, FINE, plans_for(), WITH_REGIONS)
    assert list(properties["class_locations"]) == [(1, 2, 3), (3, 2), 3, (-1, 0, 1, 2, 3)]


def test_many_labels_a_blank_image_and_blank_labels():
    data, seg = arrays()
    many = {"labels": {"background": 0} | {str(n): n for n in range(1, 301)}}
    assert compare_arrays(data, seg * 100, FINE, plans_for(), many)[1].dtype == np.int16
    compare_arrays(0 * data, seg, FINE, plans_for([ZSCORE]))
    compare_arrays(data, 0 * seg, FINE, plans_for())


def test_the_label_rule_of_older_batchgenerators(monkeypatch):
    from skimage.transform import resize

    def resize_segmentation(segmentation, new_shape, order=3):
        result = np.zeros(new_shape, segmentation.dtype)
        for label in np.unique(segmentation):
            share = resize(
                1.0 * (segmentation == label), new_shape, order, "edge", 0, True, False, False
            )
            result[share >= 0.5] = label
        return result

    newer = compare_arrays(*arrays(), FINE, plans_for())[1]
    for module in (
        "batchgenerators.augmentations.utils",
        "nnunetv2.preprocessing.resampling.default_resampling",
    ):
        monkeypatch.setattr(f"{module}.resize_segmentation", resize_segmentation)
    assert (compare_arrays(*arrays(), FINE, plans_for())[1] != newer).any()


def write_nifti(path, zyx, affine, **fields):
    image = nibabel.Nifti1Image(zyx.T, np.array(affine, float))
    nibabel.save(image, path)
    with open(path, "r+b") as file:  # nibabel would put these right as it saves
        header = nibabel.Nifti1Header.from_fileobj(file)
        for name, value in fields.items():
            header[name] = value
        file.seek(0)
        file.write(header.binaryblock)
    return str(path)


TURNED = [[0, 0, -2.5, 30], [0.9, 0, 0, -11], [0, -1.25, 0, 5], [0, 0, 0, 1]]
READERS = ["SimpleITKIO", "SimpleITKIOWithReorient", "NibabelIO", "NibabelIOWithReorient"]


@pytest.mark.parametrize("reader", READERS)
def test_readers_and_labels_in_another_storage_order(tmp_path, reader):
    (image,), labels = case_zyx(1)
    flipped = np.array(TURNED) @ np.diag([-1, 1, 1, 1])
    images = [write_nifti(tmp_path / "a.nii", image, TURNED, scl_slope=0.5, scl_inter=0)]
    for affine in (TURNED, flipped):
        seg = write_nifti(tmp_path / "seg.nii", labels, affine)
        compare_files(images, seg, plans_for(transpose=(1, 2, 0), reader=reader))


@pytest.mark.parametrize("reader", ["SimpleITKIO", "NibabelIO"])
@pytest.mark.parametrize(
    "fields",
    [
        {"pixdim": [1, 1.5, 0.7, 3, 1, 1, 1, 1]},
        {"scl_slope": 0, "scl_inter": -100},
        {"sform_code": 0, "qform_code": 0},
    ],
)
def test_odd_headers_are_taken_as_the_reader_takes_them(tmp_path, reader, fields):
    (image,), _ = case_zyx(1)
    path = write_nifti(tmp_path / "a.nii", image, TURNED, **fields)
    compare_files([path], None, plans_for(reader=reader))


def test_nan_is_zero_only_where_itk_makes_it_so(tmp_path):
    image = case_zyx(1, channels=2)[0][1]
    image[3:5, 10:20, 15] = np.nan
    path = write_nifti(tmp_path / "a.nii", image, TURNED)
    with pytest.warns(ctpipe.ScanWarning, match="NaN"):
        compare_files([path], None, plans_for([ZSCORE]))
    with pytest.raises(ctpipe.InputError, match="NaN"):
        Preprocessor().run_case([path], None, *plans_for(reader="NibabelIO"), WITH_ORGANS)


@pytest.mark.parametrize("ending", [".nii.gz", ".mha", ".nrrd"])
def test_formats_in_three_and_two_dimensions(tmp_path, ending):
    (image,), labels = case_zyx(2)
    for part, spacing, plan in ((..., THICK, {}), (7, THICK[1:], {"spacing": [0.7, 1.3]})):
        images = [studies.write_image(tmp_path / f"a{ending}", image[part], spacing)]
        seg = studies.write_image(tmp_path / f"seg{ending}", labels[part], spacing)
        compare_files(images, seg, plans_for(**plan))


def test_channels_in_one_file(tmp_path):
    images, labels = case_zyx(2, channels=2)
    path = write_nifti(tmp_path / "a.nii", np.stack(images), TURNED)
    compare_files([path], write_nifti(tmp_path / "b.nii", labels, TURNED), plans_for([CT, ZSCORE]))


def test_run_case_save_replaces_its_files_and_pickles(tmp_path):
    (image,), labels = case_zyx(3)
    files = [studies.write_image(tmp_path / "a.mha", image, FINE)]
    files = files, studies.write_image(tmp_path / "seg.mha", labels, FINE)
    ours = pickle.loads(pickle.dumps(Preprocessor(verbose=False)))
    for name, preprocessor in (("ours", ours), ("ours", ours), ("theirs", DefaultPreprocessor())):
        preprocessor.run_case_save(str(tmp_path / name), *files, *plans_for(), WITH_ORGANS)
    assert_same_case(studies.read_case(tmp_path / "ours"), studies.read_case(tmp_path / "theirs"))
    assert len(studies.files_below(tmp_path)) == 8
    with pytest.raises(ctpipe.OutputError, match="nowhere"):
        ours.run_case_save(tmp_path / "nowhere/a", *files, *plans_for(), WITH_ORGANS)


@pytest.mark.parametrize(
    ("plan", "name"),
    [
        ({"preprocessor_name": "Mine"}, "Mine"),
        ({"schemes": ["MyNormalization"]}, "MyNormalization"),
        ({"resampling_fn_data": "resample_torch_fornnunet"}, "resample_torch_fornnunet"),
        ({"data": {"order": 2}}, "order=2"),
        ({"seg": {"order_z": 1}}, "order_z=1"),
        ({"seg": {"novel": 1}}, "novel"),
        ({"reader": "Tiff3DIO"}, "Tiff3DIO"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(plan, name):
    with pytest.raises(UnsupportedPlanError, match=f"{name}.*nnUNetv2_preprocess"):
        Preprocessor().run_case(["a.nii.gz"], None, *plans_for(**plan), WITH_ORGANS)


def test_values_that_the_plan_does_not_suit_fail():
    data, seg = arrays()
    known = {"spacing": FINE}
    with pytest.raises(ctpipe.InputError, match="0 to 255"):
        Preprocessor().run_case_npy(
            data, seg, known, *plans_for(["RGBTo01Normalization"]), WITH_ORGANS
        )
    with pytest.raises(ctpipe.InputError, match="hold -3"):
        plans = plans_for([ZSCORE], use_mask_for_norm=[True])
        Preprocessor().run_case_npy(data, -seg, known, *plans, WITH_ORGANS)
    # Both advise a change: to renumber the labels, and to name the channel as no RGB.
    compare_arrays(data, seg, FINE, plans)


@pytest.mark.parametrize("dataset", [WITH_ORGANS, WITH_REGIONS])
@pytest.mark.parametrize(("spacing", "plan"), GEOMETRIES)
def test_export(spacing, plan, dataset):
    plans = plans_for(**plan)
    data, _, properties = Preprocessor(False).run_case_npy(
        arrays()[0], None, {"spacing": spacing}, *plans, dataset
    )
    labels = plans[0].get_label_manager(dataset)
    noise = np.random.default_rng(0).normal(size=(labels.num_segmentation_heads, *data.shape[1:]))
    stock = export_prediction.convert_predicted_logits_to_segmentation_with_correct_shape
    for logits in (torch.from_numpy(noise).half(), noise.astype(np.float32)):
        arguments = logits, *plans, labels, copy.deepcopy(properties)
        assert_same(logits_to_segmentation(*arguments), stock(*arguments, False, 1))
        ours, theirs = logits_to_segmentation(*arguments, True), stock(*arguments, True, 1)
        assert_same(ours[0], theirs[0])
        # nnU-Net blends in double, so a rare logit rounds to the next float16. Below 8 that is at
        # most 2^-8 away, and a softmax or sigmoid passes on at most a quarter of it.
        np.testing.assert_allclose(ours[1], theirs[1], rtol=0, atol=2**-10, strict=True)
        assert np.mean(np.abs(ours[1] - theirs[1]) > 1e-6) <= (1e-3 if logits.itemsize == 2 else 0)
