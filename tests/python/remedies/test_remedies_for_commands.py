"""Messages about a command's arguments, a manifest and an output folder."""

import gzip
import os
import shutil
from pathlib import Path

import exports
import nibabel
import numpy as np
import pydicom
import pytest
import scans
from advice import (
    AFFINE,
    IMAGE,
    LABELS,
    SERIES,
    advises,
    assert_file,
    assert_says,
    export,
    moved,
    needs_dicom,
    put,
    save,
    works,
)

RUN = "run config.yaml --device cpu -o out"
PRIVATE = "private: true\ninput: {manifest: m.csv%s}\nstages: [write_nifti%s]"
CT = {"out/ct.nii.gz": IMAGE}


@pytest.fixture(autouse=True)
def plain_config(project):
    put("config.yaml", "stages: [write_nifti]")
    put("m.csv", "case,image\nct,ct.nii\n")


class Story:
    """Steps are commands, or files to write as (path, content), or functions. The last step before
    the advice gives it, and the last one after it does not. `results` has each file's voxels, or is
    a part of what that step prints."""

    def __init__(self, before, advice, after, results):
        self.advice, self.results = advice, results
        self.before, self.after = ([s] if isinstance(s, str) else s for s in (before, after))

    @staticmethod
    def take(steps):
        for step in steps:
            if isinstance(step, str):
                done = works(step)
            elif isinstance(step, tuple):
                (save if isinstance(step[1], np.ndarray) else put)(*step)
            else:
                step()
        return done if steps and isinstance(steps[-1], str) else None

    def check(self):
        self.take(self.before[:-1])
        advises(self.before[-1], self.advice)
        done = self.take(self.after)
        assert self.advice not in done.said
        if isinstance(self.results, str):
            assert self.results in done.said
            return
        for path, right in self.results.items():
            if path.endswith(".dcm"):
                assert_segmentation(path, right)
            else:
                assert_file(path, right)


def assert_segmentation(path, right):
    file, labels = pydicom.dcmread(path), np.zeros_like(right)
    assert file.ReferencedSeriesSequence[0].SeriesInstanceUID == SERIES.series_uid
    for frame, groups in zip(file.pixel_array, file.PerFrameFunctionalGroupsSequence, strict=True):
        z = round((groups.PlanePositionSequence[0].ImagePositionPatient[2] - 7) / 2.5)
        labels[:, :, z][frame.T > 0] = groups.SegmentIdentificationSequence[
            0
        ].ReferencedSegmentNumber
    np.testing.assert_array_equal(labels, right)


def stories(*rows):
    return pytest.mark.parametrize("story", [Story(*row) for row in rows], ids=lambda s: s.advice)


def config(text):
    return "config.yaml", text


def of_input(text, stages="write_nifti"):
    return config(f"input: {text}\nstages: [{stages}]")


def writing(path):
    return config(f"stages: [write_nifti: {{path: '{path}'}}]")


ROW = "23,17,6,0.75,1.25,2.5,ok"
MEAN = f'"mean": {IMAGE[LABELS > 0].mean():.2f}'[:-1]
FINGERPRINT = "fingerprint config.yaml ct.nii --labels seg.nii"
NEEDS_LABELS = config("stages: [write_nifti: {volume: labels, path: a.nii}]")
COLOUR = np.full((*IMAGE.shape, 3), 7, "u1").view([(name, "u1") for name in "RGB"])[..., 0]
MANY = np.arange(41**3, dtype=np.int32).reshape(41, 41, 41)


@stories(
    ("run ct.nii config.yaml", "name the YAML config first", f"{RUN} ct.nii", CT),
    (RUN, "or name the scans after it", f"{RUN} ct.nii", CT),
    ("run config.yaml ct.nii", "or give -o DIR", f"{RUN} ct.nii", CT),
    (f"{RUN} ct.nii gone", "--allow-empty accepts that", f"{RUN} ct.nii gone --allow-empty", CT),
    ("list ct.nii gone", "--allow-empty accepts that", "list ct.nii gone --allow-empty", ROW),
    (f"{FINGERPRINT} gone", "--allow-empty accepts", f"{FINGERPRINT} gone --allow-empty", MEAN),
    ("list", "name the scans to list", "list ct.nii", ROW),
    ("list", "or a config with --config", [of_input("ct.nii"), "list --config config.yaml"], ROW),
    (
        "list m.csv",
        "input: {manifest: FILE}",
        [of_input("{manifest: m.csv}"), "list --config config.yaml"],
        ROW,
    ),
    (
        [NEEDS_LABELS, f"{RUN} ct.nii"],
        "or --labels",
        f"{RUN} ct.nii --labels seg.nii",
        {"out/a.nii": LABELS},
    ),
    (f"{RUN} ct.nii --memory 1M", "; raise that", f"{RUN} ct.nii --memory 1G", CT),
    (f"{RUN} ct.nii --memory lots", "a size such as 800M", f"{RUN} ct.nii --memory 800M", CT),
    (f"{RUN} ct.nii --shard 1/1", "I from 0 to N-1", f"{RUN} ct.nii --shard 0/1", CT),
    (f"{RUN} ct.nii --fast", "see ctpipe run --help", "run --help", "--device"),
    ("run isotropik", "the recipes are head_untilt", "run head_untilt ct.nii -o out", "1 done"),
    ([config("stages: [zzz]"), RUN], "'ctpipe stages' lists them all", "stages", "write_nifti"),
    ("stages --markdown --schema", "either --markdown or --schema", "stages --schema", "$schema"),
    (f"{RUN}.nii ct.nii", "use `ctpipe convert IN OUT", "convert ct.nii a.nii", {"a.nii": IMAGE}),
    (
        "run config.yaml ct.nii -o seg.nii",
        "for one file, use `ctpipe convert",
        "convert ct.nii seg.nii --force",
        {"seg.nii": IMAGE},
    ),
    (
        "convert ct.nii seg.nii",
        "--force replaces it",
        "convert ct.nii seg.nii --force",
        {"seg.nii": IMAGE},
    ),
    ("convert ct.nii ct.nii", "an input; choose another", "convert ct.nii a.nii", {"a.nii": IMAGE}),
    (
        [("b.nii/x", ""), "convert ct.nii b.nii"],
        "a folder; choose another name",
        "convert ct.nii a.nii",
        {"a.nii": IMAGE},
    ),
    (
        "convert ct.nii a.nii 'threshold: {min: 0}'",
        "add --volume mask",
        "convert ct.nii a.nii 'threshold: {min: 0}' --volume mask",
        {"a.nii": IMAGE >= 0},
    ),
    ("convert ct.nii a.img", "must end in .nii.gz", "convert ct.nii a.nii.gz", {"a.nii.gz": IMAGE}),
    (
        "convert ct.nii a.nii clip: {min: 0}",
        'as in "clip: {...}"',
        'convert ct.nii a.nii "clip: {min: 0}"',
        {"a.nii": np.maximum(IMAGE, 0)},
    ),
    (
        "convert ct.nii a.nii write_nifti",
        "leave that stage out",
        "convert ct.nii a.nii",
        {"a.nii": IMAGE},
    ),
    (
        "convert ct.nii a.nii --volume mask",
        "add one, such as threshold",
        "convert ct.nii a.nii --volume mask 'threshold: {min: 0}'",
        {"a.nii": IMAGE >= 0},
    ),
    (
        f"{FINGERPRINT} --write-config m.csv",
        "--force replaces it",
        [f"{FINGERPRINT} --write-config m.csv --force", "list --config m.csv"],
        ROW,
    ),
    (
        [("many.nii", MANY), "compare many.nii many.nii --min-dice 0.9"],
        "compare it without --labels and --min-dice",
        "compare many.nii many.nii",
        "same",
    ),
    (
        [("a/ct.nii", IMAGE), ("b/ct.nii", IMAGE), lambda: os.symlink(".", "a/up"), "compare a b"],
        "remove any link that leads to a folder above it",
        [lambda: os.unlink("a/up"), "compare a b"],
        "1 file: 1 same",
    ),
    (
        [
            lambda: nibabel.save(nibabel.Nifti1Image(COLOUR, AFFINE), "rgb.nii"),
            of_input("{image: ct.nii, labels: seg.nii, channels: {rgb: rgb.nii}}"),
            "fingerprint config.yaml",
        ],
        "put grayscale: {channel: all} first",
        [
            of_input(
                "{image: ct.nii, channels: {rgb: rgb.nii}}",
                "grayscale: {channel: all}, write_nifti: {channel: all, path: '{channel}.nii'}",
            ),
            RUN,
            of_input("{image: ct.nii, labels: seg.nii, channels: {rgb: out/rgb.nii}}"),
            "fingerprint config.yaml",
        ],
        '"mean": 7,',
    ),
    (
        "phantom a.nrrd",
        "must end in .nii or .nii.gz",
        ["phantom a.nii --size 8,9,4", "info a.nii"],
        "8 x 9 x 4",
    ),
    (
        "phantom a.nii --labels a.nii",
        "the labels need a file of their own",
        ["phantom a.nii --labels b.nii --size 8,9,4", "info b.nii"],
        "uint8",
    ),
)
def test_arguments(story):
    story.check()


def manifest(text):
    return [("m.csv", text), of_input("{manifest: m.csv}"), RUN]


def private(keys="", parameters=""):
    return config(PRIVATE % (keys, parameters))


def zipped():
    shutil.make_archive("in/more", "zip", ".", "seg.nii")


@stories(
    (
        manifest("image,channel:pet\nct.nii,\n"),
        "fill it in or remove the row",
        manifest("image,channel:pet\nct.nii,seg.nii\n"),
        CT,
    ),
    (
        manifest('case,image\n"ct,ct.nii\nb",x\n'),
        "closing quote missing?",
        manifest('case,image\n"ct",ct.nii\n'),
        CT,
    ),
    (
        manifest("image,image:spacing\nct.nii,0;75\n"),
        "with decimal points, as in 0.8 0.8 2.5",
        manifest("image,image:spacing\nct.nii,0.75 1.25 2.5\n"),
        CT,
    ),
    (
        [("a/ct.nii", IMAGE), ("b/ct.nii", LABELS), f"{RUN} a/ct.nii b/ct.nii"],
        "rename one",
        [lambda: os.rename("b/ct.nii", "b/b.nii"), f"{RUN} a/ct.nii b/b.nii"],
        CT | {"out/b.nii.gz": LABELS},
    ),
    (
        [("in/ct.nii", IMAGE), zipped, f"{RUN} in"],
        "unpack any that holds scans",
        [
            lambda: shutil.unpack_archive("in/more.zip", "in"),
            lambda: os.unlink("in/more.zip"),
            f"{RUN} in",
        ],
        CT | {"out/seg.nii.gz": LABELS},
    ),
    (
        [("in/ct.nii", IMAGE), "convert seg.nii in/b.nrrd", f"{RUN} in"],
        'a glob such as "**/*.nrrd"',
        f"{RUN} 'in/**/*.nrrd'",
        {"out/b.nii.gz": LABELS},
    ),
    (
        [("in/ct.nii", IMAGE), "run config.yaml seg.nii -o in/old", f"{RUN} in"],
        "name that folder as an input",
        f"{RUN} in/old",
        {"out/seg.nii.gz": LABELS},
    ),
    (
        [config("private: true\ninput: ct.nii\nstages: [write_nifti]"), RUN],
        "write one with `ctpipe list`",
        [
            lambda: put("m.csv", works("list ct.nii").stdout.replace("\nct,", "\nmine,")),
            private(),
            RUN,
        ],
        {"out/mine.nii.gz": IMAGE},
    ),
    (
        [("m.csv", "image\nct.nii\n"), private(), RUN],
        "so give it a name",
        [("m.csv", "case,image\nct,ct.nii\n"), RUN],
        CT,
    ),
    ([private("", ": {keep_metadata: true}"), RUN], "remove one of the two", [private(), RUN], CT),
    ([private(", keep: [image]"), RUN], "remove it here", [private(), RUN], CT),
    (
        [private(), RUN, of_input("{manifest: m.csv}"), RUN],
        "add `private: true` to the config",
        [private(), RUN],
        CT,
    ),
    (
        [f"{RUN} ct.nii", private(), RUN],
        "write to a new folder",
        f"{RUN}2",
        {"out2/ct.nii.gz": IMAGE},
    ),
)
def test_inputs(story):
    story.check()


TURNED = ("in/b.nii", IMAGE[::-1], AFFINE * [-1, 1, 1, 1] + moved(-16.5, 0 * AFFINE))
BY_CASE = [writing("{case}.nii"), f"{RUN} ct.nii seg.nii"]
SEPARATE = {"out/ct.nii": IMAGE, "out/seg.nii": LABELS}
SHARED = [writing("a.nii"), f"{RUN} ct.nii", f"{RUN} seg.nii"]
PICTURES = "out/.ctpipe/thumbnails"


def share_an_output():
    """As two runs of release 0.1.0 could leave it."""
    record = Path("out/records/seg.json")
    record.write_text(record.read_text().replace("seg.nii.gz", "ct.nii.gz"))


@stories(
    (
        [writing("{case}.nii"), "run config.yaml ct.nii -o ."],
        "choose another output folder or path",
        f"{RUN} ct.nii",
        {"out/ct.nii": IMAGE},
    ),
    (SHARED, "which is now incomplete; put {case} in that path, and run both", BY_CASE, SEPARATE),
    (
        [("a/ct.nii", IMAGE), ("b/ct.nii", LABELS), f"{RUN} a/ct.nii", f"{RUN} b/ct.nii"],
        'as in "{case}/ct.nii.gz"',
        f"{RUN} '{{case}}/ct.nii'",
        {"out/a.nii.gz": IMAGE, "out/b.nii.gz": LABELS},
    ),
    (
        [f"{RUN} ct.nii", writing("{case}.nii"), f"{RUN} seg.nii"],
        "run one config over them all",
        BY_CASE,
        SEPARATE,
    ),
    (
        [("in/a.nii", IMAGE), ("in/c.nii", IMAGE), TURNED, f"{RUN} in"],
        "begin the stages with `reorient: {to: LPS}`",
        [config("stages: [reorient: {to: LPS}, write_nifti]"), f"{RUN} in"],
        {"out/b.nii.gz": IMAGE},
    ),
    (
        [
            ("in/a.nii", IMAGE),
            ("in/c.nii", IMAGE),
            TURNED,
            "fingerprint config.yaml in --labels seg.nii",
        ],
        "first write them with `reorient: {to: LPS}`, and measure those",
        [
            config("stages: [reorient: {to: LPS}, write_nifti]"),
            f"{RUN} in",
            "fingerprint config.yaml out --labels seg.nii",
        ],
        MEAN,
    ),
    (
        [f"{RUN} ct.nii", lambda: shutil.rmtree(PICTURES, True), (PICTURES, ""), "report out"],
        "pictures go there; remove it",
        [lambda: os.unlink(PICTURES), "report out"],
        "1 ok, 0 skipped, 0 failed",
    ),
    (
        [f"{RUN} ct.nii", f"{RUN} seg.nii", share_an_output, "report out"],
        "put {case} in its path, and run both again",
        BY_CASE,
        SEPARATE,
    ),
    (
        [("out/ct.nii.gz", "mine"), ("out/.ctpipe/replaced", ""), f"{RUN} ct.nii"],
        "move it away",
        [lambda: os.rename("out/.ctpipe/replaced", "away"), f"{RUN} ct.nii"],
        CT,
    ),
)
def test_output_folders(story):
    story.check()


def test_the_record_of_a_case_that_lost_its_output_has_the_remedy_too():
    Story.take(SHARED)
    assert_says(Path("out/summary.csv").read_text(), "put {case} in that path, and run both again")
    assert "2 done" in Story.take(BY_CASE).said
    assert_file("out/ct.nii")


@pytest.mark.skipif("CTPIPE_TEST_SLOW" not in os.environ, reason="CTPIPE_TEST_SLOW is not set")
def test_a_case_writes_fewer_files():
    """JSON doubles each quote, so the record takes 7,500 bytes to name one file."""
    folder = "/".join(['"' * 250] * 15)
    nibabel.save(nibabel.Nifti2Image(np.full((2, 2, 40_000), -1000, np.int16), AFFINE), "long.nii")
    stages = "stages: [write_npy: {slices: {every: %d}, path: '" + folder + "/{slice}.npy'}]"
    before, after = ([config(stages % every), f"{RUN} long.nii"] for every in (1, 1000))
    Story(before, "write fewer files for each case", after, "1 done").check()
    assert len(os.listdir(f"out/{folder}")) == 40


# ---- restore ----

PREPARE = f"{RUN} ct.nii"
RESTORE = "restore out/records/ct.json"
BACK = {"back.nii": LABELS}
SCORES = np.stack([k == LABELS.T for k in range(3)]).astype(np.float32)
CHANCE = ("p.nii", np.where(LABELS > 0, 0.9, 0.1).astype(np.float32))
NRRD_SCORES = (
    b"NRRD0004\ntype: float\ndimension: 4\nsizes: 23 17 6 3\nendian: little\nencoding: raw\n"
    b"space: RAS\nspace directions: (-0.75,0,0) (0,-1.25,0) (0,0,2.5) none\n"
    b"space origin: (20,-30,7)\n\n" + SCORES.tobytes()
)


def cut_scores():
    put("p.nii.gz", gzip.compress(gzip.decompress(Path("p.nii.gz").read_bytes())[:-99]))


def array(values, advice, mended, right=LABELS):
    line = f"{RESTORE} p.npy -o back.nii"
    before = [PREPARE, lambda: np.save("p.npy", np.ascontiguousarray(values)), line]
    after = [lambda: np.save("p.npy", mended(np.load("p.npy"))), line]
    return before, advice, after, {"back.nii": right}


def restoring(wrong, advice, right, results=BACK, files=()):
    return [PREPARE, *files, f"{RESTORE} {wrong}"], advice, f"{RESTORE} {right}", results


@stories(
    array(
        np.moveaxis(SCORES, 0, -1), "np.moveaxis(scores, -1, 0)", lambda a: np.moveaxis(a, -1, 0)
    ),
    array(
        np.moveaxis(SCORES, 0, -1).astype("u1"),
        "move that to the front",
        lambda a: np.moveaxis(a, -1, 0),
    ),
    (
        [PREPARE, ("p.nii.gz", SCORES.T), cut_scores, f"{RESTORE} p.nii.gz -o back.nii"],
        "cut short in its data; copy it again",
        [("p.nii.gz", SCORES.T), f"{RESTORE} p.nii.gz -o back.nii"],
        BACK,
    ),
    restoring(
        "p.nii -o back.nii --as labels",
        "use --as argmax",
        "p.nii -o back.nii --as argmax",
        files=[("p.nii", SCORES.T)],
    ),
    restoring(
        "p.nii -o back.nii --as labels",
        "--above 0.5 in place of --as",
        "p.nii -o back.nii --above 0.5",
        files=[("p.nii", SCORES[1:].T)],
    ),
    (
        [PREPARE, ("p/ct.nii", LABELS), "restore out p/{case}.nii -o a.nii"],
        "a file for each case in it; give -o a",
        "restore out p/{case}.nii -o back",
        {"back/ct.nii.gz": LABELS},
    ),
    (
        [PREPARE, lambda: put("p.nrrd", NRRD_SCORES), f"{RESTORE} p.nrrd -o back.nii --as argmax"],
        "save them as .npy or NIfTI",
        [lambda: np.save("p.npy", SCORES), f"{RESTORE} p.npy -o back.nii --as argmax"],
        BACK,
    ),
    array(SCORES.T, "as scores.T does", lambda a: a.T),
    array(LABELS, "np.swapaxes(array, -1, -3)", lambda a: np.swapaxes(a, -1, -3)),
    array(np.where(SCORES, np.inf, 0), "run it in float32", lambda _: SCORES * 1e5),
    array(SCORES.astype(complex), "save integers, floats or booleans", np.real),
    restoring("seg.nii", "say where to write with -o", "seg.nii -o back.nii"),
    restoring("seg.nii -o back", "must end in .nii or .nii.gz", "seg.nii -o back.nii"),
    restoring("seg.nii -o seg.nii", "write it elsewhere", "seg.nii -o back.nii"),
    restoring(
        "seg.nii -o a.nrrd --format nifti", "end it in .nii", "seg.nii -o back.nii --format nifti"
    ),
    restoring(
        "p.nii -o back.nii",
        "save the result with that file's",
        "seg.nii -o back.nii",
        files=[("p.nii", LABELS, np.eye(4))],
    ),
    *(
        restoring(
            f"p.nii -o back.nii {flags}",
            advice,
            "p.nii -o back.nii --above 0.5",
            {"back.nii": LABELS > 0},
            [CHANCE],
        )
        for flags, advice in [
            ("--as argmax", "use --above 0.5 alone"),
            ("--label-interpolation argmax", "use --above 0.5 alone"),
            ("--as labels --above 0.5", "leave --as out"),
        ]
    ),
    (
        [PREPARE, "restore out seg.nii -o back"],
        'give a pattern such as "pred/{case}.nii.gz"',
        [("pred/ct.nii.gz", LABELS), "restore out pred/{case}.nii.gz -o back"],
        {"back/ct.nii.gz": LABELS},
    ),
    (
        [
            config("stages: [write_nifti, reorient, write_nifti: {path: b.nii}]"),
            PREPARE,
            lambda: np.save("p.npy", LABELS.T),
            f"{RESTORE} p.npy -o back.nii",
        ],
        "save it as NIfTI with the affine of the one it came from",
        f"{RESTORE} seg.nii -o back.nii",
        BACK,
    ),
    (
        [
            ("flat.nii", IMAGE[:, :, :1]),
            f"{RUN} flat.nii",
            lambda: np.save("p.npy", SCORES[:, 2]),
            "restore out/records/flat.json p.npy -o back.nii",
        ],
        "as scores[:, None] does",
        [
            lambda: np.save("p.npy", np.load("p.npy")[:, None]),
            "restore out/records/flat.json p.npy -o back.nii",
        ],
        {"back.nii": LABELS[:, :, 2:3]},
    ),
)
def test_restore(story):
    story.check()


# ---- With DICOM ----

EXPORT = [lambda: export("ct"), f"{RUN} ct"]
TO_SEG = f"{RESTORE} seg.nii -o a.dcm"
SEG = {"a.dcm": LABELS}
WIDE = MANY[:, :, :3]


def other_series(folder, **tags):
    return lambda: export(folder, exports.Series(), "other", SeriesNumber=3, **tags)


def listed(folder):
    """A manifest with the UID that `ctpipe list` gives for the folder's first series."""
    assert SERIES.series_uid in works(f"list {folder}").stdout
    return SERIES.series_uid


def with_series(header, cells):
    return [
        lambda: put("m.csv", f"case,{header}\nct,{cells},{listed('s')}\n"),
        of_input(
            "{manifest: m.csv}",
            "write_nifti: {channel: %s, path: a.nii}" % ("pet" if "pet" in header else "image"),
        ),
        RUN,
    ]


PET = "image,channel:pet,channel:pet:series"
OF_PET = "write_nifti: {channel: pet, path: a.nii}"
ACQUISITIONS = [
    lambda: export("s", AcquisitionNumber=1),
    lambda: export("s", prefix="b", AcquisitionNumber=2, RescaleIntercept=0),
]
TWO = [lambda: export("s"), other_series("s", RescaleIntercept=0)]


@needs_dicom
@stories(
    (
        [*EXPORT, lambda: os.rename("ct", "moved"), TO_SEG],
        "where the series is now with --source",
        f"{TO_SEG} --source moved",
        SEG,
    ),
    (
        [*EXPORT, ("no/x", ""), f"{TO_SEG} --source no"],
        "or of the whole export",
        f"{TO_SEG} --source .",
        SEG,
    ),
    (
        [*EXPORT, other_series("b", RescaleIntercept=0), f"{TO_SEG} --source b"],
        "give that series with --source",
        f"{TO_SEG} --source ct",
        SEG,
    ),
    (
        [lambda: export("s"), PREPARE, TO_SEG],
        "a SEG needs --source with the series",
        f"{TO_SEG} --source s",
        SEG,
    ),
    (
        [*TWO, PREPARE, f"{TO_SEG} --source s"],
        "a folder that holds only the right one",
        [lambda: export("own"), f"{TO_SEG} --source own"],
        SEG,
    ),
    (
        [lambda: export("s"), ("m.csv", "case,image\nct,s\n"), private(), RUN, TO_SEG],
        "or the whole export, with --source",
        f"{TO_SEG} --source .",
        SEG,
    ),
    (
        [*EXPORT, f"{RESTORE} seg.nii -o a.nii --source ct"],
        "end the result's name in .dcm",
        f"{TO_SEG} --source ct",
        SEG,
    ),
    (
        [*EXPORT, ("p/ct.nii", LABELS), "restore out p/{case}.nii -o back --source ct"],
        "add --format seg",
        "restore out p/{case}.nii -o back --source ct --format seg",
        {"back/ct.dcm": LABELS},
    ),
    (
        [*EXPORT, CHANCE, f"{RESTORE} p.nii -o a.dcm"],
        "for probabilities, use --above 0.5",
        f"{RESTORE} p.nii -o a.dcm --above 0.5",
        {"a.dcm": np.minimum(LABELS, 1)},
    ),
    (
        [
            lambda: scans.write_series(Path("ct"), scans.ct_xyz(WIDE.shape)),
            f"{RUN} ct",
            ("p.nii", WIDE),
            f"{RESTORE} p.nii -o a.dcm",
        ],
        "or write NIfTI",
        f"{RESTORE} p.nii -o a.nii",
        {"a.nii": WIDE},
    ),
    (
        [
            *EXPORT,
            ("p/ct.nii", LABELS),
            PREPARE + " --force",
            "restore out p/{case}.nii -o back --format seg --source .",
        ],
        'as a pattern such as "export/{case}"',
        "restore out p/{case}.nii -o back --format seg --source {case}",
        {"back/ct.dcm": LABELS},
    ),
    (
        [lambda: export("ct"), of_input("{image: ct, tags: [Thickness]}"), RUN],
        "such as SliceThickness or PatientID",
        [of_input("{image: ct, tags: [SliceThickness]}"), "list --config config.yaml"],
        ",2.5,,false,23,17,6",
    ),
    (
        [lambda: export("ct"), of_input("{image: ct, keep: [SliceThickness]}"), RUN],
        "for DICOM tags, use 'tags'",
        [of_input("{image: ct, tags: [SliceThickness]}"), "list --config config.yaml"],
        ",2.5,,false,23,17,6",
    ),
    (
        [*ACQUISITIONS, *manifest("case,image,image:acquisition\nct,s,last\n")],
        "a whole number from 1, as `ctpipe list` gives it",
        [lambda: put("m.csv", works("list s").stdout), RUN],
        {"out/s_acq2.nii.gz": IMAGE + 1024},
    ),
    (
        [*TWO, *manifest("case,image,image:series\nct,s,1.2\n")],
        "the manifest asks for; `ctpipe list` shows those that it has",
        with_series("image,image:series", "s"),
        {"out/a.nii": IMAGE},
    ),
    (
        [*TWO, *manifest(f"case,{PET}\nct,seg.nii,s,1.2\n")],
        "asks for; `ctpipe list` shows those that it has",
        with_series(PET, "seg.nii,s"),
        {"out/a.nii": IMAGE},
    ),
    (
        [*TWO, *manifest("case,image,channel:pet\nct,seg.nii,s\n")],
        "give its UID in a manifest's column `channel:pet:series`",
        with_series(PET, "seg.nii,s"),
        {"out/a.nii": IMAGE},
    ),
    (
        [
            lambda: export("s/1"),
            lambda: export("s/2", RescaleIntercept=0),
            of_input("{image: seg.nii, channels: {pet: s}}", OF_PET),
            RUN,
        ],
        "name a folder that holds one",
        [of_input("{image: seg.nii, channels: {pet: s/1}}", OF_PET), RUN],
        {"out/a.nii": IMAGE},
    ),
    (
        [*ACQUISITIONS, "convert s a.nii"],
        "`ctpipe run` makes a case of each",
        f"{RUN} s",
        {"out/s_acq1.nii.gz": IMAGE, "out/s_acq2.nii.gz": IMAGE + 1024},
    ),
)
def test_series(story):
    story.check()
