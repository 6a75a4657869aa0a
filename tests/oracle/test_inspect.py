"""Importances and dumps of XGBoost's own models are those that it gives."""

import ctypes
import json
import re
import warnings

import gbt
import numpy as np
import xgboost
from binding import lib
from harness import cases, scratch

KINDS = ["weight", "gain", "cover", "total_gain", "total_cover"]
FORMS = ["text", "json", "dot"]
MODELS = {
    "plain": {},
    "categories": {"max_cat_to_onehot": 1},
    "classes": {"objective": "multi:softprob", "num_class": 3},
    "pruned": {"tree_method": "exact", "gamma": 8, "max_depth": 6},
    "lone leaves": {"gamma": 1e9},
    "dropout": {"rate_drop": 0.5},
    "vector leaves": {"multi_strategy": "multi_output_tree"},
    "linear": {"booster": "gblinear"},
}
NUMBER = re.compile(r"-?(?:\d+\.?\d*(?:e[-+]?\d+)?|\binf\b)")


def both_models(name):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 5))
    x[:, 3] = rng.integers(50, size=len(x))
    y = x[:, 0] + np.sin(x[:, 3]) + rng.normal(size=len(x))
    x[y > 2, 1] = np.nan
    options = {}
    if name == "categories":
        options = {"feature_types": list("qqqcq"), "feature_names": list("abcde")}
    elif name == "classes":
        y = np.digitize(y, [-1, 1])
    elif name in ("vector leaves", "linear"):
        y = np.column_stack([y, x[:, 2] - y])
    data = xgboost.DMatrix(x, y, enable_categorical=True, **options)
    warnings.filterwarnings("ignore", module="xgboost")  # It calls gblinear deprecated.
    theirs = xgboost.train({"max_depth": 4, "nthread": 1, "verbosity": 0} | MODELS[name], data, 4)
    theirs.save_model(scratch("model.json"))
    return gbt.load(scratch("model.json")), theirs


def dump(model, tree, form, with_stats):
    options = lib.struct("gbt_dump_options", format=FORMS.index(form), with_statistics=with_stats)
    size = ctypes.c_size_t()
    lib.gbt_model_dump(model.handle, tree, options, None, 0, size)
    text = ctypes.create_string_buffer(size.value)
    lib.gbt_model_dump(model.handle, tree, options, text, size.value, size)
    return text.value.decode()


@cases(MODELS)
def test_importances(name):
    ours, theirs = both_models(name)
    features = theirs.feature_names or [f"f{j}" for j in range(5)]
    for kind in KINDS[:1] if name == "linear" else KINDS:
        scores = theirs.get_score(importance_type=kind)
        expected = np.array([scores.get(feature, 0) for feature in features], float)
        values = np.empty_like(expected)
        lib.gbt_model_importance(ours.handle, KINDS.index(kind), values, values.size)
        np.testing.assert_allclose(values, expected, rtol=1e-6)  # XGBoost adds in floats.


@cases(MODELS)
def test_dumps_differ_only_in_how_numbers_are_spelt(name):
    ours, theirs = both_models(name)
    for form in FORMS[:2] if name == "linear" else FORMS:
        for with_stats in (False, True):
            for tree, expected in enumerate(theirs.get_dump("", with_stats, form)):
                text = dump(ours, tree, form, with_stats)
                if form == "json":
                    json.loads(text)
                    text = text.replace("1e999", "inf")
                assert NUMBER.sub("#", text) == NUMBER.sub("#", expected), f"{text}\n{expected}"
                numbers = [np.float32(NUMBER.findall(each)) for each in (text, expected)]
                # It gives a coefficient only six digits.
                np.testing.assert_allclose(*numbers, rtol=1e-5 if name == "linear" else 0)
