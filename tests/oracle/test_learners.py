"""The exact, updating and linear learners, dropout, forests and continuing, against XGBoost."""

import json

import gbt
import numpy as np
import xgboost
from binding import lib
from harness import cases, scratch

QUIET = {"nthread": 1, "verbosity": 0}


def make_table(seed, rows=1500):
    """Few values in each column, so that both libraries cut alike."""
    rng = np.random.default_rng(seed)
    x = np.round(rng.normal(size=(rows, 5)) * 20).astype(np.float32) / 20
    signal = x[:, 0] + np.sin(2 * x[:, 1]) * x[:, 2] + rng.normal(size=rows) / 3
    x[rng.random(rows) < 0.2, 1] = np.nan
    labels = {
        "reg:squarederror": signal,
        "binary:logistic": signal > 0,
        "multi:softprob": np.digitize(signal, [-0.5, 0.5]),
    }
    return x, {name: values.astype(np.float32) for name, values in labels.items()}


def both(params, rounds, seed=0, start=None):
    """Our model and XGBoost's. `start` is the path of a model to begin from."""
    params = {"objective": "reg:squarederror"} | QUIET | params
    if params["objective"] == "multi:softprob":
        params["num_class"] = 3
    x, labels = make_table(seed)
    y = labels[params["objective"]]
    theirs = xgboost.train(params, xgboost.DMatrix(x, y), rounds, xgb_model=start)
    first = gbt.load(start) if start else None
    return gbt.train(params, gbt.Data(x, y), rounds, start=first), theirs


def check_alike(ours, theirs, seed=0):
    """On the training rows, since a tie between equal partitions may fall either way."""
    x, _ = make_table(seed)
    margins = ours.predict(x, output=lib.GBT_OUTPUT_MARGIN)
    wanted = theirs.predict(xgboost.DMatrix(x), output_margin=True)
    np.testing.assert_allclose(margins, wanted, atol=2e-5)
    reopened = xgboost.Booster(QUIET, model_file=ours.save(scratch("ours.json")))
    np.testing.assert_allclose(
        reopened.predict(xgboost.DMatrix(x), output_margin=True), margins, atol=2e-6
    )


def root_split(text):
    tree = json.loads(text)["learner"]["gradient_booster"]["model"]["trees"][0]
    return [
        np.float32(tree[key][0]) for key in ("split_indices", "split_conditions", "default_left")
    ]


@cases(
    [
        {},
        {"objective": "binary:logistic", "gamma": 3},
        {"objective": "multi:softprob", "alpha": 0.5, "min_child_weight": 10},
        {"default_direction": "left"},
        {"default_direction": "right"},
        {"opt_dense_col": 0.5},
        {"monotone_constraints": "(1,0,-1)"},
        {"interaction_constraints": "[[0,1],[1,2]]"},
    ]
)
def test_exact(setting):
    ours, theirs = both({"tree_method": "exact", "max_depth": 4} | setting, 4)
    check_alike(ours, theirs)
    assert root_split(scratch("ours.json").read_bytes()) == root_split(theirs.save_raw("json"))


@cases(
    [
        {"updater": "refresh"},
        {"updater": "refresh", "refresh_leaf": False},
        {"updater": "prune", "gamma": 8},
        {"updater": "prune", "max_depth": 2},
        {"updater": "refresh,prune", "gamma": 4, "objective": "multi:softprob"},
    ]
)
def test_update(setting):
    objective = setting.get("objective", "reg:squarederror")
    _, first = both({"objective": objective, "max_depth": 4}, 5, seed=1)
    first.save_model(scratch("first.json"))
    ours, theirs = both({"process_type": "update"} | setting, 4, start=scratch("first.json"))
    check_alike(ours, theirs[:4])
    reopened = xgboost.Booster(QUIET, model_file=scratch("ours.json"))
    for kind in ("total_gain", "total_cover"):
        got, wanted = (model.get_score(importance_type=kind) for model in (reopened, theirs[:4]))
        np.testing.assert_allclose([got[name] for name in wanted], list(wanted.values()), rtol=1e-4)


@cases(
    [
        {},
        {"objective": "binary:logistic", "lambda": 0.01, "alpha": 0.005},
        {"objective": "multi:softprob", "base_score": 0.5},
        {"feature_selector": "greedy", "top_k": 2},
        {"feature_selector": "thrifty", "top_k": 3},
        {"updater": "shotgun"},
    ]
)
def test_linear(setting):
    check_alike(*both({"booster": "gblinear", "updater": "coord_descent"} | setting, 6))


@cases(
    [
        {},
        {"normalize_type": "forest"},
        {"objective": "multi:softprob"},
        {"num_parallel_tree": 2, "normalize_type": "forest"},
        {"skip_drop": 1},
    ]
)
def test_dropout_of_every_tree(setting):
    """At a rate of 1 no draw matters, so the two can be compared."""
    check_alike(*both({"booster": "dart", "rate_drop": 1, "max_depth": 3} | setting, 4))


def test_forest():
    check_alike(*both({"objective": "multi:softprob", "num_parallel_tree": 3, "max_depth": 3}, 3))


@cases([{}, {"objective": "multi:softprob"}, {"rate_drop": 1}, {"booster": "gblinear"}])
def test_continuing_from_xgboosts_model(setting):
    _, first = both(setting, 3, seed=1)
    first.save_model(scratch("first.json"))
    ours, theirs = both(setting, 2, start=scratch("first.json"))
    assert lib.gbt_model_round_count(ours.handle) == 5
    check_alike(ours, theirs)


def test_base_margin():
    x, labels = make_table(0)
    y, margin = labels["binary:logistic"], x[:, 2] / 2
    params = QUIET | {"objective": "binary:logistic", "max_depth": 3}
    theirs = xgboost.train(params, xgboost.DMatrix(x, y, base_margin=margin), 4)
    check_alike(gbt.train(params, gbt.Data(x, y, base_margin=margin), 4), theirs)
