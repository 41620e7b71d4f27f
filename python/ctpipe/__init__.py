"""Fast CT preprocessing on the CPU and the GPU, from a file to a tensor and back."""

from . import _native, stages
from ._case import Case
from ._errors import (
    DeviceError,
    Error,
    InputError,
    OutOfMemoryError,
    OutputError,
    ScanWarning,
    StageError,
    UsageError,
)
from ._pipeline import Pipeline
from ._run import Totals, run
from ._volume import Volume, load

__version__: str = _native.version
#: What this build can do, such as "cuda" and "dicom".
features: frozenset[str] = frozenset(_native.features.split())

__all__ = [
    "Case",
    "DeviceError",
    "Error",
    "InputError",
    "OutOfMemoryError",
    "OutputError",
    "Pipeline",
    "ScanWarning",
    "StageError",
    "Totals",
    "UsageError",
    "Volume",
    "features",
    "load",
    "run",
    "stages",
]
