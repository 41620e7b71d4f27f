"""Series as scanners and archives leave them: uneven, repeated, rounded or doubtful."""

import shutil

import nibabel
import numpy as np
import pydicom
import pytest
from exports import COLUMNS, GEOMETRIES, ROWS, Series, ctpipe, decimals, item, run_all, save
from pydicom import uid
from scipy.interpolate import interp1d

IMAGE = ("image",)
HTJ2K = "1.2.840.10008.1.2.4.201"


def write(folder, series, prefix="", seed=0, syntax=uid.ExplicitVRLittleEndian, **tags):
    """Gives the HU. A tag that is a function gets the slice's index."""
    pixels = np.random.default_rng(seed).integers(0, 1400, series.shape, np.uint16)
    for z, plane in enumerate(pixels):
        own = {key: value(z) if callable(value) else value for key, value in tags.items()}
        file = series.slice(z, plane, RescaleSlope=1, RescaleIntercept=-1024, **own)
        save(file, folder / f"{prefix}{z}.dcm", syntax)
    return pixels.astype(int) - 1024


def run_named(*arguments, **settings):
    return {case.record["case"]: case for case in run_all(*arguments, **settings)}


def read(folder, **settings):
    (case,) = run_all(folder, IMAGE, image="ct", **settings)
    return case


def assert_placed(case, series, heights, tolerance=1e-4):
    affine = nibabel.load(case.file("image")).affine
    for z, height in enumerate(heights):
        for x, y in [(0, 0), (COLUMNS - 1, ROWS - 1)]:
            place = (affine @ [x, y, z, 1])[:3] * [-1, -1, 1]
            np.testing.assert_allclose(place, series.world(x, y, height), atol=tolerance)


@pytest.mark.parametrize("geometry", ["axial", "tilted", "oblique", "coronal"])
@pytest.mark.parametrize(
    ("heights", "step", "gap"),
    [
        ((0, 1, 2, 3, 6, 9, 12), 1, "7.5"),
        ((0, 1, 2, 4, 5), 1, "5"),
        ((0, 0.3, 1.3, 2.3, 4.5), 1, "5.5"),  # the smallest step occurs only once
        ((0, 1, 3, 7), 2, "10"),
    ],
)
def test_uneven_steps_are_interpolated_on_request(tmp_path, geometry, heights, step, gap):
    series = Series(**GEOMETRIES[geometry], heights=heights)
    source = write(tmp_path / "ct", series)
    refused = read(tmp_path)
    assert "`uneven: interpolate`" in refused.error
    assert refused.record["cause"] == "uneven_slices"

    case = read(tmp_path, uneven="interpolate")
    even = np.arange(0, heights[-1] + 1e-9, step)
    expected = interp1d(heights, source, axis=0)(even)
    np.testing.assert_allclose(case.voxels("image"), expected, atol=1e-3)
    assert_placed(case, series, even)
    assert f"the largest gap was {gap} mm" in case.warnings["slices_interpolated"]


def test_a_label_series_takes_the_nearest_of_uneven_slices(tmp_path):
    series = Series(heights=(0, 1, 2, 5, 8))
    write(tmp_path / "ct", series)
    for z in range(5):
        save(series.slice(z, np.full((ROWS, COLUMNS), 10 * z, np.uint8)), tmp_path / f"m/{z}.dcm")
    case = run_named(tmp_path, image="ct", labels="m", uneven="interpolate")["ct"]
    assert case.voxels()[:, 3, 3].tolist() == [0, 10, 20, 20, 30, 30, 30, 40, 40]


def test_slices_off_one_line_are_not_interpolated(tmp_path):
    series = Series()
    write(
        tmp_path / "ct",
        series,
        ImagePositionPatient=lambda z: decimals(series.world(z == 5, 0, z)),
    )
    error = read(tmp_path, uneven="interpolate").error
    assert "5.dcm is 0.75 mm off the even line of the other slices" in error


@pytest.mark.parametrize("geometry", ["axial", "tilted"])
def test_rounded_positions_and_cosines_give_an_even_grid(tmp_path, geometry):
    series = Series(**GEOMETRIES[geometry], step=(0, 0, 0.625), heights=tuple(range(17)))
    source = write(
        tmp_path / "ct",
        series,
        SliceThickness=0.625,
        ImagePositionPatient=lambda z: decimals(series.world(0, 0, z).round(1)),
        ImageOrientationPatient=lambda z: decimals(
            np.round([series.right, series.down], 3 + z % 2)
        ),
    )
    case = read(tmp_path)
    np.testing.assert_array_equal(case.voxels("image"), source)
    assert_placed(case, series, range(17), tolerance=0.0625)
    assert "slices_rounded" in case.warnings


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_a_file_sent_twice_counts_once(tmp_path, syntax):
    source = write(tmp_path / "ct", Series(), syntax=syntax)
    shutil.copy(tmp_path / "ct/3.dcm", tmp_path / "ct/3 (1).dcm")
    if not syntax.is_deflated:
        again = pydicom.dcmread(tmp_path / "ct/2.dcm")
        again.file_meta.SourceApplicationEntityTitle = "SECOND_ARCHIVE"
        again.save_as(tmp_path / "ct/again.dcm")
    np.testing.assert_array_equal(read(tmp_path).voxels("image"), source)

    other = pydicom.dcmread(tmp_path / "ct/3.dcm")
    other.PixelData = other.PixelData[:-2] + b"\xff\x01"
    other.save_as(tmp_path / "ct/3 (1).dcm")
    assert read(tmp_path).record["cause"] == "doubled_slices"


PASSES = {
    "numbers": ({"AcquisitionNumber": 1}, {"AcquisitionNumber": 2}),
    "times_overrule_numbers": (
        {"AcquisitionNumber": 7, "AcquisitionDate": "20200101", "AcquisitionTime": "235959"},
        {"AcquisitionNumber": 3, "AcquisitionDate": "20200102", "AcquisitionTime": "000020"},
    ),
    "a_number_for_each_turn": (
        {"AcquisitionNumber": lambda z: 1 + z // 3},
        {"AcquisitionNumber": lambda z: 4 - z // 3},
    ),
    "a_time_for_each_slice": (
        {"AcquisitionTime": lambda z: f"10000{z}.5"},
        {"AcquisitionTime": lambda z: f"10010{6 - z}"},
    ),
    "phases": ({"TemporalPositionIdentifier": 1}, {"TemporalPositionIdentifier": 2}),
    "instances": ({"InstanceNumber": lambda z: 1 + z}, {"InstanceNumber": lambda z: 12 - z}),
}


@pytest.mark.parametrize("kind", PASSES)
def test_each_acquisition_is_a_case_in_time_order(tmp_path, kind):
    series, (first, second) = Series(), PASSES[kind]
    early = write(tmp_path / "ct", series, "z", seed=1, **first)
    late = write(tmp_path / "ct", series, "a", seed=2, **second)
    cases = run_named(tmp_path, IMAGE, image="ct")
    assert list(cases) == ["ct_acq1", "ct_acq2"]
    np.testing.assert_array_equal(cases["ct_acq1"].voxels("image"), early)
    np.testing.assert_array_equal(cases["ct_acq2"].voxels("image"), late)
    assert not cases["ct_acq2"].warnings
    assert "`ctpipe run` makes a case of each" in ctpipe(tmp_path, "convert", "ct", "a.nii").stderr


def test_a_shorter_second_pass_is_a_case_too(tmp_path):
    series = Series()
    write(tmp_path / "ct", series, "a", AcquisitionNumber=1)
    series.heights = (2, 3, 4)
    late = write(tmp_path / "ct", series, "b", seed=2, AcquisitionNumber=2)
    case = run_named(tmp_path, IMAGE, image="ct")["ct_acq2"]
    np.testing.assert_array_equal(case.voxels("image"), late)
    assert_placed(case, series, series.heights)


def test_passes_that_nothing_tells_apart_fail(tmp_path):
    series = Series()
    write(tmp_path / "ct", series, "a", InstanceNumber=lambda z: 1 + z)
    write(tmp_path / "ct", series, "b", seed=2, InstanceNumber=lambda z: 6 - z)
    assert read(tmp_path).record["cause"] == "doubled_slices"


def test_an_enhanced_file_has_its_phases_and_tags_in_its_groups(tmp_path):
    series = Series()
    pixels = np.random.default_rng(0).integers(0, 1400, (6, ROWS, COLUMNS), np.uint16)
    file = series.file(uid.EnhancedCTImageStorage, "CT")
    file.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
            PixelMeasuresSequence=[item(PixelSpacing=[1, 1], SliceThickness=2.5)],
            CTReconstructionSequence=[item(ConvolutionKernel="FC08")],
        )
    ]
    file.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, 2.5 * (k // 2)])],
            FrameContentSequence=[item(TemporalPositionIndex=2 - k % 2)],
            CTXRayDetailsSequence=[item(KVP=100)],
        )
        for k in range(6)
    ]
    file.set_pixel_data(pixels, "MONOCHROME2", 16)
    save(file, tmp_path / "ct/all.dcm", uid.ImplicitVRLittleEndian)
    cases = run_named(tmp_path, IMAGE, image="ct")
    np.testing.assert_array_equal(cases["ct_acq1"].voxels("image"), pixels[1::2])
    np.testing.assert_array_equal(cases["ct_acq2"].voxels("image"), pixels[::2])
    tags = cases["ct_acq1"].record["acquisition"]
    assert (tags["ConvolutionKernel"], tags["KVP"], tags["SliceThickness"]) == ("FC08", 100, 2.5)


def test_summary_screens_are_skipped(tmp_path):
    write(tmp_path / "ct", Series())
    screens = Series(heights=(0, 0, 0))
    write(
        tmp_path / "ct",
        screens,
        "screen",
        SOPClassUID=uid.SecondaryCaptureImageStorage,
        SeriesNumber=401,
        InstanceNumber=lambda z: z + 1,
    )
    assert read(tmp_path).error is None


def test_two_patients_under_one_series_uid_fail(tmp_path):
    write(tmp_path / "ct", Series(), PatientID=lambda z: "A" if z < 3 else "B")
    case = read(tmp_path)
    assert 'two patients: 0.dcm is of "A" and 3.dcm of "B"' in case.error
    assert case.record["cause"] == "mixed_slices"


@pytest.mark.parametrize(
    ("tags", "code"),
    [
        ({"InstanceNumber": lambda z: 6 - z, "ImagesInAcquisition": 6}, None),
        ({"InstanceNumber": lambda z: z}, None),
        ({"AcquisitionNumber": lambda z: z // 2}, None),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"], "SliceThickness": 2}, None),
        ({"InstanceNumber": lambda z: z + 3}, "dicom_incomplete"),
        ({"InstanceNumber": lambda z: 11 - 2 * z}, "dicom_incomplete"),
        ({"ImagesInAcquisition": 7}, "dicom_incomplete"),
        ({"SliceThickness": 1.25}, "dicom_gaps"),
        ({"AcquisitionNumber": lambda z: 1 + z % 2}, "dicom_interleaved"),
        ({"ImageType": ["DERIVED", "SECONDARY", "MIP"]}, "dicom_derived"),
    ],
)
def test_doubtful_series_warn_and_plain_ones_do_not(tmp_path, tags, code):
    write(tmp_path / "ct", Series(), **tags)
    case = read(tmp_path)
    assert case.error is None
    assert list(case.warnings) == ([code] if code else [])


def test_a_run_that_selects_nothing_or_passes_over_archives_warns(tmp_path):
    write(tmp_path / "ct", Series(), SeriesInstanceUID=lambda z: f"2.25.{z + 1}")
    (tmp_path / "ct/more.ZIP").write_bytes(b"PK\3\4")
    assert not run_named(tmp_path, IMAGE, image="ct")
    process = ctpipe(tmp_path, "run", "config.yaml")
    assert process.returncode == 0
    assert "SeriesInstanceUID of its own" in process.stderr
    assert "[nothing_selected]" in process.stderr
    assert "ct/more.ZIP [archives_left_out]" in process.stderr


def test_a_stray_file_in_an_unknown_syntax_is_named_and_spoils_nothing(tmp_path):
    source = write(tmp_path / "ct", Series())
    stray = Series().slice(0, np.zeros((ROWS, COLUMNS), np.uint16), SeriesNumber=9)
    stray.PixelData = pydicom.encaps.encapsulate([b"\xff\x4f\xff\x51"])
    stray["PixelData"].VR = "OB"
    save(stray, tmp_path / "ct/stray.dcm", HTJ2K)
    np.testing.assert_array_equal(read(tmp_path).voxels("image"), source)
    assert "HTJ2K" in (tmp_path / "out/records/ct_9.json").read_text()
    cases = run_named(tmp_path, IMAGE, image="ct", select={"min_slices": 1})
    assert f"stray.dcm has the transfer syntax HTJ2K ({HTJ2K})" in cases["ct_9"].error
