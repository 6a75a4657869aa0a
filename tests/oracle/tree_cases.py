"""Few-valued data, on which gbt and XGBoost have the same cuts and so must grow the same trees."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost as xgb

CATEGORICAL = (4, 5, 6)
CLASSES = 3
Params = dict[str, Any]
Tree = dict[str, np.ndarray]

# Each changes the trees of the data below; test_trees.py checks that it does.
SETTINGS: list[Params] = [
    {},
    {"eta": 0.9},
    {"lambda": 0},
    {"lambda": 25},
    {"alpha": 1.5},
    {"gamma": 3},
    {"min_child_weight": 6},
    {"max_delta_step": 0.7},
    {"max_cat_to_onehot": 20},
    {"max_cat_to_onehot": 1, "max_cat_threshold": 3},
    {"base_score": 0.25},
]
OBJECTIVES = ["reg:squarederror", "reg:logistic", "binary:logistic", "multi:softprob"]


@dataclass
class Table:
    x: np.ndarray
    labels: dict[str, np.ndarray]  # for each objective
    weights: np.ndarray


def make_table(rows: int, seed: int) -> Table:
    """Four columns of numbers and three of categories, half of them with missing values."""
    random = np.random.default_rng(seed)
    x = np.column_stack([random.integers(0, n, rows) for n in (40, 12, 2, 7, 3, 6, 12)]) * 1.0
    effects = random.normal(size=12)
    signal = np.sin(x[:, 0] / 6) + 0.3 * x[:, 1] * (x[:, 2] - 0.5) + (x[:, 4] == 1)
    signal += effects[x[:, 6].astype(int)] + 0.5 * effects[x[:, 5].astype(int)]
    x[:, 0] = x[:, 0] / 4 - 5
    for column, effect in ((0, 1), (3, -2), (4, 0), (6, 1)):
        missing = random.random(rows) < 0.15
        x[missing, column] = np.nan
        signal += effect * missing
    target = signal - signal.mean() + random.normal(size=rows)
    labels = [
        target.round(2),
        (1 / (1 + np.exp(-target))).round(2),
        1.0 * (target > 0.5),
        np.digitize(target, [-1, 1.5]),
    ]
    weights = random.uniform(0.2, 3, rows).round(2)
    return Table(x, dict(zip(OBJECTIVES, labels, strict=True)), weights)


def full_params(objective: str, setting: Params, depth: int) -> Params:
    classes = {"num_class": CLASSES} if objective.startswith("multi") else {}
    return {"objective": objective, "max_depth": depth} | classes | setting


def train_oracle(table: Table, params: Params, weighted: bool, rounds: int) -> list[Tree]:
    data = xgb.DMatrix(
        table.x,
        table.labels[params["objective"]],
        weight=table.weights if weighted else None,
        feature_types=["c" if j in CATEGORICAL else "q" for j in range(table.x.shape[1])],
        enable_categorical=True,
    )
    return trees_of(xgb.train(params | {"nthread": 1}, data, rounds).save_raw("json"))


def trees_of(model: bytes | bytearray) -> list[Tree]:
    """The trees of a JSON model. A `condition` is a threshold, or a set as a bit mask."""
    trees = []
    for tree in json.loads(model)["learner"]["gradient_booster"]["model"]["trees"]:
        left = np.maximum(tree["left_children"], 0)
        condition = np.array(tree["split_conditions"], np.float32)
        sets = zip(
            *(tree[f"categories_{key}"] for key in ("nodes", "segments", "sizes")), strict=True
        )
        for node, start, size in sets:
            condition[node] = sum(1 << code for code in tree["categories"][start : start + size])
        split = left > 0
        value = np.where(split, 0, condition)
        if "leaf_weights" in tree:
            vectors = np.reshape(tree["leaf_weights"], (np.sum(~split), -1))
            value = vectors[np.array(tree["right_children"])[~split]]
        trees.append(
            {
                "left": left,
                "feature": np.where(split, tree["split_indices"], 0),
                "missing_left": np.where(split, tree["default_left"], 0),
                "condition": np.where(split, condition, 0),
                "value": value,
                "gain": np.where(split, tree["loss_changes"], 0),
                "cover": np.array(tree["sum_hessian"]),
            }
        )
    return trees
