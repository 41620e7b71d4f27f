"""write_patches against NumPy and SciPy."""

import csv

import numpy as np
import pytest
import scans
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import ctpipe

IMAGE = scans.ct_xyz()
INPUT = 'image: "images/{case}.nii", labels: "labels/{case}.nii"'
POINTS = "size: 4, points: points.csv, space: RAS"


@pytest.fixture
def study(tmp_path):
    for kind, voxels in (("images", IMAGE), ("labels", scans.labels_xyz()), ("pet", IMAGE / 8)):
        (tmp_path / kind).mkdir()
        scans.write(tmp_path / kind / "a.nii", voxels)
    return tmp_path


def run(folder, *stages, source=INPUT):
    (folder / "c.yaml").write_text(f"input: {{{source}}}\nstages: [{', '.join(stages)}]")
    return ctpipe.run(folder / "c.yaml", output=folder / "out", device="cpu")


def patches(parameters):
    return f"write_patches: {{{parameters}}}"


def table(folder):
    with open(folder / "out" / "patches.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def triple(row, name):
    return np.array([float(row[f"{name}_{axis}"]) for axis in "xyz"])


def cut(xyz, start, size, fill):
    padded = np.pad(xyz, 64, constant_values=fill)
    return padded[tuple(slice(a + 64, a + 64 + n) for a, n in zip(start, size, strict=True))]


@pytest.mark.parametrize(
    "geometry",
    [
        "max",
        "reorient: {to: SPL}",
        "resample: {spacing: 1.7}",
        "crop: {to: labels, margin: 9}, reorient: {to: RPI}, fit: {size: 37}",
    ],
)
@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_points_stay_right_through_geometry_stages(study, geometry, space):
    oblique = scans.AFFINE.copy()
    oblique[:2, :2] = np.array([[0.96, -0.28], [0.28, 0.96]]) @ oblique[:2, :2]
    scans.write(study / "images" / "a.nii", IMAGE, oblique)
    scans.write(study / "labels" / "a.nii", scans.labels_xyz(), oblique)
    indices = np.random.default_rng(0).uniform([8, 6, 3], [31, 26, 14], (6, 3))
    world = indices @ oblique[:3, :3].T + oblique[:3, 3]
    given = world * ([-1, -1, 1] if space == "LPS" else 1)
    (study / "points.csv").write_text(
        "case,x,y,z\n" + "".join(f"a,{x},{y},{z}\n" for x, y, z in given)
    )
    common = f"size: [8, 5, 12], points: points.csv, space: {space}"
    nifti = patches(common + ', path: "{patch}.nii.gz"')
    run(study, "reorient", geometry, "write_nifti", patches(common), nifti)

    whole, affine = scans.read(study / "out" / "a.nii.gz")
    rows = table(study)
    assert len(rows) == 12
    for number, point in enumerate(world):
        centre = np.rint(np.linalg.solve(affine, [*point, 1])[:3]).astype(int)
        start = centre - [4, 2, 6]
        expected = cut(whole, start, (8, 5, 12), whole.min())
        array = np.load(study / "out" / "a" / f"{number:04}.npy")
        assert_array_equal(array.T, expected, strict=True)
        voxels, own_affine = scans.read(study / "out" / rows[6 + number]["path"])
        assert_array_equal(voxels, expected, strict=True)
        assert_allclose(own_affine @ [4, 2, 6, 1], affine @ [*centre, 1], 0, 1e-4)
        assert_allclose(triple(rows[number], "center"), (affine @ [*centre, 1])[:3], 0, 1e-4)
        assert_array_equal(triple(rows[number], "start"), start)


@pytest.mark.parametrize(("connectivity", "rank"), [(6, 1), (18, 2), (26, 3)])
def test_each_component_of_each_label_gets_a_patch(study, connectivity, rank):
    labels = np.zeros(scans.SIZE, np.int16)
    labels[-13:, :7, :5] = np.random.default_rng(rank).choice(
        [0, 0, 0, 0, 0, -2, 1, 300], (13, 7, 5)
    )
    labels[0, -1, 0] = labels[0, 0, 1] = 1
    scans.write(study / "labels" / "a.nii", labels)
    run(study, patches(f"size: 3, around: labels, connectivity: {connectivity}, volume: labels"))
    rows = iter(table(study))
    for label in (-2, 1, 300):
        parts, count = ndimage.label(label == labels.T, ndimage.generate_binary_structure(3, rank))
        for part in range(1, count + 1):
            row, where = next(rows), np.argwhere(part == parts.T)
            assert (int(row["label"]), int(row["voxels"])) == (label, len(where))
            start = np.floor(where.mean(0) + 0.5).astype(int) - 1
            array = np.load(study / "out" / row["path"])
            assert_array_equal(array.T, cut(labels, start, (3, 3, 3), 0), strict=True)
    assert next(rows, None) is None


def test_a_grid_covers_the_volume_in_every_channel(study):
    common = "size: [24, 16, 20], stride: [16, 12, 1], fill: 0.5"
    stages = [
        patches(common + ", channel: all"),
        patches(common + ', channel: pet, path: "{channel}/{patch}.npy"'),
    ]
    run(study, *stages, source=INPUT + ', channels: {pet: "pet/{case}.nii"}')
    starts = [(x, y, 0) for y in (0, 12, 24) for x in (0, 16)]
    rows = table(study)
    assert [row["volume"] for row in rows] == ["image+pet"] * 6 + ["pet"] * 6
    for start, both, alone in zip(starts, rows[:6], rows[6:], strict=True):
        image, pet = np.load(study / "out" / both["path"])
        assert_array_equal(image.T, cut(IMAGE * 1.0, start, (24, 16, 20), 0.5))
        assert_array_equal(pet.T, cut(IMAGE / 8, start, (24, 16, 20), -125))
        pet = np.load(study / "out" / alone["path"])
        assert_array_equal(pet.T, cut(IMAGE / 8, start, (24, 16, 20), 0.5))


def test_other_columns_are_carried_and_a_point_outside_warns(study):
    (study / "points.csv").write_text(
        "Findings\n;uid;X;y;z;id;path;note\n0;a;5,5;-10;20;007;-1.5;=2+2\n1;b;0;0;0\n2;a;900;0;9\n",
        encoding="utf-16",
    )
    with pytest.warns(ctpipe.ScanWarning, match="1 of the case's 2 points lies outside"):
        run(study, patches(POINTS + ", columns: {case: uid}, fill: -7"))
    lines = (study / "out" / "patches.csv").read_text().splitlines()
    assert [line.split(",", 10)[10] for line in lines] == [
        "outside,unnamed_1,X,y,z,id,path_1,note",
        "0,0,5.5,-10,20,007,-1.5,'=2+2",
        "1,2,900,0,9,,,",
    ]
    assert_array_equal(np.load(study / "out/a/0001.npy"), np.full((4, 4, 4), -7, "i2"), strict=True)


def test_a_private_run_carries_only_the_coordinates(study):
    (study / "points.csv").write_text("case,uid,x,y,z\na,1.2.840.99,1,2,20\n")
    (study / "cases.csv").write_text("case,image\na,images/a.nii\n")
    config = f"private: true\ninput: {{manifest: cases.csv}}\nstages: [{patches(POINTS)}]"
    (study / "c.yaml").write_text(config)
    assert ctpipe.run(study / "c.yaml", output=study / "out", device="cpu").done == 1
    assert list(table(study)[0].items())[-4:] == [
        ("outside", "0"),
        ("x", "1"),
        ("y", "2"),
        ("z", "20"),
    ]
    for file in (study / "out").rglob("*"):
        for secret in (b"1.2.840.99", b"points.csv"):
            assert file.is_dir() or secret not in file.read_bytes()


def test_a_case_is_redone_only_for_its_own_rows(study):
    scans.write(study / "images" / "b.nii", IMAGE)

    def done(rows):
        (study / "points.csv").write_text("case,x,y,z\n" + rows)
        return run(study, patches(POINTS), source='image: "images/{case}.nii"').done

    assert done("a,1,2,20\na,1,2,30\nb,3,4,20\n") == 2
    assert done("b,3,4,20\nc,0,0,0\n\na,1,2,20\na,1,2,30\n") == 0
    assert done("b,3,4,20\na,1,2,30\n") == 1
    assert [row["path"] for row in table(study)] == ["a/0000.npy", "b/0000.npy"]
    assert not (study / "out/a/0001.npy").exists()
    with pytest.warns(ctpipe.ScanWarning, match='no row for the case "a"'):
        assert done("b,3,4,20\n") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("case,x,y,z\na,1,2,3\nb,1,two,3", 'points.csv:3: `y` is "two"'),
        ("case,x,y,z\n\na,1,2", "points.csv:3: the row has no `z`"),
        ("case,x,y,z\n,1,2,3", "points.csv:2: the row has no `case`"),
        ("case,x,y,z\na,1,5,2,3", "points.csv:2: the row has more cells"),
        ("case,x,y,z\na,nan,2,3", 'points.csv:2: `x` is "nan"'),
        ("case\tx\ty\tz\na\t1\t2\t1,234", 'points.csv:2: `z` is "1,234"'),
        ('case,x,y,z\n"a,1,2,3\n', "points.csv:2: a quote is never closed"),
        ("case,x,y,z,x\n", "two columns named `x`"),
        ("seriesuid,coordX,coordY,coordZ\n", "no header has the columns `case`"),
    ],
)
def test_a_malformed_table_is_refused_before_any_case(study, text, message):
    (study / "points.csv").write_text(text)
    with pytest.raises(ctpipe.UsageError, match=message):
        run(study, patches(POINTS))
    assert not (study / "out").exists()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("size: 4, points: points.csv", "space: LPS"),
        (POINTS, "points.csv.*No such file"),
        (POINTS + ", columns: {x: y}", "both the column `y`"),
        ("size: 4", "give one of"),
        ("size: 4, stride: 4, around: labels", "give one of"),
        ("size: 4, around: mask", "needs a mask"),
        ('size: 4, stride: 4, path: "{case}.npy"', "put {patch} in the path"),
        ('size: 4, stride: 4, path: "{patch}.png"', "must end in"),
    ],
)
def test_a_mistake_in_the_config_is_named(study, parameters, message):
    with pytest.raises(ctpipe.UsageError, match=message):
        run(study, patches(parameters))


def test_the_points_are_never_overwritten_or_removed(study):
    (study / "out").mkdir()
    (study / "out" / "patches.csv").write_text("case,x,y,z\n")
    with pytest.raises(ctpipe.UsageError, match="which it would overwrite"):
        run(study, patches("size: 4, points: out/patches.csv, space: RAS"))

    (study / "out" / "patches.csv").unlink()
    run(study, "label_stats")
    columns = "columns: {x: centroid_x, y: centroid_y, z: centroid_z}"
    with pytest.warns(ctpipe.ScanWarning, match="stages differ"):
        run(study, patches(f"size: 4, points: out/label_stats.csv, space: RAS, {columns}"))
    assert [row["label"] for row in table(study)] == ["1", "2"]
    assert (study / "out" / "label_stats.csv").exists()
