import os
from collections.abc import Iterator
from pathlib import Path

import pytest
import scans

import ctpipe


@pytest.fixture(scope="session")
def scan(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return scans.write(tmp_path_factory.mktemp("scan") / "ct.nii.gz", scans.ct_xyz())


@pytest.fixture(scope="session")
def labels(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return scans.write(tmp_path_factory.mktemp("labels") / "seg.nii.gz", scans.labels_xyz())


@pytest.fixture(scope="session")
def command() -> str:
    return os.environ.get("CTPIPE", "ctpipe")


@pytest.fixture
def gpu() -> Iterator[None]:
    """Runs the test with a stream other than the default as PyTorch's current one."""
    torch = pytest.importorskip("torch")
    if "cuda" not in ctpipe.features or not torch.cuda.is_available():
        pytest.skip("no GPU")
    with torch.cuda.stream(torch.cuda.Stream()):
        yield
    torch.cuda.synchronize()


@pytest.fixture(params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param
