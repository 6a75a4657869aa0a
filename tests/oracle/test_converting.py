"""Converted and sliced models predict as their originals do in XGBoost and LightGBM."""

import gbt
import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from binding import GbtError, lib
from harness import cases, run_gbt, scratch

ROWS = 300
X = np.random.default_rng(0).normal(size=(ROWS, 2)).astype(np.float32)
CLASSES = np.digitize(X[:, 0], [-1.2, 1])
SOFTPROB = {"objective": "multi:softprob", "num_class": 3, "max_depth": 3}
KINDS = {
    "classes": SOFTPROB,
    "dropout": SOFTPROB | {"rate_drop": 0.5, "one_drop": 1},
    "forest": SOFTPROB | {"num_parallel_tree": 2, "subsample": 0.7},
    "vectors": SOFTPROB | {"multi_strategy": "multi_output_tree"},
}
# XGBoost takes only steps that divide the range.
SLICES = [(0, 6, 2), (1, 7, 2), (1, 7, 3), (0, 7, 7)]


def booster(path):
    return xgb.Booster({"nthread": 1}, model_file=path)


def train_in_xgboost(params, rounds):
    theirs = xgb.train(params | {"nthread": 1}, xgb.DMatrix(X, CLASSES, nthread=1), rounds)
    theirs.save_model(scratch("theirs.json"))
    return theirs, gbt.load(scratch("theirs.json"))


def sliced(model, first, end, step):
    options = lib.struct("gbt_copy_options", first_round=first, end_round=end, round_step=step)
    return gbt.Model(lib.gbt_model_copy(model.handle, options))


def assert_same_margins(ours, theirs):
    wanted = theirs.predict(xgb.DMatrix(X, nthread=1), output_margin=True)
    np.testing.assert_allclose(ours.predict(X, output=lib.GBT_OUTPUT_MARGIN), wanted, atol=1e-6)


@cases(["json", "ubj"])
def test_a_converted_model_predicts_the_same_under_base_margins(suffix):
    theirs, ours = train_in_xgboost(SOFTPROB, 3)
    through_flat = gbt.load(ours.save(scratch("ours.gbt")))
    rows = xgb.DMatrix(X, base_margin=np.zeros((ROWS, 3)), nthread=1)
    for model in (ours, through_flat):
        converted = booster(model.save(scratch(f"ours.{suffix}")))
        np.testing.assert_array_equal(converted.predict(rows), theirs.predict(rows))


@cases(KINDS)
def test_a_slice_with_a_step_is_xgboost_s(kind):
    theirs, ours = train_in_xgboost(KINDS[kind], 7)
    for first, end, step in SLICES:
        assert_same_margins(sliced(ours, first, end, step), theirs[first:end:step])


@cases(KINDS)
def test_xgboost_slices_our_folded_model_alike(kind):
    ours = gbt.train(KINDS[kind], gbt.Data(X, CLASSES), 7)
    assert_same_margins(sliced(ours, 0, 6, 3), booster(ours.save(scratch("ours.json")))[0:6:3])


def train_in_lightgbm(x, y):
    params = {"num_threads": 1, "verbose": -1, "min_data_per_group": 5}
    theirs = lgb.train(params, lgb.Dataset(x, y), 5)
    theirs.save_model(scratch("model.txt"))
    return theirs, gbt.load(scratch("model.txt"))


def test_lightgbm_s_float32_categories_match_a_csv_file():
    values = np.float32([0.1, 0.2, 0.7])[CLASSES]
    frame = pd.DataFrame({"kind": pd.Categorical(values), "size": X[:, 1]})
    theirs, _ = train_in_lightgbm(frame, CLASSES)
    frame.assign(kind=values).to_csv(scratch("rows.csv"), index=False)
    printed = run_gbt("predict", scratch("model.txt"), scratch("rows.csv")).stdout.split()[1:]
    np.testing.assert_allclose(np.array(printed, float), theirs.predict(frame), atol=1e-6)


COLUMNS = {
    "dates": (20240101.0 + np.arange(ROWS) % 9, True),
    "times": (1.7e9 + 10 * (np.arange(ROWS) % 9), True),
    "round amounts": (3e7 + 1000 * (np.arange(ROWS) % 9), False),
    "large floats": (X[:, 0] * np.float32(1e12), False),
}


@cases(COLUMNS)
def test_lightgbm_s_model_is_refused_only_if_xgboost_would_differ(name):
    column, needs_doubles = COLUMNS[name]
    x = column.reshape(-1, 1)
    theirs, ours = train_in_lightgbm(x, np.arange(ROWS) % 9)
    try:
        converted = booster(ours.save(scratch("model.json")))
    except GbtError as error:
        assert needs_doubles and "need doubles" in str(error)
        return
    assert not needs_doubles
    got = converted.predict(xgb.DMatrix(x, nthread=1))
    np.testing.assert_allclose(got, theirs.predict(x), atol=2e-6)
