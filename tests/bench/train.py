"""Times gbt and its peers in turn, from arrays in host memory to a model, binning included.

Each run has a fresh process, which first trains on a few rows to load its library and wake the
device. "ratio" is the median over the turns of a peer's time over gbt's. Memory is the peak beyond
the caller's arrays, in MiB. Loss is RMSE, log loss or 1 - NDCG@10 on rows that were held out.
"""

import argparse
import os
import sys
from dataclasses import replace
from statistics import fmean, median, stdev

from runs import Run, losses_apart, run_apart
from trainers import TRAINERS, Job, can_train
from workloads import GROUPS, WORKLOADS

ROW = "{:<11}{:<20}{:>9}{:>8}{:>10}{:>12}{:>11}   {}"
RIVALS = ["xgboost", "lightgbm", "lightgbm-quantized"]

Runs = dict[str, list[Run]]
Losses = dict[str, list[float]]


def median_ratio(runs: list[Run], ours: list[Run]) -> float:
    return median(theirs.seconds / own.seconds for theirs, own in zip(runs, ours, strict=True))


def most_host_bytes(runs: list[Run]) -> int:
    return max(run.host_bytes for run in runs)


def take_turns(libraries: list[str], job: Job, turns: int) -> Runs:
    """A library that fails is left out."""
    runs: Runs = {library: [] for library in libraries}
    for _ in range(turns):
        for library in list(runs):
            if run := run_apart(library, job):
                runs[library].append(run)
            else:
                del runs[library]
    return runs


def report(name: str, library: str, runs: Runs, losses: Losses) -> None:
    own = runs[library]
    device = [run.device_bytes for run in own if run.device_bytes is not None]
    cells = [
        f"{median(run.seconds for run in own):.3f}",
        f"{median_ratio(own, runs['gbt']):.2f}" if "gbt" in runs and library != "gbt" else "",
        f"{most_host_bytes(own) / 2**20:.1f}",
        f"{max(device) / 2**20:.0f}" if device else "-",
        f"{fmean(losses[library]):.5f}" if losses[library] else "-",
        " ".join(f"{run.seconds:.3f}" for run in own),
    ]
    print(ROW.format(name, library, *cells), flush=True)


def summarise(name: str, runs: Runs, losses: Losses) -> None:
    rivals = [runs[key] for key in RIVALS if key in runs]
    if "gbt" not in runs or not rivals:
        return
    ratio = min(median_ratio(theirs, runs["gbt"]) for theirs in rivals)
    share = most_host_bytes(runs["gbt"]) / max(min(map(most_host_bytes, rivals)), 1)
    line = f"{name}: {ratio:.2f}x the fastest, {share:.0%} of the leanest's host memory"
    pairs = zip(losses["gbt"], losses.get("xgboost", []), strict=False)
    if excesses := [own / theirs - 1 for own, theirs in pairs]:
        line += f", loss {fmean(excesses):+.2%} against XGBoost's"
    if len(excesses) > 1:
        error = stdev(excesses) / len(excesses) ** 0.5
        line += f" (standard error {error:.2%} over {len(excesses)} tables)"
    print(line, flush=True)


def compare(name: str, options: argparse.Namespace) -> bool:
    """Prints a row for each library, and says whether all of them ran."""
    workload = WORKLOADS[name]
    workload = replace(workload, rounds=options.rounds or workload.rounds)
    job = workload.job(workload.make(), options.threads, options.gpu)
    libraries = [key for key in ["gbt", *options.peers] if can_train(key, job)]
    runs = take_turns(libraries, job, options.turns)
    losses = {key: [median(run.loss for run in results)] for key, results in runs.items()}
    if jobs := [workload.job(make(), 1, options.gpu) for make in workload.loss_tables]:
        losses = {key: losses_apart(key, jobs) or [] for key in runs}
    for library in libraries:
        if library in runs:
            report(name, library, runs, losses)
        else:
            print(f"{name}: {library} failed", flush=True)
    summarise(name, runs, losses)
    return len(runs) == len(libraries) and all(losses.values())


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
        options.peers = ["xgboost"] if options.gpu else RIVALS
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
