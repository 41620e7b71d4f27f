"""Choosing and naming the series of an export, and what its output folder says of them."""

import csv
import gzip
import io
import json
import os
import re
import shutil
import time

import numpy as np
import pytest
import scans
from exports import Series, ctpipe, save
from test_series import IMAGE, run_named, write


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def summary(folder):
    return {row["case"]: row for row in rows_of((folder / "out/summary.csv").read_text())}


def run(folder, **config):
    config = {"output": "out", "stages": ["write_nifti"]} | config
    (folder / "config.yaml").write_text(json.dumps(config))
    return ctpipe(folder, "run", "config.yaml", "--device", "cpu")


@pytest.fixture
def export(tmp_path):
    """Two studies. The voxels of each series, by its number."""
    voxels = {}
    for number, patient, thickness, count, tags in [
        (2, "p1", 5, 8, {"ConvolutionKernel": "B30f", "KVP": "120.0"}),
        (3, "p1", 1, 4, {"ConvolutionKernel": ["B70f", "3"], "ContrastBolusAgent": "Iohexol"}),
        (4, "p1", 1, 4, {"ConvolutionKernel": "B31f", "KVP": 80, "ContrastBolusAgent": "NONE"}),
        (5, "p2", 2, 3, {"Manufacturer": "=1+1", "PatientAge": "018M", "TableHeight": -3}),
    ]:
        series = Series(
            step=(0, 0, thickness),
            heights=range(count),
            patient=patient,
            series_uid=f"2.25.{number}",
            frame=f"2.25.10{patient[1]}",
        )
        voxels[number] = write(
            tmp_path / "e" / patient,
            series,
            f"{number}_",
            seed=number,
            SeriesNumber=number,
            SliceThickness=thickness,
            **tags,
        )
    return voxels


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        ({"where": {"ConvolutionKernel": "b3*"}}, "p1_2 p1_4"),
        ({"where": {"convolutionkernel": ["B70f", "B31f"]}}, "p1_3 p1_4"),
        ({"where": {"ConvolutionKernel": "B70f\\3"}}, "p1_3"),
        ({"where": {"ConvolutionKernel": "B3*", "SliceThickness": {"max": 3}}}, "p1_4"),
        ({"where": {"SliceThickness": {"min": 2, "max": 2}}}, "p2"),
        ({"where": {"KVP": 120}}, "p1_2"),
        ({"where": {"Rows": 17, "contrast": True}}, "p1_3"),
        ({"where": {"PatientAge": {"max": 2}, "TableHeight": {"max": -1}}}, "p2"),
        ({"best": "thinnest"}, "p1_3 p2"),
        ({"best": "longest"}, "p1_2 p2"),
        ({"best": "thinnest", "where": {"ConvolutionKernel": "B3*"}}, "p1_4"),
    ],
)
def test_select(tmp_path, export, select, expected):
    assert " ".join(run_named(tmp_path, IMAGE, image="e", select=select)) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"select": {"where": {"SliceThicknes": 1}}}, "'SliceThicknes' is not the keyword"),
        ({"tags": ["PixelData"]}, "'PixelData' is not the keyword"),
        ({"case": "{PatientId}_{Studydat}"}, "'Studydat' is not the keyword"),
        ({"select": {"where": {"KVP": {"min": 2, "max": 1}}}}, "is above its 'max'"),
        ({"keep": ["site"]}, "'keep' names columns of a 'manifest'"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, export, settings, message):
    process = run(tmp_path, input={"image": "e"} | settings)
    assert process.returncode == 2
    assert message in process.stderr
    assert not (tmp_path / "out").exists()


def test_keywords_name_cases_and_a_capture_wins(tmp_path, export):
    name = "{PatientID}_{StudyDate}"
    cases = run_named(tmp_path, IMAGE, image="e", case=name, select={"best": "longest"})
    assert list(cases) == ["p1_20200102", "p2_20200102"]
    np.testing.assert_array_equal(cases["p1_20200102"].voxels("image"), export[2])
    listed = ctpipe(tmp_path, "list", "--config", "config.yaml", "e/p2")
    assert [row["case"] for row in rows_of(listed.stdout)] == ["p2_20200102"]
    cases = run_named(tmp_path, IMAGE, image="e/p{Modality}", case="{Modality}-{PatientID}")
    assert list(cases) == ["1-p1_2", "1-p1_3", "1-p1_4", "2-p2"]


@pytest.mark.parametrize(
    ("patient", "name"),
    [
        ("../../x", "___.__x"),
        ("-rf $(a) {case}", "_rf___a___case_"),
        ("", "unknown"),
        ("Иванов\u202e1.", "Иванов_1_"),
    ],
)
def test_a_tag_cannot_steer_a_path(tmp_path, patient, name):
    write(tmp_path / "e", Series(), PatientID=patient, SpecificCharacterSet="ISO_IR 192")
    assert list(run_named(tmp_path, IMAGE, image="e", case="{PatientID}")) == [name]


@pytest.mark.parametrize(
    ("character_set", "text"),
    [
        ("ISO_IR 100", "Knöchel"),
        ("ISO_IR 144", "Грудная клетка"),
        ("ISO_IR 126", "Θώρακας"),
        ("ISO_IR 192", "胸部 ö"),
        ("GB18030", "胸部平扫"),
        (["", "ISO 2022 IR 87"], "CT胸部x"),
        (["", "ISO 2022 IR 149"], "흉부"),
    ],
)
def test_text_is_decoded_as_declared(tmp_path, character_set, text):
    series = Series(patient="p")
    write(tmp_path / "e", series, SpecificCharacterSet=character_set, SeriesDescription=text)
    select = {"description": text.lower()[:-1] + "?"}
    cases = run_named(tmp_path, IMAGE, image="e", select=select, tags=["SeriesDescription"])
    assert cases["e"].record["acquisition"]["SeriesDescription"] == text


def test_records_and_the_summary_hold_tags_and_kept_columns(tmp_path, export):
    (tmp_path / "m.csv").write_text(
        "case,image,image:series,Site,status\na,e,2.25.3,007,x\nb,e/p2\n"
    )
    assert run(tmp_path, input={"manifest": "m.csv"}).returncode == 0
    written = (tmp_path / "out/a.nii.gz").stat().st_mtime_ns
    settings = {
        "manifest": "m.csv",
        "tags": ["StudyDate", "TableHeight"],
        "keep": ["site", "status"],
    }
    assert "0 done, 2 skipped" in run(tmp_path, input=settings).stderr
    assert (tmp_path / "out/a.nii.gz").stat().st_mtime_ns == written
    assert json.loads((tmp_path / "out/records/a.json").read_text())["acquisition"] == {
        "Manufacturer": None,
        "ManufacturerModelName": None,
        "ConvolutionKernel": "B70f\\3",
        "KVP": None,
        "SliceThickness": 1,
        "PatientPosition": None,
        "contrast": True,
        "StudyDate": "20200102",
        "TableHeight": None,
        "site": "007",
        "status": "x",
    }
    a, b = summary(tmp_path).values()
    assert (a["status"], a["manifest:status"], a["site"], a["contrast"]) == (
        "ok",
        "x",
        "007",
        "true",
    )
    assert (b["Manufacturer"], b["TableHeight"], b["site"]) == ("'=1+1", "-3", "")
    assert "has no column `age`" in run(tmp_path, input=settings | {"keep": ["age"]}).stderr


def test_the_list_is_a_manifest_that_gives_the_same_cases(tmp_path, export):
    twice = Series(series_uid="2.25.9")
    for number in 1, 2:
        write(tmp_path / 'e/=p;@3, "x"', twice, f"{number}_", number, AcquisitionNumber=number)
    write(tmp_path / "e/p1", Series(heights=(0, 1, 3)), "gap", SeriesNumber=6)
    write(tmp_path / "e/p1", Series(), "mr", SeriesNumber=7, Modality="MR", SeriesInstanceUID="")
    shutil.copytree(tmp_path / "e/p2", tmp_path / "e/p2/copy")
    scans.write(tmp_path / "e/p1/plain.nii", scans.ct_xyz())
    listed = ctpipe(tmp_path, "list", "e")
    assert listed.returncode == 0
    rows = {row["case"]: row for row in rows_of(listed.stdout)}
    wanted = {"image": str(tmp_path / "e/p1"), "image:series": "2.25.2", "PatientID": "p1"}
    wanted |= {"ConvolutionKernel": "B30f", "size_z": "8", "spacing_x": "0.75", "status": "ok"}
    assert rows["p1_2"].items() >= wanted.items()
    assert rows["p1_plain"]["size_x"] == "40"
    assert "a slice seems to be missing" in rows["p1_6"]["reason"]
    assert (rows["p1_7"]["status"], rows["p1_7"]["image:series"]) == ("skipped", "7")
    cells = [part for row in rows.values() for cell in row.values() for part in cell.split(";")]
    assert not any(cell.startswith(("=", "@")) for cell in cells)

    def outcome(settings):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        run(tmp_path, input=settings)
        files = {path.name: path.read_bytes() for path in tmp_path.glob("out/*.nii.gz")}
        return {name: row["status"] for name, row in summary(tmp_path).items()}, files

    (tmp_path / "m.csv").write_text(listed.stdout)
    direct = outcome("e")
    assert len(direct[1]) == 8
    assert outcome({"manifest": "m.csv"}) == direct


def test_a_row_that_picks_what_is_not_there_fails_alone(tmp_path, export):
    rows = "a,e,2.25.4,1\nb,e,2.25.44,\nc,e,2.25.4,2\nd,nowhere,2.25.4,\ne,e/p1,3,\n"
    (tmp_path / "m.csv").write_text("case,image,image:series,image:acquisition\n" + rows)
    cases = run_named(tmp_path, IMAGE, manifest="m.csv")
    np.testing.assert_array_equal(cases["a"].voxels("image"), export[4])
    np.testing.assert_array_equal(cases["e"].voxels("image"), export[3])
    assert "no DICOM series 2.25.44, which line 3" in cases["b"].error
    assert "with an acquisition 2" in cases["c"].error
    assert cases["d"].record["cause"] == "missing_file"


@pytest.mark.parametrize("mode", ["whole", "shards", "private"])
def test_a_renamed_case_gives_up_its_record_and_outputs(tmp_path, mode):
    write(tmp_path / "e/p1", Series(), SeriesNumber=2)
    (tmp_path / "m.csv").write_text("case,image\np1,e/p1\n")
    private = mode == "private"
    run(tmp_path, input={"manifest": "m.csv"} if private else "e/{case}", private=private)
    before = (tmp_path / "out/p1.nii.gz").read_bytes()
    write(tmp_path / "e/p1", Series(), "b", seed=1, SeriesNumber=3)
    for shard in [["--shard", "1/2"], ["--shard", "0/2"]] if mode == "shards" else [[]]:
        process = ctpipe(tmp_path, "run", "config.yaml", *shard)
    assert "p1: warning: its series is now the case p1_2 [case_superseded]" in process.stderr
    ctpipe(tmp_path, "report", "out")
    statuses = {name: row["status"] for name, row in summary(tmp_path).items()}
    assert statuses == {"p1": "skipped", "p1_2": "ok", "p1_3": "ok"}
    assert not (tmp_path / "out/p1.nii.gz").exists()
    assert (tmp_path / "out/.ctpipe/stale/p1/p1.nii.gz").read_bytes() == before
    assert "warning" not in ctpipe(tmp_path, "run", "config.yaml").stderr


def test_a_failed_case_that_is_renamed_is_not_counted_twice(tmp_path):
    write(tmp_path / "e/p1", Series(heights=(0, 1, 3)), SeriesNumber=2)
    run(tmp_path, input="e")
    write(tmp_path / "e/p1", Series(), "b", SeriesNumber=3)
    run(tmp_path, input="e")
    statuses = {name: row["status"] for name, row in summary(tmp_path).items()}
    assert statuses == {"p1": "skipped", "p1_2": "failed", "p1_3": "ok"}


def test_running_part_of_an_export_leaves_the_other_cases(tmp_path, export):
    run(tmp_path, input="e")
    assert run(tmp_path, input="e/p2").returncode == 0
    assert [row["status"] for row in summary(tmp_path).values()] == ["ok"] * 4


# ---- The headers that a run keeps ----


def settle(folder):
    """Until then, a file counts as too fresh for its header to be kept."""
    coarse = any(path.stat().st_ctime_ns % 10**9 == 0 for path in folder.rglob("*"))
    time.sleep(3.1 if coarse else 0.1)


def test_a_file_changed_with_its_size_and_time_kept_is_read_again(tmp_path):
    write(tmp_path / "e", Series(), SeriesDescription="chest")
    settle(tmp_path / "e")
    assert run_named(tmp_path, IMAGE, image="e", select={"description": "chest"})
    assert b"chest" in (tmp_path / "out/.ctpipe/headers").read_bytes()
    for path in (tmp_path / "e").iterdir():
        before = path.stat()
        path.write_bytes(path.read_bytes().replace(b"chest", b"skull"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not run_named(tmp_path, IMAGE, image="e", select={"description": "chest"})


def test_a_rerun_notices_each_kind_of_change_to_a_series(tmp_path):
    series = Series()
    write(tmp_path / "e", series)

    def rerun():
        settle(tmp_path / "e")
        voxels = run_named(tmp_path, IMAGE, image="e")["e"].voxels("image")
        assert "0 done, 1 skipped" in ctpipe(tmp_path, "run", "config.yaml").stderr
        return voxels

    rerun()
    expected = write(tmp_path / "e", series, seed=1)
    np.testing.assert_array_equal(rerun(), expected)
    (tmp_path / "e/5.dcm").rename(tmp_path / "5.dcm")
    np.testing.assert_array_equal(rerun(), expected[:5])
    (tmp_path / "5.dcm").rename(tmp_path / "e/5.dcm")
    np.testing.assert_array_equal(rerun(), expected)


def test_kept_headers_follow_other_keywords_and_survive_damage(tmp_path, export):
    settle(tmp_path / "e")
    run(tmp_path, input={"image": "e", "tags": ["PatientID"]})
    run(tmp_path, input={"image": "e", "tags": ["StudyDate"]})
    assert summary(tmp_path)["p2"]["StudyDate"] == "20200102"
    cache = tmp_path / "out/.ctpipe/headers"
    sound = cache.read_bytes()
    for damaged in b"", sound[:300], sound.replace(b"20200102", b"19990101"):
        cache.write_bytes(damaged)
        assert "0 done, 4 skipped" in ctpipe(tmp_path, "run", "config.yaml").stderr
        assert summary(tmp_path)["p2"]["StudyDate"] == "20200102"
        assert cache.read_bytes() == sound


# ---- private ----

SECRET = "Zyxwv"
SECRET_UID = "1.2.826.0.1.98765"
PLANTED = ["PatientName", "PatientID", "SeriesDescription", "InstitutionName", "AccessionNumber"]


def plant(folder, number, heights=range(6), **tags):
    series = Series(heights=heights, series_uid=f"{SECRET_UID}.{number}", frame=f"{SECRET_UID}.0")
    planted = dict.fromkeys(PLANTED, SECRET) | {"SeriesNumber": number}
    write(folder, series, f"{SECRET}{number}_", number, **planted | tags)
    return series


def test_a_private_folder_holds_nothing_that_was_planted(tmp_path):
    source = tmp_path / SECRET
    series = plant(source / "ok", 1, ImageType=["DERIVED", SECRET.upper()])
    square = [(2, 2), (9, 2), (9, 9), (2, 9)]
    save(series.structure_set({SECRET: [(1, square), (2, square)]}), source / "rt.dcm")
    plant(source / f"many/{SECRET}_a", 2)
    plant(source / f"many/{SECRET}_b", 3)
    plant(source / f"many/{SECRET}_b", 4, Modality="MR")
    shutil.copytree(source / f"many/{SECRET}_a", source / f"many/{SECRET}_c")
    scans.write(source / f"many/{SECRET}.nii", scans.ct_xyz())
    plant(source / "gap", 5, heights=(0, 1, 3))
    plant(source / "mixed", 6, PatientID=lambda z: f"{SECRET}{z}")
    plant(source / "cut", 7)
    os.truncate(source / f"cut/{SECRET}7_5.dcm", 900)
    rows = [f"{name},{source / name},," for name in ["many", "gap", "mixed", "cut", "absent"]]
    rows += [f"ok,{source}/ok,{source}/rt.dcm,", f"unpicked,{source},,{SECRET_UID}.99"]
    (source / "m.csv").write_text("\n".join(["case,image,labels,image:series", *rows]))
    settings = {
        "manifest": f"{SECRET}/m.csv",
        "select": {"description": f"{SECRET}*", "where": {"PatientName": SECRET}},
        "tags": [*PLANTED, "SeriesInstanceUID", "StudyDate"],
    }
    stages = ["write_nifti", {"resample": {"like": f"{SECRET}/many/{SECRET}.nii"}}]
    settle(source)
    first = run(tmp_path, input=settings, private=True, stages=stages)
    assert re.search("5 done, 1 skipped.*, 5 failed", first.stderr)
    assert f"{SECRET}7_5.dcm" in first.stderr
    assert "[tag_withheld]" in first.stderr
    assert "0 done, 6 skipped" in ctpipe(tmp_path, "run", "config.yaml").stderr
    plant(source / "ok", 1, heights=(0, 1, 2, 3, 4, 9))  # so that its results are set aside
    plant(source / f"many/{SECRET}_b", 3, heights=range(1, 8))
    assert "[outputs_set_aside]" in ctpipe(tmp_path, "run", "config.yaml").stderr

    rows = summary(tmp_path)
    assert (rows["gap"]["cause"], rows["many_3"]["StudyDate"]) == ("uneven_slices", "20200102")
    assert "slices are missing or unevenly spaced" in rows["gap"]["error"]
    for path in (tmp_path / "out").rglob("*"):
        content = path.read_bytes() if path.is_file() else b""
        content = gzip.decompress(content) if path.suffix == ".gz" else content
        content = (content + bytes(path.relative_to(tmp_path))).lower()
        for secret in SECRET, SECRET_UID, str(tmp_path):
            assert secret.lower().encode() not in content, path


def test_a_private_case_is_redone_for_another_scan_of_the_same_sizes_and_times(tmp_path):
    voxels = [
        write(
            tmp_path / name,
            Series(),
            seed=k,
            SOPInstanceUID="2.25.1",
            SeriesInstanceUID="2.25.2",
            FrameOfReferenceUID="2.25.3",
            StudyInstanceUID="2.25.4",
        )
        for k, name in enumerate("ab")
    ]
    for path in tmp_path.glob("[ab]/*"):
        os.utime(path, (1e9, 1e9))
    for name, expected in zip("ab", voxels, strict=True):
        (tmp_path / "m.csv").write_text(f"case,image\nx,{name}\n")
        case = run_named(tmp_path, IMAGE, top={"private": True}, manifest="m.csv")["x"]
        np.testing.assert_array_equal(case.voxels("image"), expected)
    (tmp_path / "b").rename(tmp_path / "c")
    (tmp_path / "m.csv").write_text("case,image\nx,c\n")
    assert "0 done, 1 skipped" in ctpipe(tmp_path, "run", "config.yaml").stderr


def test_what_would_undo_private_is_refused(tmp_path, export):
    def refusal(**config):
        process = run(tmp_path, **{"input": {"manifest": "m.csv"}, "private": True} | config)
        assert process.returncode == 2
        return process.stderr

    (tmp_path / "m.csv").write_text("case,image\n,e/p2\n")
    assert "m.csv:2: the row has no `case`" in refusal()
    (tmp_path / "m.csv").write_text("case,image\na,e/p2\n")
    assert "needs case names from a manifest" in refusal(input="e")
    assert "holds paths or UIDs" in refusal(input={"manifest": "m.csv", "keep": ["image"]})
    assert "keep_metadata" in refusal(stages=[{"write_nifti": {"keep_metadata": True}}])
    run(tmp_path, input="e/p2", output="open")
    assert "write to a new folder" in refusal(output="open")
    run(tmp_path, input={"manifest": "m.csv"}, private=True)
    assert "this output folder is private" in refusal(private=False)


@pytest.mark.parametrize("test", [3.27, {"min": 3.27}, {"max": 3.27}])
def test_a_scanners_rounding_errors_do_not_decide_a_selection(tmp_path, test):
    for name, thickness in [("a", "3.26999999999998"), ("b", "3.27000021934509")]:
        write(tmp_path / "e" / name, Series(), SliceThickness=thickness)
    write(tmp_path / "e/c", Series(), SliceThickness=3.269 if test == {"min": 3.27} else 3.271)
    run(tmp_path, input={"image": "e", "select": {"where": {"SliceThickness": test}}})
    assert [row["status"] for row in summary(tmp_path).values()] == ["ok", "ok", "skipped"]


def test_a_series_that_is_selected_at_last_loses_its_old_reason(tmp_path, export):
    def select(kernel):
        where = {"ConvolutionKernel": kernel}
        return run(
            tmp_path, input={"image": "e", "case": "{PatientID}", "select": {"where": where}}
        )

    select("none")
    assert "case_superseded" in select("B30f").stderr
    rows = summary(tmp_path)
    assert (rows["p1"]["status"], rows["p1_2"]["error"]) == ("ok", "its series is now the case p1")
    assert "warning" not in select("B30f").stderr
