import pytest
from advice import LABELS, save


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("ct.nii")
    save("seg.nii", LABELS)
