"""Times prediction and SHAP in gbt and its peers in turn, on trees that XGBoost grew.

A figure is nanoseconds per row and tree, the median of the turns: of processor time on one thread,
or with --gpu of wall time. Beside a peer's stands how many times gbt's it is. "row" is one row to a
call by each library's quickest way, and a number is the rows to a call. flights and letter need
DATA; oneDAL is conda-forge's scikit-learn-intelex, and takes no categories.
"""

import argparse
import importlib.util
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from statistics import median

import datasets
import gbt
import numpy as np
import predictors
import xgboost
from binding import lib
from predictors import Models, Runner
from tables import Table, dense, real
from trainers import Job, lightgbm_params
from workloads import BINARY, CLASSES, DEPTH_6, DEPTH_8, LEAVES_255, TALL, Workload

tall = cache(TALL)
WORKLOADS = {
    "depth6": Workload(tall, 100_000, 300, BINARY | DEPTH_6),
    "depth8": Workload(tall, 100_000, 300, BINARY | DEPTH_8),
    "missing": Workload(dense(200_000, 28, 60, missing=0.2), 100_000, 300, BINARY | DEPTH_6),
    "lossguide": Workload(tall, 100_000, 100, BINARY | LEAVES_255),
    "flights": Workload(real("flights"), 100_000, 300, BINARY | DEPTH_6),
    "letter": Workload(real("letter"), 12_000, 12, CLASSES | {"num_class": 26} | DEPTH_6),
}
REAL = "flights", "letter"
LIBRARIES = "gbt", "xgboost", "lightgbm", "onedal"
ROW = "{:<11}{:<22}{:>10}{:>20}{:>20}{:>20}"
LARGE_BATCH = 8000
SECONDS_PER_TURN = 0.05

Task = tuple[str, int, dict[str, Runner]]  # What is asked, of how many rows to a call, and of whom.


def train_lightgbm(job: Job) -> object:
    import lightgbm

    categorical = list(job.train.categorical) or "auto"
    data = lightgbm.Dataset(job.train.x, job.train.y, categorical_feature=categorical)
    return lightgbm.train(lightgbm_params(job), data, job.rounds)


def grow(workload: Workload, options: argparse.Namespace) -> Models:
    table: Table = workload.make()
    train, test = table[: workload.train_rows], table[workload.train_rows :]
    kinds = ["c" if j in table.categorical else "q" for j in range(table.x.shape[1])]
    typed = {"feature_types": kinds, "enable_categorical": True} if table.categorical else {}
    threads = len(os.sched_getaffinity(0))
    params = workload.params | {"device": "cuda" if options.gpu else "cpu", "nthread": threads}
    booster = xgboost.train(params, xgboost.DMatrix(train.x, train.y, **typed), workload.rounds)
    booster.set_param({"nthread": 1})
    raw = bytes(booster.save_raw())
    ours = gbt.Model(lib.gbt_model_load_memory(raw, len(raw), None))
    few = test.x[:1000]
    assert np.allclose(ours.predict(few), booster.predict(xgboost.DMatrix(few, **typed)), atol=1e-6)
    job = Job(train, test, workload.params, workload.rounds, threads, on_gpu=False)
    own = train_lightgbm(job) if "lightgbm" in options.peers else None
    return Models(ours, booster, own, test.x, typed)


def cpu_tasks(models: Models, peers: list[str]) -> Iterator[Task]:
    for name, batch in (
        ("values", LARGE_BATCH),
        ("values", 256),
        ("values", 16),
        ("values", 1),
        ("row", 1),
    ):
        runners = {
            "gbt": predictors.gbt_values(models, batch, by_row=name == "row"),
            "xgboost": predictors.xgboost_values(models, batch),
        }
        if "lightgbm" in peers:
            runners["lightgbm"] = predictors.lightgbm_values(models, batch)
        if "onedal" in peers and not models.matrix_options:
            runners["onedal"] = predictors.onedal_values(models, batch)
        yield name, batch, runners
    for kind, batch in ("shap", 128), ("interactions", 32):
        yield kind, batch, predictors.explainers(models, kind, batch)


def gpu_tasks(models: Models) -> Iterator[Task]:
    for kind, most in (
        ("values", 1_000_000),
        ("values", 10_000),
        ("shap", 100_000),
        ("shap", 10_000),
        ("interactions", 10_000),
    ):
        batch = min(most, len(models.x))
        yield kind, batch, predictors.on_gpu(models, kind, batch)


def seconds_per_call(
    runners: dict[str, Runner], most_calls: int, turns: int, clock: Callable[[], float]
) -> dict[str, float]:
    def timed(run: Runner, calls: int) -> float:
        start = clock()
        run(calls)
        return (clock() - start) / calls

    def calls_to_fill_a_turn(run: Runner) -> int:
        calls = 1
        while calls < most_calls and timed(run, calls) * calls < SECONDS_PER_TURN / 4:
            calls = min(4 * calls, most_calls)
        return calls

    calls = {library: calls_to_fill_a_turn(run) for library, run in runners.items()}
    times = [{key: timed(run, calls[key]) for key, run in runners.items()} for _ in range(turns)]
    return {library: median(turn[library] for turn in times) for library in runners}


def compare(name: str, options: argparse.Namespace) -> None:
    models = grow(WORKLOADS[name], options)
    trees = lib.gbt_model_tree_count(models.gbt.handle)
    clock = time.perf_counter if options.gpu else time.process_time
    for kind, batch, runners in (
        gpu_tasks(models) if options.gpu else cpu_tasks(models, options.peers)
    ):
        most_calls = 64 if options.gpu else len(models.x) // batch
        seconds = seconds_per_call(runners, most_calls, options.turns, clock)
        cells = {key: f"{value / batch / trees * 1e9:.4g}" for key, value in seconds.items()}
        for peer in seconds.keys() - {"gbt"}:
            cells[peer] += f" ({seconds[peer] / seconds['gbt']:.1f}x)"
        task = kind if kind == "row" else f"{kind}, {batch}"
        print(ROW.format(name, task, *(cells.get(key, "-") for key in LIBRARIES)), flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"models, of: {' '.join(WORKLOADS)}")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--peers", nargs="*", choices=LIBRARIES[2:], help="besides XGBoost")
    parser.add_argument("--turns", type=int, default=3, help="timings of each library (3)")
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"no model is named {', '.join(unknown)}")
    if not options.names:
        options.names = [name for name in WORKLOADS if datasets.FOLDER or name not in REAL]
    if options.peers is None:
        options.peers = [] if options.gpu else list(LIBRARIES[2:])
    if "onedal" in options.peers and not importlib.util.find_spec("daal4py"):
        print("oneDAL is left out: daal4py is not installed")
        options.peers.remove("onedal")
    return options


def main() -> int:
    options = parse_options()
    where = "GPU" if options.gpu else f"one thread, {lib.gbt_vector_level()}"
    print(f"ns per row and tree: {where}, XGBoost {xgboost.__version__}")
    print(ROW.format("model", "task", *LIBRARIES), flush=True)
    for name in options.names:
        compare(name, options)
    return 0


if __name__ == "__main__":
    sys.exit(main())
