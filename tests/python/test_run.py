"""From file to file."""

import json

import pytest
import scans
from numpy.testing import assert_array_equal

import ctpipe


def test_a_run_counts_goes_past_a_bad_case_and_resumes(tmp_path, capsys):
    (tmp_path / "scans").mkdir()
    for name in "ab":
        scans.write(tmp_path / "scans" / f"{name}.nii.gz", scans.ct_xyz())
    (tmp_path / "scans" / "bad.nii").write_text("no scan")
    config, out = tmp_path / "c.yaml", tmp_path / "results"
    config.write_text("input: scans\nstages: [reorient, write_nifti]")

    with pytest.warns(ctpipe.ScanWarning, match="bad.nii") as caught:
        totals = ctpipe.run(config, output=out, device="cpu", progress=True)
    assert (totals.done, totals.skipped, totals.failed) == (2, 0, 1)
    assert list(totals.errors) == ["bad"] and "case_failed" in [w.message.code for w in caught]
    assert "#] 3/3 cases" in capsys.readouterr().err
    assert_array_equal(scans.read(out / "a.nii.gz")[0], scans.ct_xyz()[::-1])
    assert json.loads((out / "records" / "a.json").read_text())["status"] == "ok"

    good = sorted((tmp_path / "scans").glob("*.gz"))
    assert ctpipe.run(config, good, output=out) == ctpipe.Totals(0, 2, 0, {})
    assert ctpipe.run(config, good, output=out, force=True, shard="0/2", memory="1G").done == 1


def test_a_recipe_runs_by_its_name_in_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    scans.write(tmp_path / "scans" / "ct.nii.gz", scans.ct_xyz())
    assert ctpipe.run("isotropic").done == 1
    assert scans.read(tmp_path / "out" / "ct.nii.gz")[1][0, 0] == 1.5


def test_bad_usage_raises_and_writes_nothing(scan, tmp_path):
    with pytest.raises(ctpipe.UsageError, match="threads takes a number"):
        ctpipe.run("isotropic", scan, output=tmp_path / "out", threads=0)
    with pytest.raises(ctpipe.UsageError, match="matches nothing"):
        ctpipe.run("isotropic", tmp_path / "*.nii", output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_empty_list_of_scans_does_not_fall_back_on_the_configs(scan, tmp_path):
    config, out = tmp_path / "c.yaml", tmp_path / "out"
    config.write_text(json.dumps({"input": str(scan), "stages": ["write_nifti"]}))
    with pytest.raises(ctpipe.UsageError, match="input names no scans"):
        ctpipe.run(config, tmp_path.glob("*.nii.gz"), output=out)
    assert ctpipe.run(config, [], output=out, allow_empty=True) == ctpipe.Totals(0, 0, 0, {})
    assert not out.exists()
