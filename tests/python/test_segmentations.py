"""Labels from DICOM SEG files and from label series, and PET and doses as channels."""

from dataclasses import replace

import exports
import nibabel
import numpy as np
import pydicom.sr
import pytest
from exports import COLUMNS, GEOMETRIES, ROWS, Series, decimals, public_data, run, save
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

NAMES = {1: "liver", 2: "tumour"}
MASKS = np.random.default_rng(1).integers(0, 2, (2, *Series().shape), np.uint8)
MASKS[0, [0, 2]] = MASKS[1, [0, 1, 2, 5]] = 0
LABELS = np.where(MASKS[1], 2, MASKS[0])


def frames_of(masks, heights=range(6)):
    """Without the empty ones, and out of order."""
    frames = [
        (k + 1, h, m)
        for k in range(len(masks))
        for h, m in zip(heights, masks[k], strict=True)
        if m.any()
    ]
    return frames[1::2] + frames[::2][::-1]


def read(folder, file, syntax=uid.ExplicitVRLittleEndian, **settings):
    save(file, folder / "seg.dcm", syntax)
    return run(folder, labels="seg.dcm", **settings)


@pytest.fixture
def series(tmp_path):
    return Series().write(tmp_path / "ct")


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_frames_left_out_out_of_order_and_overlapping(tmp_path, geometry):
    series = Series(**GEOMETRIES[geometry]).write(tmp_path / "ct")
    case = read(tmp_path, series.segmentation(NAMES, frames_of(MASKS)))
    assert_array_equal(case.voxels(), LABELS)
    assert case.record["label_names"] == {"1": "liver", "2": "tumour"}
    assert f"in {(MASKS[0] & MASKS[1]).sum()} voxels" in case.warnings["labels_overlap"]


def test_segments_choose_the_order_of_overlapping_ones(tmp_path, series):
    file = series.segmentation(NAMES, frames_of(MASKS))
    case = read(
        tmp_path, file, uid.DeflatedExplicitVRLittleEndian, segments={9: "TUM*", 4: "liver"}
    )
    assert_array_equal(case.voxels(), np.where(MASKS[0], 4, 9 * MASKS[1]))


def test_frames_that_are_cropped_flipped_and_transposed(tmp_path, series):
    part = MASKS[0, 3, 2:13, 5:19]
    file = series.segmentation({1: "a"}, [(1, 3, part[::-1].T)])
    shared = file.SharedFunctionalGroupsSequence[0]
    shared.PlaneOrientationSequence[0].ImageOrientationPatient = [0, -1, 0, 1, 0, 0]
    shared.PixelMeasuresSequence[0].PixelSpacing = [exports.COLUMN_MM, exports.ROW_MM]
    position = file.PerFrameFunctionalGroupsSequence[0].PlanePositionSequence[0]
    position.ImagePositionPatient = decimals(series.world(5, 12, 3))
    labels = np.zeros(series.shape, np.uint8)
    labels[3, 2:13, 5:19] = part
    assert_array_equal(read(tmp_path, file).voxels(), labels)


@pytest.mark.parametrize(("full", "is_compressed"), [(255, False), (100, True)])
def test_a_fraction_of_a_half_or_more_is_inside(tmp_path, series, full, is_compressed):
    fractions = np.random.default_rng(2).integers(0, full + 1, (1, *series.shape), np.uint8)
    file = series.segmentation({1: "a"}, frames_of(fractions), "FRACTIONAL")
    file.MaximumFractionalValue = full
    if is_compressed:
        save(file, tmp_path / "seg.dcm")
        file.compress(uid.RLELossless)
    case = read(tmp_path, file, None if is_compressed else uid.ExplicitVRLittleEndian)
    assert_array_equal(case.voxels(), fractions[0] / full >= 0.5)


@pytest.mark.parametrize(("dtype", "tumour"), [(np.uint8, 7), (np.uint16, 40000)])
def test_a_label_map_keeps_its_numbers_or_takes_those_of_segments(tmp_path, series, dtype, tumour):
    labels = np.array([0, 1, tumour], dtype)[LABELS]
    names = {0: "Background", 1: "liver", tumour: "tumour"}
    file = series.segmentation(names, frames_of([labels]), "LABELMAP")
    case = read(tmp_path, file)
    assert_array_equal(case.voxels(), labels)
    assert case.record["label_names"] == {"1": "liver", str(tumour): "tumour"}
    assert_array_equal(read(tmp_path, file, segments={3: "tumour"}).voxels(), 3 * MASKS[1])


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_what_highdicom_writes_on_a_tilted_series(tmp_path, kind):
    highdicom = pytest.importorskip("highdicom")
    Series(**GEOMETRIES["tilted"]).write(tmp_path / "ct")
    tissue = pydicom.sr.codes.SCT.Tissue
    segments = [
        highdicom.seg.SegmentDescription(number, name, tissue, tissue, "MANUAL")
        for number, name in NAMES.items()
    ]
    slices = [pydicom.dcmread(path) for path in sorted((tmp_path / "ct").iterdir())]
    file = highdicom.seg.Segmentation(
        slices, LABELS, kind, segments, "1.2.3", 9, "1.2.4", 1, *"abcd"
    )
    case = read(tmp_path, file, None)
    assert_array_equal(case.voxels(), LABELS)
    assert case.record["label_names"] == {"1": "liver", "2": "tumour"}


def test_one_on_thicker_slices_is_refused_or_resampled_and_never_striped(tmp_path, series):
    file = series.segmentation({1: "a"}, [(1, 1, MASKS[0, 1]), (1, 4, MASKS[0, 4])])
    file.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = 7.5
    assert "align: resample" in read(tmp_path, file).error
    assert_array_equal(
        read(tmp_path, file, align="resample").voxels(), MASKS[0, [1, 1, 1, 4, 4, 4]]
    )


def test_uneven_slices_take_the_nearest_frame(tmp_path):
    series = Series(heights=(0, 1, 2, 5, 8, 9)).write(tmp_path / "ct")
    file = series.segmentation(NAMES, frames_of(MASKS, series.heights))
    case = read(tmp_path, file, uneven="interpolate")
    assert_array_equal(case.voxels(), LABELS[[0, 1, 2, 2, 3, 3, 3, 4, 4, 5]])


@pytest.mark.parametrize("align", ["strict", "resample"])
def test_what_is_elsewhere_fails_with_the_reason(tmp_path, series, align):
    file = replace(series, frame="1.2.3").segmentation(NAMES, frames_of(MASKS))
    assert "another frame of reference" in read(tmp_path, file, align=align).error
    file = series.segmentation(NAMES, [(1, 1, MASKS[0, 1]), (2, 9, MASKS[0, 1])])
    assert "'tumour': it lies off every slice" in read(tmp_path, file, align=align).error
    file = series.segmentation(NAMES, [(1, 1, MASKS[0, 1])])
    assert "no structure with a volume" in read(tmp_path, file, segments={1: "tumour"}).error


@pytest.mark.parametrize(
    ("tags", "reason", "cause"),
    [
        ({"NumberOfFrames": 2**31 - 1}, "1048576", "past_limit"),
        ({"NumberOfFrames": 0}, "NumberOfFrames", "bad_header"),
        ({"Rows": 65535, "Columns": 65535, "BitsAllocated": 8}, "limit of 4 GiB", "past_limit"),
        ({"Rows": ROWS + 1}, "does not have the size", "bad_header"),
        ({"SegmentSequence": []}, "belongs to none of its segments", "bad_header"),
        ({"SegmentationType": "FRACTIONAL"}, "MaximumFractionalValue", "bad_header"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(tmp_path, series, tags, reason, cause):
    file = series.segmentation(NAMES, frames_of(MASKS))
    file.update(tags)
    case = read(tmp_path, file)
    assert reason in case.error and "seg.dcm" in case.error
    assert case.record["cause"] == cause


def test_an_impossible_orientation_is_refused(tmp_path, series):
    file = replace(series, down=(9, 1, 0)).segmentation(NAMES, frames_of(MASKS))
    assert "no valid position, orientation" in read(tmp_path, file, align="resample").error


def test_frames_follow_slices_whose_positions_are_rounded(tmp_path):
    series = Series(heights=(0, 1.06, 1.94, 3.06, 3.94, 5)).write(tmp_path / "ct")
    case = read(tmp_path, series.segmentation(NAMES, frames_of(MASKS, series.heights)))
    assert_array_equal(case.voxels(), LABELS)
    assert "slices_rounded" in case.warnings


def test_one_that_is_cut_short_is_refused(tmp_path, series):
    path = save(series.segmentation(NAMES, frames_of(MASKS)), tmp_path / "seg.dcm")
    path.write_bytes(path.read_bytes()[:-9])
    case = run(tmp_path, labels="seg.dcm")
    assert "cut short" in case.error and case.record["cause"] == "cut_short"


@pytest.mark.parametrize(
    ("heights", "taken"), [(range(6), range(6)), ((0, 1, 2, 5, 6, 7), (0, 1, 2, 2, 3, 3, 4, 5))]
)
def test_a_series_of_label_images(tmp_path, heights, taken):
    drawn = replace(Series(heights=heights).write(tmp_path / "ct"), series_uid="1.2.3")
    for z, plane in enumerate(LABELS * 100):
        save(drawn.slice(z, plane), tmp_path / f"labels/{5 - z}")
    case = run(tmp_path, labels="labels", uneven="interpolate")
    assert_array_equal(case.voxels(), LABELS[list(taken)] * 100)


def test_a_pet_has_a_slope_for_each_slice(tmp_path, series):
    stored = np.random.default_rng(3).integers(0, 32767, series.shape, np.int16)
    slopes = [0.25, 1, 3.5, 0.001, 12, 1]
    for z, slope in enumerate(slopes):
        file = replace(series, series_uid="1.2.3").slice(
            z,
            stored[z],
            uid.PositronEmissionTomographyImageStorage,
            "PT",
            RescaleSlope=slope,
            RescaleIntercept=0,
        )
        save(file, tmp_path / f"pet/{z}")
    case = run(tmp_path, channels={"pet": "pet"}, volumes=["pet"])
    assert_array_equal(case.voxels("pet"), np.float32(stored * np.reshape(slopes, (6, 1, 1))))


@pytest.mark.parametrize("offsets", [(0, 4, 8, 12, 16), (5, 9, 13, 17, 21), (0, -4, -8, -12, -16)])
def test_a_dose_is_in_gray_at_its_own_positions(tmp_path, series, offsets):
    """The dose is linear in the position, so interpolating it is exact."""
    corner = np.array([-22, 28, 21 if offsets[1] < 0 else 5])
    z, y, x = np.meshgrid(
        np.subtract(offsets, offsets[0]), 2 * np.arange(13), 3 * np.arange(8), indexing="ij"
    )
    gradient = np.array([0.5, 0.25, 1])
    gray = 20 + (np.stack([x, y, z], -1) + corner) @ gradient
    file = series.file(uid.RTDoseStorage, "RTDOSE", DoseUnits="GY", DoseGridScaling=2.5e-8)
    file.ImageOrientationPatient, file.ImagePositionPatient = [1, 0, 0, 0, 1, 0], decimals(corner)
    file.PixelSpacing, file.GridFrameOffsetVector = [2, 3], list(offsets)
    file.NumberOfFrames, file.Rows, file.Columns = gray.shape
    file.SamplesPerPixel, file.PhotometricInterpretation = 1, "MONOCHROME2"
    file.BitsAllocated, file.BitsStored, file.HighBit, file.PixelRepresentation = 32, 32, 31, 0
    file.PixelData = np.rint(gray / 2.5e-8).astype("<u4").tobytes()
    save(file, tmp_path / "dose.dcm", uid.ImplicitVRLittleEndian)
    settings = {"channels": {"dose": "dose.dcm"}, "align": "resample", "volumes": ["dose"]}
    case = run(tmp_path, **settings)
    there = [series.world(x, y, z) for z, y, x in np.ndindex(6, ROWS, COLUMNS)]
    assert_allclose(case.voxels("dose").ravel(), 20 + np.array(there) @ gradient, rtol=1e-6)
    assert case.warnings == {}
    file.FrameOfReferenceUID = "1.2.3"
    save(file, tmp_path / "dose.dcm")
    assert "frame_of_reference" in run(tmp_path, **settings).warnings


def test_the_sarcoma_has_its_published_mask_and_its_pet(tmp_path):
    sitk = pytest.importorskip("SimpleITK")
    export = public_data("dicom/sarcoma")
    settings = {"segments": {1: "GTV*"}, "channels": {"pet": export / "PET"}, "align": "resample"}
    case = run(tmp_path, export, volumes=["labels", "pet"], **settings)
    published = nibabel.as_closest_canonical(
        nibabel.load(public_data("pairs/labels/sts_002.nii.gz"))
    )
    assert_array_equal(
        nibabel.as_closest_canonical(nibabel.load(case.file())).dataobj, published.dataobj
    )

    ct, pet = (
        sitk.ReadImage(
            sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(export / name / "image")),
            sitk.sitkFloat64,
        )
        for name in ("CT", "PET")
    )
    placed = sitk.GetArrayFromImage(sitk.Resample(pet, ct, defaultPixelValue=np.nan))
    assert np.isfinite(placed).all()
    assert_allclose(case.voxels("pet"), placed, atol=1e-4)


@pytest.mark.parametrize(
    ("image", "seg", "segments", "twin"),
    [
        ("ct-3slice", "liver.dcm", {1: "liver"}, "liver_seg.nrrd"),
        ("23x38x3/image", "23x38x3/seg/label.seg", {1: "liver"}, "23x38x3/nrrd/label.nrrd"),
        (
            "ct-3slice",
            "partial_overlaps.dcm",
            {1: "green", 4: "light*", 5: "dark*"},
            "partial_overlaps-1.nrrd",
        ),
        ("ct-3slice", "partial_overlaps.dcm", {2: "orange"}, "partial_overlaps-2.nrrd"),
        ("ct-3slice", "partial_overlaps.dcm", {3: "purple"}, "partial_overlaps-3.nrrd"),
    ],
)
def test_a_real_one_gives_its_nrrd_twin(tmp_path, image, seg, segments, twin):
    sitk = pytest.importorskip("SimpleITK")
    data = public_data("dicom/seg")
    ours = sitk.ReadImage(run(tmp_path, data / image, labels=data / seg, segments=segments).file())
    theirs = sitk.Resample(sitk.ReadImage(data / twin), ours, interpolator=sitk.sitkNearestNeighbor)
    assert set(np.unique(sitk.GetArrayFromImage(theirs))) == {0, *segments}
    assert_array_equal(sitk.GetArrayFromImage(ours), sitk.GetArrayFromImage(theirs))
