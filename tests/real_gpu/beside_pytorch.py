"""The library on a real GPU, in a process that also uses PyTorch.

Usage: python3 beside_pytorch.py build/libctpipe.so

Exits with 77 (skipped) without PyTorch, a GPU or a build with CUDA.
"""

import ctypes
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_double, c_int, c_int64, c_uint64, c_void_p
from typing import Any, NoReturn

SKIPPED = 77
INT16, FLOAT32, ERROR_DEVICE = 2, 5, 6  # from ctpipe/types.h
RELEASE_THRESHOLD, RESERVED_MEM_HIGH = 4, 6  # CUmemPool_attribute
SIDE = 64
VALUES = [index % 2001 - 1000 for index in range(SIDE**3)]


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", ctypes.c_char * 2044)]


class Volume(ctypes.Structure):
    _fields_ = [
        ("size", c_int64 * 3),
        ("spacing", c_double * 3),
        ("affine", c_double * 12),
        ("space_code", ctypes.c_int32),
        ("end_of_grid", ctypes.c_int32),  # padding
        ("type", c_int),
        ("voxels", c_void_p),
    ]


class LibraryError(Exception):
    pass


class Pipeline:
    """A context and a pipeline that halves a scan, with one scan on disk to run on."""

    def __init__(self, library: ctypes.CDLL, device: str) -> None:
        self.library = library
        self.folder = tempfile.TemporaryDirectory()
        self.context, self.pipeline = c_void_p(), c_void_p()
        self.call("context_new", byref(self.context))
        scan = os.fsencode(f"{self.folder.name}/scan.nii.gz")
        self.call("write_phantom", self.context, (c_int64 * 3)(SIDE, SIDE, SIDE), scan, None)
        output = os.fsencode(f"{self.folder.name}/out")
        for name, value in (b"device", device.encode()), (b"input", scan), (b"output", output):
            self.call("context_set", self.context, name, value)
        stages = b"stages: [{rescale: {scale: 0.5}}, write_npy]"
        self.call("pipeline_parse", self.context, stages, byref(self.pipeline))

    def call(self, name: str, *arguments: Any) -> None:
        error = Error()
        status = getattr(self.library, f"ctpipe_{name}")(*arguments, byref(error))
        if status != 0:
            raise LibraryError(status, error.message.decode())

    def apply(self) -> None:
        voxels = (ctypes.c_int16 * len(VALUES))(*VALUES)
        affine = (2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0)
        scan = Volume((SIDE,) * 3, (2,) * 3, affine, 1, 0, INT16, ctypes.addressof(voxels))
        result = c_void_p()
        self.call("pipeline_apply", self.pipeline, byref(scan), None, byref(result))
        image = self.library.ctpipe_result_volume(result, 0).contents
        assert image.type == FLOAT32
        halved = (ctypes.c_float * len(VALUES)).from_address(image.voxels)
        assert list(halved) == [value / 2 for value in VALUES]
        self.library.ctpipe_result_free(result)

    def run(self) -> None:
        totals = (c_int64 * 3)()
        self.call("pipeline_run", self.pipeline, totals)
        assert list(totals) == [1, 0, 0], list(totals)

    def free(self) -> None:
        self.library.ctpipe_pipeline_free(self.pipeline)
        self.library.ctpipe_context_free(self.context)


class Driver:
    """CUDA's driver, which sees what PyTorch's runtime and the library's have in common."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")

    def call(self, name: str, *arguments: Any) -> None:
        status = getattr(self.library, name)(*arguments)
        assert status == 0, f"{name} gave {status}"

    def get(self, kind: Any, name: str, *arguments: Any) -> Any:
        value = kind()
        self.call(name, byref(value), *arguments)
        return value

    def context(self) -> int | None:
        return self.get(c_void_p, "cuCtxGetCurrent").value

    def pool_attribute(self, pool: c_void_p, attribute: int) -> int:
        value = c_uint64()
        self.call("cuMemPoolGetAttribute", pool, attribute, byref(value))
        return value.value


def use_and_watch(library: ctypes.CDLL, current: Callable[[], object]) -> None:
    """Every call, and the freeing, must leave what `current` returns as it was."""
    before = current()
    pipeline = Pipeline(library, "cuda:0")
    for step in pipeline.apply, pipeline.run, pipeline.apply, pipeline.free:
        step()
        assert current() == before, f"{step.__name__} changed {before} to {current()}"


def check_child(library: ctypes.CDLL, inherited: Pipeline) -> None:
    """A forked child is refused the GPU in plain words, frees what it has, and works on the CPU."""
    child = os.fork()
    if child != 0:
        assert os.waitpid(child, 0)[1] == 0, "the forked child failed, crashed or hung"
        return
    signal.alarm(60)
    status = 1
    try:
        for pipeline in inherited, Pipeline(library, "cuda"):
            try:
                pipeline.apply()
                raise AssertionError("the child was not refused")
            except LibraryError as refusal:
                code, message = refusal.args
                print("  the child was told:", message, flush=True)
                assert code == ERROR_DEVICE and "forked" in message and "spawn" in message
            pipeline.free()
        Pipeline(library, "cpu").apply()
        status = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(status)


def skip(reason: str) -> NoReturn:
    print("skipped:", reason)
    sys.exit(SKIPPED)


def main() -> None:
    library = ctypes.CDLL(os.path.abspath(sys.argv[1]))
    library.ctpipe_features.restype = ctypes.c_char_p
    library.ctpipe_result_volume.restype = ctypes.POINTER(Volume)
    if b"cuda" not in library.ctpipe_features():
        skip("this build has no CUDA")
    try:
        import torch
    except ImportError:
        skip("PyTorch is not installed")
    if not torch.cuda.is_available():
        skip("PyTorch finds no GPU")

    torch.cuda.set_device(torch.cuda.device_count() - 1)
    tensor = torch.arange(1000, device="cuda")
    driver = Driver()
    device = driver.get(c_int, "cuDeviceGet", 0)
    pool = driver.get(c_void_p, "cuDeviceGetDefaultMemPool", device)
    driver.call("cuMemPoolSetAttribute", pool, RELEASE_THRESHOLD, byref(c_uint64(64 << 20)))
    watched = RELEASE_THRESHOLD, RESERVED_MEM_HIGH
    pool_before = [driver.pool_attribute(pool, attribute) for attribute in watched]

    print("a fork after only PyTorch has used CUDA", flush=True)
    pipeline = Pipeline(library, "cuda")
    check_child(library, pipeline)

    print("PyTorch's current device", flush=True)
    use_and_watch(library, lambda: (torch.cuda.current_device(), driver.context()))

    # With one GPU, these two are what can tell a restored device from one that was left selected.
    print("a thread that has no device, and one with a context of its own", flush=True)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(driver.context).result() is None
        thread.submit(use_and_watch, library, driver.context).result()
        own = thread.submit(driver.get, c_void_p, "cuCtxCreate_v2", 0, device).result()
        assert thread.submit(driver.context).result() == own.value
        thread.submit(use_and_watch, library, driver.context).result()
        thread.submit(driver.call, "cuCtxDestroy_v2", own).result()

    print("a fork after the library has used CUDA", flush=True)
    pipeline.apply()
    check_child(library, pipeline)
    pipeline.apply()

    print("the default memory pool, and PyTorch's tensor", flush=True)
    assert [driver.pool_attribute(pool, attribute) for attribute in watched] == pool_before
    pipeline.free()
    assert int(tensor.sum()) == 499500
    print("passed")


if __name__ == "__main__":
    main()
