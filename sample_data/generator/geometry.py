"""References for reorient, untilt, crop, fit and project, from nibabel, SciPy and NumPy."""

import nibabel as nib
import numpy as np
from common import Group, Scan, load
from nibabel.orientations import axcodes2ornt, io_orientation, ornt_transform
from resampling import by_matrix, image_by, inside, labels_by
from scipy import ndimage


def reoriented(data: np.ndarray, affine: np.ndarray, code: str) -> Scan:
    turn = ornt_transform(io_orientation(affine), axcodes2ornt(tuple(code)))
    image = nib.Nifti1Image(data, affine).as_reoriented(turn)
    return Scan("", np.asarray(image.dataobj), image.affine)


def shifted(affine: np.ndarray, start: np.ndarray) -> np.ndarray:
    return affine @ nib.affines.from_matvec(np.eye(3), start)


def add_reorient(group: Group, ct: Scan, labels: Scan, smooth: Scan) -> None:
    for code, scan in [("RAS", ct), ("LAS", ct), ("lip", smooth), ("PRS", ct), ("SAR", smooth)]:
        image = reoriented(scan.data, scan.affine, code.upper())
        group.add(
            f"reorient_{code}",
            f"[{{reorient: {{to: {code}}}}}]",
            scan,
            labels,
            image=image.data,
            labels=reoriented(labels.data, scan.affine, code.upper()).data,
            affine=image.affine,
            exact=True,
        )


def untilted_grid(scan: Scan) -> tuple[tuple[int, ...], np.ndarray]:
    """The smallest straight grid that holds every slice and leaves the first unshifted."""
    affine, normal = scan.affine.copy(), np.cross(scan.affine[:3, 0], scan.affine[:3, 1])
    affine[:3, 2] = normal * (normal @ affine[:3, 2]) / (normal @ normal)
    corners = np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(scan.data.shape) - 1)
    index = nib.affines.apply_affine(np.linalg.inv(affine) @ scan.affine, corners)
    low, high = np.floor(index.min(0) + 0.01), np.ceil(index.max(0) - 0.01)
    return tuple((high - low + 1).astype(int)), shifted(affine, low)


def add_untilt(group: Group, ct: Scan, labels: Scan) -> None:
    cos, sin = np.cos(0.3), np.sin(0.3)
    gantry = np.array(
        [[-0.9, 0, 0, 10], [0, 0.9 * cos, 0, -5], [0, 0.9 * sin, 2.5, 3], [0, 0, 0, 1]]
    )
    both = np.array([[1, 0, -0.37, 4], [0, -1.25, 0.81, 0], [0, 0, 2, -9], [0, 0, 0, 1]])
    for name, stages, affine, floor, fill in [
        ("gantry", "[untilt]", gantry, -32768, ct.data[:, :, 3:9].min()),
        ("both_axes", "[{untilt: {fill: 7.5}}]", both, -32768, 7.5),
        ("recipe", "head_untilt.yaml", gantry, -1024, -1024),
    ]:
        scan = group.input(f"tilted_{name}", ct.data[:, :, 3:9], affine)
        marks = group.input(f"tilted_{name}_labels", labels.data[:, :, 3:9], affine)
        shape, straight = untilted_grid(scan)
        matrix = np.linalg.inv(scan.affine) @ straight
        sample, within = by_matrix(shape, matrix), inside(scan, shape, matrix)
        image = image_by(sample, np.maximum(scan.data, floor), "linear")
        group.add(
            f"untilt_{name}",
            stages,
            scan,
            marks,
            image=np.where(within, image, np.float32(fill)),
            labels=labels_by(sample, marks.data, "nearest") * within,
            affine=straight,
        )
    group.add("untilt_straight", "[untilt]", ct, image=ct.data)


def add_crop(group: Group, ct: Scan, labels: Scan, smooth: Scan) -> None:
    island = np.zeros_like(smooth.data)
    island[3:9, 5:17, 2:4] = -abs(smooth.data[3:9, 5:17, 2:4])
    island[20, 1, 9] = -0.0
    fixed = np.zeros(ct.data.shape, bool)
    fixed[4:10, 12:, 1:4] = True
    zeros = group.input("island", island, ct.affine)
    for name, stages, scan, found, margin in [
        ("above", "{crop: {above: 500}}", ct, ct.data > 500, 0),
        ("labels", "{crop: {to: labels, margin: [1, 2.25, 9]}}", ct, labels.data > 0, [1, 2.25, 9]),
        ("mask", "{threshold: {min: 600}}, {crop: {to: mask, margin: 2}}", ct, ct.data >= 600, 2),
        ("nonzero", "{crop: {to: nonzero}}", zeros, island != 0, 0),
        ("fixed", "{crop: {start: [4, 12, 1], size: [6, 30, 3]}}", ct, fixed, 0),
    ]:
        tight = ndimage.find_objects(found.astype(np.uint8))[0]
        growth = np.ceil(np.array(margin) / scan.spacing).astype(int)
        box = tuple(
            slice(max(s.start - g, 0), s.stop + g) for s, g in zip(tight, growth, strict=True)
        )
        step = int(name == "mask")
        group.add(
            f"crop_{name}",
            f"[{stages}]",
            scan,
            labels,
            image=scan.data[box],
            labels=labels.data[box],
            mask=found[box].astype(np.uint8) if name == "mask" else None,
            affine=shifted(scan.affine, np.array([s.start for s in box])),
            results={(step, f"start.{a}"): s.start for a, s in zip("xyz", box, strict=True)},
            exact=True,
        )


def fitted(data: np.ndarray, size: list[int], fill: float) -> np.ndarray:
    for axis, (n, m) in enumerate(zip(data.shape, size, strict=True)):
        low = abs(m - n) // 2
        if m < n:
            data = data.take(range(low, low + m), axis)
        else:
            widths = [(low, m - n - low) if a == axis else (0, 0) for a in range(3)]
            data = np.pad(data, widths, constant_values=fill)
    return data


def add_fit(group: Group, ct: Scan, labels: Scan) -> None:
    for name, parameters, size, data, fill in [
        ("size", "size: [18, 24, 0]", [18, 24, 11], ct.data, ct.data.min()),
        ("even", "size: [27, 15, 8], fill: -2000", [27, 15, 8], ct.data, -2000),
        ("multiple", "multiple_of: [8, 19, 4]", [24, 19, 12], ct.data, ct.data.min()),
        ("wide_fill", "size: 12, fill: 0.25", [12, 12, 12], ct.data.astype(np.float32), 0.25),
    ]:
        group.add(
            f"fit_{name}",
            f"[{{fit: {{{parameters}}}}}]",
            ct,
            labels,
            image=fitted(data, size, fill),
            labels=fitted(labels.data, size, 0),
            affine=shifted(ct.affine, np.trunc((np.array(data.shape) - size) / 2)),
            exact=True,
        )


def add_project(group: Group, ct: Scan, labels: Scan) -> None:
    """The scan is stored as SLA, so that no plane lies across its usual axis."""
    scan, marks = (reoriented(s.data, ct.affine, "SLA") for s in (ct, labels))
    for plane, axis in (("axial", 0), ("sagittal", 1), ("coronal", 2)):
        middle = np.eye(3)[axis] * (scan.data.shape[axis] - 1) / 2
        for method in ("max", "min", "mean"):
            image = getattr(np, method)(scan.data, axis, keepdims=True)
            group.add(
                f"project_{plane}_{method}",
                f"[{{reorient: {{to: SLA}}}}, {{project: {{plane: {plane}, method: {method}}}}}]",
                ct,
                labels,
                image=image.astype(np.float32) if method == "mean" else image,
                labels=marks.data.max(axis, keepdims=True),
                affine=shifted(scan.affine, middle),
                exact=True,
            )


def make(group: Group) -> None:
    ct, labels, smooth = load("ct"), load("ct_labels"), load("smooth")
    add_reorient(group, ct, labels, smooth)
    add_untilt(group, ct, labels)
    add_crop(group, ct, labels, smooth)
    add_fit(group, ct, labels)
    add_project(group, ct, labels)
