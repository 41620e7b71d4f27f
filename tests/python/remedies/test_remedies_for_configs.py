"""Messages about a config's text, its stages and its tables."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from advice import (
    AFFINE,
    IMAGE,
    LABELS,
    advises,
    assert_file,
    moved,
    put,
    save,
    works,
)

RUN = "run config.yaml --device cpu"
HEAD = "input: ct.nii\noutput: out\n"
WRITE = "stages: [write_nifti]\n"
CLIPPED = np.maximum(IMAGE, 0)


def check(advice, config, mended, results, line=RUN):
    """`results` has the voxels of each file below out/. A NumPy file has them as (z, y, x)."""
    put("config.yaml", config)
    advises(line, advice)
    put("config.yaml", mended)
    assert advice not in works(line).said
    for name, right in results.items():
        if name.endswith(".npy"):
            np.testing.assert_allclose(np.load(f"out/{name}").T, right, atol=1e-5)
        elif name.endswith(".nrrd"):  # whose voxels end the file
            packed = Path(f"out/{name}").read_bytes().split(b"\n\n", 1)[1]
            assert gzip.decompress(packed) == right.T.tobytes()
        else:
            assert_file(f"out/{name}", right)


def first(row):
    return row[0]


# ---- Text. Each row spoils this config by one replacement, which its advice undoes. ----

CONFIG = """\
input:
  image: "c*.nii"
  spacing: [0.75, 1.25, 2.5]
output: out
stages:
  - clip: {min: -0.5}
  - clip:
      min: 0
  - write_nifti:
      path: "{case}.nii"
"""
SPOILED = [
    ("use spaces", "  image", "\timage"),
    ("remove the ``` lines", "input:", "```yaml\ninput:"),
    ("as web pages have: type a plain one", "  image", "\u00a0\u00a0image"),
    ("after its colon: type a plain one", "output: out", "output:\u00a0out"),
    ("put a space after the colon", "min: -0.5", "min:-0.5"),
    ("write 'name: value' for 'name=value'", "min: -0.5", "min=-0.5"),
    ("type a plain -", "-0.5", "\u22120.5"),
    ("typographic quotes: type plain ones", "min: 0", "min: \u201c0\u201d"),
    ("write 1.5 for 1,5", "-0.5", "-0,5"),
    ("a list needs brackets: [1, 2]", "[0.75, 1.25, 2.5]", "0.75, 1.25, 2.5"),
    ("and a decimal comma a point", "[0.75, 1.25, 2.5]", "0,75, 1,25, 2,5"),
    ("give a value for the third axis too", ", 2.5]", "]"),
    ("a comma is missing in these brackets, or they are never closed", "2.5]", "2.5"),
    ("put quotes around a path with braces", '"{case}.nii"', "{case}.nii"),
    ("a key needs a colon and a space after it", "output: out", "output out"),
    ("check the indentation and the colon", "stages:", "  stages:"),
    ("check the indentation and the brackets", "  - write_nifti", " - write_nifti"),
    ("delete the invisible character", "out\n", "out\x01\n"),
    ("remove the '---'", "stages:", "---\nstages:"),
    ("remove one of the two", "output: out", "output: out\noutput: old"),
    ("did you mean 'output'?", "output:", "ouptut:"),
    ("did you mean 'clip'?", "clip:", "clipp:"),
    ("indent a stage's parameters further", "      min: 0", "    min: 0"),
    ("'clip' needs a dash of its own", "  - clip: {min: -0.5}\n  - clip:", "  - max:\n    clip:"),
    ("its parameters need names", "{min: -0.5}", "-0.5"),
    ("is a name, as in '- max'", "clip: {min: -0.5}", "[clip, -0.5]"),
    ("a placeholder is one word in braces", "{case}", "{case"),
    ("there is {channel}, {case}", "{case}", "{name}"),
    ("it must be relative to the output folder", "{case}.nii", "/{case}.nii"),
    ("path must end in .nii.gz or .nii", "{case}.nii", "{case}.img"),
    ("with the keys input, output and stages", CONFIG, ""),
    ("set `output` in the config", "output: out\n", ""),
    ("set `input` in the config", '  image: "c*.nii"\n', ""),
    ("give either 'image' or 'manifest'", "  spacing", "  manifest: a.csv\n  spacing"),
    ("save it as plain UTF-8 text", "out\n", "out\0\n"),
]


@pytest.mark.parametrize("row", SPOILED, ids=first)
def test_a_slip_is_undone(row):
    advice, right, wrong = row
    check(advice, CONFIG.replace(right, wrong, 1), CONFIG, {"ct.nii": CLIPPED})


def of_input(text):
    return f"input: {text}\noutput: out\n{WRITE}"


def of_stages(text, inputs="{image: ct.nii, labels: seg.nii}"):
    return f"input: {inputs}\noutput: out\nstages: [{text}]"


INPUTS = [
    ("quotes around a pattern that starts with *", "*t.nii", '"*t.nii"'),
    ("quotes around text that starts with this character", "@/ct.nii", '"@/ct.nii"'),
    ("quotes around text that starts with !", "!/ct.nii", '"!/ct.nii"'),
    ("quotes around text that holds a colon", "a: b/ct.nii", '"a: b/ct.nii"'),
    ("write paths with /", '"@\\ct.nii"', '"@/ct.nii"'),
    ("write paths with /", '"@\\tct.nii"', '"@/ct.nii"'),
    (
        "<<: [*first, *second]",
        "{<<: {image: ct.nii}, <<: {frame: 0}}",
        "{<<: [{image: ct.nii}, {frame: 0}]}",
    ),
    (
        "choose another name",
        "{image: ct.nii, channels: {mask: seg.nii}}",
        "{image: ct.nii, channels: {organ: seg.nii}}",
    ),
    (
        "letters, digits, _ and -",
        "{image: ct.nii, channels: {a b: seg.nii}}",
        "{image: ct.nii, channels: {a_b: seg.nii}}",
    ),
    (
        "so name labels or another channel",
        "{image: ct.nii, labels: seg.nii, align: {image: resample}}",
        "{image: ct.nii, labels: seg.nii, align: {labels: resample}}",
    ),
    (
        "keep one of the two",
        "{image: ct.nii, labels: {1: seg.nii}, segments: {1: a}}",
        "{image: ct.nii, labels: {1: seg.nii}}",
    ),
    ("names its cases in a column `case`", "{manifest: m.csv, case: x}", "{manifest: m.csv}"),
]


@pytest.mark.parametrize("row", INPUTS, ids=first)
def test_an_input_is_rewritten(row):
    advice, wrong, right = row
    for folder in ("@", "!", "a: b"):
        save(f"{folder}/ct.nii")
    put("m.csv", "case,image\nct,ct.nii\n")
    check(advice, of_input(wrong), of_input(right), {"ct.nii.gz": IMAGE})


def test_a_dash_goes_before_each_stage():
    wrong, right = "  clip: {min: 0}\n  write_nifti:", "  - clip: {min: 0}\n  - write_nifti:"
    advice = "put a dash and a space before each item"
    check(advice, f"{HEAD}stages:\n{wrong}", f"{HEAD}stages:\n{right}", {"ct.nii.gz": CLIPPED})


# ---- Stages: the advice, the stages before and after, and the image that those leave ----

MASKED = np.where(IMAGE >= 0, IMAGE, -1000)
BOX = IMAGE[3:16, 3:12, 1:4]
THRESHOLD = "threshold: {min: 0}"
STAGES = [
    ("put threshold or body_mask before it", "apply_mask", f"{THRESHOLD}, apply_mask", MASKED),
    ("give min, max or both", "threshold, apply_mask", f"{THRESHOLD}, apply_mask", MASKED),
    ("or else percentiles", "clip", "clip: {min: 0}", CLIPPED),
    (
        "the lower percentile goes first",
        "clip: {percentiles: [100, 0]}",
        "clip: {percentiles: [0, 100]}",
        IMAGE,
    ),
    ("give one of 'above', 'to'", "crop", "crop: {to: labels}", BOX),
    (
        "'margin' or 'margin_voxels', not both",
        "crop: {to: labels, margin: 1, margin_voxels: 1}",
        "crop: {to: labels, margin_voxels: 1}",
        IMAGE[2:17, 2:13, :5],
    ),
    ("if_empty: keep", "crop: {above: 9000}", "crop: {above: 9000, if_empty: keep}", IMAGE),
    (
        "if_empty: keep",
        "threshold: {min: 9000}, crop: {to: mask}",
        "threshold: {min: 9000}, crop: {to: mask, if_empty: keep}",
        IMAGE,
    ),
    ("either 'size' or 'multiple_of'", "fit", "fit: {size: [21, 0, 0]}", IMAGE[1:22]),
    ("such as RAS or LPS", "reorient: {to: RRS}", "reorient: {to: RAS}", IMAGE[::-1, ::-1]),
    ("one of 'spacing', 'size' and 'like'", "resample", "resample: {like: part.nii}", IMAGE[2:]),
    (
        "not with 'like'",
        "resample: {like: part.nii, separate_z: auto}",
        "resample: {like: part.nii}",
        IMAGE[2:],
    ),
    (
        "resample: {like: FILE} puts the image on the file's grid",
        "combine: {with: part.nii, op: subtract}",
        "resample: {like: part.nii}, combine: {with: part.nii, op: subtract}",
        (IMAGE - LABELS)[2:],
    ),
    (
        "set min_divisor",
        "clip: {max: -1000}, normalize: {method: minmax}",
        "clip: {max: -1000}, normalize: {method: minmax, min_divisor: 1}",
        0 * IMAGE,
    ),
    (
        "goes only with method: zscore",
        "normalize: {method: max, mean: 1, std: 2}",
        "normalize: {method: zscore, mean: 1, std: 2}",
        (IMAGE - 1) / 2,
    ),
    (
        "or center and width, or min and max",
        "window: {min: 0}",
        "window: {min: 0, max: 512}",
        CLIPPED / 512,
    ),
    (
        "give keep, min_volume or drop_border",
        "threshold: {min: -500}, components, apply_mask",
        "threshold: {min: -500}, components: {keep: 1}, apply_mask",
        IMAGE,
    ),
    (
        "give keep or min_volume, not both",
        "threshold: {min: -500}, components: {keep: 1, min_volume: 1}, apply_mask",
        "threshold: {min: -500}, components: {keep: 1}, apply_mask",
        IMAGE,
    ),
]


@pytest.mark.parametrize("row", STAGES, ids=first)
def test_stages_are_rewritten(row):
    advice, wrong, right, voxels = row
    save("part.nii", LABELS[2:], moved(-1.5))
    wrong, right = (of_stages(f"{stages}, write_npy") for stages in (wrong, right))
    check(advice, wrong, right, {"ct.npy": voxels})


# ---- Writers ----

PATCH = IMAGE[4:8, 6:10, 1:5]  # around the voxel (6, 8, 3)
LPS = "-15.5,40,14.5"
POINTS = "write_patches: {size: 4, path: 'p{patch}.npy', points: p.csv, space: LPS"
WRITERS = [
    ("add write_nifti, write_npy or write_png", "max", "max, write_npy", {"ct.npy": IMAGE}),
    (
        "give each its own `path`",
        "write_nifti, clip: {min: 0}, write_nifti",
        "write_nifti, clip: {min: 0}, write_nifti: {path: b.nii}",
        {"ct.nii.gz": IMAGE, "b.nii": CLIPPED},
    ),
    (
        "leave out 'channel' or 'volume'",
        "write_npy: {volume: labels, channel: all, path: a.npy}",
        "write_npy: {volume: labels, path: a.npy}",
        {"a.npy": LABELS},
    ),
    (
        'put {slice} in the path, as in "{case}/{slice}.npy"',
        "write_npy: {slices: [2]}",
        "write_npy: {slices: [2], path: '{case}/{slice}.npy'}",
        {"ct/0002.npy": IMAGE[:, :, 2]},
    ),
    (
        "slices takes one of every and count",
        "write_npy: {slices: {every: 2, count: 3}, path: '{slice}.npy'}",
        "write_npy: {slices: {every: 2}, path: '{slice}.npy'}",
        {"0004.npy": IMAGE[:, :, 4]},
    ),
    (
        "path must end in .nrrd",
        "write_nrrd: {path: a}",
        "write_nrrd: {path: a.nrrd}",
        {"a.nrrd": IMAGE},
    ),
    (
        "end in .npy, .nii.gz or .nii",
        POINTS.replace(".npy", "") + "}",
        POINTS + "}",
        {"p0000.npy": PATCH},
    ),
    ("path must end in .npy", "write_npy: {path: a}", "write_npy: {path: a.npy}", {"a.npy": IMAGE}),
    (
        "give one of 'points', 'around'",
        "write_patches: {size: 4}",
        POINTS + "}",
        {"p0000.npy": PATCH},
    ),
    (
        "put {patch} in the path",
        POINTS.replace("{patch}", "") + "}",
        POINTS + "}",
        {"p0000.npy": PATCH},
    ),
    (
        "space: LPS for DICOM",
        POINTS.replace(", space: LPS", "}"),
        POINTS + "}",
        {"p0000.npy": PATCH},
    ),
    (
        "check that they are in RAS mm",
        POINTS.replace("LPS", "RAS}"),
        POINTS + "}",
        {"p0000.npy": PATCH},
    ),
]


@pytest.mark.parametrize("row", WRITERS, ids=first)
def test_writers_are_rewritten(row):
    advice, wrong, right, results = row
    put("p.csv", f"case,x,y,z\nct,{LPS}\n")
    check(advice, of_stages(wrong), of_stages(right), results)


@pytest.mark.parametrize(
    "row",
    [
        ("use decimal points", "ct,-15,5,40,14,5"),
        ("fill it in or remove the row", "ct,-15.5,,14.5"),
        ("plain digits and signs", "ct,\u221215.5,40,14.5"),
    ],
    ids=first,
)
def test_a_table_of_points_is_mended(row):
    put("p.csv", f"case,x,y,z\n{row[1]}\n")
    put("mended.csv", f"case,x,y,z\nct,{LPS}\n")
    config = of_stages(POINTS + "}")
    check(row[0], config, config.replace("p.csv", "mended.csv"), {"p0000.npy": PATCH})


def test_the_columns_of_points_are_named():
    put("p.csv", f"seriesuid,coordX,coordY,coordZ\nct,{LPS}\n")
    advice = "columns: {case: seriesuid, x: coordX, y: coordY, z: coordZ}"
    check(advice, of_stages(POINTS + "}"), of_stages(f"{POINTS}, {advice}}}"), {"p0000.npy": PATCH})


def test_too_many_patches():
    voxels = np.indices((164, 164, 8)).sum(0, np.int16) % 2 * 900 - 1000
    save("big.nii", voxels.astype(np.int16))
    stage = "write_patches: {size: 2, path: 'p{patch}.npy', %s}"
    wrong, right = (of_stages(stage % f"stride: {n}", "big.nii") for n in (1, 128))
    check("give a larger stride", wrong, right, {"p0001.npy": voxels[128:130, :2, :2]})

    around = "threshold: {min: -500}, %s" + stage % "around: mask, connectivity: 6"
    voxels[3:6, 3:6, 3:6] = 0
    save("big.nii", voxels.astype(np.int16))
    keep = "components: {keep: 1, connectivity: 6}, "
    wrong, right = (of_stages(around % more, "big.nii") for more in ("", keep))
    check("as components does for a mask", wrong, right, {"p0000.npy": np.zeros((2, 2, 2))})

    put("p.csv", "case,x,y,z\n" + f"ct,{LPS}\n" * 100_001)
    put("half.csv", f"case,x,y,z\nct,{LPS}\n")
    config = of_stages(POINTS + "}")
    advice = "divide the points among several runs"
    check(advice, config, config.replace("p.csv", "half.csv"), {"p0000.npy": PATCH})


@pytest.mark.parametrize(
    ("word", "stage", "results"),
    [
        ("slice", "write_npy: {slices: [2], path: 'a{slice}.npy'}", {"a0002.npy": IMAGE[:, :, 2]}),
        ("patch", POINTS + "}", {"p0000.npy": PATCH}),
    ],
)
def test_a_capture_is_renamed(word, stage, results):
    put("p.csv", f"case,x,y,z\nt,{LPS}\n")
    wrong, right = (of_stages(stage, f"'c{{{name}}}.nii'") for name in (word, "name"))
    check("give the capture another name", wrong, right, results)


def test_cases_and_channels_get_paths_of_their_own():
    both = "[ct.nii, seg.nii]"
    wrong, right = (of_stages(f"write_npy: {{path: '{p}.npy'}}", both) for p in ("a", "{case}"))
    check("put {case} in the path", wrong, right, {"ct.npy": IMAGE, "seg.npy": LABELS})

    inputs = "{image: 'c{%s}.nii', channels: {pet: seg.nii}}"
    stage = "write_npy: {channel: all, path: '{channel}.npy'}"
    png = "write_png: {channel: all, path: '%s.png'}, " + stage
    wrong, right = (of_stages(png % p, inputs % "case") for p in ("a", "{channel}"))
    check("put {channel} in the path", wrong, right, {"image.npy": IMAGE, "pet.npy": LABELS})
    assert Path("out/pet.png").read_bytes() != Path("out/image.png").read_bytes()


def test_a_channel_is_added():
    stage = "write_npy: {channel: pet, path: a.npy}"
    right = of_stages(stage, "{image: ct.nii, channels: {pet: seg.nii}}")
    check("add it to 'channels' under 'input'", of_stages(stage), right, {"a.npy": LABELS})


def test_too_many_labels_are_merged():
    labels = np.arange(1, 1 + 47**3, dtype=np.int32).reshape(47, 47, 47)
    inputs = f"{{image: {save('many.nii', labels)}, labels: many.nii}}"
    wrong = of_stages("label_stats, write_npy: {volume: labels, path: a.npy}", inputs)
    right = wrong.replace("[", "[relabel: {map: {7: 1}, others: 0}, ")
    check("or put relabel first", wrong, right, {"a.npy": labels == 7})


# ---- Colour ----

GRAY = (IMAGE % 256).astype(np.uint8)


def save_colour(path, affine=AFFINE):
    colour = np.zeros(GRAY.shape, [(name, "u1") for name in "RGB"])
    colour["R"] = colour["G"] = colour["B"] = GRAY
    return save(path, colour, affine)


@pytest.mark.parametrize(
    "stage", ["cast: {type: int16}", "write_npy: {path: '{slice}.npy'}", "max"]
)
def test_grayscale_goes_first(stage):
    inputs = f"{{image: {save_colour('a.nii')}, labels: seg.nii}}"
    wrong, right = (of_stages(f"{more}{stage}, write_npy", inputs) for more in ("", "grayscale, "))
    check("put grayscale first", wrong, right, {"a.npy": GRAY})


@pytest.mark.parametrize(
    ("advice", "stage"),
    [
        ("put grayscale: {channel: all} first", "max: {channel: pet}"),
        ("put grayscale: {channel: all} first", "label_stats: {channel: all}"),
        ("put grayscale first, with channel: all", "write_nifti: {channel: all}"),
    ],
)
def test_grayscale_goes_first_for_a_channel(advice, stage):
    inputs = f"{{image: ct.nii, labels: seg.nii, channels: {{pet: {save_colour('a.nii')}}}}}"
    stages = stage + ", write_npy: {channel: all, path: '{channel}.npy'}"
    wrong, right = (
        of_stages(more + stages, inputs) for more in ("", "grayscale: {channel: all}, ")
    )
    check(advice, wrong, right, {"image.npy": IMAGE, "pet.npy": GRAY})


def test_a_channel_is_written_through_grayscale():
    save_colour("colour.nii", moved(0.375))
    works("convert colour.nii gray.nii grayscale")
    inputs = "{image: ct.nii, channels: {pet: %s.nii}, align: resample}"
    stages = "crop: {start: 0, size: [22, 17, 6]}, write_npy: {channel: pet, path: a.npy}"
    wrong, right = (of_stages(stages, inputs % name) for name in ("colour", "gray"))
    check("write it through grayscale first", wrong, right, {"a.npy": GRAY[1:] / 2 + GRAY[:-1] / 2})


def test_a_long_list_becomes_a_manifest():
    put("m.csv", "image\nct.nii\n")
    wrong, right = of_input(f"[{'ct.nii, ' * 100_001}]"), of_input("{manifest: m.csv}")
    check("a manifest holds long lists of scans", wrong, right, {"ct.nii.gz": IMAGE})
