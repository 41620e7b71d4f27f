"""Labels and channels that are DICOM series of their own, and the columns that pick them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from exports import Series, box, run_all, save
from numpy.testing import assert_array_equal
from test_series import write

CT = Series(series_uid="2.25.2")


def write_labels(folder, number, series=CT):
    pixels = np.random.default_rng(number).integers(0, 4, series.shape, np.uint8)
    for z, plane in enumerate(pixels):
        own = replace(series, series_uid=f"2.25.{number}")
        save(own.slice(z, plane, modality="OT", SeriesNumber=number), folder / f"{number}_{z}.dcm")
    return pixels


@pytest.fixture
def export(tmp_path):
    """One folder with a CT, two series of labels and a second CT. The voxels of each, by number."""
    folder = tmp_path / "e"
    return {
        2: write(folder, CT, "2_"),
        3: write_labels(folder, 3),
        4: write_labels(folder, 4),
        5: write(folder, replace(CT, series_uid="2.25.5"), "5_", seed=5, SeriesNumber=5),
    }


def run_rows(folder, header, *rows, volumes=("labels",), **settings):
    """Each row's image is series 2 of the export."""
    lines = [f"case,image,image:series,{header}"]
    lines += [f"c{index},e,2.25.2,{row}" for index, row in enumerate(rows)]
    (folder / "cases.csv").write_text("\n".join(lines))
    return run_all(folder, volumes, manifest="cases.csv", **settings)


def test_each_row_gets_the_series_that_it_picks(tmp_path, export):
    cases = run_rows(
        tmp_path,
        "channel:late:series,labels,labels:series,channel:early,channel:late,channel:early:series",
        "2.25.5,e,2.25.3,e,e,2.25.2",
        "2.25.2,e,2.25.4,e,e,2.25.5",
        volumes=("image", "labels", "early", "late"),
    )
    for case, numbers in zip(cases, [(2, 3, 2, 5), (2, 4, 5, 2)], strict=True):
        for volume, number in zip(("image", "labels", "early", "late"), numbers, strict=True):
            assert_array_equal(case.voxels(volume), export[number])


def test_a_series_number_serves_as_it_does_for_the_image(tmp_path, export):
    header = "labels,labels:series,channel:late,channel:late:series"
    (case,) = run_rows(tmp_path, header, "e,4,e,5", volumes=("labels", "late"))
    assert_array_equal(case.voxels(), export[4])
    assert_array_equal(case.voxels("late"), export[5])


def test_another_pick_redoes_the_case(tmp_path, export):
    for number in (3, 3, 4):
        (case,) = run_rows(tmp_path, "labels,labels:series", f"e,2.25.{number}")
        assert_array_equal(case.voxels(), export[number])


def test_a_wrong_pick_or_none_fails_only_its_case(tmp_path, export):
    header = "labels,labels:series,channel:late,channel:late:series"
    rows = ["e,2.25.9,e,2.25.5", "e,,e,2.25.5", "e,2.25.3,e,2.25.9", "e,2.25.3,e,"]
    *failed, good = run_rows(tmp_path, header, *rows, "e,2.25.3,e,2.25.5")
    assert "no series 2.25.9, which `labels:series` asks for" in failed[0].error
    assert "column `labels:series`" in failed[1].error
    assert "no series 2.25.9, which `channel:late:series` asks for" in failed[2].error
    assert "column `channel:late:series`" in failed[3].error
    assert_array_equal(good.voxels(), export[3])


def test_a_pick_goes_before_a_structure_set_and_can_be_one(tmp_path, export):
    for number in (7, 8):
        file = CT.structure_set({"GTV": [(1, box(0, 0, number, 2))]})
        file.SeriesInstanceUID = f"2.25.{number}"
        save(file, tmp_path / f"e/rs{number}.dcm")
    images, drawn = run_rows(tmp_path, "labels,labels:series", "e,2.25.3", "e,2.25.8")
    assert_array_equal(images.voxels(), export[3])
    assert drawn.voxels().sum() == 16


def test_a_pick_without_a_path_is_looked_for_where_the_image_is(tmp_path, export):
    (case,) = run_rows(tmp_path, "labels:series", "2.25.4")
    assert_array_equal(case.voxels(), export[4])


def test_a_pick_counts_in_the_folders_that_the_config_gives(tmp_path, export):
    labels = write_labels(tmp_path / "drawn", 6)
    write_labels(tmp_path / "drawn", 7)
    (case,) = run_rows(tmp_path, "labels:series", "2.25.6", labels="drawn")
    assert_array_equal(case.voxels(), labels)


def test_the_series_in_the_folder_itself_goes_before_its_copy(tmp_path, export):
    shutil.copytree(tmp_path / "e", tmp_path / "copy")
    shutil.move(tmp_path / "copy", tmp_path / "e/copy")
    (case,) = run_rows(tmp_path, "labels,labels:series", "e,2.25.3")
    assert_array_equal(case.voxels(), export[3])


def test_labels_in_another_storage_order_and_on_some_slices_only(tmp_path, export):
    mirrored = replace(CT, right=(-1, 0, 0), heights=(2, 3, 4))
    mirrored.world = lambda x, y, height: CT.world(CT.shape[2] - 1, 0, height)
    pixels = np.random.default_rng(1).integers(0, 4, mirrored.shape, np.uint8)
    for z, plane in enumerate(pixels):
        save(mirrored.slice(z, plane, SeriesInstanceUID="2.25.6"), tmp_path / f"e/6_{z}.dcm")
    (case,) = run_rows(tmp_path, "labels,labels:series", "e,2.25.6")
    assert_array_equal(case.voxels(), np.pad(pixels[..., ::-1], [(2, 1), (0, 0), (0, 0)]))


def test_uneven_labels_take_the_nearest_slice(tmp_path):
    series = replace(CT, heights=(0, 1, 2, 5))
    write(tmp_path / "e", series)
    labels = write_labels(tmp_path / "e", 3, series)
    (case,) = run_rows(tmp_path, "labels,labels:series", "e,2.25.3", uneven="interpolate")
    assert_array_equal(case.voxels(), labels[[0, 1, 2, 2, 3, 3]])


def test_the_image_is_not_taken_for_its_own_labels(tmp_path):
    write(tmp_path / "e", CT)
    (case,) = run_rows(tmp_path, "labels", tmp_path / "e")
    assert "only the image's own series" in case.error


def test_private_keeps_the_picks_out_of_the_output(tmp_path, export):
    rows = ["e,2.25.3", "e,2.25.9"]
    good, failed = run_rows(tmp_path, "labels,labels:series", *rows, top={"private": True})
    assert_array_equal(good.voxels(), export[3])
    assert failed.error
    for path in filter(lambda path: path.is_file(), (tmp_path / "out").rglob("*")):
        assert b"2.25." not in path.read_bytes()
