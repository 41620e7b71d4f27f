"""Beside PyTorch: tensors on either device, streams, and DataLoader workers."""

import gc

import numpy as np
import pytest
import scans
from numpy.testing import assert_array_equal

import ctpipe
from ctpipe import Pipeline, Volume, stages

torch = pytest.importorskip("torch")

CHAIN = [stages.reorient(), stages.resample(spacing=1), stages.window(preset="lung")]


def hold_up_the_stream():
    """Queues about a tenth of a second of work, so that what is queued next is late."""
    torch.cuda._sleep(200_000_000)


def test_tensors_share_memory_both_ways_and_outlive_their_case(scan, device):
    case = Pipeline(CHAIN, torch.device(device))(scan)
    zyx, xyz = torch.from_dlpack(case.image), torch.from_dlpack(case.image.xyz)
    assert zyx.device.type == device and zyx.is_contiguous()
    assert xyz.data_ptr() == zyx.data_ptr() and torch.equal(xyz.permute(2, 1, 0), zyx)
    for volume in (Volume.from_zyx(zyx, scans.AFFINE), Volume.from_xyz(xyz, scans.AFFINE)):
        assert torch.from_dlpack(volume).data_ptr() == zyx.data_ptr()
    del case, volume, xyz
    gc.collect()
    Pipeline([stages.resample(spacing=1)], device)(scan)
    assert_array_equal(zyx.cpu(), Pipeline(CHAIN)(scan).image.zyx)


def test_gradients_are_detached_and_bfloat16_is_taken(scan, device):
    case = Pipeline(CHAIN, device)(scan)
    scores = torch.randn(3, *case.image.shape, device=device, requires_grad=True).bfloat16()
    assert_array_equal(case.restore(scores).to("cpu"), case.restore(scores.float().cpu()))
    volume = Volume.from_zyx(scores[1], torch.tensor(scans.AFFINE, device=device))
    assert_array_equal(volume.to("cpu"), scores[1].detach().float().cpu())
    last = scores[None].contiguous(memory_format=torch.channels_last_3d)[0]
    assert_array_equal(case.restore(last).to("cpu"), case.restore(scores).to("cpu"))


def test_a_tensor_that_starts_between_vectors_is_read_right(device):
    flat = torch.from_numpy(np.append(np.int16(0), scans.ct_xyz().T.ravel())).to(device)
    volume = Volume.from_zyx(flat[1:].view(scans.SIZE[::-1]), scans.AFFINE)
    image = Pipeline([stages.rescale(scale=2)], device)(volume).image
    assert_array_equal(image.to("cpu").xyz, 2 * scans.ct_xyz())


def test_tensors_that_cannot_be_read_are_refused():
    cube = torch.ones(2, 3, 4)
    for tensor in (cube.to("meta"), cube.to_sparse(), cube.cfloat(), cube.to(torch.float8_e5m2)):
        with pytest.raises(ctpipe.UsageError, match="must"):
            Volume.from_zyx(tensor, scans.AFFINE)


class Scans(torch.utils.data.Dataset):
    def __init__(self, pipeline, paths):
        self.pipeline, self.paths = pipeline, paths

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return torch.from_dlpack(self.pipeline(self.paths[index]).image)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_dataloader_workers(tmp_path, method):
    paths = [scans.write(tmp_path / f"{n}.nii.gz", scans.ct_xyz(seed=n)) for n in range(6)]
    data = Scans(Pipeline(CHAIN), paths)
    wanted = torch.stack([data[index] for index in range(6)])
    loader = torch.utils.data.DataLoader(
        data, batch_size=2, num_workers=2, multiprocessing_context=method, timeout=120
    )
    assert torch.equal(torch.cat(list(loader)), wanted)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_cuda_in_a_forked_worker_is_an_error_that_says_why(scan, gpu):
    data = Scans(Pipeline(CHAIN, "cuda"), [scan])
    data[0]
    loader = torch.utils.data.DataLoader(data, num_workers=1, multiprocessing_context="fork")
    with pytest.raises(ctpipe.DeviceError, match="fork"):
        list(loader)


def test_numpy_is_told_how_to_get_a_gpus_volume(scan, gpu):
    with pytest.raises(ctpipe.UsageError, match=r'\.to\("cpu"\)'):
        np.asarray(ctpipe.load(scan, "cuda"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_what_the_callers_stream_has_queued_is_waited_for(scan, gpu, dtype):
    pipeline, wanted = Pipeline(CHAIN, "cuda"), Pipeline(CHAIN)(scan)
    filled = torch.from_numpy(scans.ct_xyz().T.copy()).to("cuda", dtype)
    scores = torch.randn(3, *wanted.image.shape, device="cuda")
    for _ in range(2):  # the first time, loading kernels may wait for the whole device
        late, late_scores = torch.zeros_like(filled), torch.zeros_like(scores)
        hold_up_the_stream()
        late.copy_(filled)
        case = pipeline(Volume.from_zyx(late, scans.AFFINE))
        hold_up_the_stream()
        late_scores.copy_(scores)
        restored = case.restore(late_scores)
        assert_array_equal(case.image.to("cpu"), wanted.image)
        assert_array_equal(restored.to("cpu"), wanted.restore(scores.cpu()))


@pytest.mark.parametrize("owner", ["torch", "ctpipe"])
def test_a_later_write_to_shared_memory_is_waited_for(scan, gpu, owner):
    pipeline, volume = Pipeline(["max"], "cuda"), ctpipe.load(scan, "cuda")
    tensor = torch.from_dlpack(volume)
    if owner == "torch":
        tensor = tensor.clone()
        volume = Volume.from_zyx(tensor, scans.AFFINE)
    for peak in (1000, 2000, 3000):
        hold_up_the_stream()
        tensor[0, 0].fill_(peak)
        case = pipeline(volume) if peak < 3000 else next(pipeline.map([volume]))
        assert case.results[0]["max"] == peak


def test_memory_is_not_reused_while_a_stream_still_has_to_read_it(scan, gpu):
    pipeline = Pipeline(CHAIN, "cuda")
    other = Volume.from_xyz(scans.ct_xyz(seed=1), scans.AFFINE)
    for _ in range(2):
        tensor = torch.from_dlpack(pipeline(scan).image)
        with torch.cuda.stream(torch.cuda.Stream()):
            hold_up_the_stream()
            copy = tensor.clone()
        del tensor
        others = [pipeline(other) for _ in range(4)]
        torch.cuda.synchronize()
        assert_array_equal(copy.cpu(), Pipeline(CHAIN)(scan).image)
        del others


def test_cupy_takes_and_gives_volumes(scan, gpu):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        backwards = (cupy.from_dlpack(ctpipe.load(scan, "cuda")) + 1)[::-1, :, ::-1]
        volume = Volume.from_zyx(backwards, scans.AFFINE)
    assert_array_equal(volume.to("cpu").xyz, scans.ct_xyz()[::-1, :, ::-1] + 1)
