"""Arrays of any type and strides on their way in, and arguments that are wrong."""

import gc
import pickle
import weakref

import numpy as np
import pytest
import scans
from numpy.testing import assert_array_equal

import ctpipe
from ctpipe import Volume, stages

AFFINE = scans.AFFINE
LAYOUTS = {
    "packed": lambda a: a,
    "fortran": np.asfortranarray,
    "y fastest": lambda a: a.transpose(0, 2, 1).copy().transpose(0, 2, 1),
    "every other": lambda a: a.repeat(2, axis=2)[:, :, ::2],
    "box": lambda a: np.pad(a, 1)[1:-1, 1:-1, 1:-1],
    "fortran box": lambda a: np.asfortranarray(np.pad(a, 1))[1:-1, 1:-1, 1:-1],
    "backwards": lambda a: a[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "unaligned": lambda a: np.frombuffer(b"-" + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
}


def placed(array, device):
    """With the same strides."""
    if device == "cpu":
        return array
    torch = pytest.importorskip("torch")
    if min(array.strides) < 0 or not array.dtype.isnative or not array.flags.aligned:
        pytest.skip("PyTorch has no such tensors")
    steps = [stride // array.itemsize for stride in array.strides]
    span = 1 + sum(step * (size - 1) for step, size in zip(steps, array.shape, strict=True))
    flat = np.lib.stride_tricks.as_strided(array, (span,), (array.itemsize,))
    return torch.from_numpy(flat.copy()).cuda().as_strided(array.shape, steps)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_type_and_layout_gives_the_same_values(layout, device):
    values = np.random.default_rng(0).integers(0, 128, (5, 70, 67))
    for dtype in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "?"]:
        zyx = LAYOUTS[layout](values.astype(dtype))
        for volume in (
            Volume.from_zyx(placed(zyx, device), AFFINE),
            Volume.from_xyz(placed(zyx.T, device), AFFINE),
        ):
            assert volume.device.startswith(device)
            assert volume.dtype == (dtype if dtype in ("u2", "i2", "i4", "f4") else "u1")
            assert_array_equal(volume.to("cpu").zyx, values.astype(dtype))


@pytest.mark.filterwarnings("ignore::ctpipe.ScanWarning")
@pytest.mark.parametrize(
    ("dtype", "last", "becomes"),
    [
        ("f8", 255, "u1"),
        ("f8", -1024, "i2"),
        ("f8", 40000, "u2"),
        ("f8", 0.5, "f4"),
        ("f8", 0.1, "f4"),
        ("f8", np.nan, "f4"),
        ("f8", -np.inf, "f4"),
        ("i8", -40000, "i4"),
        ("i8", -(2**31), "i4"),
        ("i8", 2**31, "f4"),
        ("u8", 2**63 + 5, "f4"),
        ("u4", 2**32 - 1, "f4"),
        ("i1", -128, "i2"),
    ],
)
def test_wide_types_are_converted_as_files_are(tmp_path, dtype, last, becomes, device):
    xyz = (np.arange(600 * 4 * 3) % 100).astype(dtype).reshape(600, 4, 3)
    xyz[-1, -1, -1] = last
    from_file = ctpipe.load(scans.write(tmp_path / "a.nii", xyz))
    volume = Volume.from_xyz(placed(xyz, device), AFFINE).to("cpu")
    assert volume.dtype == from_file.dtype == becomes
    assert_array_equal(volume.xyz, xyz.astype(becomes))
    assert_array_equal(volume.xyz, from_file.xyz)


def test_lost_digits_are_warned_of_and_excess_is_refused(device):
    xyz = np.zeros((4, 5, 6))
    xyz[1, 2, 3] = xyz[2, 2, 3] = 0.1
    with pytest.warns(ctpipe.ScanWarning, match="float64 to float32 loses digits in 2 ") as caught:
        Volume.from_xyz(placed(xyz, device), AFFINE)
    assert (caught[0].message.code, caught[0].filename) == ("precision_lost", __file__)
    xyz[1, 2, 3] = 1e300
    for array in (xyz, np.asfortranarray(xyz)):
        with pytest.raises(ctpipe.InputError, match=r"\(1, 2, 3\) is 1e\+300, .* too large"):
            Volume.from_xyz(placed(array, device), AFFINE)


def test_float_labels_must_be_whole(device):
    pipeline = ctpipe.Pipeline([], device)
    image, marks = Volume.from_xyz(scans.ct_xyz(), AFFINE), scans.labels_xyz().astype("f4")
    case = pipeline(image, Volume.from_xyz(placed(marks + np.float32(0.001), device), AFFINE))
    assert case.labels.dtype == np.uint8
    assert_array_equal(case.labels.to("cpu").xyz, marks)
    marks[3, 2, 1] = 0.5
    with pytest.raises(ctpipe.InputError, match=r"labels: voxel \(3, 2, 1\) is 0.5, but"):
        pipeline(image, Volume.from_xyz(placed(marks, device), AFFINE))


def test_nan_fails_a_case_unless_the_config_replaces_it(tmp_path, device):
    xyz = scans.ct_xyz().astype("f4")
    xyz[3, 2, 1] = np.nan
    volume = Volume.from_xyz(placed(xyz, device), AFFINE)
    with pytest.raises(ctpipe.InputError, match="image: holds NaN"):
        ctpipe.Pipeline([], device)(volume)
    (tmp_path / "c.yaml").write_text("input: {non_finite: -900}\nstages: [max]")
    with pytest.warns(ctpipe.ScanWarning, match="became -900 in 1 "):
        case = ctpipe.Pipeline(tmp_path / "c.yaml", device)(volume)
    assert_array_equal(case.image.to("cpu").xyz, np.nan_to_num(xyz, nan=-900))


def test_a_packed_array_is_shared_and_kept_alive_but_a_converted_one_is_let_go():
    zyx, wide = np.zeros((3, 4, 5), np.float32), np.zeros((3, 4, 5))
    assert np.shares_memory(Volume.from_xyz(zyx.T, AFFINE).zyx, zyx)
    view, converted = Volume.from_zyx(zyx, AFFINE).zyx, Volume.from_zyx(wide, AFFINE)
    assert np.shares_memory(view, zyx)
    references = weakref.ref(zyx), weakref.ref(wide)
    del zyx, wide
    gc.collect()
    assert [reference() is None for reference in references] == [False, True]
    del view
    gc.collect()
    assert references[0]() is None and converted.shape == (3, 4, 5)


def test_read_only_memory_stays_read_only():
    zyx = np.frombuffer(bytes(range(24)), np.uint8).reshape(2, 3, 4)
    volume = Volume.from_zyx(zyx, AFFINE)
    assert np.shares_memory(volume.zyx, zyx) and not volume.zyx.flags.writeable
    assert_array_equal(pickle.loads(pickle.dumps(volume)).zyx, zyx)
    broadcast = np.broadcast_to(np.arange(4, dtype=np.int16), (2, 3, 4))
    assert_array_equal(Volume.from_zyx(broadcast, AFFINE).zyx, broadcast)


class Impostor:
    def __init__(self, capsule, device=(1, 0)):
        self.__dlpack__ = lambda **_: capsule
        self.__dlpack_device__ = lambda: device


CUBE = np.zeros((2, 3, 4), np.int16)


@pytest.mark.parametrize(
    ("array", "affine", "message"),
    [
        (CUBE[0], AFFINE, r"3 axes \(z, y, x\), not \(3, 4\)"),
        (CUBE[None], AFFINE, r"3 axes \(z, y, x\), not \(1, 2, 3, 4\)"),
        (CUBE[:0], AFFINE, "1 to 1048576 values along each axis"),
        (np.broadcast_to(CUBE[0, 0, 0], (2**20,) * 3), AFFINE, "past the limit"),
        (CUBE.astype(complex), AFFINE, "real numbers"),
        (CUBE.astype(object), AFFINE, "real numbers"),
        (CUBE.astype(np.longdouble), AFFINE, "up to 64 bits"),
        (CUBE.tolist(), AFFINE, "a NumPy array, or a tensor with DLPack, not of type list"),
        (Impostor(None), AFFINE, "an unused DLPack capsule"),
        (Impostor(None, (8, 0)), AFFINE, "on the CPU or a CUDA device"),
        (Impostor(CUBE.astype(complex).__dlpack__()), AFFINE, "not complex numbers"),
        (Impostor(CUBE[0].__dlpack__()), AFFINE, "and it has 2"),
        (CUBE, None, "affine must be an array of real numbers"),
        (CUBE, "RAS", "affine must be an array of real numbers"),
        (CUBE, np.eye(3), r"4x4 matrix .* not of shape \(3, 3\)"),
        (CUBE, AFFINE.T, "last row is 0, 0, 0, 1"),
        (CUBE, np.diag([1, 0, 1, 1]), "singular"),
        (CUBE, np.diag([1, np.nan, 1, 1]), "not finite"),
    ],
)
def test_a_wrong_array_or_affine_is_told_what_was_expected(array, affine, message):
    with pytest.raises(ctpipe.UsageError, match=message):
        Volume.from_zyx(array, affine)


def test_no_constructor_guesses_the_order():
    with pytest.raises(ctpipe.UsageError, match="from_zyx.*from_xyz"):
        Volume(CUBE, AFFINE)


def test_a_missing_gpu_is_a_device_error(scan):
    with pytest.raises(ctpipe.DeviceError):
        ctpipe.load(scan, device="cuda:99")
    with pytest.raises(ctpipe.UsageError, match="'cpu', 'cuda' or 'cuda:N', not 'gpu'"):
        ctpipe.load(scan, device="gpu")


@pytest.mark.filterwarnings("ignore::ctpipe.ScanWarning")
def test_any_value_in_any_place_works_or_raises_our_error(scan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    volume, pipeline = ctpipe.load(scan), ctpipe.Pipeline([stages.reorient()])
    case, scores = pipeline(volume), np.zeros((2, *volume.shape), np.float32)
    places = [
        ctpipe.load,
        volume.to,
        volume.save,
        ctpipe.Pipeline,
        ctpipe.run,
        pipeline,
        case.restore,
        case.world_to_index,
        lambda v: ctpipe.load(scan, v),
        lambda v: Volume.from_xyz(v, AFFINE),
        lambda v: Volume.from_xyz(CUBE, v),
        lambda v: ctpipe.Pipeline([v]),
        lambda v: ctpipe.Pipeline([stages.resample(spacing=v)])(volume),
        lambda v: ctpipe.Pipeline([], threads=v),
        lambda v: ctpipe.Pipeline([], plugins=v),
        lambda v: list(pipeline.map(v)),
        lambda v: list(pipeline.map([volume], v)),
        lambda v: pipeline(volume, channels={"pet": v}),
        lambda v: pipeline(volume, channels={"pet": volume}, align={"pet": v}),
        lambda v: case.index_to_world([0, 0, 0], v),
        *(lambda v, k=k: pipeline(volume, **{k: v}) for k in ("labels", "channels", "align")),
        *(
            lambda v, k=k: case.restore(scores, **{k: v})
            for k in ("order", "as_", "above", "fill", "separate_z", "class_labels")
        ),
    ]
    loop = []
    loop.append(loop)
    values = [None, True, -1, 2**70, 10**400, np.nan, 1j, "", "a\0b", "\ud800", "x" * 5000, b"\xff"]
    values += [[], [None], loop, {}, {1: 2}, {(1,): 2}, object(), CUBE, CUBE[0, 0, 0], volume, case]
    for place in places:
        for value in values:
            try:
                place(value)
            except ctpipe.Error as error:
                assert str(error)
