"""Small DICOM exports with contours, segmentations and doses, written by pydicom."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid

COLUMNS, ROWS = 23, 17  # so that a frame of bits does not end on a byte
COLUMN_MM, ROW_MM = 0.75, 1.25
ORIGIN = np.array([-20.0, 30, 7])
LABEL_MAP = "1.2.840.10008.5.1.4.1.1.66.7"


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def decimals(numbers):
    return [f"{number:.10g}" for number in np.round(np.ravel(numbers), 8)]


def save(file, path, syntax=uid.ExplicitVRLittleEndian):
    path.parent.mkdir(parents=True, exist_ok=True)
    if syntax:
        file.file_meta = pydicom.FileMetaDataset(item(TransferSyntaxUID=syntax))
    file.save_as(path, enforce_file_format=True)
    return path


@dataclass
class Series:
    """`right` and `down` are the directions of rows and columns, and `step` leads from slice to
    slice, in LPS. `heights` are in steps."""

    right: tuple = (1, 0, 0)
    down: tuple = (0, 1, 0)
    step: tuple = (0, 0, 2.5)
    heights: tuple = tuple(range(6))
    patient: str = "Müller^Zoë"
    series_uid: str = field(default_factory=uid.generate_uid)
    frame: str = field(default_factory=uid.generate_uid)

    @property
    def shape(self):
        return len(self.heights), ROWS, COLUMNS

    def world(self, x, y, height):
        axes = np.array([self.right, self.down, self.step]) * [[COLUMN_MM], [ROW_MM], [1]]
        return ORIGIN + np.array([x, y, height]) @ axes

    def file(self, kind, modality, **tags):
        return item(
            **{
                "SpecificCharacterSet": "ISO_IR 100",
                "SOPClassUID": kind,
                "SOPInstanceUID": uid.generate_uid(),
                "Modality": modality,
                "PatientName": self.patient,
                "PatientID": self.patient[:6],
                "StudyInstanceUID": uid.generate_uid(entropy_srcs=[self.frame]),
                "SeriesInstanceUID": uid.generate_uid(),
                "FrameOfReferenceUID": self.frame,
                "StudyDate": "20200102",
                "StudyTime": "030405",
                "StudyID": "1",
                "AccessionNumber": "",
                "PatientBirthDate": "",
                "PatientSex": "",
                "SeriesNumber": 2,
            }
            | tags
        )

    def slice(self, z, pixels, kind=uid.CTImageStorage, modality="CT", **tags):
        file = self.file(
            kind,
            modality,
            SeriesInstanceUID=self.series_uid,
            ImageOrientationPatient=decimals([self.right, self.down]),
            ImagePositionPatient=decimals(self.world(0, 0, self.heights[z])),
            PixelSpacing=[ROW_MM, COLUMN_MM],
            SliceThickness=2.5,
        )
        file.update(tags)
        file.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
        return file

    def write(self, folder):
        pixels = np.random.default_rng(0).integers(0, 1400, self.shape, np.uint16)
        for z, plane in enumerate(pixels):
            save(self.slice(z, plane, RescaleSlope=1, RescaleIntercept=-1024), folder / f"{z}.dcm")
        return self

    def structure_set(self, structures, frame=None):
        """`structures` maps a name to its contours, each a height and its corners (x, y)."""
        frame = frame or self.frame
        file = self.file(uid.RTStructureSetStorage, "RTSTRUCT", FrameOfReferenceUID=frame)
        study = item(RTReferencedSeriesSequence=[item(SeriesInstanceUID=self.series_uid)])
        file.ReferencedFrameOfReferenceSequence = [
            item(FrameOfReferenceUID=frame, RTReferencedStudySequence=[study])
        ]
        file.StructureSetROISequence = [
            item(ROINumber=number, ROIName=name, ReferencedFrameOfReferenceUID=frame)
            for number, name in enumerate(structures, 1)
        ]
        lists = [
            item(ReferencedROINumber=number, ContourSequence=[self.contour(*c) for c in contours])
            for number, contours in enumerate(structures.values(), 1)
        ]
        file.ROIContourSequence = lists[::-1]  # only the numbers join the two lists
        return file

    def contour(self, height, corners):
        return item(
            ContourGeometricType="CLOSED_PLANAR" if len(corners) > 1 else "POINT",
            NumberOfContourPoints=len(corners),
            ContourData=decimals([self.world(x, y, height) for x, y in corners]),
        )

    def segmentation(self, names, frames, kind="BINARY"):
        """`names` maps numbers to names. A frame is a segment's number, a height and pixels."""
        sop_class = LABEL_MAP if kind == "LABELMAP" else uid.SegmentationStorage
        file = self.file(sop_class, "SEG", SegmentationType=kind)
        file.ReferencedSeriesSequence = [item(SeriesInstanceUID=self.series_uid)]
        file.SegmentSequence = [item(SegmentNumber=n, SegmentLabel=s) for n, s in names.items()]
        orientation = item(ImageOrientationPatient=decimals([self.right, self.down]))
        measures = item(PixelSpacing=[ROW_MM, COLUMN_MM], SliceThickness=2.5)
        file.SharedFunctionalGroupsSequence = [
            item(PlaneOrientationSequence=[orientation], PixelMeasuresSequence=[measures])
        ]
        file.PerFrameFunctionalGroupsSequence = []
        for number, height, _ in frames:
            position = item(ImagePositionPatient=decimals(self.world(0, 0, height)))
            groups = item(PlanePositionSequence=[position])
            if kind != "LABELMAP":
                groups.SegmentIdentificationSequence = [item(ReferencedSegmentNumber=number)]
            file.PerFrameFunctionalGroupsSequence.append(groups)
        pixels = np.array([frame[2] for frame in frames])
        bits = 1 if kind == "BINARY" else 8 * pixels.itemsize
        file.NumberOfFrames, file.Rows, file.Columns = pixels.shape
        file.SamplesPerPixel, file.PhotometricInterpretation = 1, "MONOCHROME2"
        file.BitsAllocated, file.BitsStored, file.HighBit = bits, bits, bits - 1
        file.PixelRepresentation = 0
        file.PixelData = pydicom.pixels.pack_bits(pixels) if bits == 1 else pixels.tobytes()
        return file


TURN = np.linalg.qr([[9, -3, 1], [3, 8, -2], [0.5, 2.5, 9]])[0].T * [[-1], [-1], [1]]
TURN[2] = np.cross(TURN[0], TURN[1])
GEOMETRIES = {
    "axial": {},
    "prone": {"right": (-1, 0, 0), "down": (0, -1, 0)},
    "coronal": {"down": (0, 0, -1), "step": (0, 2.5, 0)},
    "flipped": {"right": (-1, 0, 0), "step": (0, 0, -2.5)},
    "oblique": {"right": TURN[0], "down": TURN[1], "step": 2.5 * TURN[2]},
    "tilted": {"down": (0, np.cos(0.35), -np.sin(0.35))},
}


def ctpipe(folder, *arguments):
    command = [os.environ["CTPIPE"], *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


class Case:
    """What a run made of one case. Volumes are (z, y, x)."""

    def __init__(self, record):
        self.path, self.record = record, json.loads(record.read_text())
        self.error = self.record["error"]
        self.warnings = {each["code"]: each["message"] for each in self.record["warnings"]}

    def file(self, volume="labels"):
        assert self.error is None
        return self.path.parent.parent / f"{self.record['case']}_{volume}.nii"

    def voxels(self, volume="labels"):
        return np.asarray(nibabel.load(self.file(volume)).dataobj).T


def run_all(folder, volumes=("labels",), stages=(), top=None, **settings):
    """Runs a config whose input is `settings`, and gives the cases that were not skipped."""
    writers = [
        {"write_nifti": {"path": f"{{case}}_{v}.nii", "volume" if v == "labels" else "channel": v}}
        for v in volumes
    ]
    config = {"input": settings, "output": "out", "stages": [*stages, *writers]} | (top or {})
    (folder / "config.yaml").write_text(json.dumps(config, default=str, ensure_ascii=False))
    process = ctpipe(folder, "run", "config.yaml", "--device", "cpu")
    assert process.returncode in (0, 1) and "Sanitizer" not in process.stderr, process.stderr
    cases = map(Case, sorted(folder.glob("out/records/*.json")))
    return [case for case in cases if case.record["status"] != "skipped"]


def run(folder, image="ct", **settings):
    (case,) = run_all(folder, image=image, **settings)
    return case


def box(left, top, right, bottom):
    """The contour around the voxels [top:bottom, left:right]."""
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)]) - 0.5


def public_data(path):
    if "CTPIPE_TEST_DATA" not in os.environ:
        pytest.skip("CTPIPE_TEST_DATA is not set")
    return Path(os.environ["CTPIPE_TEST_DATA"]) / path
