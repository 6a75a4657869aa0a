"""Each column of a LightGBM model gets its own list of categories, or none, or is marked."""

import json

import gbt
import lightgbm
import numpy as np
import pandas as pd
from binding import lib
from harness import cases, scratch

ROWS = 300
KINDS = ["number", "count", "categorical", "ordered", "codes"]


def column_of(kind, place, rng):
    size = int(rng.integers(2, 9))
    codes = rng.integers(size, size=ROWS)
    if kind in ("categorical", "ordered"):
        names = [f"{place}-{code}" for code in range(size)]
        return pd.Categorical.from_codes(codes, names, ordered=kind == "ordered")
    return rng.normal(size=ROWS) if kind == "number" else codes


def load(kinds, rng):
    x = pd.DataFrame({f"c{i}": column_of(kind, i, rng) for i, kind in enumerate(kinds)})
    declared = [i for i, kind in enumerate(kinds) if kind in ("categorical", "codes")]
    data = lightgbm.Dataset(x, rng.normal(size=ROWS), categorical_feature=declared)
    params = {"verbose": -1, "num_threads": 1, "min_data_per_group": 5}
    lightgbm.train(params, data, 3).save_model(scratch("model.txt"))
    model = gbt.load(scratch("model.txt"))
    unknown = lib.gbt_model_attribute(model.handle, "gbt.unknown_categories")
    return model, json.loads(unknown or "[]")


# With both ordered categoricals and plain codes, a file can be that of a frame with neither.
@cases([(), ("ordered",), ("codes",)])
def test_no_column_gets_another_s_list(unusual):
    rng = np.random.default_rng(1)
    for _ in range(60):
        kinds = rng.choice([*KINDS[:3], *unusual], 6).tolist()
        model, unknown = load(kinds, rng)
        assert unusual or not unknown
        for i in set(range(len(kinds))) - set(unknown):
            if kinds[i] in ("categorical", "ordered"):
                assert lib.gbt_model_category_code(model.handle, i, f"{i}-1") == 1, kinds
            else:
                assert lib.gbt_model_feature(model.handle, i).category_count == 0, kinds
