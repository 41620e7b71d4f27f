"""Times ctpipe from file to file beside every peer that is installed, and prints Markdown.

A time counts only after its output has been checked. ctpipe must be within 2e-5 of the range of
SciPy's result. A peer may use another kernel or edge rule; one that is over 2% off on average is
marked as wrong.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from expected import Expected
from peers import ALL_JOBS, CORES, HARD_PEERS, PEERS

HERE = Path(__file__).resolve().parent


@dataclass
class Measured:
    tool: str
    seconds: float
    peak_bytes: int
    output_bytes: int = 0
    error: float = 0


def content_mark(path: Path) -> tuple[int, bytes]:
    """The size, and the CRC and length that end a gzip file."""
    with open(path, "rb") as file:
        return file.seek(-8, os.SEEK_END), file.read()


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.output = options, folder / "out"
        self.expected = Expected(options.scan)
        self.failures = 0
        self.scans = [folder / f"scan{i:03}.nii.gz" for i in range(max(options.batch_size, 1))]
        for scan in self.scans:
            shutil.copyfile(options.scan, scan)

    def clear_output(self) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        os.sync()

    def repeats(self) -> Iterator[None]:
        """Ends early once the time for one measurement is spent."""
        deadline = time.perf_counter() + self.options.seconds
        for _ in range(self.options.repeats):
            yield
            if time.perf_counter() > deadline:
                return

    def ctpipe(self, job: str, scans: list[Path], device: str) -> Measured:
        """The whole process. GNU time starts it, since a child of this one would be charged with
        this one's memory."""
        command = ["time", "-f", "%M", self.options.build / "ctpipe", "run", "--quiet"]
        command += [HERE / "jobs" / f"{job}.yaml", *scans, "-o", self.output, "--device", device]
        seconds = []
        for _ in self.repeats():
            self.clear_output()
            started = time.perf_counter()
            done = subprocess.run(command, check=True, stderr=subprocess.PIPE, text=True)
            seconds.append(time.perf_counter() - started)
        peak = 1024 * int(done.stderr.split()[-1])
        return Measured(f"ctpipe --device {device}", statistics.median(seconds), peak)

    def peer(self, job: str, scans: list[Path], name: str) -> Measured:
        self.clear_output()
        settings = [name, job, self.options.peer_repeats, self.options.seconds]
        settings.append(min(len(scans), CORES))
        command = [
            sys.executable,
            "-W",
            "ignore",
            HERE / "peers.py",
            *settings,
            self.output,
            *scans,
        ]
        done = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE)
        found = json.loads(done.stdout.splitlines()[-1])
        return Measured(name, statistics.median(found["seconds"]), found["peak_bytes"])

    def check(self, job: str, scans: list[Path], result: Measured) -> Measured:
        first, *others = (self.output / scan.name for scan in scans)
        result.output_bytes = first.stat().st_size
        result.error, typical = self.expected.errors(job, first)
        if any(content_mark(other) != content_mark(first) for other in others):
            sys.exit(f"{result.tool} gave different results for copies of one scan")
        if result.tool not in PEERS and not result.error <= 2e-5:
            sys.exit(f"{result.tool} got {job} wrong: off by {result.error:.2g} of the range")
        if not typical <= 0.02:
            result.tool += f" (wrong: {typical:.0%} off on average)"
        return result

    def inflate_seconds(self, count: int) -> float:
        command = [self.options.build / "bench_inflate", self.scans[0], str(count), str(CORES)]
        runs = self.repeats()
        return statistics.median(float(subprocess.check_output(command)) for _ in runs)

    def compare(self, job: str, scans: list[Path], peers: list[str]) -> None:
        floor = self.inflate_seconds(len(scans))
        results = [self.check(job, scans, self.ctpipe(job, scans, d)) for d in self.options.devices]
        ours = results[0].seconds
        failed = []
        for name in peers:
            if job in PEERS[name][1] and PEERS[name][2]:
                try:
                    results.append(self.check(job, scans, self.peer(job, scans, name)))
                except subprocess.CalledProcessError:
                    failed.append(name)
        label = job if len(scans) == 1 else f"{job} × {len(scans)}"
        print(f"| {label} | ISA-L, inflate only | {floor:.3f} | {floor / ours:.2f} | | | |")
        for one in results:
            figures = f"{one.seconds:.3f} | {one.seconds / ours:.2f} | {one.peak_bytes / 1e6:.0f}"
            sizes = f"{one.output_bytes / 1e6:.1f} | {one.error:.0e}"
            print(f"| | {one.tool} | {figures} | {sizes} |", flush=True)
        for name in failed:
            print(f"| | {name} | failed | | | | |", flush=True)
        self.failures += len(failed)


def parse_options() -> argparse.Namespace:
    devices = ["auto", "cpu", "cuda"] if shutil.which("nvidia-smi") else ["auto"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="a CT in HU, as .nii.gz")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--work", type=Path, help="where to put the files (default: TMPDIR)")
    parser.add_argument("--devices", nargs="+", default=devices, help="the first sets the ratios")
    parser.add_argument("--jobs", nargs="*", choices=ALL_JOBS, default=ALL_JOBS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=15)
    parser.add_argument("--peer-repeats", type=int, default=7)
    parser.add_argument(
        "--seconds", type=float, default=6, help="a measurement is not repeated after this long"
    )
    parser.add_argument(
        "--batch-size", type=int, default=min(8 * CORES, 64), help="0 leaves the batches out"
    )
    parser.add_argument("--batch-jobs", nargs="*", choices=ALL_JOBS, default=ALL_JOBS[:2])
    parser.add_argument("--batch-peers", nargs="*", choices=PEERS, help="default: the hard ones")
    options = parser.parse_args()
    if not shutil.which("time"):
        parser.error("GNU time, which measures peak memory, is not installed")
    if options.batch_peers is None:
        options.batch_peers = [name for name in options.peers if name in HARD_PEERS]
    options.build = options.build.resolve()
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory(dir=options.work) as folder:
        bench = Bench(options, Path(folder))
        print(f"{options.scan.name}, {CORES} cores\n")
        print("| job | tool | median s | × ctpipe | peak MB | output MB | largest error |")
        print("| --- " * 7 + "|")
        for job in options.jobs:
            bench.compare(job, bench.scans[:1], options.peers)
        for job in options.batch_jobs if options.batch_size > 1 else ():
            bench.compare(job, bench.scans, options.batch_peers)
    if bench.failures:
        sys.exit("a peer failed, as its own message above says; --peers can leave it out")


if __name__ == "__main__":
    main()
