"""Model files pass between gbt and XGBoost, both ways, and predict the same."""

import json

import gbt
import numpy as np
import pandas as pd
import xgboost as xgb
from binding import lib
from harness import cases, scratch

SUFFIXES = ["json", "ubj"]
ROWS = 400


def frame():
    rng = np.random.default_rng(1)
    x = pd.DataFrame(
        {
            "size": np.where(rng.random(ROWS) < 0.2, np.nan, rng.normal(size=ROWS)),
            "count": rng.integers(0, 9, ROWS),
            "colour": pd.Categorical(rng.choice(["red", "re", "green", "", "a b", None], ROWS)),
            "zone": pd.Categorical(rng.choice([70, -3, 5, 100, 2**40], ROWS)),
        }
    )
    y = x["size"].fillna(2) + x["count"] % 3 + x["colour"].cat.codes % 2 + x["zone"].cat.codes % 3
    return x, (y - y.min() + 0.5).to_numpy()


def matrix(x, y=None, **more):
    return xgb.DMatrix(x, y, enable_categorical=True, nthread=1, **more)


def booster(path):
    return xgb.Booster({"nthread": 1}, model_file=path)


def margins(model, x):
    return model.predict(x, output=lib.GBT_OUTPUT_MARGIN)


def labels_for(params, y):
    objective = params.get("objective", "")
    if objective.startswith("multi"):
        return np.floor(y) % 3
    if objective.startswith(("binary", "rank", "reg:logistic")):
        return y > np.median(y)
    return np.c_[y, -y, y % 2] if "multi_strategy" in params else y


def assert_alike(ours, theirs, x, exact=True):
    """Margins agree bit for bit once both start from the same one."""
    wanted = theirs.predict(matrix(x), output_margin=True)
    np.testing.assert_allclose(margins(ours, x), wanted, rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(ours.predict(x), theirs.predict(matrix(x)), rtol=2e-6, atol=1e-6)
    if exact:
        start = np.full_like(wanted, 0.25)
        np.testing.assert_array_equal(
            ours.predict(x, output=lib.GBT_OUTPUT_MARGIN, base_margin=start),
            theirs.predict(matrix(x, base_margin=start), output_margin=True),
        )


KINDS = {
    "squared": {},
    "logistic": {"objective": "binary:logistic"},
    "softprob": {"objective": "multi:softprob", "num_class": 3},
    "softmax": {"objective": "multi:softmax", "num_class": 3},
    "forest": {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2},
    "dropout": {"rate_drop": 0.5},
    "targets": {"multi_strategy": "one_output_per_tree"},
    "vectors": {"multi_strategy": "multi_output_tree"},
    "lone leaves": {"gamma": 1e9},
    "lossguide": {"grow_policy": "lossguide", "max_leaves": 9, "max_depth": 0},
    "pruned": {"tree_method": "exact", "gamma": 4},
    "linear": {"booster": "gblinear", "multi_strategy": "one_output_per_tree"},
}


@cases([(kind, suffix) for kind in KINDS for suffix in SUFFIXES])
def test_xgboost_s_models_go_there_and_back(case):
    kind, suffix = case
    x, y = frame()
    if kind in ("pruned", "linear"):
        x = x[["size", "count"]]
    params = KINDS[kind] | {"nthread": 1, "verbosity": 0}
    theirs = xgb.train(params, matrix(x, labels_for(params, y)), 4)
    theirs.save_model(scratch(f"theirs.{suffix}"))
    ours = gbt.load(scratch(f"theirs.{suffix}"))
    assert_alike(ours, theirs, x, exact=kind != "dropout")
    assert lib.gbt_model_round_count(ours.handle) == 4

    back = booster(ours.save(scratch(f"ours.{suffix}")))
    np.testing.assert_array_equal(back.predict(matrix(x)), theirs.predict(matrix(x)))
    assert back.get_dump(with_stats=True) == theirs.get_dump(with_stats=True)
    assert (back.feature_names, back.feature_types) == (theirs.feature_names, theirs.feature_types)
    again = gbt.load(scratch(f"ours.{suffix}"))
    assert_alike(again, theirs, x, exact=kind != "dropout")
    saved = again.save(scratch(f"again.{suffix}"))
    assert saved.read_bytes() == scratch(f"ours.{suffix}").read_bytes()


OUR_KINDS = KINDS | {
    "no rounds": {},
    "vector dropout": {"multi_strategy": "multi_output_tree", "rate_drop": 0.5},
    "vector classes": KINDS["softprob"] | {"multi_strategy": "multi_output_tree"},
    "linear expectiles": {
        "booster": "gblinear",
        "objective": "reg:expectileerror",
        "expectile_alpha": [0.2, 0.8],
    },
}


@cases([(kind, suffix) for kind in OUR_KINDS for suffix in SUFFIXES])
def test_xgboost_predicts_from_our_models(case):
    kind, suffix = case
    x, y = frame()
    if kind == "pruned" or "linear" in kind:
        x = x[["size", "count"]]
    params = OUR_KINDS[kind]
    ours = gbt.train(params, gbt.Data(x, labels_for(params, y)), 0 if kind == "no rounds" else 5)
    theirs = booster(ours.save(scratch(f"ours.{suffix}")))
    assert_alike(ours, theirs, x, exact="dropout" not in kind)
    if "booster" not in params and "vector" not in kind and kind != "no rounds":
        leaves = ours.predict(x, output=lib.GBT_OUTPUT_LEAF)
        np.testing.assert_array_equal(leaves, theirs.predict(matrix(x), pred_leaf=True))
    again = gbt.load(ours.save(scratch("ours.gbt"))).save(scratch(f"again.{suffix}"))
    assert again.read_bytes() == scratch(f"ours.{suffix}").read_bytes()


@cases(["softprob", "forest", "targets", "vectors"])
def test_folded_intercepts_mean_the_same_in_xgboost(kind):
    x, y = frame()
    params = KINDS[kind]
    labels = labels_for(params, y)
    ours = gbt.train(params, gbt.Data(x, labels), 4)
    theirs = booster(ours.save(scratch("ours.json")))
    for first, end in [(0, 4), (0, 1), (1, 3)]:
        np.testing.assert_array_equal(
            ours.predict(x, output=lib.GBT_OUTPUT_MARGIN, first_round=first, end_round=end),
            theirs.predict(matrix(x), output_margin=True, iteration_range=(first, end)),
        )
    contributions = theirs.predict(matrix(x), pred_contribs=True).reshape(ROWS, -1)
    np.testing.assert_allclose(ours.shap(x), contributions, atol=1e-5)

    more = xgb.train(params | {"nthread": 1}, matrix(x, labels), 2, xgb_model=theirs)
    for changed in (theirs[1:3], theirs[:2], more):
        changed.save_model(scratch("changed.json"))
        loaded = gbt.load(scratch("changed.json"))
        assert_alike(loaded, changed, x)
        rounds = changed.num_boosted_rounds()
        continued = gbt.train(params, gbt.Data(x, labels), 1, start=loaded)
        np.testing.assert_array_equal(
            continued.predict(x, output=lib.GBT_OUTPUT_MARGIN, end_round=rounds), margins(loaded, x)
        )


@cases(["alone", "short", "long"])
def test_xgboost_takes_a_frame_with_an_unused_categorical(case):
    x, y = frame()
    count = 3 if case == "short" else ROWS
    x = x[["count" if case == "alone" else "colour"]]
    x = x.assign(key=pd.Categorical([f"key-{row % count}" for row in range(ROWS)]))
    ours = gbt.train({"max_depth": 1}, gbt.Data(x.assign(key=x["key"].where(y < 0)), y), 3)
    theirs = booster(ours.save(scratch("ours.json")))
    assert (theirs.attr("gbt.unknown_categories") is None) == (case == "short")
    if case == "long":
        x = x.assign(key=np.nan)
    np.testing.assert_array_equal(theirs.predict(matrix(x)), ours.predict(x))


@cases(SUFFIXES)
def test_xgboost_recodes_frames_by_our_category_names(suffix):
    x, y = frame()
    xgb.train({"nthread": 1}, matrix(x, y), 3).save_model(scratch("theirs.json"))
    ours = gbt.load(scratch("theirs.json"))
    theirs = booster(ours.save(scratch(f"ours.{suffix}")))
    shuffled = x.copy()
    for name in ("colour", "zone"):
        shuffled[name] = x[name].cat.reorder_categories(x[name].cat.categories[::-1])
    np.testing.assert_array_equal(theirs.predict(matrix(shuffled)), ours.predict(x))


def test_categories_are_written_as_xgboost_writes_them():
    x, y = frame()
    x["colour"] = x["colour"].cat.rename_categories({"green": "é", "a b": "ré"})
    theirs = xgb.train({"nthread": 1}, matrix(x, y), 1)
    theirs.save_model(scratch("theirs.json"))
    files = scratch("theirs.json"), gbt.load(scratch("theirs.json")).save(scratch("ours.json"))
    blocks = [json.loads(f.read_text())["learner"]["gradient_booster"]["model"] for f in files]
    assert blocks[0]["cats"] == blocks[1]["cats"]


@cases(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"])
def test_integer_categories_keep_their_values(dtype):
    values = np.array([1, np.iinfo(dtype).max, np.iinfo(dtype).min, 7], dtype)
    codes = np.arange(40) % 4
    x = pd.DataFrame({"zone": pd.Categorical.from_codes(codes, pd.Index(values))})
    xgb.train({"nthread": 1}, matrix(x, codes), 1).save_model(scratch("theirs.ubj"))
    ours = gbt.load(scratch("theirs.ubj"))
    assert [lib.gbt_model_category_code(ours.handle, 0, str(v)) for v in values] == [0, 1, 2, 3]
    shuffled = x.assign(zone=x["zone"].cat.reorder_categories(values[::-1]))
    theirs = booster(ours.save(scratch("ours.ubj")))
    np.testing.assert_array_equal(theirs.predict(matrix(shuffled)), ours.predict(x))


@cases(SUFFIXES)
def test_names_that_xgboost_refuses_pass_through_it(suffix):
    names = ["a[0]", "a%5B0%5D", 'b<"é"\\', "tab\there\x01"]
    classes = ["no", 'y"es\n']
    x, y = frame()
    x = x.astype({"colour": object, "zone": float}).assign(colour=1.0).set_axis(names, axis=1)
    data = gbt.Data(x, y > np.median(y), classes=classes, class_count=2)
    ours = gbt.train({"objective": "binary:logistic"}, data, 3)
    theirs = booster(ours.save(scratch(f"ours.{suffix}")))
    assert_alike(ours, theirs, x.set_axis(theirs.feature_names, axis=1))
    assert json.loads(theirs.attr("gbt.feature_names")) == names
    assert json.loads(theirs.attr("gbt.classes")) == classes

    theirs.save_model(scratch(f"theirs.{suffix}"))
    again = gbt.load(scratch(f"theirs.{suffix}")).save(scratch(f"again.{suffix}"))
    assert again.read_bytes() == scratch(f"ours.{suffix}").read_bytes()
