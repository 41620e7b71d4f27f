"""What ctpipe-nnunet does that nnU-Net does not: resuming, and getting past bad cases."""

import argparse
import fcntl
import json
import os
import shutil
from importlib import import_module, metadata
from pathlib import Path

import nibabel
import numpy as np
import pytest
import studies
from studies import ORGANS, files_below, stock

studies.need_nnunet()

from nnunetv2.training.dataloading.nnunet_dataset import infer_dataset_class  # noqa: E402

from ctpipe.nnunet import _batch, _case_files, _fingerprint, _installed  # noqa: E402
from ctpipe.nnunet._command import main  # noqa: E402
from ctpipe.nnunet._flags import new_parser  # noqa: E402

CASES = ["case.0", "case.1", "case.2"]


class Study:
    def __init__(self, root, capsys):
        self.raw, self.preprocessed = (
            root / top / "Dataset007_S" for top in ("raw", "preprocessed")
        )
        self.out = self.preprocessed / "nnUNetPlans_3d_fullres"
        self._capsys = capsys
        studies.write_dataset(
            self.raw, [(2, 1, 1), (2, 1.2, 1.2), (3, 1, 1)], (14, 30, 34), ["CT"], ORGANS
        )

    def run(self, command, *flags, status=0):
        """Gives what was said on stderr."""
        chosen = () if command == "extract_fingerprint" else ("-c", "3d_fullres")
        self._capsys.readouterr()
        found = main([command, "-d", "7", "--no_pbar", *chosen, *flags])
        said = self._capsys.readouterr().err
        assert found == status, said
        return said

    def trainable(self):
        cases = sorted(infer_dataset_class(str(self.out)).get_identifiers(self.out))
        expected = sorted(name for case in cases for name in _case_files.file_names(case))
        assert sorted(path.name for path in self.out.iterdir() if path.is_file()) == expected
        return cases

    def redone_by(self, *flags):
        for path in self.out.glob("*.pkl"):
            os.utime(path, (0, 0))
        self.run("preprocess", *flags)
        return [case for case in self.trainable() if (self.out / f"{case}.pkl").stat().st_mtime]

    def edit(self, path, change):
        content = json.loads(path.read_text())
        change(content)
        path.write_text(json.dumps(content))

    def edit_plan(self, **changes):
        path = self.preprocessed / "nnUNetPlans.json"
        self.edit(path, lambda plans: plans["configurations"]["3d_fullres"].update(changes))


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    for name in ("raw", "preprocessed", "results"):
        monkeypatch.setenv(f"nnUNet_{name}", str(tmp_path / name))
    monkeypatch.setattr(_fingerprint, "SAMPLES", 30_000)
    return Study(tmp_path, capsys)


def test_only_what_is_outdated_is_redone(study):
    study.run("plan_and_preprocess")
    assert study.redone_by() == []
    os.utime(study.raw / "labelsTr/case.0.nii.gz")
    (study.out / "case.2_seg.b2nd").unlink()
    assert study.redone_by() == ["case.0", "case.2"]
    os.truncate(study.out / "case.1.b2nd", 500)
    assert study.redone_by() == ["case.1"]
    assert study.redone_by("--force") == CASES
    study.edit_plan(spacing=[2, 2, 2])
    assert study.redone_by() == CASES

    (study.raw / "imagesTr/case.1_0000.nii.gz").unlink()
    (study.out / "notes.txt").write_text("mine")
    assert "notes.txt would stop training" in study.run("preprocess")
    assert study.trainable() == ["case.0", "case.2"]
    assert [path.read_text() for path in study.out.glob("*/notes.txt")] == ["mine"]


def test_an_interrupted_case_leaves_nothing(study, monkeypatch):
    study.run("plan_and_preprocess", "--no_pp")
    stamp = _case_files._stamp

    def interrupt(origin, labels, properties):
        if labels.name.startswith("case.1") and labels.exists():
            raise KeyboardInterrupt
        return stamp(origin, labels, properties)

    with monkeypatch.context() as patch:
        patch.setattr(_case_files, "_stamp", interrupt)
        study.run("preprocess", "-np", "1", status=130)
    assert "case.0" in study.trainable() and "case.1" not in study.trainable()
    (study.out / ".ctpipe-staging-of-a-killed-run").mkdir()
    assert "case.0" not in study.redone_by()
    assert len(files_below(study.out)) == 9


@pytest.mark.parametrize("length", [20, 3000])
def test_a_bad_case_is_named_and_counts_once_it_is_mended(study, length):
    path = study.raw / "imagesTr/case.0_0000.nii.gz"
    whole = path.read_bytes()
    path.write_bytes(whole[:length])
    assert f"1 case failed:\n  case.0: {path}" in study.run("plan_and_preprocess", status=1)
    assert study.trainable() == CASES[1:]
    path.write_bytes(whole)
    study.run("plan_and_preprocess")
    assert study.trainable() == CASES
    fingerprint = json.loads((study.preprocessed / "dataset_fingerprint.json").read_text())
    assert len(fingerprint["spacings"]) == 3 and len(fingerprint) == 4
    path.write_bytes(whole[:length])  # now the fingerprint is kept, and does not meet it
    study.run("plan_and_preprocess", status=1)
    assert study.trainable() == CASES[1:]


def test_verification_names_every_fault(study):
    _, labels = studies.case_zyx(0)
    studies.write_image(study.raw / "labelsTr/case.0.nii.gz", labels * 2, (2, 1, 1))
    studies.write_image(study.raw / "labelsTr/case.1.nii.gz", labels, (2, 1.2, 1.2))
    studies.write_image(
        study.raw / "labelsTr/case.2.nii.gz", studies.case_zyx(0, (16, 34, 35))[1], (1, 1, 1)
    )
    said = study.run("extract_fingerprint", "--verify_dataset_integrity", status=1)
    for fault in (
        "0.nii.gz holds the labels [6]",
        "1.nii.gz has the shape",
        "2.nii.gz has the spacing",
    ):
        assert fault in said
    assert not study.preprocessed.exists()
    study.edit(study.raw / "dataset.json", lambda content: content.update(numTraining=4))
    assert "numTraining is 4" in study.run(
        "extract_fingerprint", "--verify_dataset_integrity", status=2
    )


def test_refusals_come_before_any_work(study):
    said = study.run("plan_and_preprocess", "-preprocessor_name", "Mine", status=2)
    assert "Mine exactly: use nnUNetv2_plan_and_preprocess" in said
    assert "nnUNetv2_extract_fingerprint" in study.run(
        "extract_fingerprint", "-fpe", "Mine", status=2
    )
    assert not study.preprocessed.exists()
    study.run("plan_and_preprocess")
    study.edit_plan(resampling_fn_seg="resample_torch_fornnunet")
    assert "resample_torch_fornnunet" in study.run("preprocess", status=2)
    assert study.trainable() == CASES


def test_two_runs_do_not_share_a_folder(study):
    study.run("plan_and_preprocess")
    folder = os.open(study.out, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "another run" in study.run("preprocess", "--force", status=1)
    os.close(folder)
    assert study.trainable() == CASES


def test_no_more_cases_run_at_once_than_fit(monkeypatch, capsys):
    monkeypatch.setattr(_batch._native, "usable_cores", lambda: 8)
    for memory, expected in (
        (1000, "3 at once, with 3"),
        (250, "2 at once, with 4"),
        (9, "1 at once"),
    ):
        options = _batch.Options(memory=memory, shows_progress=False, is_verbose=True)
        needs = {"a": 10, "b": 100, "c": 10}
        assert not _batch.run_cases("", needs, needs.get, lambda *_: None, options)
        assert expected in capsys.readouterr().err


def test_a_case_that_cannot_fit_fails(study):
    study.run("plan_and_preprocess", "--no_pp")
    assert "case.2: needs" in study.run("preprocess", "--memory", "10K", status=1)


def test_another_version_draws_a_warning(study, monkeypatch):
    assert "nnunet_version" not in study.run("extract_fingerprint")
    monkeypatch.setattr(_installed, "TESTED_VERSION", "2.0")
    _installed.check_version.cache_clear()
    said = study.run("extract_fingerprint")
    assert "[nnunet_version]" in said and "pip install nnunetv2==2.0" in said
    monkeypatch.setattr(metadata, "version", lambda name: "2.0")
    _installed.check_version.cache_clear()
    assert "nnunet_version" not in study.run("extract_fingerprint")
    _installed.check_version.cache_clear()


def test_the_extra_that_is_advised_brings_nnunet(monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", absent)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'ctpipe\[nnunet\]'"):
        _installed.check_version.__wrapped__()
    project = (Path(__file__).parents[3] / "pyproject.toml").read_text()
    assert f'\nnnunet = ["nnunetv2>={_installed.TESTED_VERSION}"]' in project


def test_the_commands_of_nnunet_that_are_advised_work(study):
    path = study.raw / "labelsTr/case.0.nii.gz"
    labels = nibabel.load(path)
    moved = labels.affine + np.outer([1, 0, 0, 0], [0, 0, 0, 5])
    nibabel.save(nibabel.Nifti1Image(np.asarray(labels.dataobj), moved), path)
    said = study.run("plan_and_preprocess", "--verify_dataset_integrity")
    assert "check them with nnUNetv2_plot_overlay_pngs" in said
    stock("plot_overlay_pngs", "-d", 7, "-o", study.raw / "pictures", "--use_raw")
    assert files_below(study.raw / "pictures") == [f"{case}.png" for case in CASES]

    study.edit_plan(resampling_fn_data_kwargs={"is_seg": False, "order": 2})
    assert "use nnUNetv2_preprocess" in study.run("preprocess", status=2)
    shutil.rmtree(study.out)
    stock("preprocess", "-d", 7, "-c", "3d_fullres", "-np", 1)
    assert study.trainable() == CASES


@pytest.mark.parametrize(
    "command", ["plan_and_preprocess", "extract_fingerprint", "preprocess", "predict"]
)
def test_every_flag_of_nnunet_is_taken_alike(command, monkeypatch):
    def flags_of(parser):
        return {
            flag: (action.nargs, action.default)
            for flag, action in parser._option_string_actions.items()
        }

    def stop(parser):
        raise SystemExit(flags_of(parser))

    mine = flags_of(new_parser()._subparsers._group_actions[0].choices[command])
    monkeypatch.setattr(
        argparse.ArgumentParser, "parse_known_args", lambda parser, *_: stop(parser)
    )
    with pytest.raises(SystemExit) as stopped:
        if command == "predict":
            import_module("nnunetv2.inference.predict_from_raw_data").predict_entry_point()
        entries = import_module("nnunetv2.experiment_planning.plan_and_preprocess_entrypoints")
        getattr(entries, f"{command}_entry")()
    assert {flag: mine.get(flag) for flag in stopped.value.code} == stopped.value.code


def rewrite(path, change, spacing=(2, 1, 1)):
    import SimpleITK

    studies.write_image(
        path, change(SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))), spacing
    )


def describe(**changes):
    return lambda study: study.edit(study.raw / "dataset.json", lambda old: old.update(changes))


def spoil_labels(change, spacing=(2, 1, 1)):
    return lambda study: rewrite(study.raw / "labelsTr/case.0.nii.gz", change, spacing)


def rename_image(name):
    return lambda study: (study.raw / "imagesTr/case.0_0000.nii.gz").rename(
        study.raw / "imagesTr" / name
    )


def stack_labels(study):
    path = study.raw / "labelsTr/case.0.nii.gz"
    labels = nibabel.load(path)
    nibabel.save(nibabel.concat_images([labels, labels]), path)


def add_channel(study):
    images = study.raw / "imagesTr"
    shutil.copy(images / "case.0_0000.nii.gz", images / "case.0_0001.nii.gz")


@pytest.mark.parametrize(
    ("advice", "spoil", "status"),
    [
        ("resample it onto that file's grid", spoil_labels(lambda seg: seg[1:]), 1),
        ("save one map of labels", stack_labels, 1),
        ("correct the header that is wrong", spoil_labels(lambda seg: seg, (2, 1, 2)), 1),
        ("one image for each, numbered from _0000", add_channel, 1),
        ("channel's number, such as _0000", rename_image("case.0_ct00.nii.gz"), 1),
        ("the labels must be 0, 1, 2 and so on", describe(labels=ORGANS | {"absent": 9}), 2),
        ("has no file such as NAME_0000", describe(file_ending=".mha"), 2),
        ("a data set needs one", lambda study: (study.raw / "dataset.json").unlink(), 2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_data_set_is_mended_as_advised(study, tmp_path, advice, spoil, status):
    sound = shutil.copytree(study.raw, tmp_path / "sound")
    spoil(study)
    check = "extract_fingerprint", "--verify_dataset_integrity"
    assert advice in study.run(*check, status=status)
    shutil.rmtree(study.raw)
    sound.rename(study.raw)
    study.run(*check)
    fingerprint = json.loads((study.preprocessed / "dataset_fingerprint.json").read_text())
    assert fingerprint["spacings"][0] == [2, 1, 1] and len(fingerprint["spacings"]) == 3


def test_the_commands_that_are_advised_work(study, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("nnUNet_raw")
        assert "set the environment variable nnUNet_raw" in study.run("preprocess", status=2)
    assert "run ctpipe-nnunet plan_and_preprocess" in study.run("preprocess", status=2)
    study.run("plan_and_preprocess")
    assert study.trainable() == CASES

    folder = os.open(study.out, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert "wait for it" in study.run("preprocess", "--force", status=1)
    os.close(folder)
    assert study.redone_by("--force") == CASES

    study.out.rename(study.preprocessed / "aside")
    study.out.write_text("")
    assert "check that it is a folder with room" in study.run("preprocess", status=1)
    study.out.unlink()
    assert study.redone_by() == CASES

    rewrite(study.raw / "imagesTr/case.0_0000.nii.gz", lambda image: image, (4, 1, 1))
    path = study.preprocessed / "dataset_fingerprint.json"
    for flags, thickness in [((), 2), (["--clean"], 4)]:
        study.run("extract_fingerprint", *flags)
        assert json.loads(path.read_text())["spacings"][0][0] == thickness
