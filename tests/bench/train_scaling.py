"""Shows how gbt's time and memory grow with tenfold rows and with tenfold columns, and how its time
changes with the threads, on an idle machine and beside a busy process.

Each figure is the median of the turns. Memory is the peak beyond the caller's arrays.
"""

import argparse
import contextlib
import multiprocessing
import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from runs import Run, run_apart
from tables import dense
from trainers import Job
from workloads import BINARY, DEPTH_8, WORKLOADS, Workload

TEST_ROWS = 1000
TENFOLD = {
    "rows": [(200_000, 28), (2_000_000, 28)],
    "columns": [(50_000, 100), (50_000, 1000)],
}


def run_in_turns(jobs: list[Job], turns: int) -> list[list[Run]]:
    """Each job's runs."""
    runs: list[list[Run]] = [[] for _ in jobs]
    for _ in range(turns):
        for job, results in zip(jobs, runs, strict=True):
            results.append(run_apart("gbt", job) or sys.exit("gbt failed"))
    return runs


def show_tenfold(name: str, options: argparse.Namespace) -> None:
    jobs = []
    for rows, columns in TENFOLD[name]:
        workload = Workload(dense(rows + TEST_ROWS, columns, 60), rows, 20, BINARY | DEPTH_8)
        jobs.append(workload.job(workload.make(), options.cores, options.gpu))
    runs = run_in_turns(jobs, options.turns)
    seconds = [median(run.seconds for run in results) for results in runs]
    sizes = [median(run.device_bytes or run.host_bytes for run in results) for results in runs]
    for (rows, columns), time, size in zip(TENFOLD[name], seconds, sizes, strict=True):
        print(f"{rows:>11,} x {columns:<6,}{time:8.3f} s{size / 2**20:8.1f} MiB")
    time_factor, size_factor = seconds[1] / seconds[0], sizes[1] / sizes[0]
    print(f"tenfold {name}: {time_factor:.1f}x the time, {size_factor:.1f}x the memory", flush=True)


def spin() -> None:
    while True:
        pass


@contextlib.contextmanager
def busy_neighbour() -> Iterator[None]:
    neighbour = multiprocessing.Process(target=spin, daemon=True)
    neighbour.start()
    try:
        yield
    finally:
        neighbour.terminate()
        neighbour.join()


def show_threads(name: str, options: argparse.Namespace) -> None:
    workload = WORKLOADS[name]
    job = workload.job(workload.make(), 1)
    counts = [2**power for power in range((4 * options.cores).bit_length())]
    jobs = [replace(job, threads=count) for count in counts]
    print(f"{name + ', threads':<20}" + "".join(f"{count:>8}" for count in counts))
    for label, company in ("idle", contextlib.nullcontext()), ("busy", busy_neighbour()):
        with company:
            runs = run_in_turns(jobs, options.turns)
        seconds = [median(run.seconds for run in results) for results in runs]
        print(
            f"{label + ', seconds':<20}" + "".join(f"{time:8.3f}" for time in seconds), flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        default=["rows", "columns", "small"],
        help="rows, columns, or a workload to run on 1 thread up to four for each core",
    )
    parser.add_argument("--gpu", action="store_true", help="for rows and columns")
    parser.add_argument("--turns", type=int, default=3)
    parser.set_defaults(cores=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    if unknown := set(options.names) - set(TENFOLD) - set(WORKLOADS):
        parser.error(f"no workload is named {', '.join(unknown)}")
    for name in options.names:
        (show_tenfold if name in TENFOLD else show_threads)(name, options)


if __name__ == "__main__":
    main()
