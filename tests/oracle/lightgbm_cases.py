"""Models of LightGBM, one for each link and each way of splitting, with rows that probe them.

python tests/oracle/lightgbm_cases.py tests/formats/fixtures    records small ones for `make test`
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
from fixture_files import write_fixture

ROWS = 400
KINDS = 40
ZERO = np.float32(1e-35)  # what LightGBM treats as zero

CASES: dict[str, dict[str, Any]] = {
    "regression": {},
    "zero_as_missing": {"zero_as_missing": True},
    "without missing": {"use_missing": False},
    "lone leaves": {"min_gain_to_split": 1e9},
    "sqrt": {"reg_sqrt": True},
    "random forest": {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7},
    "dart": {"boosting": "dart", "drop_rate": 0.9, "skip_drop": 0},
    "binary": {"objective": "binary", "sigmoid": 2.5},
    "multiclass": {"objective": "multiclass", "num_class": 3},
    "multiclassova": {"objective": "multiclassova", "num_class": 3, "sigmoid": 0.5},
    "cross_entropy": {"objective": "cross_entropy"},
    "cross_entropy_lambda": {"objective": "cross_entropy_lambda"},
    "poisson": {"objective": "poisson"},
    "lambdarank": {"objective": "lambdarank"},
}
MORE_OBJECTIVES = ["regression_l1", "huber", "fair", "quantile", "mape", "gamma", "tweedie"]


def make_table() -> tuple[np.ndarray, np.ndarray]:
    """A number with missing values, one whose zeroes have their own effect, and a category."""
    rng = np.random.RandomState(1)
    size = np.where(rng.rand(ROWS) < 0.2, np.nan, rng.randn(ROWS))
    count, kind = rng.randint(-3, 4, ROWS), rng.randint(0, KINDS, ROWS)
    target = np.nan_to_num(size, nan=1.5) + np.where(count == 0, 4, count) * 0.6 + kind % 3
    return np.c_[size, count, kind].astype(np.float32), target


def labels_for(objective: str, target: np.ndarray) -> np.ndarray:
    if objective.startswith(("multiclass", "lambdarank", "rank")):
        return np.asarray(np.digitize(target, np.quantile(target, [0.3, 0.7])))
    if objective.startswith(("binary", "cross")):
        return np.asarray(target > np.median(target))
    return np.asarray(target - target.min() + 0.5 if objective else target - 2)


def train(params: dict[str, Any], leaves: int, rounds: int) -> lgb.Booster:
    x, target = make_table()
    labels = labels_for(params.get("objective", ""), target)
    data = lgb.Dataset(x, labels, group=[20] * (ROWS // 20), categorical_feature=[2])
    usual = {"num_threads": 1, "verbose": -1, "min_data_per_group": 5, "cat_smooth": 1}
    return lgb.train(usual | {"num_leaves": leaves} | params, data, rounds)


def around(value: Any) -> list[np.float32]:
    middle = np.float32(value)
    return [middle, *(np.nextafter(middle, np.float32(end)) for end in (-np.inf, np.inf))]


def probes_of(booster: lgb.Booster) -> Iterator[np.ndarray]:
    """For each split, a row that reaches it, set to all that matters there."""
    x, _ = make_table()
    leaves = np.reshape(booster.predict(x, pred_leaf=True), (ROWS, -1))
    yield x[0]
    for number, tree in enumerate(booster.dump_model()["tree_info"]):
        pending = [tree["tree_structure"]]
        for node in pending:
            if "split_feature" not in node:
                continue
            pending += [node["left_child"], node["right_child"]]
            leaf = node
            while "leaf_index" not in leaf:
                leaf = leaf["left_child"]
            row = x[np.argmax(leaves[:, number] == leaf["leaf_index"])]
            if node["decision_type"] == "==":
                values: list[Any] = [
                    *map(np.float32, node["threshold"].split("||")[-2:]),
                    1,
                    2,
                    -1,
                    99,
                ]
            else:
                values = [*around(min(node["threshold"], 1e38)), 0, -ZERO, 2 * ZERO]
            values.append(np.nan)
            for value in values:
                yield np.where(np.arange(3) == node["split_feature"], np.float32(value), row)


def wide_problem(params: dict[str, Any]) -> tuple[lgb.Booster, np.ndarray]:
    """A model of Unix times, prices, missing values and codes, with rows at its thresholds."""
    rng = np.random.RandomState(2)
    x = np.c_[
        1_700_000_000 + 60 * rng.randint(0, 30, ROWS),
        rng.randint(500, 540, ROWS) * 2 / 100,
        np.where(rng.rand(ROWS) < 0.3, np.nan, rng.randint(-2, 3, ROWS)),
        rng.randint(0, 6, ROWS),
    ]
    target = rng.randn(ROWS) + 2 * np.isnan(x[:, 2]) + (x[:, 3] % 3 == 0)
    data = lgb.Dataset(
        x, target, feature_name=["time", "price", "size", "kind"], categorical_feature=[3]
    )
    usual = {"num_threads": 1, "verbose": -1, "min_data_in_leaf": 3, "min_data_per_group": 5}
    booster = lgb.train(usual | {"num_leaves": 12} | params, data, 4)
    splits = booster.trees_to_dataframe().query("decision_type == '<='")
    probes = [(3, code) for code in (-0.5, -1, 2.99999999999, np.nan)] + [(2, np.inf), (2, -np.inf)]
    for name, threshold in zip(splits.split_feature, splits.threshold, strict=True):
        nearby = [threshold, *np.nextafter(threshold, [-np.inf, np.inf])]
        probes += [(booster.feature_name().index(name), value) for value in nearby]
    rows = np.tile(x[:20], (len(probes), 1, 1))
    for block, (feature, value) in zip(rows, probes, strict=True):
        block[:, feature] = value
    return booster, rows.reshape(-1, x.shape[1])


def blocks() -> Iterator[dict[str, Any]]:
    yield {}
    for name, params in CASES.items():
        booster = train(params, 3 if "objective" in params else 5, 1 + ("boosting" in params))
        rows = np.array(list(probes_of(booster)))
        text = booster.model_to_string()
        yield {
            "name": f"LightGBM {lgb.__version__} {name}",
            "rounds": booster.current_iteration(),
            "rows": rows,
            "values": booster.predict(rows),
            "lightgbm": text[: text.index("feature_importances")].replace("\n", "|"),
        }


if __name__ == "__main__":
    fixture = Path(sys.argv[1], f"lightgbm-{lgb.__version__}.txt")
    write_fixture(fixture, f"LightGBM {lgb.__version__}", blocks())
