#!/usr/bin/env python3
"""What a large batch costs once it is done: one more case, `ctpipe report`, and opening the page.

    bench/large_batch.py build/ctpipe /tmp/large [--cases 20000] [--label-stats]

To save minutes, only a few phantoms are really run. The other cases are links to those scans, with
copies of their results and records, which the program has to accept as up to date.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

CONFIG = """\
input: {image: "scans/{case}.nii.gz", labels: "labels/{case}.nii.gz"}
output: out
stages:
  - reorient: {to: RAS}
  - window: {preset: soft_tissue}
  - stats: {within: labels}
  - write_nifti: {volume: labels}
"""
PHANTOMS = 8
ROUNDS = 5
# Its clock starts with the navigation, and it stops once the first pictures are there.
STOPWATCH = """<script>addEventListener("load", async () => {
  const pictures = [...document.querySelectorAll("#cases img")].slice(0, 5);
  await Promise.all(pictures.map((picture) => picture.decode()));
  console.log(`opened in ${performance.now()} ms with ${pictures.length} pictures`);
});</script>"""


def timed(folder: Path, *command: str) -> tuple[float, str]:
    """The seconds that a command takes, and the line with its totals."""
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=True)
        seconds = time.perf_counter() - began
        log.seek(0)
        return seconds, "".join(line for line in log if " skipped" in line and " failed" in line)


def clone(folder: Path, model: str, name: str) -> None:
    for kind in ("scans", "labels"):
        os.link(folder / kind / f"{model}.nii.gz", folder / kind / f"{name}.nii.gz")
    shutil.copy2(folder / f"out/{model}.nii.gz", folder / f"out/{name}.nii.gz")
    text = (folder / f"out/records/{model}.json").read_text()
    text = text.replace(f'"{model}"', f'"{name}"').replace(f"{model}.nii", f"{name}.nii")
    (folder / f"out/records/{name}.json").write_text(text)


def make_batch(program: str, folder: Path, cases: int, label_stats: bool) -> None:
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(CONFIG + "  - label_stats\n" * label_stats)
    for i in range(PHANTOMS):
        files = [f"scans/model_{i}.nii.gz", "--labels", f"labels/model_{i}.nii.gz"]
        timed(folder, program, "phantom", *files, "--size", f"64,64,{44 + i}")
    timed(folder, program, "run", "config.yaml", "--device", "cpu")
    for i in range(PHANTOMS, cases):
        clone(folder, f"model_{i % PHANTOMS}", f"case_{i:05}")


def add_case(program: str, folder: Path) -> float:
    name = f"added_{time.time_ns()}"
    for kind in ("scans", "labels"):
        shutil.copy(folder / kind / "model_0.nii.gz", folder / kind / f"{name}.nii.gz")
    seconds, totals = timed(folder, program, "run", "config.yaml", "--device", "cpu")
    if not totals.startswith("1 done"):
        raise SystemExit(f"expected one case to be done: {totals}")
    return seconds


def open_page(folder: Path) -> float:
    page = folder / "out/timed.html"
    page.write_text((folder / "out/report.html").read_text() + STOPWATCH)
    with tempfile.TemporaryDirectory() as profile:
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        flags += ["--enable-logging=stderr", f"--user-data-dir={profile}"]
        command = ["chromium", *flags, f"--screenshot={profile}/page.png", page.as_uri()]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    page.unlink()
    found = re.search(r"opened in ([\d.]+) ms with 5 pictures", log)
    if not found:
        raise SystemExit(f"the page did not open:\n{log}")
    return float(found[1]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="made if it is not there, and else used again")
    parser.add_argument("--cases", type=int, default=20000)
    parser.add_argument("--label-stats", action="store_true", help="add that stage")
    options = parser.parse_args()
    program, folder = str(options.program.resolve()), options.folder.resolve()
    if not folder.exists():
        make_batch(program, folder, options.cases, options.label_stats)
        os.sync()

    shutil.rmtree(folder / "out/.ctpipe/cache", ignore_errors=True)
    figures = {"one more case, without the cache, s": add_case(program, folder)}
    jobs = {
        "one more case, s": lambda: add_case(program, folder),
        "ctpipe report, s": lambda: timed(folder, program, "report", "out")[0],
        "opening the page, s": lambda: open_page(folder),
    }
    for title, job in jobs.items():
        figures[title] = statistics.median(job() for _ in range(ROUNDS))
    figures["the page, MB"] = (folder / "out/report.html").stat().st_size / 1e6
    print(json.dumps({title: round(value, 2) for title, value in figures.items()}, indent=2))


if __name__ == "__main__":
    main()
