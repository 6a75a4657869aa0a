"""Whole models under every objective, on ordinary data and on degenerate data, against XGBoost."""

import gbt
import numpy as np
import xgboost
from binding import lib
from harness import cases, scratch
from problems import PROBLEMS, make_rows, params_of

ROWS, ROUNDS = 1500, 5
DRAWN = "rank:ndcg mean"


def train_both(params, rows, rounds=ROUNDS):
    return gbt.train(params, rows.for_gbt(), rounds), xgboost.train(
        params, rows.for_xgboost(), rounds
    )


def reopen(model):
    return xgboost.Booster({"nthread": 1}, model_file=model.save(scratch("ours.json")))


@cases(name for name in PROBLEMS if name != DRAWN)
def test_it_learns_what_xgboost_learns(name):
    rows = make_rows(name, ROWS)
    ours, theirs = train_both(params_of(name) | {"max_depth": 3}, rows)
    wanted = theirs.predict(rows.for_xgboost(), output_margin=True)
    np.testing.assert_allclose(
        ours.predict(rows.x, output=lib.GBT_OUTPUT_MARGIN), wanted, atol=2e-5
    )


@cases(PROBLEMS)
def test_each_opens_the_others_model(name):
    rows = make_rows(name, 300)
    ours, theirs = train_both(params_of(name), rows)
    theirs.save_model(scratch("theirs.ubj"))
    for model, booster in ((ours, reopen(ours)), (gbt.load(scratch("theirs.ubj")), theirs)):
        wanted = booster.predict(rows.for_xgboost())
        np.testing.assert_allclose(model.predict(rows.x), wanted, rtol=1e-6, atol=1e-6)


@cases(["rank:ndcg", "rank:map", "rank:pairwise"])
def test_drawn_pairs_pull_as_xgboosts_do(objective):
    """The two draw other pairs, but with many of them the first tree's leaves come out alike."""
    rows = make_rows(objective, 200, columns=4)
    rows.x[:, 1:] = 0
    rows.x[:, 0] = np.floor(rows.x[:, 0])
    many = {"lambdarank_pair_method": "mean", "lambdarank_num_pair_per_sample": 5000}
    ours, theirs = train_both(params_of(objective) | many | {"min_child_weight": 0}, rows, 1)
    wanted = theirs.predict(rows.for_xgboost())
    np.testing.assert_allclose(ours.predict(rows.x), wanted, atol=0.01 * np.ptp(wanted))


def one_extreme_label(rows):
    rows.y[0] = 1e10


def one_extreme_weight(rows):
    rows.extras["weights"][0] = 1e10


def mostly_no_weight(rows):
    rows.extras["weights"][ROWS // 5 :] = 0


def tiny_labels(rows):
    rows.y *= 1e-30


def huge_labels(rows):
    rows.y *= 1e30


DEGENERATIONS = {
    degrade.__name__: degrade
    for degrade in (
        one_extreme_label,
        one_extreme_weight,
        mostly_no_weight,
        tiny_labels,
        huge_labels,
    )
}
OF_AMOUNTS = ["reg:squarederror", "reg:absoluteerror", "reg:gamma", "reg:squaredlogerror"]
OF_AMOUNTS += ["reg:quantileerror", "count:poisson", "reg:tweedie"]
DEGENERATE = [(name, degeneration) for name in OF_AMOUNTS for degeneration in DEGENERATIONS]
DEGENERATE += [
    (name, degeneration)
    for name in ("binary:logistic", "multi:softprob", "survival:aft normal")
    for degeneration in ("one_extreme_weight", "mostly_no_weight")
]


def typical_error(name, predicted, y):
    """A median, which measures the fit of the ordinary rows beside an outlier."""
    if name == "multi:softprob":
        return np.median(1 - predicted[np.arange(ROWS), y.astype(int)])
    middle = predicted[:, 1] if predicted.ndim == 2 else predicted
    return np.median(np.abs(middle.astype(np.float64) - y))


@cases(DEGENERATE)
def test_degenerate_data_is_fitted_as_well(case):
    name, degeneration = case
    rows = make_rows(name, ROWS)
    rows.extras["weights"] = np.ones(ROWS)
    DEGENERATIONS[degeneration](rows)
    ours, theirs = train_both(params_of(name) | {"max_depth": 4}, rows, 80)
    predicted = ours.predict(rows.x)
    assert np.isfinite(predicted).all()
    our_error = typical_error(name, predicted, rows.y)
    their_error = typical_error(name, theirs.predict(rows.for_xgboost()), rows.y)
    assert our_error <= 1.05 * their_error or np.isnan(their_error), (our_error, their_error)
