"""On models that XGBoost grew, gbt's margins and leaves are its bits, and SHAP agrees closely."""

import gbt
import numpy as np
import xgboost
from binding import lib
from harness import cases, scratch

ROWS, FEATURES, EXPLAINED = 2000, 9, 40
CLASSES = {"objective": "multi:softprob", "num_class": 3}
MODELS = {
    "plain": {"objective": "binary:logistic"},
    "lossguide": {"grow_policy": "lossguide", "max_leaves": 255, "max_depth": 0},
    "deep": {"max_depth": 30, "min_child_weight": 0, "lambda": 0},
    "categories": {"max_cat_to_onehot": 1},
    "classes": CLASSES,
    "vector": CLASSES | {"multi_strategy": "multi_output_tree"},
    "forest": {"num_parallel_tree": 3, "subsample": 0.7},
    "pruned": {"tree_method": "exact", "gamma": 1},
    "dropout": {"rate_drop": 0.3},
    "linear": CLASSES | {"booster": "gblinear", "updater": "coord_descent"},
}


def grown(name):
    rng = np.random.default_rng(6)
    x = rng.normal(size=(ROWS, FEATURES)).astype(np.float32)
    x[:, 0] = rng.integers(40, size=ROWS)
    score = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + x[:, 3] + rng.normal(size=ROWS)
    x[rng.random(x.shape) < 0.15] = np.nan
    params = MODELS[name] | {"nthread": 1, "verbosity": 0}
    y = np.digitize(score, [-1, 1]) if "num_class" in params else score > 0
    kinds = ["c" if name == "categories" else "q"] + ["q"] * (FEATURES - 1)
    data = xgboost.DMatrix(x, y, feature_types=kinds, enable_categorical=True, nthread=1)
    booster = xgboost.train(params, data, 12)
    booster.save_model(scratch("explained.ubj"))
    return booster, gbt.load(scratch("explained.ubj")), x, data


def check_close(ours, theirs, scale):
    assert ours.size == theirs.size
    assert np.abs(ours - theirs.reshape(ours.shape)).max() <= 1e-4 * scale


@cases(MODELS)
def test_margins_leaves_and_explanations(name):
    booster, model, x, data = grown(name)
    base = np.linspace(-1, 1, ROWS * lib.gbt_model_output_count(model.handle), dtype=np.float32)
    data.set_base_margin(base.reshape(ROWS, -1))
    margins = model.predict(x, output=lib.GBT_OUTPUT_MARGIN, base_margin=base)
    theirs = booster.predict(data, output_margin=True)
    assert (
        np.allclose(margins, theirs, atol=1e-6) if name == "dropout" else (margins == theirs).all()
    )
    if name != "linear":
        some = {"output": lib.GBT_OUTPUT_MARGIN, "first_round": 2, "end_round": 9}
        theirs = booster.predict(data, output_margin=True, iteration_range=(2, 9))
        assert np.allclose(model.predict(x, base_margin=base, **some), theirs, atol=1e-6)
        leaves = model.predict(x, output=lib.GBT_OUTPUT_LEAF)
        assert (leaves == booster.predict(data, pred_leaf=True)).all()

    few, scale = data.slice(np.arange(EXPLAINED)), np.abs(margins).max()

    def ours(kind):
        return model.shap(x[:EXPLAINED], shap=kind, base_margin=base)

    check_close(ours(lib.GBT_SHAP_EXACT), booster.predict(few, pred_contribs=True), scale)
    if name != "vector":  # XGBoost refuses.
        theirs = booster.predict(few, pred_contribs=True, approx_contribs=True)
        check_close(ours(lib.GBT_SHAP_APPROXIMATE), theirs, scale)
    if name != "linear":  # XGBoost gives zeroes.
        theirs = booster.predict(few, pred_interactions=True)
        check_close(ours(lib.GBT_SHAP_INTERACTIONS), theirs, scale)
