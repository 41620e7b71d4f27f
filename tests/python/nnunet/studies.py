"""Small cases, data sets and plans, and the comparison with nnU-Net's results."""

import json
import multiprocessing.dummy
import pickle
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

RESAMPLER = "resample_data_or_seg_to_shape"
ORGANS = {"background": 0, "a": 1, "b": 2, "c": 3, "absent": 4}
REGIONS = {"background": 0, "whole": [1, 2, 3], "core": [3, 2], "rim": 3, "ignore": 4}
INTENSITIES = {"mean": 61.7, "std": 143.2, "percentile_00_5": -310.5, "percentile_99_5": 402.25}


def need_nnunet():
    pytest.importorskip("nnunetv2")


def stock(command, *flags, **environment):
    """The installed command, in this process and with threads for its pools. Each process that it
    would spawn takes seconds to import PyTorch."""
    (entry,) = metadata.entry_points(group="console_scripts", name=f"nnUNetv2_{command}")
    run = entry.load()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [entry.name, *map(str, flags)])
        patch.setattr(multiprocessing, "get_context", lambda method: multiprocessing.dummy)
        for name, value in environment.items():
            patch.setenv(name, value)
        run()


def case_zyx(seed, shape=(14, 30, 34), channels=1, highest=3):
    """A ball amid zeros, with a hole, a shaft from outside, and labels that spill over its edge."""
    random = np.random.default_rng(seed)
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    is_inside = (x - 0.1) ** 2 + (y + 0.05) ** 2 + z**2 < 0.6
    is_inside &= (x**2 + y**2 + z**2 > 0.04) & ((np.hypot(x - 0.4, y) > 0.1) | (z < 0))
    labels = np.zeros(shape, np.uint8)
    for label in range(1, highest + 1):
        at = random.uniform(-0.5, 0.5, 3)
        labels[(x - at[0]) ** 2 + (y - at[1]) ** 2 + (z - at[2]) ** 2 < 0.17] = label
    ct = 120.0 * labels - 100 + random.normal(0, 90, shape) + 200 * np.sin(5 * x)
    images = [(ct * is_inside).astype(np.int16)]
    for number in range(1, channels):
        is_active = np.roll(is_inside, number, 2)
        images.append((random.gamma(2, 1 + labels) * is_active).astype(np.float32))
    return images, labels


def write_image(path, zyx, spacing_zyx):
    import SimpleITK

    image = SimpleITK.GetImageFromArray(zyx)
    image.SetSpacing(spacing_zyx[::-1])
    image.SetOrigin((-20.5, 31.25, 7)[: zyx.ndim])
    if zyx.ndim == 3:
        image.SetDirection((0.8, 0.6, 0, 0.6, -0.8, 0, 0, 0, 1))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    SimpleITK.WriteImage(image, str(path), True)
    return str(path)


def write_dataset(folder, spacings, shape, channel_names, labels, ending=".nii.gz", **more):
    for number, spacing in enumerate(spacings):
        size = [n + (number * step) % 5 for n, step in zip(shape, (1, 2, 3), strict=True)]
        images, seg = case_zyx(number, size, len(channel_names), 4 if "ignore" in labels else 3)
        for channel, image in enumerate(images):
            write_image(folder / f"imagesTr/case.{number}_{channel:04}{ending}", image, spacing)
        write_image(folder / f"labelsTr/case.{number}{ending}", seg * (number != 1), spacing)
    description = {
        "channel_names": dict(enumerate(channel_names)),
        "labels": labels,
        "numTraining": len(spacings),
        "file_ending": ending,
    }
    (folder / "dataset.json").write_text(json.dumps(description | more))


def plans_for(schemes=("CTNormalization",), transpose=(0, 1, 2), reader="SimpleITKIO", **changes):
    """A PlansManager and its one ConfigurationManager."""
    from nnunetv2.utilities.plans_handling.plans_handler import PlansManager

    configuration = {
        "preprocessor_name": "DefaultPreprocessor",
        "architecture": {},
        "patch_size": [8, 16, 16],
        "spacing": [1.7, 1.1, 0.8],
        "normalization_schemes": list(schemes),
        "use_mask_for_norm": [False] * len(schemes),
    }
    for subject, order in (("data", 3), ("seg", 1), ("probabilities", 1)):
        configuration[f"resampling_fn_{subject}"] = RESAMPLER
        configuration[f"resampling_fn_{subject}_kwargs"] = {
            "is_seg": subject == "seg",
            "order": order,
            "order_z": 0,
            "force_separate_z": None,
            **changes.pop(subject, {}),
        }
    plans = PlansManager(
        {
            "image_reader_writer": reader,
            "label_manager": "LabelManager",
            "transpose_forward": list(transpose),
            "transpose_backward": np.argsort(transpose).tolist(),
            "foreground_intensity_properties_per_channel": dict.fromkeys("012345", INTENSITIES),
            "configurations": {"only": configuration | changes},
        }
    )
    return plans, plans.get_configuration("only")


def assert_same(ours, theirs, tolerance=0.0, where="the top"):
    """Nested values, with their types and the order of their keys."""
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        assert repr(list(ours)) == repr(list(theirs)), where
        for key in theirs:
            assert_same(ours[key], theirs[key], tolerance, f"{where}, {key}")
    elif isinstance(theirs, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, tolerance, where)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, where, strict=True)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=tolerance, abs=0), where
    else:
        assert ours == theirs, where


def assert_same_case(ours, theirs):
    """Each is an image, its labels and their properties."""
    assert (ours[0].shape, ours[0].dtype) == (theirs[0].shape, theirs[0].dtype)
    for mine, expected in zip(ours[0], theirs[0], strict=True):
        assert np.abs(mine - expected).max() <= 2e-5 * np.ptp(expected)
    assert_same(ours[1], theirs[1])
    assert_same(ours[2], theirs[2])


def read_case(stem):
    import blosc2

    arrays = [blosc2.open(f"{stem}{ending}", mode="r") for ending in (".b2nd", "_seg.b2nd")]
    properties = pickle.loads(Path(f"{stem}.pkl").read_bytes())
    layout = [(array.chunks, array.blocks) for array in arrays]
    return arrays[0][...], arrays[1][...], properties | {"layout": layout}


def files_below(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))
