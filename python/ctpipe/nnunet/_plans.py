"""What nnU-Net's plans ask for, in plain values. All that cannot be followed is refused here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from ._errors import UnsupportedPlanError
from ._installed import label_rule
from ._scans import READERS

PREPROCESS, PREDICT = "nnUNetv2_preprocess", "nnUNetv2_predict"
_SCHEMES = (
    "CTNormalization",
    "NoNormalization",
    "RescaleTo01Normalization",
    "RGBTo01Normalization",
    "ZScoreNormalization",
)

#: A label, or the labels of a region.
Group = int | tuple[int, ...]


class Resampling(NamedTuple):
    """The keywords of nnU-Net's resample_data_or_seg_to_shape, with its defaults."""

    is_seg: bool = False
    order: int = 3
    order_z: int = 0
    force_separate_z: bool | None = False
    separate_z_anisotropy_threshold: float = 3

    def separate_z(self, current: Sequence[float], new: Sequence[float]) -> Any:
        """The axis along which the nearest slice is taken, or False. Spacings are (z, y, x)."""
        limit = self.separate_z_anisotropy_threshold
        if self.force_separate_z is None:
            uneven = [steps for steps in (current, new) if max(steps) / min(steps) > limit]
        else:
            uneven = [current] if self.force_separate_z else []
        coarsest = [a for steps in uneven[:1] for a in range(3) if max(steps) / steps[a] == 1]
        return "zyx"[coarsest[0]] if len(coarsest) == 1 else False


class Normalization(NamedTuple):
    scheme: str
    uses_mask: bool = False
    #: The fingerprint's numbers, for CT.
    intensities: Mapping[str, float] | None = None


class Recipe(NamedTuple):
    """How one configuration preprocesses a case. Triples are (z, y, x) after transposing."""

    transpose: Sequence[int]
    spacing: Sequence[float]  # without z in a 2D configuration
    normalizations: Sequence[Normalization]
    image_resampling: Resampling
    label_resampling: Resampling
    label_rule: str
    #: Those whose voxels are sampled for `class_locations`.
    groups: Sequence[Group]


def refuse(part: str, name: object, command: str) -> NoReturn:
    raise UnsupportedPlanError(f"ctpipe cannot follow the {part} {name} exactly: use {command}")


def check_reader(name: str, command: str) -> str:
    return name if name in READERS else refuse("reader", name, command)


def check_preprocessor(name: str, command: str) -> None:
    if name != "DefaultPreprocessor":
        refuse("preprocessor", name, command)


def _resampling(
    configuration: Any, subject: str, orders: Sequence[int], command: str
) -> Resampling:
    key = f"resampling_fn_{subject}"
    name, keywords = configuration.configuration[key], configuration.configuration[f"{key}_kwargs"]
    if name != "resample_data_or_seg_to_shape":
        refuse(key, name, command)
    for keyword in keywords.keys() - Resampling._fields:
        refuse(f"{key}_kwargs", keyword, command)
    found = Resampling(**keywords)
    for keyword, is_followed in (
        ("is_seg", bool(found.is_seg) == (subject == "seg")),
        ("order", found.order in orders),
        ("order_z", found.order_z == 0 or found.force_separate_z is False),
    ):
        if not is_followed:
            refuse(f"{key}_kwargs", f"{keyword}={getattr(found, keyword)}", command)
    return found


def _normalization(plans: Any, configuration: Any, channel: int, command: str) -> Normalization:
    scheme = configuration.normalization_schemes[channel]
    if scheme not in _SCHEMES:
        refuse("normalization", scheme, command)
    if scheme == "CTNormalization":
        measured = plans.foreground_intensity_properties_per_channel[str(channel)]
        return Normalization(scheme, intensities=measured)
    uses_mask = scheme == "ZScoreNormalization" and configuration.use_mask_for_norm[channel]
    return Normalization(scheme, bool(uses_mask))


def _groups(labels: Any) -> list[Group]:
    groups = [*(labels.foreground_regions if labels.has_regions else labels.foreground_labels)]
    if labels.has_ignore_label:  # all that is annotated
        groups.append([-1, *labels.all_labels])
    return [tuple(map(int, one)) if isinstance(one, tuple | list) else int(one) for one in groups]


def recipe_of(
    plans: Any, configuration: Any, dataset_json: Mapping[str, Any], command: str = PREPROCESS
) -> Recipe:
    """From a PlansManager and a ConfigurationManager. A refusal recommends `command`."""
    check_preprocessor(configuration.preprocessor_name, command)
    channels = range(len(configuration.normalization_schemes))
    return Recipe(
        plans.transpose_forward,
        configuration.spacing,
        [_normalization(plans, configuration, channel, command) for channel in channels],
        _resampling(configuration, "data", (0, 1, 3), command),
        _resampling(configuration, "seg", (0, 1), command),
        label_rule(),
        _groups(plans.get_label_manager(dataset_json)),
    )


def reader_of(plans: Any, command: str = PREPROCESS) -> str:
    return check_reader(plans.plans["image_reader_writer"], command)


def score_resampling(configuration: Any, labels: Any) -> Resampling:
    """`labels` is the LabelManager, whose way from logits to labels must be the stock one."""
    import torch
    from nnunetv2.utilities.helpers import softmax_helper_dim0
    from nnunetv2.utilities.label_handling.label_handling import LabelManager

    if type(labels) is not LabelManager:
        refuse("label manager", type(labels).__name__, PREDICT)
    if labels.inference_nonlin is not (
        torch.sigmoid if labels.has_regions else softmax_helper_dim0
    ):
        refuse("inference_nonlin", labels.inference_nonlin, PREDICT)
    return _resampling(configuration, "probabilities", (1,), PREDICT)


def full_spacing(planned: Sequence[float], scan: Sequence[float]) -> list[float]:
    """A 2D configuration keeps the scan's spacing across slices."""
    return [*scan[: 3 - len(planned)], *planned]
