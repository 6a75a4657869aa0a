"""Times every objective against XGBoost on one thread, with the training rows scored each round.

Trees are shallow and the table is narrow, so that the objective's own work shows.
"""

import sys
import time
from collections.abc import Callable

import gbt
import xgboost
from problems import PROBLEMS, make_rows, params_of

ROWS, ROUNDS, TURNS = 200_000, 10, 2


def best_time(work: Callable[[], object]) -> float:
    times = []
    for _ in range(TURNS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def compare(name: str) -> None:
    rows = make_rows(name, ROWS)
    params = params_of(name) | {"max_depth": 4}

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
    for problem in PROBLEMS:
        if all(word in problem for word in sys.argv[1:]):
            compare(problem)
