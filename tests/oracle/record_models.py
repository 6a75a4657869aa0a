"""Writes small models of the XGBoost that runs it, with its predictions, for `make test` to replay.

python tests/oracle/record_models.py tests/formats/fixtures

Run it under each version that docs/models.md names. It needs only xgboost, numpy and pandas.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost as xgb
from fixture_files import text_of, write_fixture

Params = dict[str, Any]
VERSION = tuple(int(part) for part in xgb.__version__.split(".")[:2])
ROWS = 200
START = 0.25  # the base margin under which sums must agree to the bit

CLASSES = {"objective": "multi:softprob", "num_class": 3}
# Each kind of booster or tree, with the first version that has it.
STRUCTURES: dict[str, tuple[tuple[int, int], Params]] = {
    "categories": ((1, 7), {"max_depth": 3}),
    "forest": ((1, 7), CLASSES | {"num_parallel_tree": 2, "max_depth": 1}),
    "dropout": ((1, 7), {"booster": "dart", "rate_drop": 0.5, "one_drop": 1}),
    "deleted-nodes": ((1, 7), {"tree_method": "exact", "max_depth": 3, "gamma": 25}),
    "lone-leaves": ((1, 7), {"gamma": 1e9, "base_score": 0.1}),
    "linear": ((1, 7), CLASSES | {"booster": "gblinear"}),
    "targets": ((1, 7), {"num_target": 2, "max_depth": 1}),
    "vector-leaves": ((2, 0), {"num_target": 2, "multi_strategy": "multi_output_tree"}),
}
OBJECTIVES: dict[str, tuple[tuple[int, int], Params]] = {
    "reg:squaredlogerror": ((1, 7), {}),
    "reg:pseudohubererror": ((1, 7), {"huber_slope": 2.5}),
    "reg:absoluteerror": ((1, 7), {}),
    "reg:quantileerror": ((2, 0), {"quantile_alpha": np.array([0.2, 0.8])}),
    "reg:expectileerror": ((3, 3), {"expectile_alpha": np.array([0.2, 0.8])}),
    "reg:gamma": ((1, 7), {}),
    "reg:tweedie": ((1, 7), {"tweedie_variance_power": 1.25}),
    "reg:logistic": ((1, 7), {}),
    "count:poisson": ((1, 7), {"max_delta_step": 0.5}),
    "binary:logistic": ((1, 7), {"scale_pos_weight": 2}),
    "binary:logitraw": ((1, 7), {}),
    "binary:hinge": ((1, 7), {}),
    "multi:softmax": ((1, 7), {"num_class": 3}),
    "survival:cox": ((1, 7), {}),
    "survival:aft": ((1, 7), {"aft_loss_distribution": "extreme"}),
    "rank:ndcg": ((1, 7), {"lambdarank_unbiased": 1, "lambdarank_num_pair_per_sample": 4}),
    "rank:map": ((1, 7), {"lambdarank_pair_method": "mean"}),
    "rank:pairwise": ((1, 7), {}),
}


def make_table() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.RandomState(1)
    size = np.where(rng.rand(ROWS) < 0.2, np.nan, rng.randn(ROWS))
    count, kind = rng.randint(0, 9, ROWS), rng.randint(0, 5, ROWS)
    target = np.nan_to_num(size, nan=1.5) + count % 4 * 0.7 + kind % 2 * 1.5
    return np.c_[size, count, kind].astype(np.float32), target - target.min() + 0.5


def frame_of(rows: np.ndarray) -> pd.DataFrame:
    kinds = pd.Index([f"k{code}" for code in range(5)], dtype=object)
    kind = pd.Categorical.from_codes(rows[:, 2].astype(int), kinds)
    return pd.DataFrame({"size": rows[:, 0], "count": rows[:, 1].astype(int), "kind": kind})


def categorical_matrix(rows: np.ndarray, labels: np.ndarray) -> xgb.DMatrix:
    """The names of categories come only from a frame, and reach the file from 3.1 on."""
    if VERSION >= (3, 1):
        return xgb.DMatrix(frame_of(rows), labels, enable_categorical=True)
    names, types = ["size", "count", "kind"], ["float", "int", "c"]
    return xgb.DMatrix(rows, labels, feature_names=names, feature_types=types)


def labels_for(params: Params, target: np.ndarray) -> np.ndarray:
    objective = params.get("objective", "")
    if "num_class" in params:
        return np.asarray(np.floor(target) % 3)
    if objective.startswith(("binary", "rank", "reg:logistic")):
        return np.asarray(target > np.quantile(target, 0.4))
    return np.c_[target, target % 2] if "num_target" in params else target


def train(name: str, params: Params, rounds: int) -> tuple[xgb.Booster, np.ndarray]:
    codes, target = make_table()
    labels = labels_for(params, target)
    data = (categorical_matrix if name == "categories" else xgb.DMatrix)(codes, labels)
    if params.get("objective") == "survival:aft":
        data.set_info(label_lower_bound=labels, label_upper_bound=labels + 1)
    usual = {"nthread": 1, "verbosity": 0, "tree_method": "hist", "max_depth": 2}
    return xgb.train(usual | params, data, rounds), codes


def trees_of(booster: xgb.Booster) -> list[Any]:
    inner = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    return list(inner.get("gbtree", inner)["model"].get("trees", []))


def probes_of(tree: Any, rows: np.ndarray) -> Iterator[np.ndarray]:
    """For each split, a row that reaches it, set to all that matters there."""
    pending = [(0, rows)]
    for node, reaching in pending:
        if tree["left_children"][node] < 0:
            continue
        feature = tree["split_indices"][node]
        threshold = np.float32(tree["split_conditions"][node])
        if tree["split_type"][node]:
            place = tree["categories_nodes"].index(node)
            start, size = tree["categories_segments"][place], tree["categories_sizes"][place]
            right = np.isin(reaching[:, feature], tree["categories"][start : start + size])
            values: list[Any] = list(np.arange(6, dtype=np.float32))
        else:
            right = reaching[:, feature] >= threshold
            values = [np.nextafter(threshold, np.float32(end)) for end in (-np.inf, np.inf)]
            values = [*values, threshold] if np.isfinite(threshold) else []
        right = np.where(np.isnan(reaching[:, feature]), not tree["default_left"][node], right)
        pending.append((tree["left_children"][node], reaching[~right]))
        pending.append((tree["right_children"][node], reaching[right]))
        values.append(np.nan)
        for value in values:
            yield np.where(np.arange(rows.shape[1]) == feature, value, reaching[0])


def predict(booster: xgb.Booster, rows: np.ndarray, **options: Any) -> np.ndarray:
    data = xgb.DMatrix(rows, nthread=1, base_margin=options.pop("base_margin", None))
    return np.asarray(booster.predict(data, validate_features=False, **options))


def record(name: str, params: Params, rounds: int) -> dict[str, str]:
    booster, codes = train(name, params, rounds)
    probes = [probe for tree in trees_of(booster) for probe in probes_of(tree, codes)]
    rows = np.array([*codes[:4], *probes], np.float32)
    start = np.full_like(predict(booster, rows, output_margin=True), START)
    block = {
        "name": f"XGBoost {xgb.__version__} {name}",
        "rounds": str(rounds),
        "rows": text_of(rows),
        "values": text_of(predict(booster, rows)),
        "margins": text_of(predict(booster, rows, output_margin=True, base_margin=start)),
        "json": booster.save_raw("json").decode(),
    }
    return block | ({"ubjson": booster.save_raw("ubj").hex()} if name in STRUCTURES else {})


def blocks() -> Iterator[dict[str, str]]:
    yield {}
    for name, (since, params) in STRUCTURES.items():
        if since <= VERSION:
            yield record(name, params, 2)
    for name, (since, params) in OBJECTIVES.items():
        if since <= VERSION:
            yield record(name, params | {"objective": name, "max_depth": 1}, 1)


if __name__ == "__main__":
    fixture = Path(sys.argv[1], f"xgboost-{xgb.__version__}.txt")
    write_fixture(fixture, f"XGBoost {xgb.__version__}", blocks())
