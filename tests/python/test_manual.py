"""The Python in the README and the manual runs as it is written."""

import re
from pathlib import Path

import numpy as np
import pytest
import scans
from numpy.testing import assert_array_equal

torch = pytest.importorskip("torch")
pytest.importorskip("monai")
pytest.importorskip("torchio")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    ("page", "saved"), [("README.md", "seg.nii.gz"), ("docs/python.md", "prediction.nii.gz")]
)
def test_a_page_runs(page, saved, tmp_path, monkeypatch):
    text = (Path(__file__).parents[2] / page).read_text()
    monkeypatch.chdir(tmp_path)
    scans.write(tmp_path / "ct.nii.gz", scans.ct_xyz())
    scans.write(tmp_path / "seg.nii.gz", scans.labels_xyz())
    scans.write(tmp_path / "pet.nii.gz", np.ones((21, 18, 10), "f4"), scans.AFFINE * [2, 2, 2, 1])

    names = {"network": lambda batch: torch.cat([0.5 - batch, batch - 0.5], 1)}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        exec(block, names)

    # This network finds what is brighter than the middle of the lung window.
    voxels, affine = scans.read(tmp_path / saved)
    assert_array_equal(affine, scans.AFFINE)
    assert np.mean(voxels == (scans.ct_xyz() > -600)) > 0.95
