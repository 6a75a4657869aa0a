"""Each version of XGBoost reads what gbt writes, as far as that version knows the model's kind.

OLD_PYTHONS lists interpreters that have other versions, with spaces between them.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import gbt
import numpy as np
from binding import lib
from harness import cases, scratch
from record_models import CLASSES, OBJECTIVES, STRUCTURES, labels_for, make_table

FIXTURES = Path("tests/formats/fixtures")
PYTHONS = [sys.executable, *os.environ.get("OLD_PYTHONS", "").split()]


def recorded(version):
    for block in (FIXTURES / f"xgboost-{version}.txt").read_text().split("\n\n")[1:]:
        yield dict(line.split(" ", 1) for line in block.splitlines())


def write_models(folder):
    """Yields each file's name, the first version that should read it, and our predictions."""
    folder.mkdir(exist_ok=True)
    for case in [*recorded("3.0.5"), *recorded("3.4.2")]:
        _, version, kind = case["name"].split()
        scratch("theirs.json").write_text(case["json"])
        model = gbt.load(scratch("theirs.json"))
        rows = np.array(case["rows"].split(), np.float32).reshape(-1, 3)
        stem = f"{version}-{kind.replace(':', '-')}"
        np.save(folder / f"{stem}.npy", rows)
        since = (STRUCTURES | OBJECTIVES)[kind][0]
        if lib.gbt_model_attribute(model.handle, "gbt.keep_intercepts"):
            since = max(since, (3, 1))
        for suffix in ("json", "ubj"):
            model.save(folder / f"{stem}.{suffix}")
            yield f"{stem}.{suffix}", since, model.predict(rows).ravel()


# Models with several intercepts, and the first version that knows each kind.
OUR_KINDS = {
    "classes": ((1, 7), CLASSES),
    "forest": ((1, 7), CLASSES | {"num_parallel_tree": 2}),
    "dropout": ((1, 7), CLASSES | {"rate_drop": 0.5, "one_drop": 1}),
    "no-rounds": ((1, 7), CLASSES),
    "targets": ((1, 7), {"num_target": 2}),
    "flags": ((1, 7), {"num_target": 2, "objective": "binary:logistic"}),
    "vectors": ((2, 0), {"num_target": 2, "multi_strategy": "multi_output_tree"}),
    "quantiles": ((2, 0), {"objective": "reg:quantileerror", "quantile_alpha": [0.05, 0.95]}),
}


def write_our_models(folder):
    rows, target = make_table()
    for kind, (since, params) in OUR_KINDS.items():
        labels = np.c_[target > 2, target > 5] if kind == "flags" else labels_for(params, target)
        known = {name: value for name, value in params.items() if name != "num_target"}
        model = gbt.train(known, gbt.Data(rows, labels), 0 if kind == "no-rounds" else 3)
        np.save(folder / f"ours-{kind}.npy", rows)
        for suffix in ("json", "ubj"):
            model.save(folder / f"ours-{kind}.{suffix}")
            yield f"ours-{kind}.{suffix}", since, model.predict(rows).ravel()


@cases(PYTHONS)
def test_reads_what_we_write(python):
    models = [*write_models(scratch("models")), *write_our_models(scratch("models"))]
    command = [python, "tests/oracle/old_xgboost.py", scratch("models")]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for name, since, ours in models:
        if tuple(report["version"]) >= since:
            theirs = report["answers"][name]
            assert theirs is not None, f"{name} was refused"
            np.testing.assert_allclose(theirs, ours, rtol=1e-6, atol=1e-6, err_msg=name)


TRAIN_ON_FRAME = """
import sys, pandas, xgboost
kinds = pandas.Categorical(sys.argv[2:] * 9)
data = xgboost.DMatrix(pandas.DataFrame({"kind": kinds}), kinds.codes, enable_categorical=True)
xgboost.train({"tree_method": "hist", "nthread": 1}, data, 2).save_model(sys.argv[1])
"""
TOWNS = [
    ["Bern", "Genève", "Köln", "Málaga", "Zürich"],
    ["a", "b", "東京", "横浜"],
    ["x", "y", "é"],
]


@cases(PYTHONS)
def test_a_name_has_its_code_or_is_known_to_be_lacking(python):
    for names in TOWNS:
        subprocess.run([python, "-c", TRAIN_ON_FRAME, scratch("towns.json"), *names], check=True)
        version = tuple(json.loads(scratch("towns.json").read_text())["version"])
        model = gbt.load(scratch("towns.json"))
        count = lib.gbt_model_feature(model.handle, 0).category_count
        codes = [lib.gbt_model_category_code(model.handle, 0, name) for name in names[:count]]
        assert codes == list(range(count))
        lacking = lib.gbt_model_attribute(model.handle, "gbt.unknown_categories") is not None
        assert lacking == (count < len(names)) == (version < (3, 4))
