"""Pipelines in memory, and the cases that they give."""

import gc
import inspect
import os
import pickle
import re
import subprocess
import typing
from pathlib import Path

import nibabel
import numpy as np
import pytest
import scans
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import ctpipe
from ctpipe import Pipeline, Volume, stages

CHAIN = [stages.reorient(to="RAS"), stages.resample(spacing=1.5), {"window": {"preset": "lung"}}]


def host_xyz(volume):
    return volume.to("cpu").xyz


def sampled(xyz, affine, onto, order=1):
    """SciPy's interpolation onto another volume's grid."""
    matrix = np.linalg.inv(affine) @ onto.affine
    shape = onto.shape[::-1]
    return ndimage.affine_transform(xyz, matrix, output_shape=shape, order=order, mode="nearest")


def test_a_chain_gives_scipys_voxels(scan, labels, device):
    case = Pipeline(CHAIN, device=device)(scan, labels=labels)
    assert case.image.device == case.labels.device == ctpipe.load(scan, device).device
    assert_allclose(case.image.affine[:3, :3], np.eye(3) * 1.5)
    resampled = sampled(scans.ct_xyz().astype(float), scans.AFFINE, case.image)
    assert_allclose(host_xyz(case.image), np.clip((resampled + 600) / 1500 + 0.5, 0, 1), atol=1e-6)
    assert set(np.unique(host_xyz(case.labels))) == {0, 1, 2}
    assert case.mask is None and case.channels == {} and case.warnings == []


def test_every_kind_of_argument_gives_the_same_bits(scan, labels, device):
    wanted, pipeline = Pipeline(CHAIN)(scan, labels), Pipeline(CHAIN, device)
    for kind in (str, os.fsencode, nibabel.load, ctpipe.load, lambda p: ctpipe.load(p, device)):
        for case in (pipeline(kind(scan), kind(labels)), Pipeline(CHAIN)(kind(scan), kind(labels))):
            assert_array_equal(host_xyz(case.image), wanted.image.xyz)
            assert_array_equal(host_xyz(case.labels), wanted.labels.xyz)
            assert_array_equal(case.image.affine, wanted.image.affine)


def test_results_are_their_own_and_outlive_everything(scan):
    volume = ctpipe.load(scan)
    pipeline = Pipeline([stages.max()])
    voxels = pipeline(volume).image.xyz
    volume.zyx[:] = -1000
    volume.zyx[0] = 0
    pipeline(volume)
    del pipeline, volume
    gc.collect()
    assert_array_equal(voxels, scans.ct_xyz())


def test_results_hold_a_dict_for_each_stage(scan, device):
    chain = ["reorient", "max", stages.stats(percentiles=[50, 99.5]), stages.threshold(min=0)]
    case, xyz = Pipeline(chain, device)(scan), scans.ct_xyz()
    assert len(case.results) == 4 and case.results[1] == {"max": xyz.max()}
    assert case.results[2]["mean"] == pytest.approx(xyz.mean())
    assert case.results[2]["percentiles"]["99.5"] == pytest.approx(np.percentile(xyz, 99.5))
    assert_array_equal(host_xyz(case.mask), xyz[::-1] >= 0)


def test_channels_are_aligned_moved_and_chosen(scan, tmp_path, device):
    coarse = scans.AFFINE @ np.diag([2, 2, 2, 1])
    uptake = np.random.default_rng(1).random((21, 18, 10), np.float32)
    pet = scans.write(tmp_path / "pet.nii", uptake, coarse)
    pipeline = Pipeline(["reorient", stages.rescale(scale=2, channel="pet")], device)
    with pytest.raises(ctpipe.InputError, match="resample"):
        pipeline(scan, channels={"pet": pet})
    for given, align in ((pet, "resample"), (ctpipe.load(pet, device), {"pet": "resample"})):
        case = pipeline(scan, channels={"pet": given}, align=align)
        assert_array_equal(host_xyz(case.image), scans.ct_xyz()[::-1])
        wanted = 2 * sampled(uptake, coarse, case.image)
        assert_allclose(host_xyz(case.channels["pet"]), wanted, atol=1e-5)
    with pytest.raises(ctpipe.UsageError, match="pet"):
        pipeline(scan)
    with pytest.raises(ctpipe.UsageError, match="strict, resample or voxels, not 'best'"):
        pipeline(scan, channels={"pet": pet}, align="best")


def test_warnings_are_issued_and_kept():
    with pytest.warns(ctpipe.ScanWarning, match="does not look like HU") as caught:
        case = Pipeline([])(Volume.from_xyz(scans.labels_xyz(), scans.AFFINE))
    assert caught[0].filename == __file__
    assert [warning.code for warning in pickle.loads(pickle.dumps(case)).warnings] == ["not_hu"]


def test_a_stages_errors_and_warnings_name_the_scan(scan, labels):
    for run in (lambda pipeline, path: pipeline(path), lambda p, path: next(p.map([path]))):
        with pytest.raises(ctpipe.StageError, match=f"^{re.escape(str(scan))}: .*crop"):
            run(Pipeline([stages.crop(above=5000)]), scan)
        with pytest.warns(ctpipe.ScanWarning, match="does not look like HU") as caught:
            run(Pipeline([]), labels)
        assert str(caught[0].message).count(str(labels)) == 1


def test_map_takes_pairs(scan, labels):
    (case,) = Pipeline([]).map(zip([scan], [labels], strict=True))
    assert_array_equal(case.labels.xyz, scans.labels_xyz())


def test_mistakes_in_stages_are_found_at_once(scan):
    with pytest.raises(ctpipe.UsageError, match=r"stages:2:.*resample"):
        Pipeline(["reorient", {"resampel": {"spacing": 1}}])
    with pytest.raises(ctpipe.UsageError, match="stage 1 must be a name, or a dict"):
        Pipeline([stages.reorient])
    with pytest.raises(ctpipe.UsageError, match="this is a scan"):
        Pipeline(scan)
    with pytest.raises(ctpipe.StageError, match="crop"):
        Pipeline([stages.crop(above=5000)])(scan)


def test_numpy_values_paths_and_tables_can_be_parameters(scan, labels, tmp_path):
    other = scans.write(tmp_path / 'it\'s "é😀": #1.nii', scans.ct_xyz(seed=1))
    chain = [
        stages.combine(with_=other, op="max"),
        stages.relabel(map={np.int64(1): 7}),
        stages.fit(size=np.array(scans.SIZE)),
        stages.rescale(scale=np.float32(0.5), offset=1e-30),
    ]
    case = Pipeline(chain)(scan, labels)
    assert_allclose(case.image.xyz, np.maximum(scans.ct_xyz(), scans.ct_xyz(seed=1)) / 2, atol=1e-9)
    assert set(np.unique(case.labels)) == {0, 2, 7}


def test_a_config_is_read_once_and_nothing_is_written(scan, tmp_path, monkeypatch):
    scans.write(tmp_path / "other.nii", scans.ct_xyz())
    config = tmp_path / "c.yaml"
    config.write_text("output: out\nstages: [{combine: {with: other.nii, op: add}}, write_nifti]")
    monkeypatch.chdir(tmp_path.parent)
    pickled = pickle.dumps(Pipeline(config.relative_to(tmp_path.parent)))
    config.unlink()
    monkeypatch.chdir("/")
    assert_array_equal(pickle.loads(pickled)(scan).image.xyz, 2 * scans.ct_xyz())
    assert os.listdir(tmp_path) == ["other.nii"]


def test_a_recipe_is_found_by_its_name_unless_a_file_has_it(scan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Pipeline("isotropic")(scan).image.spacing == (1.5, 1.5, 1.5)
    (tmp_path / "isotropic").write_text("stages: [{resample: {spacing: 3}}]")
    assert Pipeline("isotropic")(scan).image.spacing == (3, 3, 3)


def test_a_plugin_travels_with_a_pickle(scan, tmp_path):
    source, plugin = Path(__file__).parents[2], tmp_path / "unsharp.so"
    library = re.search(r"/.*/libctpipe\.so.*", Path("/proc/self/maps").read_text())[0]
    flags = ["-shared", "-fPIC", "-I", source / "include", "-o", plugin]
    subprocess.run(["cc", *flags, source / "examples/plugin/unsharp.c", library, "-lm"], check=True)
    pipeline = pickle.loads(pickle.dumps(Pipeline([{"unsharp": {"amount": 0}}], plugins=plugin)))
    assert_array_equal(pipeline(scan).image.xyz, scans.ct_xyz())
    with pytest.raises(ctpipe.UsageError, match="unsharp"):
        Pipeline(["unsharp"])


def test_each_stage_has_a_typed_function_with_its_help():
    for name in set(stages.__all__) - {"Stage"}:
        function = getattr(stages, name)
        parameters = inspect.signature(function).parameters
        assert typing.get_type_hints(function).keys() == {*parameters, "return"}
        assert all(key.rstrip("_") in function.__doc__ for key in parameters)
    assert stages.resample(spacing=2) == {"resample": {"spacing": 2}}
    assert "Literal['nearest', 'linear', 'cubic']" in str(inspect.signature(stages.resample))
    with pytest.raises(TypeError, match="type"):
        stages.cast()


def test_points_go_between_the_world_and_the_cases_grid(scan):
    case = Pipeline(CHAIN)(scan)
    world = np.random.default_rng(0).normal(0, 20, (2, 5, 3))
    indices = nibabel.affines.apply_affine(np.linalg.inv(case.image.affine), world)
    assert_allclose(case.world_to_index(world), indices)
    assert_allclose(case.world_to_index(world[0, 0].tolist(), "zyx"), indices[0, 0, ::-1])
    assert_allclose(case.index_to_world(indices), world)
    assert_allclose(case.index_to_world(indices[..., ::-1], order="zyx"), world)
    with pytest.raises(ctpipe.UsageError, match=r"\(\.\.\., 3\), not \(2, 5, 2\)"):
        case.world_to_index(world[..., :2])


def test_map_keeps_the_order_and_reads_only_a_little_ahead(scan, labels, device):
    taken = []

    def cases():
        for number in range(8):
            taken.append(number)
            image = Volume.from_xyz(scans.ct_xyz((40 - number, 33, 18)), scans.AFFINE)
            yield image if number else {"image": scan, "labels": labels}

    for number, case in enumerate(Pipeline(["max"], device).map(cases(), ahead=2)):
        assert case.image.shape[2] == 40 - number and (case.labels is None) == (number > 0)
        assert len(taken) == min(number + 3, 8)


@pytest.mark.parametrize("bad", ["missing.nii", 5, {"label": "a.nii"}])
def test_map_fails_when_the_bad_cases_turn_comes(scan, bad):
    pipeline = Pipeline(["max"])
    results = pipeline.map([scan, bad, scan])
    assert next(results).results
    with pytest.raises(ctpipe.Error):
        next(results)
    assert len(list(pipeline.map([scan] * 4))) == 4


def test_map_shows_a_bar_only_where_it_is_watched_or_wanted(scan, capsys):
    list(Pipeline([]).map([scan] * 3))
    assert capsys.readouterr().err == ""
    list(Pipeline([]).map([scan] * 3, progress=True))
    assert "#] 3/3 cases" in capsys.readouterr().err
