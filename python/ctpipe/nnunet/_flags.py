"""The command line, which is that of the nnUNetv2_ commands with a few additions."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError

from .. import _native


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"takes a number from 1 up, not '{text}'")
    return int(text)


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT])(?:i?B)?", text, re.IGNORECASE)
    if not found or float(found[1]) == 0:
        raise ArgumentTypeError(f"takes a size such as 800M or 16G, not '{text}'")
    return int(float(found[1]) * 1024 ** ("KMGT".index(found[2].upper()) + 1))


def _fold(text: str) -> int | str:
    if text != "all" and not text.isdecimal():
        raise ArgumentTypeError(f"takes numbers or all, not '{text}'")
    return text if text == "all" else int(text)


def _add_common(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-d", nargs="+", type=int, required=True, metavar="ID", help="the data sets' numbers")
    add("--verbose", action="store_true", help="say more")
    add("--no_pbar", action="store_true", help="show no progress bar")
    add("-device", default="cpu", help="where voxels are worked on: cpu (default), cuda or cuda:N")
    add(
        "--memory",
        type=_size,
        metavar="SIZE",
        help="the most to use; by default 80%% of what is free",
    )


def _add_fingerprint(parser: ArgumentParser, jobs_flag: str, jobs: int | str) -> None:
    add = parser.add_argument
    add("-fpe", default="DatasetFingerprintExtractor", help="only this default can be followed")
    add(jobs_flag, type=_count, default=jobs, metavar="N", help="the most cases to measure at once")
    add("--verify_dataset_integrity", action="store_true", help="check every case first")
    add("--clean", action="store_true", help="make the fingerprint again, if there is one")


def _add_planning(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--no_pp", action="store_true", help="stop after planning")
    add("-pl", default="ExperimentPlanner", metavar="CLASS", help="nnU-Net's planner")
    add("-gpu_memory_target", type=float, metavar="GB", help="the GPU memory to plan for")
    add(
        "-preprocessor_name",
        default="DefaultPreprocessor",
        help="only this default can be followed",
    )
    add("-overwrite_target_spacing", nargs="+", type=float, metavar="MM", help="for 3d_fullres")
    add("-overwrite_plans_name", metavar="NAME", help="in place of the planner's own")


def _add_preprocessing(parser: ArgumentParser) -> None:
    add = parser.add_argument
    configurations = ["2d", "3d_fullres", "3d_lowres"]
    add("-c", nargs="+", default=configurations, metavar="NAME", help="the configurations")
    add("-np", nargs="+", type=_count, metavar="N", help="the most cases at once, for all or each")
    add("--force", action="store_true", help="redo the cases that are up to date too")


def _add_prediction(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-i", required=True, metavar="FOLDER", help="the images, named as in imagesTr")
    add("-o", required=True, metavar="FOLDER", help="where the labels go")
    add("-d", required=True, metavar="DATASET", help="the data set's name or number")
    add("-c", required=True, metavar="NAME", help="the configuration")
    add("-p", default="nnUNetPlans", metavar="NAME", help="the plans")
    add("-tr", default="nnUNetTrainer", metavar="CLASS", help="the trainer")
    add("-f", nargs="+", type=_fold, default=(0, 1, 2, 3, 4), metavar="FOLD", help="the folds")
    add("-chk", default="checkpoint_final.pth", metavar="FILE", help="the checkpoint's name")
    add("-step_size", type=float, default=0.5, help="the window's step, as a share of its size")
    add("--disable_tta", action="store_true", help="do not mirror")
    add("--save_probabilities", action="store_true", help="write them too, as for an ensemble")
    add("--continue_prediction", action="store_true", help="leave out the cases that are there")
    add("-prev_stage_predictions", metavar="FOLDER", help="for a cascade")
    add("-num_parts", type=_count, default=1, help="how many calls share the cases")
    add("-part_id", type=int, default=0, help="which of them this is, from 0")
    add("-device", default="cuda", choices=("cpu", "cuda", "mps"), help="for the network")
    add("--not_on_device", action="store_true", help="keep the logits in host memory")
    add("--disable_progress_bar", action="store_true", help="show no progress bar")
    add("--verbose", action="store_true", help="say more")
    for flag in ("-npp", "-nps"):
        add(flag, type=int, default=3, metavar="N", help="accepted; no processes are needed")


def new_parser() -> ArgumentParser:
    parser = ArgumentParser(
        "ctpipe-nnunet",
        description="nnU-Net's commands, with the same flags, environment variables and files.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {_native.version}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=f"As nnUNetv2_{name}: {summary}."
        )

    whole = command("plan_and_preprocess", "measure a data set, plan for it, and preprocess it")
    _add_common(whole)
    _add_fingerprint(whole, "-npfp", 8)
    _add_planning(whole)
    _add_preprocessing(whole)

    fingerprint = command("extract_fingerprint", "measure a data set")
    _add_common(fingerprint)
    _add_fingerprint(fingerprint, "-np", os.environ.get("nnUNet_def_n_proc", 8))  # noqa: SIM112

    preprocess = command("preprocess", "preprocess a data set by its plans")
    _add_common(preprocess)
    preprocess.add_argument("-plans_name", default="nnUNetPlans", metavar="NAME", help="the plans")
    _add_preprocessing(preprocess)

    _add_prediction(command("predict", "segment a folder of images with a trained model"))
    return parser
