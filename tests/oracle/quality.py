"""Prints the table of docs/objectives.md: each real dataset under its natural objective.

XGBoost scores both libraries' models. It fails if ours is more than 1% worse, unless the test set
is small and XGBoost does as badly itself when max_bin moves by a few.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import gbt
import numpy as np
import xgboost
from problems import Params, Rows
from sklearn.datasets import load_svmlight_files

COMMON = {"eta": 0.1, "max_depth": 6, "nthread": 1}
ROUNDS = 100
SEEDS = 5
DRAWN = {"lambdarank_pair_method": "mean"}
TASKS: list[tuple[str, str, str, Params]] = [
    ("adult", "binary:logistic", "logloss", {}),
    ("agaricus", "binary:logistic", "logloss", {}),
    ("bank", "binary:logistic", "logloss", {}),
    ("flights", "binary:logistic", "logloss", {}),
    ("higgs", "binary:logistic", "logloss", {}),
    ("letter", "multi:softprob", "mlogloss", {"num_class": 26}),
    ("beijing_pm25", "reg:squarederror", "rmse", {}),
    ("california", "reg:squarederror", "rmse", {}),
    ("california", "reg:absoluteerror", "mae", {}),
    ("california", "reg:quantileerror", "quantile", {"quantile_alpha": [0.1, 0.5, 0.9]}),
    ("diamonds", "reg:squarederror", "rmse", {}),
    ("diamonds", "reg:gamma", "gamma-deviance", {}),
    ("water_quality", "reg:squarederror", "rmse", {}),
    ("bike", "count:poisson", "poisson-nloglik", {}),
    ("motor_claims", "reg:tweedie", "tweedie-nloglik@1.5", {}),
    ("flchain", "survival:aft", "aft-nloglik", {}),
    ("flchain", "survival:cox", "cox-nloglik", {}),
    ("mq2008", "rank:ndcg", "ndcg@10", {}),
    ("mq2008", "rank:ndcg", "ndcg@10", DRAWN),
    ("mq2008", "rank:pairwise", "ndcg@10", {}),
]


def load_libsvm(name: str) -> list[Rows]:
    paths = [str(datasets.path_of(name, part, "libsvm")) for part in ("train", "test")]
    parts = load_svmlight_files(paths, query_id=True)
    # XGBoost wants query ids to ascend.
    return [
        Rows(x, y, {"query_ids": np.cumsum(np.diff(ids, prepend=-1) != 0)} if len(ids) else {})
        for x, y, ids in (parts[:3], parts[3:])
    ]


def rows_for(objective: str, x: Any, y: np.ndarray) -> Rows:
    if objective == "survival:aft":
        return Rows(x, y[:, 0], {"label_upper": y[:, 1]})
    if objective == "survival:cox":
        return Rows(x, np.where(np.isinf(y[:, 1]), -y[:, 0], y[:, 0]))
    return Rows(x, y)


def load(name: str, objective: str) -> list[Rows]:
    if datasets.path_of(name, "train", "libsvm").exists():
        return load_libsvm(name)
    return [rows_for(objective, *part) for part in datasets.load(name)]


def score(booster: xgboost.Booster, params: Params, test: Rows) -> float:
    booster.set_param(params)
    return float(booster.eval(test.for_xgboost()).split(":")[-1])


def our_score(params: Params, train: Rows, test: Rows) -> float:
    with TemporaryDirectory() as folder:
        path = gbt.train(params, train.for_gbt(), ROUNDS).save(Path(folder, "model.ubj"))
        return score(xgboost.Booster(model_file=path), params, test)


def their_score(params: Params, train: Rows, test: Rows) -> float:
    return score(xgboost.train(params, train.for_xgboost(), ROUNDS), params, test)


def compare(name: str, objective: str, metric: str, settings: Params) -> bool:
    train, test = load(name, objective)
    params = {"objective": objective, "eval_metric": metric} | COMMON | settings
    runs = [params | {"seed": seed} for seed in range(SEEDS if settings is DRAWN else 1)]

    def mean(scorer: Any, changes: Params) -> float:
        return float(np.mean([scorer(run | changes, train, test) for run in runs]))

    ours, theirs = mean(our_score, {}), mean(their_score, {})
    sign = -1 if metric.startswith("ndcg") else 1
    worse = sign * (ours - theirs) / theirs
    good, spread = worse <= 0.01, ""
    if not good and len(test.y) < datasets.SMALL_TEST_SET:
        nearby = [mean(their_score, {"max_bin": bins}) for bins in range(252, 261)]
        good = any(sign * (ours - near) <= 0 for near in nearby)
        spread = f" ({min(nearby):.5g} to {max(nearby):.5g})"
    title = f"`{objective}`{', mean pairs' * (settings is DRAWN)}"
    better = f"{-worse:+.2%}" if round(worse, 4) else "0.00%"
    fields = [name, title, metric, f"{ours:.5g}", f"{theirs:.5g}{spread}", better]
    print("|", " | ".join(fields), "|", flush=True)
    return good


def main(word: str = "") -> int:
    print("| Dataset | Objective | Test metric | gbt | XGBoost | gbt is better by |")
    print("|---|---|---|--:|--:|--:|")
    results = [compare(*task) for task in TASKS if word in task[0]]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
