"""Predicts with whichever XGBoost runs it, for test_old_versions.py.

python old_xgboost.py FOLDER    each NAME.json or NAME.ubj on NAME.npy; prints the answers as JSON
"""

import json
import sys
from pathlib import Path

import numpy as np
import xgboost as xgb
from record_models import VERSION, predict


def answer(path: Path) -> list[float] | None:
    try:
        booster = xgb.Booster({"nthread": 1, "verbosity": 0}, model_file=str(path))
        return list(predict(booster, np.load(path.with_suffix(".npy"))).ravel().tolist())
    except xgb.core.XGBoostError:
        return None


if __name__ == "__main__":
    models = [path for path in sorted(Path(sys.argv[1]).iterdir()) if path.suffix != ".npy"]
    print(json.dumps({"version": VERSION, "answers": {path.name: answer(path) for path in models}}))
