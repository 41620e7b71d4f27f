"""Messages about a file, from every entrance that reads one."""

import bz2
import gzip
import struct
import zipfile
from pathlib import Path

import nibabel
import numpy as np
import pytest
from advice import (
    AFFINE,
    IMAGE,
    LABELS,
    SPACING,
    WITH_CONFIG,
    WITHOUT_CONFIG,
    Given,
    advises,
    assert_file,
    assert_says,
    by_call,
    compare,
    convert,
    fingerprint,
    follow,
    info,
    listing,
    listing_by_config,
    load,
    moved,
    pipeline,
    pipeline_by_config,
    put,
    restore,
    run,
    save,
    works,
)

import ctpipe

READERS = [*WITH_CONFIG, *WITHOUT_CONFIG, restore]
ALL = [*READERS, listing]  # which reads headers alone
WITH_STAGES = [run, convert, pipeline]

NIFTI = nibabel.Nifti1Image(IMAGE, AFFINE).to_bytes()
PACKED = gzip.compress(NIFTI)
META = (
    b"ObjectType = Image\nNDims = 3\nDimSize = 23 17 6\nElementType = MET_SHORT\n"
    b"ElementSpacing = 0.75 1.25 2.5\nOffset = -20 30 7\nTransformMatrix = 1 0 0 0 1 0 0 0 1\n"
    b"ElementDataFile = LOCAL\n"
) + IMAGE.T.tobytes()


def nrrd(voxels=IMAGE, more="", **changes):
    fields = {
        "type": {"i": "int16", "u": "uint8", "f": "float"}[voxels.dtype.kind],
        "dimension": voxels.ndim,
        "sizes": " ".join(map(str, voxels.shape)),
        "space": "LPS",
        "space directions": "(0.75,0,0) (0,1.25,0) (0,0,2.5)",
        "space origin": "(-20,30,7)",
        "endian": "little",
        "encoding": "raw",
    } | {key.replace("_", " "): value for key, value in changes.items()}
    lines = "".join(f"{key}: {value}\n" for key, value in fields.items() if value)
    return f"NRRD0004\n{lines}{more}\n".encode() + voxels.T.tobytes()


def patched(offset, layout, *values):
    content = bytearray(NIFTI)
    struct.pack_into(layout, content, offset, *values)
    return bytes(content)


def with_voxel(value, voxels=IMAGE, dtype=np.float32):
    changed = voxels.astype(dtype)
    changed[0, 0, 0] = value
    return changed


def nifti(voxels, affine=AFFINE):
    return nibabel.Nifti1Image(voxels, affine).to_bytes()


AXES = "(0.75,0,0) (0,1.25,0) (0,0,2.5)"
AGAIN, EXPORT = "copy or download it again", "export it again, or have the program that made it"

# Remedies that lie outside ctpipe: the advice, a name, the bad content, and the mended one.
REPLACED = [
    (AGAIN, "a.nii", b"", NIFTI, ALL),
    (AGAIN, "a.nii", NIFTI[:200], NIFTI, ALL),
    (AGAIN, "a.nii", NIFTI[:-9], NIFTI, ALL),
    (AGAIN, "a.nii.gz", PACKED[:-99], PACKED, READERS),
    (AGAIN, "a.nii.gz", PACKED[:-8] + bytes(8), PACKED, READERS),
    (AGAIN, "a.nrrd", nrrd()[:40], nrrd(), ALL),
    ("download it again", "a.nii", b"<!DOCTYPE html>", NIFTI, ALL),
    ("git lfs pull", "a.nii", b"version https://git-lfs.github.com/spec/v1\n", NIFTI, ALL),
    ("git annex get", "a.nii", b"/annex/objects/SHA256E-s1--0.nii\n", NIFTI, ALL),
    ("MINC 2; convert it to NIfTI", "a.nii", b"\x89HDF\r\n", NIFTI, ALL),
    ("if so convert it to NIfTI", "a.nii", b"something else" * 99, NIFTI, ALL),
    ("give the scan that it was made from", "a.nii", b"\xff\xd8\xff\xe0", NIFTI, ALL),
    ("save it as NIfTI with its affine", "a.nii", b"\x93NUMPY\1\0", NIFTI, WITH_STAGES),
    ("from right, convert it to NIfTI", "a.nii", patched(344, "4x"), NIFTI, ALL),
    ("save their magnitude", "a.nii", nifti(IMAGE.astype(np.complex64)), NIFTI, ALL),
    (EXPORT, "a.nii", patched(70, "<h", 99), NIFTI, ALL),
    (EXPORT, "a.mha", b"ObjectType = Image\nBinaryData = False\n" + META[19:], META, ALL),
    ("its true size, spacing and orientation", "a.nii", patched(280, "16x"), NIFTI, ALL),
    ("with smaller values", "a.nii", nifti(with_voxel(1e300, dtype=float)), NIFTI, WITH_STAGES),
    ("with numbers in place of NaN", "a.nii", nifti(with_voxel(np.nan)), NIFTI, [pipeline]),
    ("as a 3D file", "a.nii", nifti(np.stack([IMAGE] * 2, 3)), NIFTI, [pipeline, listing]),
    ("as raw or gzip", "a.nrrd", nrrd(encoding="bzip2"), nrrd(), ALL),
    ("as raw or gzip", "a.nrrd", nrrd(line_skip=1), nrrd(), ALL),
    ('needs "endian: little"', "a.nrrd", nrrd(endian=None), nrrd(), ALL),
    ("number of bytes before the voxels", "a.nrrd", nrrd(byte_skip=-7), nrrd(byte_skip="0"), ALL),
    ("an empty line must come before", "a.nrrd", nrrd(more="voxels\n"), nrrd(), ALL),
    ("save it as one .nrrd file", "a.nrrd", nrrd(data_file="LIST"), nrrd(), ALL),
    (
        "save the volume that you want as a 3D file",
        "a.nrrd",
        nrrd(np.zeros((2, 3, 3, 3, 2), np.int16), space_directions=f"none {AXES} none"),
        nrrd(),
        ALL,
    ),
]


@pytest.mark.parametrize("row", REPLACED, ids=lambda row: row[0])
def test_a_file_is_replaced(row):
    advice, name, bad, good, entrances = row
    follow(entrances, Given(put(name, bad)), advice, lambda: put(name, good))


@pytest.mark.parametrize(
    ("advice", "name", "content", "packer"),
    [
        ("gzipped twice; unpack it once", "a.nii.gz.gz", PACKED, gzip),
        ("a MetaImage that was gzipped; unpack it first", "a.mha.gz", META, gzip),
        ("NRRD that was gzipped; unpack it first", "a.nrrd.gz", nrrd(), gzip),
        ("other than gzip; unpack it first", "a.nii.bz2", NIFTI, bz2),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_unpacked(advice, name, content, packer):
    put(name, packer.compress(content))
    follow(ALL, Given(name), advice, lambda: put(Path(name).stem, content))


@pytest.mark.parametrize(
    ("given", "advice", "entrances"),
    [
        ("in/a.zip", "an archive; unpack it first", ALL),
        ("in", "unpack its zip or tar files first", [run, fingerprint, listing, convert, load]),
    ],
)
def test_an_archive_is_unpacked(given, advice, entrances):
    with zipfile.ZipFile(put("in/a.zip", ""), "w") as archive:
        archive.writestr("a.nii", NIFTI)

    def unpack():
        with zipfile.ZipFile("in/a.zip") as archive:
            archive.extractall("in")
        return "in/a.nii" if given != "in" else "in"

    follow(entrances, Given(given), advice, unpack)


@pytest.mark.parametrize(("given", "lost"), [(".hdr", ".img"), (".img", ".hdr")])
def test_half_of_a_pair_is_brought_back(given, lost):
    nibabel.save(nibabel.Nifti1Pair(IMAGE, AFFINE), "a.img")
    away = Path(f"a{lost}").rename("away")
    follow(ALL, Given(f"a{given}"), f"put it beside the {given}", lambda: away.rename(f"a{lost}"))


def test_a_folder_is_no_scan():
    save("in/a.nii")
    follow([info], Given("in"), "or a scan's file", lambda: "in/a.nii")


def test_a_folder_holds_two_scans():
    save("in/1/a.nii")
    save("in/2/b.nii", -IMAGE)
    follow([convert, load, pipeline], Given("in"), "name a folder with only one", lambda: "in/1")


# ---- Keys of a config's input, and what is said to those who have none ----

IN_DOUBT = {
    "pixdim_differs": patched(280, "<12f", -1, 0, 0, 20, 0, -1, 0, -30, 0, 0, 1, 7),
    "placeholder_affine": nifti(IMAGE, np.diag([-1.0, -1, 1, 1])),
}


def test_a_placeholder_gives_way_to_the_spacing():
    given = Given(put("a.nii", IN_DOUBT["placeholder_affine"]))
    assert_says(run(given)[0], "if the spacing is another, give it in the config as input.spacing")
    assert "warning" not in run(Given("a.nii", keys={"spacing": SPACING}))[0]
    assert_file("out/a.nii", IMAGE, np.diag([-0.75, -1.25, 2.5, 1]))


def test_the_spacing_is_given_as_a_key():
    given = Given(put("a.nii", IN_DOUBT["pixdim_differs"]))
    mended = Given("a.nii", keys={"spacing": SPACING})
    follow(WITH_CONFIG, given, "give it in the config as input.spacing", lambda: mended)


@pytest.mark.parametrize("content", IN_DOUBT.values(), ids=IN_DOUBT)
def test_the_spacing_is_saved_in_the_file(content):
    advice = "save the file with that in its affine"
    follow(WITHOUT_CONFIG, Given(put("a.nii", content)), advice, lambda: save("a.nii"))


def test_a_frame_is_chosen():
    save("a.nii", np.stack([-IMAGE, IMAGE], 3))
    mended = Given("a.nii", keys={"frame": 1})
    advice = "set the input's frame to one of 0 to 1"
    follow([*WITH_CONFIG, listing_by_config], Given("a.nii"), advice, lambda: mended)


def test_nan_is_replaced():
    save("a.nii", with_voxel(np.nan))
    mended = Given("a.nii", keys={"non_finite": -1000})
    follow(WITH_CONFIG, Given("a.nii"), "set the input's non_finite", lambda: mended)


# ---- Labels ----

OF_LABELS = [*WITH_CONFIG, convert, compare, pipeline]
ONE_HOT = np.stack([LABELS == 1, LABELS == 2], 3).astype(np.uint8)


def slicer(second_value=2, second_layer=0, voxels=LABELS, **changes):
    segments = [("a", 1, 0), ("b", second_value, second_layer)]
    lines = [
        f"Segment{i}_ID:={name}\nSegment{i}_Name:={name}\n"
        f"Segment{i}_LabelValue:={value}\nSegment{i}_Layer:={layer}\n"
        for i, (name, value, layer) in enumerate(segments)
    ]
    return nrrd(voxels, "".join(lines) + changes.get("more", ""))


TOO_MANY = "".join(f"Segment{i}_ID:={i}\nSegment{i}_LabelValue:={i + 1}\n" for i in range(2, 4097))
FRACTIONAL = "Segmentation_MasterRepresentation:=Fractional labelmap\n"


@pytest.mark.parametrize(
    "row",
    [
        ("save one 3D map of label values", "l.nii", nifti(ONE_HOT), nifti(LABELS)),
        ("give a label map, not an image", "l.nii", nifti(LABELS / 3), nifti(LABELS)),
        ("make the binary labelmap its source", "l.nrrd", slicer(more=FRACTIONAL), slicer()),
        ("structures; export fewer", "l.nrrd", slicer(more=TOO_MANY), slicer()),
        ("layers; save it again in 3D Slicer", "l.nrrd", slicer(second_layer=4), slicer()),
        ("one layer; save it again in 3D Slicer", "l.nrrd", slicer(second_value=1), slicer()),
    ],
    ids=lambda row: row[0],
)
def test_labels_are_replaced(row):
    advice, name, bad, good = row
    follow(OF_LABELS, Given(labels=put(name, bad)), advice, lambda: put(name, good))


def test_one_hot_labels_become_a_mask_for_each_class():
    masks = {k: save(f"{k}.nii", ONE_HOT[..., k - 1]) for k in (1, 2)}
    given, advice = Given(labels=save("l.nii", ONE_HOT)), "labels: {1: FILE, 2: FILE}"
    follow([run, fingerprint], given, advice, lambda: Given(labels=masks))


def test_labels_of_another_scan():
    given = Given(labels=save("l.nii", LABELS[1:], moved(900)))
    advice = "check that the file belongs to this scan"
    follow([*WITH_CONFIG, convert, pipeline], given, advice, lambda: "seg.nii")


@pytest.mark.parametrize(
    ("align", "advice", "voxels", "affine"),
    [
        (
            "resample",
            "'align: resample' interpolates by world position",
            LABELS.repeat(3, 0),
            moved(0.25, AFFINE / [3, 1, 1, 1]),
        ),
        ("voxels", "'align: voxels' ignores this header", LABELS, moved(900)),
    ],
    ids=["resample", "voxels"],
)
def test_labels_are_aligned(align, advice, voxels, affine):
    given = Given(labels=save("l.nii", voxels, affine))
    mended = Given(labels="l.nii", keys={"align": align})
    follow([*WITH_CONFIG, convert, pipeline], given, advice, lambda: mended)


def test_align_is_an_argument_in_python():
    save("l.nii", LABELS, moved(900))
    assert_says(pipeline(Given(labels="l.nii"))[0], "or as an argument in Python")
    by_call(lambda: ctpipe.Pipeline([])("ct.nii", "l.nii", align="voxels").labels)[1](LABELS)


def test_a_recipe_has_no_input_to_edit():
    save("a.nii", np.stack([IMAGE] * 2, 3))
    advises("run head_untilt a.nii -o out", "save the one that you want as a 3D file")
    assert "1 done" in works(f"run head_untilt {save('a.nii')} -o out").said


def test_segments_give_way_to_relabel():
    given = Given(labels=save("l.nii", LABELS * 5), keys={"segments": {1: "a", 2: "b"}})
    mended = Given(labels="l.nii", stages=[{"relabel": {"map": {5: 1, 10: 2}}}])
    advice = "remove that, and renumber the values with the stage relabel"
    follow([run, pipeline_by_config], given, advice, lambda: mended)


def test_labels_that_a_stage_needs():
    stages = [{"stats": {"within": "labels"}}]
    given, mended = Given(stages=stages), Given(labels="seg.nii", stages=stages)
    follow([run], given, "give 'labels' under 'input'", lambda: mended)
    advice = "pass labels with the image, or give convert --labels"
    follow([convert, pipeline, pipeline_by_config], given, advice, lambda: mended)


# ---- Values that are not HU ----

RESCALE, CLIP = {"rescale": {"offset": -1024}}, {"clip": {"min": -1024}}
STORED = IMAGE + 1024
PADDED, CLIPPED = with_voxel(-2000, STORED, np.int16), with_voxel(-1024)
BOTH = "put rescale: {offset: -1024} and clip: {min: -1024} first"


@pytest.mark.parametrize(
    ("advice", "voxels", "stages", "right"),
    [
        ("put rescale: {offset: -1024} first", STORED, [RESCALE], IMAGE),
        (BOTH, PADDED, [RESCALE, CLIP], CLIPPED),
        (BOTH, PADDED, [{"reorient": {"to": "LPS"}}, RESCALE, CLIP], CLIPPED),
    ],
    ids=["unpadded", "padded", "after reorient"],
)
def test_the_intercept_is_applied(advice, voxels, stages, right):
    given, mended = Given(save("a.nii", voxels), stages=["max"]), Given("a.nii", stages=stages)
    follow(WITH_STAGES, given, advice, lambda: mended, right)
    assert "not_hu" not in run(mended)[0] + convert(mended)[0]


@pytest.mark.parametrize(
    "stages",
    [
        [CLIP],
        [{"clip": {"max": 400}}],
        [{"rescale": {"offset": -500}}],
        ["stats", RESCALE, CLIP],
        [{"window": {"preset": "lung"}}, RESCALE],
    ],
    ids=str,
)
def test_not_hu_stays_if_the_intercept_is_not_applied_in_time(stages):
    assert BOTH in pipeline(Given(save("a.nii", PADDED), stages=stages))[0]


def test_a_tilted_scan_is_untilted():
    """Each slice lies one row further back, so that none needs interpolating."""
    tilted = AFFINE.copy()
    tilted[1, 2] = -1.25
    right = np.full((23, 22, 6), -1000)
    for z in range(6):
        right[:, z : z + 17, z] = IMAGE[:, :, z]
    given, mended = Given(save("a.nii", IMAGE, tilted)), Given("a.nii", stages=["untilt"])
    follow(
        WITH_STAGES,
        Given("a.nii", stages=["max"]),
        "unless untilt comes first",
        lambda: mended,
        right,
    )
    follow([run, convert], given, "put the stage untilt before the writer", lambda: mended, right)


def test_the_body_is_found_after_a_rescale():
    stages = ["body_mask", {"threshold": {"min": -500}}, "apply_mask"]
    given, mended = (
        Given(save("a.nii", STORED), stages=stages),
        Given("a.nii", stages=[RESCALE, *stages]),
    )
    follow(WITH_STAGES, given, "or after a rescale to HU", lambda: mended)


def test_a_fingerprint_is_taken_of_what_the_stages_wrote():
    def write():
        run(Given("a.nii", stages=[RESCALE]))
        return "out/a.nii"

    advice = "write the scans through them with `ctpipe run`, and measure those"
    follow([fingerprint], Given(save("a.nii", STORED)), advice, write)
