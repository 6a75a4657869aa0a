"""Times gbt and its peers in turn, from arrays in host memory to a model, binning included.

Each run has a fresh process, which first trains on a few rows to load its library and wake the
device. "ratio" is the median over the turns of a peer's time over gbt's. Memory is the peak beyond
the caller's arrays, in MiB. Loss is RMSE, log loss or 1 - NDCG@10 on rows that were held out.
"""

import argparse
import multiprocessing
import os
import sys
import time
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from statistics import median

import memory
from losses import loss
from trainers import TRAINERS, Job, can_train
from workloads import GROUPS, WORKLOADS

ROW = "{:<11}{:<20}{:>9}{:>8}{:>10}{:>12}{:>11}   {}"
WARM_UP_ROWS = 2000


@dataclass
class Run:
    seconds: float
    host_bytes: int
    device_bytes: int | None
    loss: float


def measure(library: str, job: Job, result: Connection) -> None:
    train = TRAINERS[library]
    train(replace(job, train=job.train[:WARM_UP_ROWS], test=job.test[:WARM_UP_ROWS], rounds=2))
    device_peak = memory.watch_device() if job.on_gpu else None
    host_peak = memory.watch_host()
    start = time.perf_counter()
    predict = train(job)
    seconds = time.perf_counter() - start
    peaks = host_peak(), max(device_peak(), job.counted_device_bytes) if device_peak else None
    test_loss = loss(job.params["objective"], job.test.y, predict(job.test.x), job.test.query_ids)
    result.send(Run(seconds, *peaks, test_loss))


def run_apart(library: str, job: Job) -> Run | None:
    """Forks, so that the data is shared and no library's threads or memory outlive its run."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=measure, args=(library, job, sender))
    child.start()
    child.join()
    return receiver.recv() if receiver.poll() else None


def report(name: str, library: str, runs: list[Run], ours: list[Run]) -> None:
    ratios = [theirs.seconds / own.seconds for theirs, own in zip(runs, ours, strict=False)]
    device = [run.device_bytes for run in runs if run.device_bytes is not None]
    cells = [
        f"{median(run.seconds for run in runs):.3f}",
        f"{median(ratios):.2f}" if ratios and library != "gbt" else "",
        f"{max(run.host_bytes for run in runs) / 2**20:.1f}",
        f"{max(device) / 2**20:.0f}" if device else "-",
        f"{median(run.loss for run in runs):.5f}",
        " ".join(f"{run.seconds:.3f}" for run in runs),
    ]
    print(ROW.format(name, library, *cells), flush=True)


def compare(name: str, options: argparse.Namespace) -> bool:
    """Prints a row for each library, and says whether all of them ran."""
    workload = WORKLOADS[name]
    table = workload.make()
    train, test = table[: workload.train_rows], table[workload.train_rows :]
    rounds = options.rounds or workload.rounds
    job = Job(train, test, workload.params, rounds, options.threads, options.gpu)
    runs: dict[str, list[Run]] = {key: [] for key in ["gbt", *options.peers] if can_train(key, job)}
    failed = set()
    for _ in range(options.turns):
        for library in [key for key in runs if key not in failed]:
            if run := run_apart(library, job):
                runs[library].append(run)
            else:
                print(f"{name}: {library} failed", flush=True)
                failed.add(library)
    for library, results in runs.items():
        if results:
            report(name, library, results, runs["gbt"])
    return not failed


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    groups = "; ".join(f"{group} = {' '.join(names)}" for group, names in GROUPS.items())
    peers = [library for library in TRAINERS if library != "gbt"]
    parser.add_argument("names", nargs="*", help=f"workloads, or groups of them: {groups}")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--peers", nargs="*", choices=peers, help="with no name, gbt runs alone")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--turns", type=int, default=3, help="runs of each library (3)")
    parser.add_argument("--rounds", type=int, help="in place of each workload's own")
    options = parser.parse_args()
    asked = options.names or ["gpu" if options.gpu else "cpu"]
    options.names = [name for word in asked for name in GROUPS.get(word, [word])]
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"no workload is named {', '.join(unknown)}; there are: {groups}")
    if options.peers is None:
        on_cpu = ["xgboost", "lightgbm", "lightgbm-quantized"]
        options.peers = ["xgboost"] if options.gpu else on_cpu
    return options


def main() -> int:
    options = parse_options()
    print(f"{'GPU' if options.gpu else 'CPU'}, {options.threads} threads")
    headings = "workload", "library", "seconds", "ratio", "host MiB", "device MiB", "loss", "turns"
    print(ROW.format(*headings), flush=True)
    complete = [compare(name, options) for name in options.names]
    return 0 if all(complete) else 1


if __name__ == "__main__":
    sys.exit(main())
