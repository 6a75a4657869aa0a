"""Compares held-out loss with the peers' over many tables of a workload's kind.

One table's loss moves by tenths of a percent with where its cuts happen to fall, so one table
cannot rank the libraries. Each row gives the mean of the paired differences, its standard error,
and their standard deviation, which is what one table may be off by. Training gbt on XGBoost's own
cuts shows how much of a gap is due to the cuts, and how much to all else.
"""

import argparse
import multiprocessing
from dataclasses import replace
from functools import partial
from statistics import fmean, stdev

import numpy as np
from runs import held_out_loss
from tables import Table
from trainers import TRAINERS, Job, xgboost_data
from workloads import WORKLOADS

ROW = "{:<11}{:<24}{:<10}{:>8}{:>9}{:>9}{:>9}"
ON_THEIR_CUTS = "gbt on XGBoost's cuts"

Losses = dict[str, float]


def with_xgboost_bins(job: Job) -> Job:
    """Replaces each value with its bin. gbt cuts a column of so few values at every one."""
    starts, values = xgboost_data(job, job.train).get_quantile_cut()
    cuts = [column[1:-1] for column in np.split(values, starts[1:-1].astype(int))]

    def binned(table: Table) -> Table:
        bins = [np.searchsorted(own, table.x[:, j], "right") for j, own in enumerate(cuts)]
        return replace(table, x=np.column_stack(bins).astype(np.float32))

    return replace(job, train=binned(job.train), test=binned(job.test))


def losses_on_table(name: str, options: argparse.Namespace, seed: int) -> Losses:
    """LightGBM stays on the CPU, where it is quicker at these sizes."""
    workload = WORKLOADS[name]
    assert workload.make_seeded
    job = workload.job(workload.make_seeded(seed)(), 1, options.gpu)
    jobs = {"gbt": job, "xgboost": job, "lightgbm": replace(job, on_gpu=False)}
    losses = {key: held_out_loss(job, TRAINERS[key](jobs[key])) for key in ["gbt", *options.peers]}
    if "xgboost" in options.peers:
        binned = with_xgboost_bins(job)
        losses[ON_THEIR_CUTS] = held_out_loss(binned, TRAINERS["gbt"](binned))
    return losses


def report(name: str, tables: list[Losses], ours: str, peer: str) -> None:
    gaps = [losses[ours] / losses[peer] - 1 for losses in tables]
    spread = stdev(gaps)
    cells = f"{fmean(gaps):+.3%}", f"{spread / len(gaps) ** 0.5:.3%}", f"{spread:.3%}"
    print(ROW.format(name, ours, peer, len(gaps), *cells), flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [name for name, workload in WORKLOADS.items() if workload.make_seeded]
    parser.add_argument("names", nargs="+", choices=names)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--peers", nargs="+", choices=["xgboost", "lightgbm"], default=["xgboost"])
    parser.add_argument("--tables", type=int, default=40, help="seeds, from 1 on (40)")
    parser.add_argument("--processes", type=int, help="by default, one for each processor")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    print(ROW.format("workload", "library", "against", "tables", "mean", "error", "spread"))
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        for name in options.names:
            seeds = range(1, options.tables + 1)
            tables = pool.map(partial(losses_on_table, name, options), seeds, chunksize=1)
            for peer in options.peers:
                report(name, tables, "gbt", peer)
            if "xgboost" in options.peers:
                report(name, tables, ON_THEIR_CUTS, "xgboost")


if __name__ == "__main__":
    main()
