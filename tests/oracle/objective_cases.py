"""Small problems for every objective and metric, and XGBoost's own answers to them."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xgboost as xgb

ROWS = 27
DAMPING = 1000  # a lambda that keeps every leaf under max_delta_step
Params = dict[str, Any]
Arrays = dict[str, Any]


@dataclass
class Case:
    objective: str
    labels: str  # a name in make_arrays
    metrics: str  # or nothing, for the objective's own
    settings: Params = field(default_factory=dict)
    outputs: int = 1
    queries: str = ""  # a name in make_arrays

    def params(self) -> Params:
        return {"objective": self.objective} | self.settings

    def inputs(self, weighted: bool) -> dict[str, str]:
        """Which of the shared arrays it uses for what."""
        names = {"labels": self.labels, "margins": f"margins{self.outputs}"}
        if self.objective == "survival:aft":
            names["upper"] = "upper"
        if self.queries:
            names["queries"] = self.queries
        return names | ({"weights": f"{self.queries}_weights".lstrip("_")} if weighted else {})


def ranking(objective: str, labels: str, metrics: str, queries: str = "ids", **given: Any) -> Case:
    settings = {
        name if name.startswith("ndcg") else f"lambdarank_{name}": value
        for name, value in given.items()
    }
    return Case(f"rank:{objective}", labels, metrics, settings, queries=queries)


def aft(distribution: str, scale: float, metrics: str) -> Case:
    settings = {"aft_loss_distribution": distribution, "aft_loss_distribution_scale": scale}
    return Case("survival:aft", "lower", metrics, settings)


ALPHAS = [0.1, 0.5, 0.8]
CASES = [
    Case("reg:squarederror", "reals", "rmse mae mape mphe"),
    Case("reg:squarederror", "reals3", "rmse mae mphe", {"huber_slope": 2}, 3),
    Case("reg:squarederror", "flags", "", {"scale_pos_weight": 3}),
    Case("reg:squaredlogerror", "amounts", "rmse"),
    Case("reg:pseudohubererror", "reals", ""),
    Case("reg:pseudohubererror", "reals3", "mphe", {"huber_slope": 2.5}, 3),
    Case("reg:absoluteerror", "reals", ""),
    Case("reg:absoluteerror", "reals3", "mae", outputs=3),
    Case("reg:quantileerror", "reals", "quantile mae", {"quantile_alpha": 0.3}),
    Case("reg:quantileerror", "reals", "", {"quantile_alpha": ALPHAS}, 3),
    Case("reg:expectileerror", "reals", "expectile rmse", {"expectile_alpha": 0.9}),
    Case("reg:expectileerror", "reals", "", {"expectile_alpha": ALPHAS}, 3),
    Case("count:poisson", "counts", "poisson-nloglik rmsle"),
    Case("count:poisson", "amounts", "", {"max_delta_step": 3}),
    Case("reg:gamma", "amounts", "gamma-deviance gamma-nloglik tweedie-nloglik@1.9"),
    Case("reg:gamma", "amounts", "", {"scale_pos_weight": 4}),
    Case("reg:tweedie", "counts", ""),
    Case("reg:tweedie", "counts", "", {"tweedie_variance_power": 1.2}),
    Case("reg:logistic", "shares", "rmse logloss error auc aucpr"),
    Case("binary:logistic", "flags", "logloss error error@0.7 auc aucpr ams@0 ams@0.3"),
    Case("binary:logistic", "flags", "", {"scale_pos_weight": 2.5}),
    Case("binary:logistic", "flags3", "logloss error auc aucpr", outputs=3),
    Case("binary:logistic", "flags", "auc aucpr map pre@2", queries="ids"),
    Case("binary:logitraw", "flags", "error@0 auc"),
    Case("binary:logitraw", "flags", "error", {"scale_pos_weight": 0.5}),
    Case("binary:hinge", "flags", ""),
    Case("multi:softprob", "classes", "mlogloss merror auc aucpr", {"num_class": 3}, 3),
    Case("multi:softmax", "classes", "mlogloss merror auc", {"num_class": 3}, 3),
    Case("survival:cox", "times", ""),
    aft("normal", 1, "aft-nloglik interval-regression-accuracy"),
    aft("normal", 2, "aft-nloglik"),
    aft("logistic", 0.7, "aft-nloglik"),
    aft("extreme", 2.5, "aft-nloglik"),
    ranking("ndcg", "grades", "ndcg- ndcg@3- auc"),
    ranking("ndcg", "classes", "ndcg ndcg@2"),
    ranking("ndcg", "classes", "", num_pair_per_sample=3),
    ranking("ndcg", "amounts", "", ndcg_exp_gain=False, normalization=False),
    ranking("ndcg", "flags", "ndcg-", unbiased=True, num_pair_per_sample=5),
    ranking("ndcg", "grades", "ndcg-", "twos", pair_method="mean", num_pair_per_sample=3),
    ranking("map", "flags", "map map- map@3 map@2- pre pre@3"),
    ranking("map", "flags", "", num_pair_per_sample=2, score_normalization=False),
    ranking("map", "flags", "", "twos", pair_method="mean"),
    ranking("pairwise", "classes", ""),
    ranking("pairwise", "flags", "map", unbiased=True, bias_norm=0.5),
]


def make_arrays(seed: int) -> Arrays:
    """Margins have one decimal, so that some tie. Some weights are 0, and one query has no hit."""
    random = np.random.default_rng(seed)
    weights = random.uniform(0.2, 3, ROWS).round(2)
    weights[[3, 11]] = 0
    ids, twos = np.repeat(range(4), [9, 2, 4, 12]), np.arange(ROWS) // 2
    lower = random.lognormal(0, 1, ROWS).round(2)
    censoring = np.arange(ROWS) % 4  # none, within an interval, right, left
    return {
        "margins1": random.normal(0, 1.5, ROWS).round(1),
        "margins3": random.normal(0, 1.5, (ROWS, 3)).round(1),
        "weights": weights,
        "ids": ids,
        "ids_weights": weights[ids + 4],
        "twos": twos,
        "twos_weights": weights[twos + 12],
        "reals": random.normal(1, 2, ROWS).round(2),
        "reals3": random.normal(1, 2, (ROWS, 3)).round(2),
        "amounts": random.integers(1, 12, ROWS) / 2,
        "counts": random.poisson(2, ROWS),
        "shares": random.random(ROWS).round(2),
        "flags": 1.0 * (random.random(ROWS) < 0.5) * (ids != 2),
        "flags3": 1.0 * (random.random((ROWS, 3)) < 0.4),
        "classes": np.where(np.diff(ids, prepend=-1), 1, random.integers(0, 3, ROWS)),
        "grades": random.integers(0, 5, ROWS) * (ids != 2),
        "times": random.integers(1, 12, ROWS) * random.choice([1, 1, -1], ROWS),
        "lower": lower * (censoring != 3),
        "upper": lower * np.array([1, 2, np.inf, 1])[censoring],
    }


def make_matrix(inputs: Arrays, with_margins: bool = True) -> xgb.DMatrix:
    """Its one feature is the row's number."""
    data = xgb.DMatrix(np.arange(ROWS, dtype=np.float32)[:, None], inputs["labels"])
    weights = inputs.get("weights")
    if "queries" in inputs:
        _, firsts, sizes = np.unique(inputs["queries"], return_index=True, return_counts=True)
        data.set_group(sizes)
        weights = None if weights is None else weights[firsts]
    if "upper" in inputs:
        data.set_info(label_lower_bound=inputs["labels"], label_upper_bound=inputs["upper"])
    data.set_info(weight=weights, base_margin=inputs["margins"] if with_margins else None)
    return data


def learner_of(booster: xgb.Booster) -> Any:
    return json.loads(booster.save_raw("json"))["learner"]


def gradient_rounds(case: Case) -> int:
    """The margins never move, but a position bias does."""
    return 3 if case.settings.get("lambdarank_unbiased") else 1


def ask_gradients(case: Case, inputs: Arrays) -> Arrays:
    """XGBoost hides its gradients, but refreshing a tree with a leaf for each row reveals them."""
    params = case.params() | {"nthread": 1, "eta": 0, "min_child_weight": 0, "max_depth": 0}
    rounds = gradient_rounds(case)
    ramp = np.arange(ROWS, dtype=np.float32)[:, None].repeat(case.outputs, axis=1)
    data = make_matrix(inputs | {"weights": None})
    unclipped = params | {"lambda": 0, "max_delta_step": 0}
    combs = xgb.train(unclipped, data, rounds, obj=lambda *_: (ramp, np.ones_like(ramp)))
    refresh = {"verbosity": 0, "process_type": "update", "updater": "refresh", "lambda": DAMPING}
    if case.objective == "count:poisson":
        params.setdefault("max_delta_step", 0.7)
    refreshed = xgb.train(params | refresh, make_matrix(inputs), rounds, xgb_model=combs)
    leaves = refreshed.predict(data, pred_leaf=True).reshape(ROWS, -1).astype(int).T
    trees = learner_of(refreshed)["gradient_booster"]["model"]["trees"]
    assert all(len(set(tree)) == ROWS for tree in leaves)
    h, weights = (
        np.array([np.array(tree[key])[nodes] for tree, nodes in zip(trees, leaves, strict=True)])
        for key in ("sum_hessian", "base_weights")
    )
    return {"g": (-weights * (h + DAMPING))[-case.outputs :], "h": h[-case.outputs :]}


def ask_oracle(case: Case, inputs: Arrays) -> Arrays:
    """With eta at 0, the margins stay the ones that were given."""
    params = case.params() | {"nthread": 1, "eta": 0, "eval_metric": case.metrics.split() or None}
    # Not by xgb.train, after which aft-nloglik has forgotten its distribution.
    plain = make_matrix(inputs, with_margins=False)
    booster = xgb.Booster(params, [plain])
    booster.update(plain, 0)
    base_scores = json.loads(learner_of(booster)["learner_model_param"]["base_score"])
    report = [score.split(":") for score in booster.eval(make_matrix(inputs), "").split("\t-")[1:]]
    return ask_gradients(case, inputs) | {
        "rounds": gradient_rounds(case),
        "base_scores": np.array(base_scores),
        "intercepts": booster.predict(plain, output_margin=True)[:1],
        "predictions": booster.predict(make_matrix(inputs))[:3],
        "metrics": " ".join(name for name, _ in report),
        "scores": np.array([float(value) for _, value in report]),
    }
