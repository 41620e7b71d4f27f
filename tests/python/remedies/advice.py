"""A small scan, every way to have ctpipe read it, and the check of what comes out.

The tests in this folder provoke a message, do what it says, and check the result. They work in the
current folder, which the fixture `project` makes a new one.
"""

import csv
import json
import re
import shlex
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import exports
import numpy as np
import pytest
import scans

import ctpipe

SIZE = (exports.COLUMNS, exports.ROWS, 6)
SPACING = (exports.COLUMN_MM, exports.ROW_MM, 2.5)
AFFINE = np.array([[-0.75, 0, 0, 20], [0, -1.25, 0, -30], [0, 0, 2.5, 7], [0, 0, 0, 1]])
IMAGE = scans.ct_xyz(SIZE)
LABELS = np.zeros(SIZE, np.uint8)
LABELS[3:9, 3:7, 1:4], LABELS[11:16, 8:12, 1:4] = 1, 2
SERIES = exports.Series()

needs_dicom = pytest.mark.skipif("dicom" not in ctpipe.features, reason="built without DICOM")


def place(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(path)


def put(path, content):
    place(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save(path, xyz=IMAGE, affine=AFFINE):
    scans.write(place(path), xyz, affine)
    return path


def moved(mm, affine=AFFINE):
    return affine + np.outer([1, 0, 0, 0], [0, 0, 0, mm])


def export_slice(path, z, series=SERIES, **tags):
    pixels = (IMAGE[:, :, z].T + 1024).astype(np.uint16)
    file = series.slice(z, pixels, **{"RescaleSlope": 1, "RescaleIntercept": -1024} | tags)
    return exports.save(file, Path(path))


def export(folder, series=SERIES, prefix="", **tags):
    for z in range(SIZE[2]):
        export_slice(f"{folder}/{prefix}{z}.dcm", z, series, **tags)
    return folder


def assert_says(said, advice):
    assert advice in said, said


def assert_file(path, xyz=IMAGE, affine=AFFINE):
    voxels, its_affine = scans.read(path)
    np.testing.assert_array_equal(voxels, xyz)
    np.testing.assert_allclose(its_affine, affine, atol=1e-4)


def command(line):
    done = exports.ctpipe(".", *shlex.split(line))
    done.said = done.stderr + done.stdout
    return done


def advises(line, advice):
    done = command(line)
    assert_says(done.said, advice)
    return done


def works(line):
    done = command(line)
    assert done.returncode == 0, done.said
    return done


# ---- Entrances ----


@dataclass
class Given:
    """What a user has. Those with a config have `keys` in its input."""

    image: str = "ct.nii"
    labels: str | dict | None = None
    keys: dict = field(default_factory=dict)
    stages: list = field(default_factory=list)

    @property
    def subject(self):
        return self.labels or self.image

    @property
    def volume(self):
        return "labels" if self.labels else "image"

    def config(self, labels=None):
        files = {"image": self.image, "labels": self.labels or labels}
        writer = {"write_nifti": {"path": "{case}.nii", "volume": self.volume}}
        config = {
            "input": {key: value for key, value in files.items() if value} | self.keys,
            "output": "out",
            "stages": [*self.stages, writer],
        }
        return put("config.yaml", json.dumps(config, ensure_ascii=False))


# An entrance gives what was said, and a function that checks its result against the right voxels.


def by_command(line, check):
    done = command(line)

    def check_all(right):
        assert done.returncode == 0, done.said
        check(done.stdout, right)

    return done.said, check_all


def by_call(call):
    volume, said = None, ""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            volume = call()
        except ctpipe.Error as error:
            said = str(error)

    def check(right):
        assert volume is not None, said
        np.testing.assert_array_equal(volume.xyz, right)
        np.testing.assert_allclose(volume.affine, AFFINE, atol=1e-4)

    return "\n".join([*(str(each.message) for each in caught), said]), check


def run(given):
    def check(_, right):
        with open("out/summary.csv") as table:
            (case,) = (row["case"] for row in csv.DictReader(table) if row["status"] == "ok")
        assert_file(f"out/{case}.nii", right)

    return by_command(f"run {given.config()} --device cpu", check)


def convert(given):
    stages = shlex.join(json.dumps(stage) for stage in given.stages)
    labels = f"--labels {given.labels} --volume labels" if given.labels else ""
    line = f"convert {given.image} converted.nii --force {labels} {stages}"
    return by_command(line, lambda _, right: assert_file("converted.nii", right))


def info(given):
    def check(out, right):
        facts = json.loads(out)
        assert (tuple(facts["size"]), tuple(facts["spacing"])) == (SIZE, SPACING)
        assert facts["mean"] == pytest.approx(right.mean())

    return by_command(f"info --json {given.subject}", check)


def compare(given):
    other = "seg.nii --labels" if given.labels else "ct.nii"
    return by_command(f"compare {given.subject} {other}", lambda *_: None)


def check_listing(out, _):
    (row,) = (row for row in csv.DictReader(out.splitlines()) if "ok" in row.values())
    assert [float(row[key]) for key in row if re.search("(size|spacing)_", key)] == [
        *SIZE,
        *SPACING,
    ]


def listing(given):
    said, check = by_command(f"list {given.image}", check_listing)
    return said.replace('""', '"'), check


def listing_by_config(given):
    return by_command(f"list --config {given.config()}", check_listing)


def fingerprint(given):
    def check(out, right):
        image, labels = (IMAGE, right) if given.labels else (right, LABELS)
        found = json.loads(out)
        assert tuple(found["spacing"]["median"]) == SPACING
        assert found["foreground"]["mean"] == pytest.approx(image[labels > 0].mean(), 1e-5)

    return by_command(f"fingerprint -q {given.config(labels='seg.nii')}", check)


def restore(given):
    if not Path("prepared").exists():
        put("plain.yaml", "stages: [write_nifti]")
        works("run plain.yaml ct.nii -o prepared --device cpu")
    line = f"restore prepared/records/ct.json {given.subject} --as {given.volume} -o restored.nii"
    return by_command(line, lambda _, right: assert_file("restored.nii", right))


def load(given):
    return by_call(lambda: ctpipe.load(given.subject))


def pipeline(given, stages=None):
    def call():
        case = ctpipe.Pipeline(stages or given.stages)(given.image, given.labels)
        return getattr(case, given.volume)

    return by_call(call)


def pipeline_by_config(given):
    return pipeline(given, given.config())


WITH_CONFIG = [run, fingerprint, pipeline_by_config]
WITHOUT_CONFIG = [convert, info, compare, load, pipeline]
CONFIG_KEYS = re.compile(r"input\.\w+|the input's|'input'|'segments'|uneven:|align:|labels: \{")


def follow(entrances, given, advice, mend, right=None):
    """Each entrance must give the advice, and the right voxels once `mend` has followed it. That
    may return what the user has then, as a Given or as the subject's new path."""
    for entrance in entrances:
        said, _ = entrance(given)
        assert_says(f"{entrance.__name__}: {said}", advice)
        if entrance not in (*WITH_CONFIG, listing_by_config) and CONFIG_KEYS.search(said):
            assert "for `ctpipe run`" in said, "a key is advised to someone without a config"
    mended = mend()
    if isinstance(mended, str):
        mended = Given(**vars(given) | {given.volume: mended})
    if isinstance(mended, Given):
        given = mended
    for entrance in entrances:
        # A key is for those with a config. The others were sent to `ctpipe run`.
        is_sent = given.keys and entrance not in (*WITH_CONFIG, listing_by_config)
        said, check = (run if is_sent else entrance)(given)
        assert advice not in said, said
        check((LABELS if given.labels else IMAGE) if right is None else right)
