"""`restore` to a DICOM SEG, as highdicom reads it and dciodvfy judges it."""

import json
import shutil
import subprocess
from dataclasses import replace

import nibabel
import numpy as np
import pydicom
import pytest
from exports import GEOMETRIES, Series, box, ctpipe, public_data, run, run_all, save
from numpy.testing import assert_array_equal

LABELS = np.random.default_rng(4).choice(np.int16([0, 3, 7, 300]), Series().shape)
LABELS[0] = LABELS[4] = 0
LABELS[2][LABELS[2] == 7] = 0
TURNED = [{"reorient": {"to": "SAR"}}]


def predict(folder, case, labels):
    """A prediction on the grid of the case's output, from labels (z, y, x) on that of its scan."""
    scan = nibabel.Nifti1Image(labels.T, np.array(case.record["inputs"][0]["affine"]))
    orientations = [
        nibabel.io_orientation(i.affine) for i in (scan, nibabel.load(case.file("image")))
    ]
    path = folder / f"{case.record['case']}.npy"
    np.save(
        path,
        np.asarray(
            scan.as_reoriented(nibabel.orientations.ornt_transform(*orientations)).dataobj
        ).T.copy(),
    )
    return path


def prepare(folder, image="ct", labels=LABELS, **settings):
    case = run(folder, image, volumes=["image"], stages=TURNED, **settings)
    return case.path, predict(folder, case, labels)


def restore(folder, *arguments):
    process = ctpipe(folder, "restore", *arguments)
    assert process.returncode == 0, process.stderr


def refusal(folder, *arguments):
    process = ctpipe(folder, "restore", *arguments)
    assert process.returncode in (1, 2) and not (folder / "seg.dcm").exists()
    return process.stderr


def names_in(path):
    return [segment.SegmentLabel for segment in pydicom.dcmread(path).SegmentSequence]


def slices_of(folder):
    files = [pydicom.dcmread(path) for path in folder.iterdir()]
    normal = np.cross(*np.reshape(files[0].ImageOrientationPatient, (2, 3)))
    return sorted(files, key=lambda file: normal @ file.ImagePositionPatient)


def check(path, folder, labels):
    """Whether it has these labels on the series in `folder`, and is valid DICOM."""
    highdicom = pytest.importorskip("highdicom")
    seg, slices = highdicom.seg.segread(path), slices_of(folder)
    by_uid = {file.SOPInstanceUID: file for file in slices}
    masks = seg.get_pixels_by_source_instance(list(by_uid), assert_missing_frames_are_empty=True)
    values = [int(each.SegmentDescription.split()[1]) for each in seg.SegmentSequence]
    assert_array_equal(masks.astype(int) @ values, labels)
    for frame in seg.PerFrameFunctionalGroupsSequence:
        reference = frame.DerivationImageSequence[0].SourceImageSequence[0]
        source = by_uid[reference.ReferencedSOPInstanceUID]
        assert frame.PlanePositionSequence[0].ImagePositionPatient == source.ImagePositionPatient
    shared = seg.SharedFunctionalGroupsSequence[0]
    assert shared.PixelMeasuresSequence[0].PixelSpacing == source.PixelSpacing
    assert (
        shared.PlaneOrientationSequence[0].ImageOrientationPatient == source.ImageOrientationPatient
    )
    for keyword in ("PatientName", "PatientID", "StudyInstanceUID", "FrameOfReferenceUID"):
        assert seg.get(keyword) == source.get(keyword)
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == source.SeriesInstanceUID
    assert seg.SeriesInstanceUID != source.SeriesInstanceUID


def errors_in(path):
    if not shutil.which("dciodvfy"):
        pytest.skip("dciodvfy (dicom3tools) is not installed")
    verdict = subprocess.run(["dciodvfy", path], capture_output=True, check=False).stderr
    assert b"Segmentation" in verdict
    return [line for line in verdict.splitlines() if b"Error" in line]


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_it_lies_on_every_kind_of_series(tmp_path, geometry):
    Series(**GEOMETRIES[geometry]).write(tmp_path / "ct")
    restore(tmp_path, *prepare(tmp_path), "-o", "seg.dcm")
    assert names_in(tmp_path / "seg.dcm") == ["3", "7", "300"]
    again = run(tmp_path, labels="seg.dcm", segments={3: "3", 7: "7", 300: "300"})
    assert_array_equal(again.voxels(), LABELS)
    check(tmp_path / "seg.dcm", tmp_path / "ct", LABELS)
    assert errors_in(tmp_path / "seg.dcm") == []


@pytest.mark.parametrize("series", ["tilted_phantom", "sarcoma/CT/image"])
def test_it_lies_on_a_real_series(tmp_path, series):
    folder = public_data(f"dicom/{series}")
    labels = np.digitize([file.pixel_array for file in slices_of(folder)], [500, 1100]).astype(
        np.uint8
    )
    restore(tmp_path, *prepare(tmp_path, folder, labels), "-o", "seg.dcm")
    check(tmp_path / "seg.dcm", folder, labels)
    assert errors_in(tmp_path / "seg.dcm") == []


def test_it_lies_on_the_own_slices_of_an_uneven_series(tmp_path):
    heights = [0, 1, 2, 5, 8, 9]
    Series(heights=heights, **GEOMETRIES["tilted"]).write(tmp_path / "ct")
    labels = np.random.default_rng(5).integers(0, 3, (10, *LABELS.shape[1:]), np.uint8)
    restore(tmp_path, *prepare(tmp_path, labels=labels, uneven="interpolate"), "-o", "seg.dcm")
    check(tmp_path / "seg.dcm", tmp_path / "ct", labels[heights])
    assert errors_in(tmp_path / "seg.dcm") == []


def test_it_lies_on_the_acquisition_that_the_case_is(tmp_path):
    series = Series()
    for number in (1, 2):
        for z, plane in enumerate(np.uint16(LABELS + number)):
            file = series.slice(
                z, plane, AcquisitionNumber=number, AcquisitionTime=f"10000{number}"
            )
            save(file, tmp_path / f"ct/{number}_{z}")
            save(file, tmp_path / f"pass{number}/{z}")
    for number, case in enumerate(run_all(tmp_path, ["image"], TURNED, image="ct"), 1):
        for source in ((), ("--source", "ct")):
            restore(tmp_path, case.path, predict(tmp_path, case, LABELS), "-o", "seg.dcm", *source)
            check(tmp_path / "seg.dcm", tmp_path / f"pass{number}", LABELS)
    assert number == 2


def test_a_private_case_needs_its_source(tmp_path):
    Series(patient="Müller^Max").write(tmp_path / "export/a")
    series = Series().write(tmp_path / "export/b")
    save(series.structure_set({"Zoe's liver": [(1, box(1, 1, 5, 5))]}), tmp_path / "export/b/rs")
    (tmp_path / "cases.csv").write_text("case,image\n1,export/b")
    settings = {"manifest": "cases.csv", "segments": {3: "*liver"}, "top": {"private": True}}
    (case,) = run_all(tmp_path, ["image", "labels"], TURNED, **settings)
    assert case.voxels().sum() == 3 * 16 and "Zoe" not in case.path.read_text()
    (tmp_path / "export/b/rs").unlink()
    arguments = case.path, predict(tmp_path, case, LABELS), "-o", "seg.dcm"
    assert "--source" in refusal(tmp_path, *arguments)
    restore(tmp_path, *arguments, "--source", "export")
    check(tmp_path / "seg.dcm", tmp_path / "export/b", LABELS)


def test_a_private_case_from_a_converted_copy_goes_back_too(tmp_path):
    Series().write(tmp_path / "ct")
    _, prediction = prepare(tmp_path)
    (tmp_path / "again").mkdir()
    (tmp_path / "again/cases.csv").write_text("case,image\n1,../out/ct_image.nii")
    (copy,) = run_all(tmp_path / "again", ["image"], manifest="cases.csv", top={"private": True})
    restore(tmp_path, copy.path, prediction, "-o", "seg.dcm", "--source", "ct")
    check(tmp_path / "seg.dcm", tmp_path / "ct", LABELS)
    for scan in ("out/ct_image.nii", "again/../out/ct_image.nii"):
        assert (
            "an input of the case"
            in ctpipe(tmp_path, "restore", copy.path, prediction, "-o", scan).stderr
        )


def test_a_series_that_was_exported_again_needs_the_same_slices(tmp_path):
    series = Series().write(tmp_path / "ct")
    case = *prepare(tmp_path), "-o", "seg.dcm"
    replace(series, heights=range(1, 7)).write(tmp_path / "ct")
    assert "with the same slices" in refusal(tmp_path, *case)
    series.write(tmp_path / "ct")
    restore(tmp_path, *case)
    check(tmp_path / "seg.dcm", tmp_path / "ct", LABELS)


def test_finding_nothing_is_a_result(tmp_path):
    Series().write(tmp_path / "ct")
    restore(
        tmp_path, *prepare(tmp_path, labels=0 * LABELS, label_names={2: "nodule"}), "-o", "seg.dcm"
    )
    assert names_in(tmp_path / "seg.dcm") == ["nodule"]
    check(tmp_path / "seg.dcm", tmp_path / "ct", 0 * LABELS)
    assert errors_in(tmp_path / "seg.dcm") == []


def test_scores_become_segments(tmp_path):
    Series().write(tmp_path / "ct")
    record, prediction = prepare(tmp_path)
    np.save(prediction, np.float32([np.load(prediction) == value for value in (0, 7, 3)]))
    restore(tmp_path, record, prediction, "-o", "seg.dcm")
    check(tmp_path / "seg.dcm", tmp_path / "ct", (LABELS == 7) + 2 * (LABELS == 3))


@pytest.mark.parametrize(
    "text",
    [
        "0: background\n3: печень\n300: a\\b " + "ä" * 40,
        json.dumps({3: "печень", 300: "a\\b " + "ä" * 40}, indent="\t", separators=(",", ":")),
    ],
)
def test_names_come_from_the_file_and_then_from_the_record(tmp_path, text):
    Series().write(tmp_path / "ct")
    (tmp_path / "names").write_text(text)
    case = prepare(tmp_path, label_names={3: "old", 7: "kidney"})
    restore(tmp_path, *case, "-o", "seg.dcm", "--names", "names")
    assert names_in(tmp_path / "seg.dcm") == ["печень", "kidney", "a/b " + "ä" * 30]
    assert errors_in(tmp_path / "seg.dcm") == []


def test_mistakes_are_refused_with_a_remedy(tmp_path):
    Series().write(tmp_path / "ct")
    record, prediction = case = prepare(tmp_path)
    (tmp_path / "names.json").write_text('{"liver": 1}')
    assert "names.json:1:2" in refusal(tmp_path, *case, "-o", "seg.dcm", "--names", "names.json")
    assert "holds labels" in refusal(tmp_path, *case, "-o", "seg.dcm", "--as", "image")
    assert ".dcm" in refusal(tmp_path, *case, "-o", "a.nii", "--format", "seg")
    assert ".dcm" in refusal(tmp_path, *case, "-o", "a.nii", "--source", "ct")
    assert "would replace" in refusal(tmp_path, *case, "-o", "ct/1.dcm")
    np.save(prediction, np.load(prediction) / 400)
    assert "--above 0.5" in refusal(tmp_path, record, prediction, "-o", "seg.dcm")


def test_a_series_that_has_moved_is_known_by_its_contents(tmp_path):
    Series().write(tmp_path / "ct")
    Series(patient="Müller^Max").write(tmp_path / "export/a")
    case = *prepare(tmp_path), "-o", "seg.dcm"
    shutil.move(tmp_path / "ct", tmp_path / "export/b")
    assert "--source" in refusal(tmp_path, *case)
    assert "no series there" in refusal(tmp_path, *case, "--source", "export/a")
    assert "would replace" in refusal(tmp_path, *case[:3], "export/b/1.dcm", "--source", "export")
    restore(tmp_path, *case, "--source", "export")
    check(tmp_path / "seg.dcm", tmp_path / "export/b", LABELS)


def test_a_case_from_a_converted_copy_goes_back_to_the_series_that_is_named(tmp_path):
    Series(**GEOMETRIES["tilted"]).write(tmp_path / "ct")
    Series().write(tmp_path / "other")
    _, prediction = prepare(tmp_path)
    (tmp_path / "again").mkdir()
    copy = run(tmp_path / "again", "../out/ct_image.nii", volumes=["image"])
    case = copy.path, prediction, "-o", "seg.dcm"
    assert "--source" in refusal(tmp_path, *case)
    assert "has the case's grid" in refusal(tmp_path, *case, "--source", "other")
    restore(tmp_path, *case, "--source", "ct")
    check(tmp_path / "seg.dcm", tmp_path / "ct", LABELS)


@pytest.mark.parametrize("source", [(), ("--source", "export"), ("--source", "export/{case}")])
def test_a_batch_gives_each_patient_their_own(tmp_path, source):
    labels = {"a": LABELS, "b": LABELS[::-1]}
    for name in labels:
        Series(patient=f"{name}^Test").write(tmp_path / "export" / name)
    for case in run_all(tmp_path, ["image"], TURNED, image="export"):
        predict(tmp_path, case, labels[case.record["case"]])
    restore(tmp_path, "out", "{case}.npy", "-o", "segs", "--format", "seg", *source)
    for name, own in labels.items():
        check(tmp_path / f"segs/{name}.dcm", tmp_path / "export" / name, own)
