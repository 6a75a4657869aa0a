"""Freezes files that need version 2 of the flat format, with their makers' predictions.

python tests/oracle/record_flat_2.py build/gbt tests/frozen/flat-2
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xgboost as xgb
from fixture_files import write_fixture
from lightgbm_cases import wide_problem


def freeze(name: str, source: Path, rows: np.ndarray, values: Any, *options: str) -> dict[str, Any]:
    for extension in ("gbt", "json"):
        target = Path(sys.argv[2], f"{name}.{extension}")
        subprocess.run([sys.argv[1], "convert", source, target, *options], check=True)
    return {"name": name, "rows": " ".join(map(repr, rows.ravel().tolist())), "values": values}


def blocks(folder: Path) -> Iterator[dict[str, Any]]:
    yield {}
    forest = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}
    booster, rows = wide_problem(forest | {"objective": "binary", "sigmoid": 2, "num_leaves": 8})
    booster.save_model(folder / "model.txt")
    rows = rows[::17]
    block = freeze("lightgbm", folder / "model.txt", rows, booster.predict(rows))
    yield block | {"first_round": booster.predict(rows, num_iteration=1)}

    rng = np.random.RandomState(1)
    x = np.where(rng.rand(80, 2) < 0.2, -999, rng.randint(0, 9, (80, 2))).astype(float)
    y = np.where(x == -999, 12, x).sum(axis=1) + 5 * rng.randn(80)
    model = xgb.XGBRegressor(max_depth=2, learning_rate=0.9, early_stopping_rounds=2, missing=-999)
    model.fit(x[:40], y[:40], eval_set=[(x[40:], y[40:])], verbose=False)
    model.save_model(folder / "model.json")
    missing = ("--set", 'gbt.missing=["-999"]')
    block = freeze("estimator", folder / "model.json", x[:12], model.predict(x[:12]), *missing)
    yield block | {"first_round": model.predict(x[:12], iteration_range=(0, 1))}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_fixture(
            Path(sys.argv[2], "answers.txt"), "LightGBM and XGBoost", blocks(Path(scratch))
        )
