"""`ctpipe-nnunet`. nnU-Net and PyTorch are imported only once the flags have been read."""

from __future__ import annotations

import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import _native
from .._errors import Error, InputError, ScanWarning, UsageError
from ._errors import CasesFailedError
from ._flags import new_parser
from ._installed import check_version
from ._plans import check_preprocessor, reader_of, recipe_of, refuse

if TYPE_CHECKING:
    from ._batch import Options

_FAILED, _BAD_USAGE, _INTERRUPTED = 1, 2, 130


def _options(flags: Namespace, jobs: int) -> Options:
    from ._batch import Options
    from ._worker import Workers

    with Workers(flags.device).lend() as worker:
        worker.check_device()
    return Options(jobs, flags.device, flags.memory, not flags.no_pbar, flags.verbose)


def _extract_fingerprint(flags: Namespace, number: int, jobs: int) -> dict[str, str]:
    from ._datasets import Dataset
    from ._fingerprint import extract_fingerprint
    from ._integrity import verify_integrity

    stock = f"nnUNetv2_{flags.command}"
    if flags.fpe != "DatasetFingerprintExtractor":
        refuse("fingerprint extractor", flags.fpe, stock)
    dataset, options = Dataset(number), _options(flags, jobs)
    print(dataset.name)
    reader = dataset.choose_reader(stock)
    if flags.verify_dataset_integrity:
        verify_integrity(dataset, reader, options)
    return dict(extract_fingerprint(dataset, reader, flags.clean, options))


def _planner_class(name: str) -> Any:
    import nnunetv2
    from nnunetv2.utilities.find_class_by_name import recursive_find_python_class

    folder = os.path.join(nnunetv2.__path__[0], "experiment_planning")
    found = recursive_find_python_class(folder, name, current_module="nnunetv2.experiment_planning")
    if found is None:
        raise UsageError(f"-pl: nnU-Net has no planner {name} in {folder}")
    return found


def _from_first_readable(cases: dict[str, Any], left_out: Collection[str]) -> dict[str, Any]:
    """The planner reads the first image to choose a reader, and a broken one would stop it."""
    from ._worker import Workers

    kept = [(name, files) for name, files in cases.items() if name not in left_out]
    for number, (_, files) in enumerate(kept):
        with suppress(InputError, IndexError), Workers().lend() as worker:
            worker.load(files["images"][0])
            return dict(kept[number:])
    return dict(kept)


def _plan(flags: Namespace, planner_class: Any, number: int, left_out: Collection[str]) -> str:
    """Runs nnU-Net's own planner, and gives the plans' name."""
    from nnunetv2.experiment_planning.plan_and_preprocess_api import plan_experiment_dataset

    def new_planner(*arguments: Any, **keywords: Any) -> Any:
        planner = planner_class(*arguments, **keywords)
        planner.dataset = _from_first_readable(planner.dataset, left_out)
        return planner

    _, name = plan_experiment_dataset(
        number,
        new_planner,
        flags.gpu_memory_target,
        flags.preprocessor_name,
        flags.overwrite_target_spacing,
        flags.overwrite_plans_name,
    )
    return str(name)


def _jobs_for_each(flags: Namespace) -> list[int]:
    jobs = flags.np or [_native.usable_cores()]
    if len(jobs) not in (1, len(flags.c)):
        raise UsageError(f"-np takes one number, or one for each of {' '.join(flags.c)}")
    return jobs * len(flags.c) if len(jobs) == 1 else jobs


def _preprocess(flags: Namespace, number: int, plans_name: str) -> dict[str, str]:
    from ._configurations import copy_ground_truth, preprocess_configuration, read_plans
    from ._datasets import Dataset

    dataset = Dataset(number, is_planned=True)
    plans = read_plans(dataset, plans_name)
    reader_of(plans)
    for name in set(flags.c) & set(plans.available_configurations):  # refuses before any work
        recipe_of(plans, plans.get_configuration(name), dataset.json)
    failures: dict[str, str] = {}
    for name, jobs in zip(flags.c, _jobs_for_each(flags), strict=True):
        if name not in plans.available_configurations:
            print(f"{dataset.name}: {plans_name} has no configuration {name}. Skipping.")
            continue
        print(f"{dataset.name}: preprocessing {name}")
        options = _options(flags, jobs)
        failures |= preprocess_configuration(dataset, plans, name, options, not flags.force)
    copy_ground_truth(dataset, failures)
    return failures


def _plan_and_preprocess(flags: Namespace, number: int) -> dict[str, str]:
    check_preprocessor(flags.preprocessor_name, "nnUNetv2_plan_and_preprocess")
    _jobs_for_each(flags)
    if len(flags.overwrite_target_spacing or "zyx") != 3:
        raise UsageError("-overwrite_target_spacing takes three numbers")
    planner_class = _planner_class(flags.pl)
    failures = _extract_fingerprint(flags, number, flags.npfp)
    plans_name = _plan(flags, planner_class, number, failures)
    return failures if flags.no_pp else failures | _preprocess(flags, number, plans_name)


def _prepare_datasets(flags: Namespace) -> None:
    failures: dict[str, str] = {}
    for number in flags.d:
        try:
            if flags.command == "extract_fingerprint":
                found = _extract_fingerprint(flags, number, flags.np)
            elif flags.command == "preprocess":
                found = _preprocess(flags, number, flags.plans_name)
            else:
                found = _plan_and_preprocess(flags, number)
        except CasesFailedError as cause:
            found = cause.failures
        prefix = f"data set {number}: " if len(flags.d) > 1 else ""
        failures |= {prefix + name: reason for name, reason in found.items()}
    if failures:
        raise CasesFailedError(failures)


def _model_folder(flags: Namespace) -> Path:
    from ._datasets import dataset_name, folder_from

    results = folder_from("nnUNet_results")
    folder = results / dataset_name(flags.d) / f"{flags.tr}__{flags.p}__{flags.c}"
    for fold in flags.f:
        if not (path := folder / f"fold_{fold}" / flags.chk).is_file():
            raise UsageError(f"there is no checkpoint {path}: check -d, -tr, -p, -c, -f and -chk")
    return folder


def _predict(flags: Namespace) -> None:
    if not 0 <= flags.part_id < flags.num_parts:
        raise UsageError(f"-part_id takes a number from 0 to {flags.num_parts - 1}")
    if not os.path.isdir(flags.i):
        raise UsageError(f"-i: {flags.i} is not a folder")
    folder = _model_folder(flags)

    import torch

    from ._predictor import Predictor

    if flags.device == "cuda" and not torch.cuda.is_available():
        raise UsageError("PyTorch finds no GPU: give -device cpu")
    torch.set_num_threads(_native.usable_cores() if flags.device == "cpu" else 1)
    predictor = Predictor(
        tile_step_size=flags.step_size,
        use_mirroring=not flags.disable_tta,
        perform_everything_on_device=not flags.not_on_device,
        device=torch.device(flags.device),
        verbose=flags.verbose,
        verbose_preprocessing=flags.verbose,
        allow_tqdm=not flags.disable_progress_bar,
    )
    predictor.initialize_from_trained_model_folder(str(folder), flags.f, flags.chk)
    earlier = predictor.configuration_manager.previous_stage_name
    if earlier is not None and flags.prev_stage_predictions is None:
        raise UsageError(f"give the predictions of {earlier} with -prev_stage_predictions")
    predictor.predict_from_files(
        flags.i,
        flags.o,
        save_probabilities=flags.save_probabilities,
        overwrite=not flags.continue_prediction,
        num_processes_preprocessing=flags.npp,
        num_processes_segmentation_export=flags.nps,
        folder_with_segs_from_prev_stage=flags.prev_stage_predictions,
        num_parts=flags.num_parts,
        part_id=flags.part_id,
    )


def main(arguments: Sequence[str] | None = None) -> int:
    flags = new_parser().parse_args(arguments)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ScanWarning)
            check_version()
        for warning in caught:
            print(f"warning: {warning.message} [nnunet_version]", file=sys.stderr)
        if flags.command == "predict":
            _predict(flags)
        else:
            _prepare_datasets(flags)
    except (Error, OSError, ModuleNotFoundError) as cause:
        print(f"ctpipe-nnunet: {cause}", file=sys.stderr)
        return _BAD_USAGE if isinstance(cause, UsageError | ImportError) else _FAILED
    except KeyboardInterrupt:
        print("ctpipe-nnunet: interrupted; the cases that are done are kept", file=sys.stderr)
        return _INTERRUPTED
    return 0
