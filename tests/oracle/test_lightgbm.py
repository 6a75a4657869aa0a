"""LightGBM's models predict here as they do there, and so do their conversions in XGBoost."""

import gbt
import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from binding import GbtError, lib
from harness import cases, scratch
from lightgbm_cases import CASES, MORE_OBJECTIVES, make_table, probes_of, train

ALL = CASES | {name: {"objective": name} for name in [*MORE_OBJECTIVES, "rank_xendcg"]}
QUIET = {"num_threads": 1, "verbose": -1, "min_data_per_group": 5}


def load(booster):
    booster.save_model(scratch("model.txt"))
    return gbt.load(scratch("model.txt"))


def refusal(action):
    try:
        action()
    except GbtError as error:
        return str(error)
    raise AssertionError("it was not refused")


def assert_close(got, wanted):
    np.testing.assert_allclose(got, wanted, rtol=2e-6, atol=2e-6)


@cases(ALL)
def test_predicts_as_lightgbm(name):
    theirs = train(ALL[name], 15, 6)
    rows = np.array([*make_table()[0], *probes_of(theirs)])
    ours = load(theirs)
    assert_close(ours.predict(rows), theirs.predict(rows))
    np.testing.assert_array_equal(
        gbt.load(ours.save(scratch("model.gbt"))).predict(rows), ours.predict(rows)
    )
    if name in ("zero_as_missing", "sqrt", "cross_entropy_lambda"):
        assert "would predict differently" in refusal(lambda: ours.save(scratch("model.json")))
    else:
        converted = xgb.Booster({"nthread": 1}, model_file=ours.save(scratch("model.json")))
        assert_close(converted.predict(xgb.DMatrix(rows, nthread=1)), theirs.predict(rows))


@cases(["regression", "zero_as_missing"])
def test_explains_as_lightgbm(name):
    theirs = train(ALL[name], 15, 6)
    ours, x = load(theirs), gbt.Matrix(make_table()[0])
    out = np.empty((len(x.values), 4), np.float32)
    lib.gbt_shap(ours.handle, x.view, None, out, out.size)
    np.testing.assert_allclose(out, theirs.predict(x.values, pred_contrib=True), atol=1e-5)


def test_takes_a_custom_objective_for_a_margin():
    x, y = make_table()
    params = QUIET | {"objective": lambda margins, data: (margins - y, np.ones_like(y))}
    theirs = lgb.train(params, lgb.Dataset(x, y), 3)
    assert_close(load(theirs).predict(x), theirs.predict(x))


def test_refuses_linear_leaves_by_name():
    assert "linear_tree" in refusal(lambda: load(train({"linear_tree": True}, 4, 3)))


def frame(ordered):
    x, y = make_table()
    columns = {
        "size": x[:, 0],
        "colour": pd.Categorical(np.array(["red", "é", "a b"])[x[:, 2].astype(int) % 3]),
        "unused": pd.Categorical(["same"] * len(x)),
        "count": pd.Categorical(x[:, 1].astype(int) * 10, ordered=ordered),
    }
    return pd.DataFrame(columns), y


def test_names_the_categories_of_a_frame():
    x, y = frame(ordered=False)
    theirs = lgb.train(QUIET, lgb.Dataset(x, y), 5)
    ours = load(theirs)
    assert_close(ours.predict(x), theirs.predict(x))
    for feature, name in enumerate(x.columns[1:], 1):
        for code, category in enumerate(x[name].cat.categories):
            assert lib.gbt_model_category_code(ours.handle, feature, str(category)) == code


def test_keeps_categories_that_it_cannot_match_as_an_attribute():
    x, y = frame(ordered=True)
    theirs = lgb.train(QUIET, lgb.Dataset(x, y), 5)
    ours = load(theirs)
    assert_close(ours.predict(x), theirs.predict(x))
    assert lib.gbt_model_feature(ours.handle, 1).category_count == 0
    assert "-30, -20" in lib.gbt_model_attribute(ours.handle, "pandas_categorical")
