"""Categories and missing values in a CSV file mean to gbt what they mean to pandas."""

import io

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from harness import cases, run_gbt, scratch

ROWS = 300
PARAMS = {"nthread": 1}

# Each is a column as the training file spells it, and as a later file does.
SPELLINGS = [
    ([" red", " green", " "], ["red", "green", ""]),
    (["red", "green", ""], [" red", ' "green"', " "]),
    (["a", " a", "a ", ""], ["a", '" a"', "a ", "NA"]),
    (["True", "False"], ["TRUE", "false"]),
    (["1", "2", "1000", ""], ["+1", "2.00", "1e3", "NA"]),
    (["0.5", "2.25", "0.3333333333333333"], [".50", "225e-2", "0.333333333333333"]),
]


def write(name, values, separator=","):
    codes = np.random.default_rng(0).integers(len(values), size=ROWS)
    lines = [f"{row % 7},{values[code]},{10 * code + row % 7}" for row, code in enumerate(codes)]
    path = scratch(name)
    path.write_text("\n".join([separator.join(["x", "kind", "label"]), *lines, ""]))
    return path


def read(path):
    frame = pd.read_csv(path)
    x = frame.iloc[:, :2].astype({frame.columns[1]: "category"})
    return x, frame.iloc[:, 2]


def predictions(model, path):
    return pd.read_csv(io.StringIO(run_gbt("predict", model, path).stdout)).iloc[:, -1]


@cases([(*spellings, separator) for spellings in SPELLINGS for separator in (",", ", ")])
def test_lightgbm_categories_match_in_any_spelling(case):
    first, later, separator = case
    path, model = write("first.csv", first, separator), scratch("model.txt")
    x, y = read(path)
    booster = lightgbm.train(PARAMS | {"verbose": -1}, lightgbm.Dataset(x, y), 10)
    booster.save_model(model)
    for file in (path, write("later.csv", later)):
        np.testing.assert_allclose(predictions(model, file), booster.predict(x), rtol=1e-6)


@cases(["NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "None", "NULL", "nan", "-1.#IND", "none", "?"])
def test_xgboost_fed_by_pandas_agrees_on_what_is_missing(word):
    path, model = write("rows.csv", ["brick", word, "wood", ""]), scratch("model.json")
    run_gbt("train", path, "-o", model, "num_round=5")
    rows = xgboost.DMatrix(read(path)[0], enable_categorical=True)
    theirs = xgboost.Booster(PARAMS, model_file=model).predict(rows)
    np.testing.assert_allclose(predictions(model, path), theirs, rtol=1e-6)
