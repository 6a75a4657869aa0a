"""examples/serve.c answers as the XGBoost model that it serves does."""

import subprocess

import numpy as np
import xgboost
from binding import BUILD
from harness import scratch


def test_serve_gives_xgboosts_predictions():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 3)).astype(np.float32)
    y = x[:, 0] * x[:, 1]
    x[::4, 1] = np.nan
    model = xgboost.XGBRegressor(n_jobs=1).fit(x, y)
    model.save_model(scratch("model.ubj"))
    rows = [",".join(map(str, row)) for row in x[:32]]
    command = [BUILD / "examples/serve", scratch("model.ubj"), *rows]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    answers = np.float32([line.split(": ")[1] for line in lines])
    np.testing.assert_array_equal(answers, model.predict(x[:32]))
