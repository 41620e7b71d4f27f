"""nnU-Net's preprocessing and export, with the same results and files. Needs ctpipe[nnunet]."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._errors import CasesFailedError, UnsupportedPlanError

if TYPE_CHECKING:
    from ._export import logits_to_segmentation
    from ._predictor import Predictor
    from ._preprocessor import Preprocessor

__all__ = [
    "CasesFailedError",
    "Predictor",
    "Preprocessor",
    "UnsupportedPlanError",
    "logits_to_segmentation",
]

# Importing nnU-Net's predictor takes seconds, so each of these is loaded when it is first used.
_MODULES = {
    "logits_to_segmentation": "._export",
    "Predictor": "._predictor",
    "Preprocessor": "._preprocessor",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._installed import check_version

    check_version()
    return getattr(import_module(_MODULES[name], __name__), name)
