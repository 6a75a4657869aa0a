"""Small problems for every objective and metric, and XGBoost's own answers to them."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xgboost as xgb

ROWS = 27
Params = dict[str, Any]
Arrays = dict[str, Any]


@dataclass
class Case:
    objective: str
    labels: str  # a name in make_arrays
    metrics: str
    settings: Params = field(default_factory=dict)
    outputs: int = 1

    def params(self) -> Params:
        return {"objective": self.objective} | self.settings

    def inputs(self, weighted: bool) -> dict[str, str]:
        """Which of the shared arrays it uses for what."""
        names = {"labels": self.labels, "margins": f"margins{self.outputs}"}
        return names | ({"weights": "weights"} if weighted else {})


CASES = [
    Case("reg:squarederror", "reals", "rmse"),
    Case("reg:logistic", "shares", "rmse logloss error auc"),
    Case("binary:logistic", "flags", "logloss error auc rmse"),
    Case("multi:softprob", "classes", "mlogloss merror auc", {"num_class": 3}, 3),
    Case("multi:softmax", "classes", "mlogloss merror auc", {"num_class": 3}, 3),
]


def make_arrays(seed: int) -> Arrays:
    """Margins have one decimal, so that some tie. Some weights are 0."""
    random = np.random.default_rng(seed)
    weights = random.uniform(0.2, 3, ROWS).round(2)
    weights[[3, 11]] = 0
    return {
        "margins1": random.normal(0, 1.5, ROWS).round(1),
        "margins3": random.normal(0, 1.5, (ROWS, 3)).round(1),
        "weights": weights,
        "reals": random.normal(1, 2, ROWS).round(2),
        "shares": random.random(ROWS).round(2),
        "flags": 1.0 * (random.random(ROWS) < 0.4),
        "classes": 1.0 * random.integers(0, 3, ROWS),
    }


def make_matrix(inputs: Arrays, with_margins: bool = True) -> xgb.DMatrix:
    """Its one feature is the row's number."""
    return xgb.DMatrix(
        np.arange(ROWS, dtype=np.float32)[:, None],
        inputs["labels"],
        weight=inputs.get("weights"),
        base_margin=inputs["margins"] if with_margins else None,
    )


def learner_of(booster: xgb.Booster) -> Any:
    return json.loads(booster.save_raw("json"))["learner"]


def ask_gradients(case: Case, inputs: Arrays) -> Arrays:
    """XGBoost hides its gradients, but refreshing a tree with a leaf for each row reveals them."""
    params = case.params() | {"nthread": 1, "eta": 0, "min_child_weight": 0, "max_depth": 0}
    ramp = np.arange(ROWS, dtype=np.float32)[:, None].repeat(case.outputs, axis=1)
    data = make_matrix(inputs | {"weights": None})
    unclipped = params | {"lambda": 0, "max_delta_step": 0}
    combs = xgb.train(unclipped, data, 1, obj=lambda *_: (ramp, np.ones_like(ramp)))
    refresh = params | {"verbosity": 0, "lambda": 1, "process_type": "update", "updater": "refresh"}
    refreshed = xgb.train(refresh, make_matrix(inputs), 1, xgb_model=combs)
    leaves = refreshed.predict(data, pred_leaf=True).reshape(ROWS, -1).astype(int).T
    trees = learner_of(refreshed)["gradient_booster"]["model"]["trees"]
    assert all(len(set(tree)) == ROWS for tree in leaves)
    h, weights = (
        np.array([np.array(tree[key])[nodes] for tree, nodes in zip(trees, leaves, strict=True)])
        for key in ("sum_hessian", "base_weights")
    )
    return {"g": -weights * (h + 1), "h": h}


def ask_oracle(case: Case, inputs: Arrays) -> Arrays:
    """With eta at 0, the margins stay the ones that were given."""
    params = case.params() | {"nthread": 1, "eta": 0, "eval_metric": case.metrics.split()}
    booster = xgb.train(params, make_matrix(inputs, with_margins=False), 1)
    base_scores = json.loads(learner_of(booster)["learner_model_param"]["base_score"])
    report = booster.eval(make_matrix(inputs)).split("\t")[1:]
    return ask_gradients(case, inputs) | {
        "base_scores": np.array(base_scores),
        "intercepts": booster.predict(make_matrix(inputs, False), output_margin=True)[:1],
        "predictions": booster.predict(make_matrix(inputs))[:3],
        "scores": np.array([float(score.split(":")[-1]) for score in report]),
    }
