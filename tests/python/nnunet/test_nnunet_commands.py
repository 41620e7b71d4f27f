"""ctpipe-nnunet against the nnUNetv2_ commands, from raw data to predictions."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import studies
from studies import ORGANS, REGIONS, assert_same, files_below, stock

studies.need_nnunet()

import SimpleITK  # noqa: E402
import torch  # noqa: E402
from nnunetv2.experiment_planning.dataset_fingerprint.fingerprint_extractor import (  # noqa: E402
    DatasetFingerprintExtractor,
)
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor  # noqa: E402

from ctpipe import UsageError  # noqa: E402
from ctpipe.nnunet import CasesFailedError, Predictor, _fingerprint  # noqa: E402
from ctpipe.nnunet._command import main  # noqa: E402

ONE, TWO = "Dataset001_Organs", "Dataset002_Regions"
# So little memory makes the patches small, and so gives even these scans a 3d_lowres.
PLANNING = "-d", 1, 2, "-gpu_memory_target", 0.03, "-np", 1, "-npfp", 1, "--no_pbar"
TRAINER = """
import random

import numpy
import torch
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

class Brief(nnUNetTrainer):
    def on_train_start(self):
        self.num_epochs, self.num_iterations_per_epoch, self.num_val_iterations_per_epoch = 1, 5, 1
        for seed in (random.seed, numpy.random.seed, torch.manual_seed):
            seed(0)
        super().on_train_start()

    def perform_actual_validation(self, save_probabilities=False):
        pass
"""


def train(*flags):
    program = Path(sys.executable).with_name("nnUNetv2_train")
    # On a busy machine, PyTorch's threads spend nearly all their time waiting for each other.
    environment = os.environ | {"nnUNet_n_proc_DA": "0", "OMP_WAIT_POLICY": "PASSIVE"}
    done = subprocess.run([program, *flags], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def draw_fewer_samples(patch):
    """On both sides, since 100 million for each channel take a minute."""
    initialize, full = DatasetFingerprintExtractor.__init__, _fingerprint.SAMPLES

    def with_fewer(self, *arguments, **keywords):
        initialize(self, *arguments, **keywords)
        assert self.num_foreground_voxels_for_intensitystats == full
        self.num_foreground_voxels_for_intensitystats = 4e6

    patch.setattr(DatasetFingerprintExtractor, "__init__", with_fewer)
    patch.setattr(_fingerprint, "SAMPLES", 4_000_000)


def ours(*arguments):
    assert main([*map(str, arguments)]) == 0


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("nnunet")
    spacings = [(1.5, 1, 1), (2, 0.9, 0.9), (3.5, 1.1, 1.1), (1.5, 1, 1), (1.2, 0.95, 1)]
    studies.write_dataset(root / "raw" / ONE, spacings, (40, 64, 64), ["CT"], ORGANS)
    studies.write_dataset(
        root / "raw" / TWO,
        [(1, 4, 1), (0.9, 5, 0.9), (1.1, 3, 1.1)],
        (30, 14, 34),
        ["CT", "PET"],
        REGIONS,
        ".mha",
        regions_class_order=[1, 3, 2],
    )
    (root / "trainers").mkdir()
    (root / "trainers/brief.py").write_text(TRAINER)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("raw", "preprocessed", "results"):
            patch.setenv(f"nnUNet_{name}", str(root / name))
        patch.setenv("nnUNet_extTrainer", str(root / "trainers"))
        draw_fewer_samples(patch)
        torch.set_num_threads(1)
        patch.setattr(torch, "set_num_threads", lambda count: None)
        ours("plan_and_preprocess", *PLANNING, "--verify_dataset_integrity")
        yield root


def test_plan_and_preprocess_leaves_the_same_files(root):
    mine, theirs = root / "preprocessed", root / "stock"
    stock("plan_and_preprocess", *PLANNING, nnUNet_preprocessed=str(theirs))
    names = files_below(theirs)
    assert files_below(mine) == names
    assert f"{ONE}/nnUNetPlans_3d_lowres/case.4.pkl" in names
    plans = json.loads((theirs / TWO / "nnUNetPlans.json").read_text())
    assert plans["transpose_forward"] == [1, 0, 2]
    assert plans["configurations"]["2d"]["use_mask_for_norm"] == [False, True]
    for name in names:
        if name.endswith(".json"):
            assert_same(*(json.loads((top / name).read_text()) for top in (mine, theirs)), 1e-5)
        elif name.endswith(".pkl"):
            studies.assert_same_case(
                *(studies.read_case(top / name[:-4]) for top in (mine, theirs))
            )
        elif "gt_segmentations/" in name:
            assert (mine / name).read_bytes() == (theirs / name).read_bytes()


@pytest.fixture(scope="module")
def model(root):
    """Trained from our folder, with a second fold that differs, and two scans to predict."""
    plans = json.loads((root / "preprocessed" / ONE / "nnUNetPlans.json").read_text())
    network = plans["configurations"]["3d_fullres"]["architecture"]["arch_kwargs"]
    network["features_per_stage"] = [4] * network["n_stages"]
    thin = root / "preprocessed" / ONE / "Thin.json"
    thin.write_text(json.dumps(plans | {"plans_name": "Thin"}))
    train("1", "3d_fullres", "all", "-p", "Thin", "-tr", "Brief", "-device", "cpu")
    thin.unlink()
    model = root / "results" / ONE / "Brief__Thin__3d_fullres"
    checkpoint = torch.load(model / "fold_all/checkpoint_final.pth", weights_only=False)
    assert np.isfinite(checkpoint["logging"]["train_losses"]).all()
    # Five steps teach it little. Giving each class a feature of its own makes them all appear.
    for name, weights in checkpoint["network_weights"].items():
        if "seg_layers" in name and name.endswith("weight"):
            weights += 3 * torch.eye(*weights.shape[:2]).reshape(weights.shape)
    (model / "fold_0").mkdir()
    torch.save(checkpoint, model / "fold_0/checkpoint_final.pth")
    for name, spacing in (("fine", (1.2, 0.8, 0.8)), ("thick", (3.0, 0.7, 0.7))):
        (image,), _ = studies.case_zyx(9, (14, 38, 36))
        studies.write_image(root / f"new/{name}_0000.nii.gz", image, spacing)
    return model


def assert_same_labels(mine, theirs):
    assert (mine.shape, mine.dtype) == (theirs.shape, theirs.dtype)
    assert len(np.unique(theirs)) > 2
    assert np.mean(mine == theirs) >= 0.9999


@pytest.fixture
def network_device(device):
    """nnU-Net cuts its patches in another thread, on the default stream, and never waits for them.
    So its sliding window is right only on that stream."""
    with torch.cuda.stream(torch.cuda.default_stream()) if device == "cuda" else nullcontext():
        yield device


def prediction_flags(root, device):
    flags = "-i", root / "new", "-d", 1, "-c", "3d_fullres", "-tr", "Brief", "-f", 0, "all"
    return *flags, "-p", "Thin", "-device", device, "--save_probabilities", "-npp", 0, "-nps", 0


def test_predict_names_a_missing_gpu_or_checkpoint(root, model, capsys, monkeypatch, tmp_path):
    flags = *prediction_flags(root, "cpu"), "-o", tmp_path
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for slip, advice in [(("-device", "cuda"), "give -device cpu"), (("-chk", "x"), "-f and -chk")]:
        assert main([*map(str, ("predict", *flags, *slip))]) == 2
        assert advice in capsys.readouterr().err


@pytest.fixture
def float32_network(monkeypatch):
    """On a GPU, nnU-Net runs the network in float16. Its labels then change about as much for a
    difference in the input's last bit as for ours, so they would test PyTorch's rounding."""
    monkeypatch.setattr(torch, "autocast", lambda *arguments, **keywords: nullcontext())
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


@pytest.mark.usefixtures("float32_network")
def test_predict_agrees_on_a_model_trained_from_our_folder(root, model, network_device, tmp_path):
    flags = prediction_flags(root, network_device)
    mine, theirs = tmp_path / "predicted", tmp_path / "predicted_by_stock"
    theirs.mkdir()
    stock("predict", *flags, "-o", theirs)
    ours("predict", *flags, "-o", mine)
    assert files_below(mine) == files_below(theirs)
    for name in ("fine", "thick"):
        images = [SimpleITK.ReadImage(top / f"{name}.nii.gz") for top in (mine, theirs)]
        assert_same_labels(*map(SimpleITK.GetArrayFromImage, images))
        assert_same(
            *({key: one.GetMetaData(key) for key in one.GetMetaDataKeys()} for one in images)
        )
        assert_same(*(pickle.loads((top / f"{name}.pkl").read_bytes()) for top in (mine, theirs)))
        shares = [np.load(top / f"{name}.npz")["probabilities"] for top in (mine, theirs)]
        np.testing.assert_allclose(*shares, rtol=0, atol=0.01, strict=True)


def test_the_same_input_gives_the_same_labels_in_nnunets_own_precision(root, model, network_device):
    theirs, mine = (
        kind(device=torch.device(network_device), allow_tqdm=False)
        for kind in (nnUNetPredictor, Predictor)
    )
    for predictor in (theirs, mine):
        predictor.initialize_from_trained_model_folder(str(model), (0, "all"))
    plans, configuration = theirs.plans_manager, theirs.configuration_manager
    for scan in sorted((root / "new").iterdir()):
        data, _, properties = configuration.preprocessor_class(verbose=False).run_case(
            [str(scan)], None, plans, configuration, theirs.dataset_json
        )
        item = {"data": torch.from_numpy(data), "data_properties": properties, "ofile": None}
        (expected,) = theirs.predict_from_files_sequential([[str(scan)]], None, False, True, None)
        assert len(np.unique(expected)) > 2
        assert_same(mine.predict_from_data_iterator([item]), [expected])


def untrained(kind, root, dataset, configuration_name, device="cpu"):
    """A predictor whose network is one convolution, in two folds."""
    from nnunetv2.utilities.label_handling.label_handling import determine_num_input_channels
    from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

    folder = root / "preprocessed" / dataset
    plans = PlansManager(str(folder / "nnUNetPlans.json"))
    description = json.loads((folder / "dataset.json").read_text())
    configuration = plans.get_configuration(configuration_name)
    inputs = determine_num_input_channels(plans, configuration, description)
    outputs = plans.get_label_manager(description).num_segmentation_heads
    torch.manual_seed(1)
    layer = torch.nn.Conv2d if configuration_name == "2d" else torch.nn.Conv3d
    networks = [layer(inputs, outputs, 3, padding=1) for _ in range(3)]
    folds = [network.state_dict() for network in networks[1:]]
    predictor = kind(device=torch.device(device), allow_tqdm=False)
    predictor.manual_initialization(networks[0], plans, configuration, folds, description, "", (0,))
    predictor.perform_everything_on_device = True  # as on a GPU
    return predictor


@pytest.mark.parametrize(("dataset", "configuration"), [(ONE, "3d_cascade_fullres"), (TWO, "2d")])
def test_a_cascade_and_regions_from_files_and_arrays(root, dataset, configuration, network_device):
    theirs, mine = (
        untrained(kind, root, dataset, configuration, network_device)
        for kind in (nnUNetPredictor, Predictor)
    )
    files = sorted(map(str, (root / "raw" / dataset / "imagesTr").glob("case.2_*")))
    earlier = str(root / "raw" / dataset / "labelsTr") if dataset == ONE else None
    (expected,) = theirs.predict_from_files_sequential([files], None, False, True, earlier)
    (found,) = mine.predict_from_files([files], None, folder_with_segs_from_prev_stage=earlier)
    assert_same_labels(found, expected)

    reader = mine.plans_manager.image_reader_writer_class()
    image, properties = reader.read_images(files)
    seg = earlier and reader.read_seg(f"{earlier}/case.2.nii.gz")[0]
    assert_same(mine.predict_single_npy_array(image, dict(properties), seg), found)
    assert_same(mine.predict_from_list_of_npy_arrays(image, seg, properties, None), [found])


def test_prediction_goes_on_past_a_bad_case(root, tmp_path):
    scans, out = shutil.copytree(root / "raw" / TWO / "imagesTr", tmp_path / "in"), tmp_path / "out"
    (scans / "case.0_0001.mha").unlink()
    predictor = untrained(Predictor, root, TWO, "3d_fullres")
    with pytest.raises(CasesFailedError, match="case.0: the data set has 2 channels") as caught:
        predictor.predict_from_files(str(scans), str(out))
    assert list(pickle.loads(pickle.dumps(caught.value)).failures) == ["case.0"]
    assert [name for name in files_below(out) if ".json" not in name] == [
        "case.1.mha",
        "case.2.mha",
    ]


def test_a_file_without_its_channel_number_is_named(root, tmp_path):
    scans = shutil.copytree(root / "raw" / TWO / "imagesTr", tmp_path / "in")
    shutil.copy(scans / "case.0_0000.mha", scans / "patient7.mha")
    predictor = untrained(Predictor, root, TWO, "3d_fullres")
    with pytest.raises(UsageError, match="patient7.mha.* rename it patient7_0000.mha"):
        predictor.predict_from_files(str(scans), str(tmp_path / "out"))
    (scans / "patient7.mha").rename(scans / "patient7_0000.mha")
    shutil.copy(scans / "case.0_0001.mha", scans / "patient7_0001.mha")
    predictor.predict_from_files(str(scans), str(tmp_path / "out"))
    assert (tmp_path / "out/patient7.mha").read_bytes() == (
        tmp_path / "out/case.0.mha"
    ).read_bytes()


def test_a_channel_of_another_spacing_is_resampled(root, tmp_path):
    image, pet = sorted((root / "raw" / TWO / "imagesTr").glob("case.0_*"))
    files, other = [str(image), str(tmp_path / "pet.mha")], SimpleITK.ReadImage(pet)
    other.SetSpacing([2 * mm for mm in other.GetSpacing()])
    SimpleITK.WriteImage(other, files[1])
    theirs, mine = (untrained(kind, root, TWO, "2d") for kind in (nnUNetPredictor, Predictor))
    with pytest.raises(CasesFailedError, match="has the spacing.* resample it onto that file's"):
        mine.predict_from_files([files], None)
    SimpleITK.WriteImage(SimpleITK.Resample(other, SimpleITK.ReadImage(image)), files[1])
    (expected,) = theirs.predict_from_files_sequential([files], None, False, True, None)
    assert_same_labels(mine.predict_from_files([files], None)[0], expected)


def test_a_cascade_is_given_the_earlier_predictions(root, model, tmp_path, monkeypatch, capsys):
    cascade = untrained(Predictor, root, ONE, "3d_cascade_fullres")
    monkeypatch.setattr(
        Predictor,
        "initialize_from_trained_model_folder",
        lambda self, *_: vars(self).update(vars(cascade)),
    )
    scan = shutil.copy(root / "raw" / ONE / "imagesTr/case.2_0000.nii.gz", tmp_path)
    earlier = str(root / "raw" / ONE / "labelsTr")
    flags = "predict", *prediction_flags(root, "cpu"), "-i", tmp_path, "-o", tmp_path / "out"
    assert main([*map(str, flags)]) == 2
    assert "of 3d_lowres with -prev_stage_predictions" in capsys.readouterr().err
    ours(*flags, "-prev_stage_predictions", earlier)
    theirs = untrained(nnUNetPredictor, root, ONE, "3d_cascade_fullres")
    (expected,) = theirs.predict_from_files_sequential([[scan]], None, False, True, earlier)
    found = SimpleITK.ReadImage(tmp_path / "out/case.2.nii.gz")
    assert_same_labels(SimpleITK.GetArrayFromImage(found), expected)
