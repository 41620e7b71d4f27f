"""What depends on the versions of nnU-Net and batchgenerators that are installed."""

import functools
import inspect
from importlib import metadata

from .._errors import ScanWarning, warn

TESTED_VERSION = "2.8.1"


@functools.cache
def check_version() -> None:
    try:
        version = metadata.version("nnunetv2")
    except metadata.PackageNotFoundError:
        raise ModuleNotFoundError(
            "nnU-Net is not installed: run pip install 'ctpipe[nnunet]'", name="nnunetv2"
        ) from None
    if version != TESTED_VERSION:
        message = (
            f"ctpipe gives the results of nnU-Net {TESTED_VERSION}, and was not tested with the "
            f"installed {version}, whose own may differ: compare a case, or run pip install "
            f"nnunetv2=={TESTED_VERSION}"
        )
        warn([ScanWarning(message, "nnunet_version")])


def label_rule() -> str:
    """batchgenerators began to take the argmax in the release that added `seg_tiebreak`."""
    from batchgenerators.augmentations.utils import resize_segmentation

    is_argmax = "seg_tiebreak" in inspect.signature(resize_segmentation).parameters
    return "argmax" if is_argmax else "indicator"
