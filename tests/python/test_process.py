"""Life in a Python process: threads, signals, forks and memory."""

import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scans
from numpy.testing import assert_array_equal

import ctpipe
from ctpipe import Pipeline, Volume, stages

CHAIN = [stages.reorient(), stages.resample(spacing=1), stages.window(preset="lung")]
# Work of many minutes, which no test could wait for.
ENDLESS = [stages.resample(size=[256, 256, 128])] + [stages.median(radius=2)] * 200


def test_one_pipeline_serves_many_threads(device):
    pipeline = Pipeline(CHAIN, device, threads=2)
    volumes = [Volume.from_xyz(scans.ct_xyz(seed=seed), scans.AFFINE) for seed in range(8)]
    wanted = [Pipeline(CHAIN)(volume).image.zyx for volume in volumes]
    with ThreadPoolExecutor(4) as threads:
        for number, case in enumerate(threads.map(pipeline, volumes * 10)):
            assert_array_equal(case.image.to("cpu").zyx, wanted[number % 8])


@pytest.mark.parametrize("way", ["call", "map", "run"])
def test_ctrl_c_stops_work_that_has_let_go_of_the_gil(scan, tmp_path, way):
    """The thread that sends the signal could not run if the GIL were held."""
    pipeline, config = Pipeline(ENDLESS), tmp_path / "c.yaml"
    config.write_text(str({"stages": [*ENDLESS, "write_npy"]}))
    work = {
        "call": lambda: pipeline(scan),
        "map": lambda: list(pipeline.map([scan] * 5)),
        "run": lambda: ctpipe.run(config, scan, output=tmp_path / "out", device="cpu"),
    }[way]
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threads, began = threading.active_count(), time.monotonic()
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        work()
    timer.join()
    signal.signal(signal.SIGINT, earlier)
    assert time.monotonic() - began < 30 and threading.active_count() == threads
    with pytest.raises(ctpipe.InputError):  # and not cancelled for good
        pipeline(tmp_path / "missing.nii")


def checksum(pipeline, path, held, queue):
    queue.put((float(pipeline(path).image.zyx.sum()), int(ctpipe.load(path).zyx.sum()), held))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_used_pipeline_works_in_a_child_while_a_thread_is_using_it(scan, method):
    pipeline, stop = Pipeline(CHAIN, threads=2), threading.Event()
    case = pipeline(scan)

    def keep_busy():
        while not stop.is_set():
            pipeline(ctpipe.load(scan))

    context = multiprocessing.get_context(method)
    with ThreadPoolExecutor(1) as threads:
        busy = threads.submit(keep_busy)
        try:
            for _ in range(10 if method == "fork" else 1):
                queue = context.Queue()
                child = context.Process(target=checksum, args=(pipeline, scan, case, queue))
                child.start()
                *sums, returned = queue.get(timeout=60)
                child.join()
                assert sums == [case.image.zyx.sum(), scans.ct_xyz().sum()] and child.exitcode == 0
                assert_array_equal(returned.image, case.image)
        finally:
            stop.set()
    busy.result()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def test_a_thousand_calls_leave_memory_flat(scan, labels, tmp_path, device):
    """The smallest of these volumes, leaked each time, would come to 24 MB."""
    pipeline, wide = Pipeline(CHAIN, device), scans.ct_xyz().astype(np.float64)
    free_on_device = pytest.importorskip("torch").cuda.mem_get_info if device == "cuda" else None

    def call(number):
        image = ctpipe.load(scan, device) if number % 2 else Volume.from_xyz(wide, scans.AFFINE)
        case = pipeline(image, labels)
        case.image.__dlpack__()
        np.from_dlpack(case.restore(case.labels).to("cpu"))
        if number % 10 == 0:
            Pipeline(CHAIN, device)(scan)
            with pytest.raises(ctpipe.InputError):
                pipeline(scan, tmp_path / "missing.nii")

    for number in range(100):
        call(number)
    resident, files = resident_bytes(), len(os.listdir("/proc/self/fd"))
    free = free_on_device()[0] if free_on_device else 0
    for number in range(1000):
        call(number)
    assert resident_bytes() - resident < 2 << 20
    assert len(os.listdir("/proc/self/fd")) == files
    assert not free_on_device or free - free_on_device()[0] < 2 << 20
