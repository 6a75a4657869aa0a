"""Times every objective and updater against XGBoost on one thread, scoring the rows each round.

Trees are shallow and the table is narrow, so that the objective's own work shows.
"""

import sys
import time
from collections.abc import Callable

import gbt
import xgboost
from problems import PROBLEMS, make_rows, params_of

ROWS, ROUNDS, TURNS = 200_000, 10, 2
UPDATERS: dict[str, gbt.Params] = {
    "approx": {"tree_method": "approx", "max_depth": 4},
    "exact": {"tree_method": "exact", "max_depth": 4},
    "dropout": {"rate_drop": 0.3, "max_depth": 4},
    "forest": {"num_parallel_tree": 4, "subsample": 0.6, "max_depth": 4},
    "gblinear": {"booster": "gblinear", "updater": "coord_descent"},
}


def best_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(TURNS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def compare(name: str, problem: str, settings: gbt.Params) -> None:
    rows = make_rows(problem, ROWS)
    params = params_of(problem) | settings

    def train_ours() -> None:
        data = rows.for_gbt()
        gbt.train(params, data, ROUNDS, valid=data)

    def train_theirs() -> None:
        data = rows.for_xgboost()
        xgboost.train(params, data, ROUNDS, evals=[(data, "train")], verbose_eval=False)

    ours, theirs = best_time(train_ours), best_time(train_theirs)
    print(f"{name:30}{ours:8.3f}{theirs:9.3f}{theirs / ours:7.1f}x", flush=True)


if __name__ == "__main__":
    print(f"{'CPU seconds':30}{'gbt':>8}{'XGBoost':>9}{'ratio':>8}")
    cases = [(problem, problem, {"max_depth": 4}) for problem in PROBLEMS]
    cases += [(name, "binary:logistic", settings) for name, settings in UPDATERS.items()]
    for case in cases:
        if all(word in case[0] for word in sys.argv[1:]):
            compare(*case)
