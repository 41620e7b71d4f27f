"""Messages about DICOM series, structure sets and segmentations."""

import gzip
import shutil
from dataclasses import replace
from pathlib import Path

import exports
import numpy as np
import pydicom
import pytest
from advice import (
    IMAGE,
    LABELS,
    SERIES,
    WITH_CONFIG,
    WITHOUT_CONFIG,
    Given,
    assert_says,
    compare,
    convert,
    export,
    export_slice,
    fingerprint,
    follow,
    info,
    listing,
    listing_by_config,
    load,
    needs_dicom,
    pipeline,
    pipeline_by_config,
    put,
    run,
    save,
)
from exports import box

import ctpipe

pytestmark = needs_dicom

ALL = [*WITH_CONFIG, *WITHOUT_CONFIG, listing]
OTHER = exports.Series()
JPEG_XL = "1.2.840.10008.1.2.4.110"


def cut(path):
    put(path, Path(path).read_bytes()[:-99])


def recode(path, syntax):
    file = pydicom.dcmread(path)
    file.file_meta.TransferSyntaxUID = syntax
    file.PixelData = pydicom.encaps.encapsulate([bytes(8)] * int(file.get("NumberOfFrames", 1)))
    file["PixelData"].VR, file["PixelData"].is_undefined_length = "OB", True
    pydicom.dcmwrite(path, file, implicit_vr=False, little_endian=True, force_encoding=True)


def again():
    export("s")


def remove():
    Path("s/x.dcm").unlink()


# The advice, what is wrong with the export in s/, and how that is mended.
SERIES_FAULTS = [
    ("copy or export the series again", lambda: cut("s/2.dcm"), again),
    ("export it uncompressed", lambda: recode("s/2.dcm", JPEG_XL), again),
    ("export it again", lambda: export_slice("s/2.dcm", 2, PixelSpacing=None), again),
    ("export each again", lambda: export_slice("s/2.dcm", 2, PatientID="other"), again),
    ("mend or remove it", lambda: put("s/x.dcm", ""), remove),
    ("mend or remove it", lambda: export_slice("s/2.dcm", 2, SeriesInstanceUID=None), again),
    (
        "other slices; export the series again",
        lambda: export_slice("s/2.dcm", 2, ImagePositionPatient=[-15, 30, 12]),
        again,
    ),
    ("remove one", lambda: export_slice("s/x.dcm", 2, RescaleIntercept=0), remove),
    (
        "remove the slices that do not belong",
        lambda: export_slice("s/x.dcm", 2, replace(SERIES, heights=[6] * 6), PixelSpacing=[2, 2]),
        remove,
    ),
]


@pytest.mark.parametrize(("advice", "spoil", "mend"), SERIES_FAULTS)
def test_a_series_is_mended(advice, spoil, mend):
    export("s")
    spoil()
    follow(ALL, Given("s"), advice, mend)


def test_a_missing_slice_is_interpolated():
    Path(export("s"), "2.dcm").unlink()
    right = IMAGE.astype(np.float32)
    right[:, :, 2] = (right[:, :, 1] + right[:, :, 3]) / 2
    mended = Given("s", keys={"uneven": "interpolate"})
    advice = "`uneven: interpolate` in a config's input"
    follow([*ALL, listing_by_config], Given("s"), advice, lambda: mended, right)


def test_one_slice_gives_way_to_its_folder():
    export("s")
    follow([info, compare], Given("s/0.dcm"), "give the folder that holds its series", lambda: "s")


def test_gzipped_slices_are_unpacked():
    put("s/0.dcm.gz", gzip.compress(export_slice("0.dcm", 0).read_bytes()))
    advice = "unpack the files of its series and give their folder"
    follow(ALL, Given("s/0.dcm.gz"), advice, lambda: shutil.rmtree("s") or export("s"))


def test_one_of_two_series_is_chosen():
    export("s", SeriesDescription="wanted")
    export("s", OTHER, "other", SeriesNumber=3, RescaleIntercept=0)
    follow([compare], Given("s"), "give it a folder of its own", lambda: export("own"))
    mended = Given("s", keys={"select": {"description": "wanted"}})
    follow([convert, load, pipeline], Given("s"), "choose by input.select", lambda: mended)


def test_slices_get_one_series_uid():
    for z in range(6):
        export_slice(f"s/{z}.dcm", z, SeriesInstanceUID=f"1.2.{z}")
    follow([run], Given("s"), "give them all the same", again)


# ---- Labels ----

OF_LABELS = [*WITH_CONFIG, convert, pipeline]
ORGANS = {
    "a": [(z, box(3, 3, 9, 7)) for z in (1, 2, 3)],
    "b": [(z, box(11, 8, 16, 12)) for z in (1, 2, 3)],
}
BOTH = {"segments": {1: "a", 2: "b"}}


def contours(more=(), series=SERIES, organs=ORGANS):
    return series.structure_set(organs | dict(more))


def segmentation(series=SERIES, heights=(1, 2, 3)):
    frames = [(k, z, k == LABELS[:, :, 1].T) for k in (1, 2) for z in heights]
    return series.segmentation({1: "a", 2: "b"}, frames)


def store(file, path="l.dcm"):
    return str(exports.save(file, Path(path)))


def with_contour(**tags):
    file = contours()
    file.ROIContourSequence[0].ContourSequence[0].update(tags)
    return file


def numbered_from_0():
    file = contours()
    file.StructureSetROISequence[0].ROINumber = file.ROIContourSequence[1].ReferencedROINumber = 0
    return file


def shifted(by):
    return {name: [(z + by, corners) for z, corners in ORGANS[name]] for name in ORGANS}


def many_structures():
    return contours({f"{number}": [] for number in range(4097)})


LABEL_FAULTS = [
    ("states; export the file again", lambda: with_contour(NumberOfContourPoints=9)),
    ("any scan; export the file again", lambda: with_contour(ContourData=["1e30"] * 12)),
    ("check that it is the right file", lambda: contours(organs={"pin": [(1, [(2, 2)])]})),
    ("check that the file belongs to this scan", lambda: contours(organs=shifted(90))),
    ("structures; export fewer", many_structures),
    ("points; export fewer structures", lambda: with_contour(NumberOfContourPoints=2**25)),
]


@pytest.mark.parametrize(("advice", "make"), LABEL_FAULTS)
def test_contours_are_exported_again(advice, make):
    follow(OF_LABELS, Given(export("s"), store(make())), advice, lambda: store(contours()))


@pytest.mark.parametrize(
    ("advice", "syntax"),
    [
        ("cannot decode; export it uncompressed", JPEG_XL),
        ("export it uncompressed, or deflated", pydicom.uid.RLELossless),
    ],
)
def test_a_segmentation_is_exported_uncompressed(advice, syntax):
    recode(store(segmentation()), syntax)
    follow(OF_LABELS, Given(export("s"), "l.dcm"), advice, lambda: store(segmentation()))


def test_a_segmentation_is_exported_little_endian():
    exports.save(segmentation(), Path("l.dcm"), pydicom.uid.ExplicitVRBigEndian)
    given = Given(export("s"), "l.dcm")
    follow(OF_LABELS, given, "export it little-endian", lambda: store(segmentation()))


@pytest.mark.parametrize(
    ("advice", "wrong"),
    [
        ("mean nothing there; give the series that it was drawn on", OTHER),
        ("angle to them; give the series", replace(SERIES, heights=np.arange(6) + 0.5)),
    ],
)
def test_the_series_that_was_drawn_on_is_given(advice, wrong):
    given = Given(export("wrong", wrong), store(contours()))
    follow(OF_LABELS, given, advice, lambda: Given(export("s"), "l.dcm"))


@pytest.mark.parametrize(
    ("advice", "make", "keys"),
    [
        ("name the others in 'segments'", lambda: contours({"c": [(90, box(1, 1, 3, 3))]}), BOTH),
        ("'segments' chooses and orders them", lambda: contours({"c": ORGANS["a"]}), BOTH),
        ("'segments' gives labels by name", numbered_from_0, BOTH),
    ],
)
def test_structures_are_chosen(advice, make, keys):
    given = Given(export("s"), store(make()))
    follow(OF_LABELS, given, advice, lambda: Given("s", "l.dcm", keys))


@pytest.mark.parametrize(
    ("keys", "right"),
    [
        ({"segments": {1: "a", 2: ["c", "b"]}}, LABELS),
        ({"segments": {1: "a", 2: "c"}, "missing_segments": "allow"}, LABELS % 2),
    ],
)
def test_a_structure_is_missing(keys, right):
    given = Given(export("s"), store(contours()), {"segments": {1: "a", 2: "c"}})
    advice = "Add its name to 'segments', or set 'missing_segments: allow'"
    follow(WITH_CONFIG, given, advice, lambda: Given("s", "l.dcm", keys), right)


def test_a_structure_set_is_given_as_labels():
    given, advice = Given(store(contours())), "no voxels of its own; give it as the labels"
    follow([compare, convert, load], given, advice, lambda: Given(export("s"), "l.dcm", BOTH))


def test_a_segmentation_is_given_with_its_series():
    uneven = replace(SERIES, heights=(0, 1, 2.414, 3.732, 5.236, 6.646))
    given = Given(store(segmentation(heights=uneven.heights)))
    for entrance in (info, load):
        assert_says(entrance(given)[0], "own; give it as the labels of the series")
    labels = exports.run(Path(), export("s", uneven), labels="l.dcm", uneven="interpolate").voxels()
    assert len(labels) > 1 and (labels == LABELS[:, :, 1].T).all()


def test_fewer_structures_are_chosen():
    """A zigzag crosses each of 30,000 rows 36,000 times."""
    labels = np.pad(LABELS, [(0, 0), (0, 30_000), (0, 0)])
    zigzag = [(1, [(1, -1), (2, 30_020)] * 18_000)]
    exports.save(contours({"c": zigzag}), Path("l.dcm"), pydicom.uid.ImplicitVRLittleEndian)
    given = Given(save("tall.nii", labels), "l.dcm")
    advice = "choose fewer structures with 'segments'"
    follow([run, convert], given, advice, lambda: Given("tall.nii", "l.dcm", BOTH), labels)


def test_labels_are_exported_beside_their_series():
    given = Given(export("s"), "s")
    advice = "export the structure set or SEG that was drawn on it"
    follow([run, fingerprint], given, advice, lambda: store(contours(), "s/l.dcm") and "s")


def test_a_pipeline_gets_the_labels_too():
    given = Given(export("s"), keys=BOTH)
    assert_says(pipeline_by_config(given)[0], "give a folder that holds both, or give the labels")
    pipeline_by_config(Given("s", store(contours()), BOTH))[1](LABELS)
    store(contours(), "s/l.dcm")
    np.testing.assert_array_equal(ctpipe.Pipeline(given.config())("s").labels.xyz, LABELS)


def test_fewer_segments_are_exported():
    file = segmentation()
    file.SegmentSequence += [exports.item(SegmentNumber=n) for n in range(3, 4098)]
    given = Given(export("s"), store(file))
    follow([run, pipeline], given, "segments; export fewer", lambda: store(segmentation()))


def test_a_series_is_registered_first():
    export("s")
    export("pet", replace(OTHER, heights=np.arange(6) + 0.3))
    given, mended = (
        Given("s", keys={"channels": {"pet": pet}, "align": "resample"})
        for pet in ("pet", "ct.nii")
    )
    follow([run], given, "or register the two first", lambda: mended)


def test_the_list_shows_why_nothing_is_selected():
    assert_says(run(Given(export("s", Modality="MR")))[0], "`ctpipe list` shows them all")
    assert 'its modality is "MR", not CT' in listing(Given("s"))[0]


def test_the_labels_among_the_inputs_are_named():
    store(contours(), "s/1.rt")
    store(contours(organs=shifted(1)), "s/2.rt")
    given = Given(export("s"), keys=BOTH, stages=[{"relabel": {"map": {1: 1}}}])
    follow(
        [run],
        given,
        "name one of these files as the case's labels",
        lambda: Given("s", "s/1.rt", BOTH),
    )


@pytest.mark.parametrize("uid", ["1.2.3", "1.2.4"], ids=["one series", "two"])
def test_one_of_two_files_of_labels_is_named(uid):
    first, second = contours(), contours(organs=shifted(1))
    first.SeriesInstanceUID, second.SeriesInstanceUID = "1.2.3", uid
    store(first, "l/1.dcm")
    store(second, "l/2.dcm")
    follow(OF_LABELS, Given(export("s"), "l"), "name one of these files", lambda: "l/1.dcm")


def test_the_labels_that_were_drawn_on_the_series_are_exported():
    store(contours(series=OTHER), "l/1.dcm")
    store(contours(series=OTHER), "l/2.dcm")
    advice = "export the one that was drawn on it"
    follow(
        [run, fingerprint],
        Given(export("s"), "l"),
        advice,
        lambda: store(contours(), "l/3.dcm") and "l",
    )


@pytest.mark.parametrize(
    ("image", "advice"),
    [("s", "give the file or its folder as 'labels'"), ("ct.nii", "give them as 'labels'")],
)
def test_labels_for_segments_are_given(image, advice):
    export("s")
    given = Given(image, keys=BOTH, stages=[{"relabel": {"map": {1: 1}}}])
    follow([run], given, advice, lambda: Given(image, store(contours()), BOTH))
