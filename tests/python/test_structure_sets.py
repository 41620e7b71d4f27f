"""Labels from RT structure sets. Most of these cases are ones that other tools get wrong."""

import json

import nibabel
import numpy as np
import pytest
from exports import GEOMETRIES, Case, Series, box, ctpipe, run, run_all, save
from numpy.testing import assert_array_equal
from pydicom import uid

ANGLES = np.linspace(0, 2 * np.pi, 14, endpoint=False) + 0.1
STAR = np.c_[np.cos(ANGLES), np.sin(ANGLES)] * np.tile([[7.9], [3.3]], (7, 1)) + (11.2, 8.1)
SHAPES = {
    "star": [(0, STAR), (1, STAR[::-1])],
    # A hole with an island in it, all drawn the same way round, and a second piece.
    "rings": [(2, box(1, 1, 14, 14)), (2, box(3, 3, 12, 12)), (2, box(6, 6, 8, 9))]
    + [(2, box(17, 2, 21, 5))],
    # A hole that is joined to the outside by a slit of no width.
    "keyhole": [(3, [*box(2, 2, 15, 15), (1.5, 1.5), *box(5, 5, 9, 9)[[0, 3, 2, 1, 0]]])],
    "leaving": [(4, STAR * 2 - (24, 14)), (5, box(-40, -40, 90, 90))],
}


def winding(corners, shape):
    """How often the contour goes around each voxel's centre, by summing angles."""
    y, x = np.indices(shape)
    rays = (np.array(corners) @ [1, 1j])[:, None, None] - (x + 1j * y)
    return np.rint(np.angle(np.roll(rays, -1, 0) / rays).sum(0) / (2 * np.pi)).astype(int)


def expected(series, structures):
    labels = np.zeros(series.shape, np.uint8)
    for number, contours in enumerate(structures.values(), 1):
        turns = np.zeros(series.shape, int)
        for height, corners in contours:
            turns[series.heights.index(height)] += winding(
                corners + np.array([1e-7, 3e-7]), series.shape[1:]
            )
        labels[turns % 2 == 1] = number
    return labels


def draw(folder, structures, series=None, **settings):
    series = (series or Series()).write(folder / "ct")
    save(series.structure_set(structures), folder / "rs.dcm")
    return run(folder, labels="rs.dcm", **settings)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_holes_pieces_and_edges_on_every_kind_of_series(tmp_path, geometry):
    series = Series(**GEOMETRIES[geometry])
    case = draw(tmp_path, SHAPES, series)
    assert_array_equal(case.voxels(), expected(series, SHAPES))
    assert case.record["label_names"] == {"1": "star", "2": "rings", "3": "keyhole", "4": "leaving"}
    assert set(case.warnings) <= {"sheared_output", "shear"}


@pytest.mark.parametrize("geometry", ["axial", "coronal"])
def test_a_converted_scan_in_another_storage_order_takes_them(tmp_path, geometry):
    case = draw(tmp_path, SHAPES, Series(**GEOMETRIES[geometry]))
    turned = nibabel.load(case.file()).as_reoriented([[2, -1], [0, 1], [1, -1]])
    nibabel.save(turned, tmp_path / "turned.nii")
    (tmp_path / "again").mkdir()
    again = run(tmp_path / "again", "../turned.nii", labels="../rs.dcm")
    assert_array_equal(again.voxels(), np.asarray(turned.dataobj).T)


@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.ExplicitVRLittleEndian],
)
def test_a_contour_too_long_for_an_explicit_length_is_read(tmp_path, syntax):
    angles = np.linspace(0, 2 * np.pi, 4000, endpoint=False)
    structures = {"disc": [(1, np.c_[np.cos(angles), np.sin(angles)] * 6.3 + (11, 8))]}
    series = Series().write(tmp_path / "ct")
    save(series.structure_set(structures), tmp_path / "rs.dcm", syntax)
    assert_array_equal(run(tmp_path, labels="rs.dcm").voxels(), expected(series, structures))


def test_segments_join_order_and_name_the_structures(tmp_path):
    structures = {
        "GTV_1": [(1, box(2, 2, 6, 6))],
        "Lunge_Ä": [(1, box(0, 0, 10, 10))],
        "gtv 2": [(1, box(4, 4, 8, 8))],
        "Couch": [(77, box(0, 0, 5, 5))],
    }
    case = draw(tmp_path, structures, segments={300: ["none", "LUNGE_ä"], 1: "GTV*"})
    labels = np.zeros(Series().shape, int)
    labels[1, :10, :10] = 300
    labels[1, 2:6, 2:6] = labels[1, 4:8, 4:8] = 1
    assert_array_equal(case.voxels(), labels)
    assert case.record["label_names"] == {"1": "GTV_1 + gtv 2", "300": "Lunge_Ä"}
    assert "in 28 voxels" in case.warnings["labels_overlap"]


def test_a_missing_segment_fails_with_the_names_unless_allowed(tmp_path):
    segments = {1: "star", 2: "Heart"}
    assert (
        "'star', 'rings', 'keyhole', 'leaving'" in draw(tmp_path, SHAPES, segments=segments).error
    )
    case = run(tmp_path, labels="rs.dcm", segments=segments, missing_segments="allow")
    assert_array_equal(case.voxels(), expected(Series(), {"star": SHAPES["star"]}))
    assert "Heart" in case.warnings["segment_missing"]


@pytest.mark.parametrize(
    ("contours", "reason"),
    [
        ([(9, STAR), (-3, STAR)], "off every slice, beyond the ends"),
        ([(1.5, STAR), (2.5, STAR)], "off every slice: its contours are between the slices"),
        ([(1, STAR + 50)], "no voxel's centre is inside"),
        ([(1, [(4, 4)])], "no structure with a volume"),
    ],
)
def test_a_structure_that_gives_no_voxel_fails_with_the_reason(tmp_path, contours, reason):
    error = draw(tmp_path, {"a": SHAPES["star"], "b": contours}, segments={1: "a", 2: "b"}).error
    assert reason in error and "'b'" in error and "rs.dcm" in error


def test_one_that_nobody_asked_for_fails_with_the_way_to_leave_it_out(tmp_path):
    error = draw(tmp_path, {"a": SHAPES["star"], "couch": [(9, STAR)]}).error
    assert "'couch'" in error and "name the others in 'segments'" in error


def test_another_frame_of_reference_fails(tmp_path):
    series = Series().write(tmp_path / "ct")
    save(series.structure_set(SHAPES, frame="1.2.3"), tmp_path / "rs.dcm")
    assert "another frame of reference" in run(tmp_path, labels="rs.dcm").error


def test_what_is_left_out_is_warned_of(tmp_path):
    kept = [(0, STAR), (2, STAR), (4, STAR)]
    # The contour at 2.2 is from a thinner slice, and must not cancel its neighbour.
    structures = {"a": [*kept, (2.2, STAR), (8, STAR)], "marker": [(1, [(4, 4)])]}
    case = draw(tmp_path, structures)
    assert_array_equal(case.voxels(), expected(Series(), {"a": kept}))
    assert "1 between the slices and 1 beyond" in case.warnings["contours_off_slices"]
    assert "striped" in case.warnings["contours_skip_slices"]
    assert "'marker'" in case.warnings["structure_empty"]


def test_uneven_slices_take_the_nearest_drawing(tmp_path):
    series = Series(heights=(0, 1, 2, 5, 8), **GEOMETRIES["tilted"])
    structures = {"a": [(h, box(1, 1, 3 + h, 9)) for h in series.heights]}
    case = draw(tmp_path, structures, series, uneven="interpolate")
    assert_array_equal(case.voxels(), expected(series, structures)[[0, 1, 2, 2, 3, 3, 3, 4, 4]])


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"NumberOfContourPoints": 2**31 - 1}, "limit of 16777216 contour points"),
        ({"NumberOfContourPoints": 5}, "number of points that it states"),
        ({"ContourData": [1e300] * 42}, "far from any scan"),
    ],
)
def test_a_bad_contour_is_refused(tmp_path, tags, reason):
    file = Series().write(tmp_path / "ct").structure_set(SHAPES)
    file.ROIContourSequence[-1].ContourSequence[0].update(tags)
    save(file, tmp_path / "rs.dcm")
    assert reason in run(tmp_path, labels="rs.dcm").error


def test_too_many_structures_are_refused(tmp_path):
    assert "limit of 4096 structures" in draw(tmp_path, {str(n): [] for n in range(4097)}).error


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_a_file_that_is_cut_short_gives_no_labels(tmp_path, syntax):
    file = Series().write(tmp_path / "ct").structure_set(SHAPES)
    whole = save(file, tmp_path / "whole.dcm", syntax).read_bytes()
    sizes = range(len(whole) - 3, 700, -211)
    for size in sizes:
        (tmp_path / f"{size}.dcm").write_bytes(whole[:size])
    rows = [f"{size},ct,{size}.dcm" for size in sizes]
    (tmp_path / "cases.csv").write_text("\n".join(["case,image,labels", *rows]))
    cases = run_all(tmp_path, manifest="cases.csv")
    assert len(cases) > 10 and all(f"{c.record['case']}.dcm" in (c.error or "") for c in cases)
    assert {c.record["cause"] for c in cases} == {"cut_short"}


def test_a_structure_set_is_no_image(tmp_path):
    save(Series().structure_set(SHAPES), tmp_path / "rs.dcm")
    assert "give it as the labels" in ctpipe(tmp_path, "convert", "rs.dcm", "a.nii").stderr


@pytest.mark.parametrize("labels", [{}, {"labels": "export"}])
def test_each_series_finds_its_own_labels_in_the_export(tmp_path, labels):
    export, mask = tmp_path / "export", np.ones(Series().shape[1:], np.uint8)
    a, b, c, _ = (Series().write(export / name) for name in "abcd")
    gtv = a.structure_set({"GTV": SHAPES["star"]})
    save(gtv, export / "plans/1")
    save(gtv, export / "sent twice/1")
    save(a.structure_set({"Heart": SHAPES["rings"]}), export / "plans/2")
    save(b.segmentation({1: "gtv"}, [(1, 3, mask)]), export / "b/seg")
    for name in "34":
        save(c.structure_set({"GTV": SHAPES["star"]}), export / "plans" / name)

    first, second, third, fourth = run_all(tmp_path, image="export", segments={1: "GTV"}, **labels)
    assert_array_equal(first.voxels(), expected(a, {"GTV": SHAPES["star"]}))
    assert_array_equal(second.voxels().sum((1, 2)), [0, 0, 0, mask.size, 0, 0])
    assert "plans/3" in third.error and "plans/4" in third.error
    assert "no structure set or SEG" in fourth.error


def test_edited_contours_redo_the_case(tmp_path):
    series = Series().write(tmp_path / "ct")
    for name in ("star", "rings"):
        structures = {"GTV": SHAPES[name]}
        save(series.structure_set(structures), tmp_path / "ct/rs.dcm")
        assert_array_equal(
            run(tmp_path, segments={1: "GTV"}).voxels(), expected(series, structures)
        )
    assert "0 done" in ctpipe(tmp_path, "run", "config.yaml", "--device", "cpu").stderr


def test_the_config_that_fingerprint_writes_reads_the_same_case(tmp_path):
    settings = {
        "segments": {7: ["none", "st?r"], 2: "rings", 3: "Heart"},
        "missing_segments": "allow",
        "label_names": {2: 'a "b": c'},
        "channels": {"again": "ct"},
        "align": {"again": "voxels"},
        "spacing": [1, 2, 3.5],
    }
    first = draw(tmp_path, SHAPES, **settings)
    assert (
        ctpipe(tmp_path, "fingerprint", "config.yaml", "--write-config", "new.yaml").returncode == 0
    )
    assert ctpipe(tmp_path, "run", "new.yaml", "--device", "cpu").returncode == 0
    second = Case(tmp_path / "preprocessed/records/ct.json")
    assert set(settings) - {"channels"} <= set(second.record["settings"])
    for key in ("settings", "inputs", "label_names"):
        assert second.record[key] == first.record[key]


def test_the_package_takes_a_structure_set(tmp_path):
    import ctpipe as package

    series = Series().write(tmp_path / "ct")
    path = save(series.structure_set(SHAPES), tmp_path / "rs.dcm")
    case = package.Pipeline([{"cast": {"type": "float32"}}])(tmp_path / "ct", labels=path)
    assert_array_equal(case.labels.zyx, expected(series, SHAPES))


def pipeline_with_segments(folder, more=""):
    import ctpipe as package

    (folder / "config.yaml").write_text(f"input: {{segments: {{5: star}}{more}}}\nstages: [stats]")
    return package.Pipeline(folder / "config.yaml")


def test_a_pipeline_with_segments_finds_the_labels_as_a_run_does(tmp_path):
    series, star = Series().write(tmp_path / "e/ct"), {"star": SHAPES["star"]}
    save(series.structure_set(SHAPES), tmp_path / "e/plans/rs.dcm")
    save(series.structure_set({"Heart": SHAPES["rings"]}), tmp_path / "e/plans/other.dcm")
    pipeline = pipeline_with_segments(tmp_path)
    case = pipeline(tmp_path / "e", channels={"again": tmp_path / "e/ct"})
    assert_array_equal(case.labels.zyx, 5 * expected(series, star))

    given = {"star": SHAPES["rings"]}
    path = save(series.structure_set(given), tmp_path / "e/plans/second.dcm")
    assert_array_equal(pipeline(tmp_path / "e", path).labels.zyx, 5 * expected(series, given))
    with pytest.raises(Exception, match=r"the labels could be .*\.dcm or .*\.dcm"):
        pipeline(tmp_path / "e")


def test_a_pipeline_with_segments_also_takes_scans_without_labels(tmp_path):
    series, pipeline = Series().write(tmp_path / "ct"), pipeline_with_segments(tmp_path)
    with pytest.warns(match="no structure set or SEG came with this series"):
        case = pipeline(tmp_path / "ct")
    assert case.labels is None and pipeline(case.image).labels is None
    # These may be other labels than those that the config names.
    save(series.structure_set(SHAPES), tmp_path / "ct/rs.dcm")
    assert pipeline_with_segments(tmp_path, ", labels: drawn")(tmp_path / "ct").labels is None


def test_labels_for_one_row_leave_the_others_to_find_their_own(tmp_path):
    star, rings = ({"GTV": SHAPES[name]} for name in ("star", "rings"))
    a, b, _ = (Series().write(tmp_path / name) for name in "abc")
    save(a.structure_set(star), tmp_path / "a/first.dcm")
    save(a.structure_set(rings), tmp_path / "a/second.dcm")
    save(b.structure_set(star), tmp_path / "b/rs.dcm")
    (tmp_path / "cases.csv").write_text("case,image,labels\na,a,a/second.dcm\nb,b,\nc,c,")
    first, second, third = run_all(tmp_path, manifest="cases.csv", segments={1: "GTV"})
    assert_array_equal(first.voxels(), expected(a, rings))
    assert_array_equal(second.voxels(), expected(b, star))
    assert third.record["cause"] == "no_labels"


def test_convert_finds_labels_in_a_folder_as_a_run_does(tmp_path):
    series = Series().write(tmp_path / "e/ct")
    save(series.structure_set({"GTV": [(1, box(2, 3, 9, 8))]}), tmp_path / "e/own.dcm")
    save(Series().structure_set({"GTV": [(2, box(1, 1, 4, 4))]}), tmp_path / "e/other.dcm")
    process = ctpipe(tmp_path, "convert", "e", "l.npy", "--labels", "e", "--volume", "labels")
    assert process.returncode == 0, process.stderr
    wanted = np.zeros(series.shape)
    wanted[1, 3:8, 2:9] = 1
    assert_array_equal(np.load(tmp_path / "l.npy"), wanted)


def test_convert_does_not_take_one_slice_for_all_the_labels(tmp_path):
    Series().write(tmp_path / "ct")
    process = ctpipe(
        tmp_path, "convert", "ct", "l.npy", "--labels", "ct/0.dcm", "--volume", "labels"
    )
    assert "it is one slice of a DICOM series" in process.stderr and process.returncode == 1


def test_info_lists_the_names_to_choose_from(tmp_path):
    series = Series()
    contours = {"Körper": [(1, box(2, 3, 9, 8))], "Iso": [(1, [(4, 4)])]}
    save(series.structure_set(contours), tmp_path / "rs.dcm")
    frames = [(1, 0, np.ones(series.shape[1:], np.uint8))]
    save(series.segmentation({1: "Liver", 2: "Cyst"}, frames), tmp_path / "seg.dcm")
    process = ctpipe(tmp_path, "info", "--json", "rs.dcm", "seg.dcm")
    drawn, painted = json.loads(process.stdout)
    assert drawn["structures"] == [{"number": 1, "name": "Körper"}, {"number": 2, "name": "Iso"}]
    assert [each["name"] for each in painted["structures"]] == ["Liver", "Cyst"]
    assert "size" in painted and "size" not in drawn
    assert "structures   1 Körper\n" in ctpipe(tmp_path, "info", "rs.dcm").stdout
