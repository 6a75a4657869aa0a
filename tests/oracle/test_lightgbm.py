"""LightGBM's models predict here as they do there, and so do their conversions in XGBoost."""

import gbt
import lightgbm as lgb
import numpy as np
import pandas as pd
import pyarrow as pa
import xgboost as xgb
from binding import GbtError, lib
from harness import cases, run_gbt, scratch
from lightgbm_cases import CASES, MORE_OBJECTIVES, make_table, probes_of, train, wide_problem
from scipy import sparse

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


@cases(["regression", "zero_as_missing", "binary"])
def test_explains_as_lightgbm(name):
    theirs = train(ALL[name], 15, 6)
    ours, x = load(theirs), gbt.Matrix(make_table()[0])
    out = np.empty((len(x.values), 4), np.float32)
    lib.gbt_shap(ours.handle, x.view, None, out, out.size)
    np.testing.assert_allclose(out, theirs.predict(x.values, pred_contrib=True), atol=1e-5)


def doubles(rows):
    return lib.gbt_strided(rows, lib.GBT_F64, *rows.shape, *rows.strides)


def ask(call, model, x, width, **options):
    out = np.empty((x.rows, width), np.float32)
    call(model.handle, x, lib.struct("gbt_predict_options", **options), out, out.size)
    return out


@cases(["txt", "gbt"])
def test_doubles_take_their_paths(extension):
    theirs, rows = wide_problem({})
    ours = load(theirs)
    if extension != "txt":
        ours = gbt.load(ours.save(scratch(f"model.{extension}")))
    assert_close(ask(lib.gbt_predict, ours, doubles(rows), 1)[:, 0], theirs.predict(rows))
    shap = ask(lib.gbt_shap, ours, doubles(rows), rows.shape[1] + 1)
    np.testing.assert_allclose(shap, theirs.predict(rows, pred_contrib=True), atol=1e-5)
    leaves = ask(
        lib.gbt_predict, ours, doubles(rows), theirs.num_trees(), output=lib.GBT_OUTPUT_LEAF
    )
    for own, their in zip(leaves.T, theirs.predict(rows, pred_leaf=True).T, strict=True):
        assert len(set(zip(own, their, strict=True))) == len(set(own)) == len(set(their))
    with np.errstate(over="ignore"):
        floats = rows.astype(np.float32)
    assert_close(ours.predict(floats), theirs.predict(floats))


def test_doubles_from_arrow_take_their_paths():
    theirs, rows = wide_problem({})
    columns = {name: rows[:, i] for i, name in enumerate(theirs.feature_name())}
    batches = pa.Table.from_pandas(pd.DataFrame(columns)).to_batches(max_chunksize=97)
    ours, arrow = load(theirs), gbt.exported(batches)
    table = gbt.table_from_arrow(*arrow, model=ours.handle, features_only=1)
    x = lib.gbt_table_describe(table).x
    assert_close(ask(lib.gbt_predict, ours, x, 1)[:, 0], theirs.predict(rows))
    lib.gbt_table_free(table)


@cases(["csv", "npy", "svm"])
def test_doubles_from_a_file_take_their_paths(extension):
    theirs, rows = wide_problem({})
    rows = rows[np.isfinite(np.nan_to_num(rows, posinf=np.inf)).all(axis=1) & (rows[:, 3] % 1 == 0)]
    theirs.save_model(scratch("model.txt"))
    path = scratch(f"rows.{extension}")
    if extension == "npy":
        np.save(path, rows)
    elif extension == "svm":
        entries = (
            [f"{i}:{value!r}" for i, value in enumerate(row) if value] for row in rows.tolist()
        )
        path.write_text("".join(f"0 {' '.join(row)}\n" for row in entries))
    else:
        pd.DataFrame(rows, columns=theirs.feature_name()).to_csv(path, index=False)
    printed = run_gbt("predict", scratch("model.txt"), path).stdout.split()[1:]
    assert_close(np.array(printed, float), theirs.predict(rows))


@cases(["csr", "csc"])
def test_an_absent_entry_is_zero(layout):
    theirs = train({}, 15, 6)
    x = make_table()[0]
    x[::3, 0] = 0
    rows = sparse.csr_matrix(x).asformat(layout)
    assert_close(load(theirs).predict(rows), theirs.predict(rows))


def test_part_of_a_forest_is_its_mean():
    theirs, x = train(ALL["random forest"] | ALL["binary"], 15, 6), make_table()[0]
    wanted = theirs.predict(x, start_iteration=1, num_iteration=3)
    assert_close(load(theirs).predict(x, first_round=1, end_round=4), wanted)


def test_the_margin_is_the_raw_score():
    theirs, x = train(ALL["binary"], 15, 6), make_table()[0]
    assert_close(
        load(theirs).predict(x, output=lib.GBT_OUTPUT_MARGIN), theirs.predict(x, raw_score=True)
    )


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


def test_names_the_categories_beside_an_ordered_one():
    x, y = frame(ordered=True)
    theirs = lgb.train(QUIET, lgb.Dataset(x, y), 5)
    ours = load(theirs)
    assert_close(ours.predict(x), theirs.predict(x))
    for feature in (1, 3):
        for code, category in enumerate(x.iloc[:, feature].cat.categories):
            assert lib.gbt_model_category_code(ours.handle, feature, str(category)) == code
