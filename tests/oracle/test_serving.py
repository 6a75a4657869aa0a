"""examples/serve.c answers as the XGBoost model that it serves does."""

import subprocess

import numpy as np
import pandas as pd
import xgboost
from binding import BUILD
from harness import scratch


def served(model, rows):
    model.save_model(scratch("model.ubj"))
    command = [BUILD / "examples/serve", scratch("model.ubj"), *rows]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return np.float32([line.split(": ")[1] for line in lines])


def test_serve_gives_xgboosts_predictions():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 3)).astype(np.float32)
    y = x[:, 0] * x[:, 1]
    x[::4, 1] = np.nan
    model = xgboost.XGBRegressor(n_jobs=1).fit(x, y)
    rows = [",".join(map(str, row)) for row in x[:32]]
    np.testing.assert_array_equal(served(model, rows), model.predict(x[:32]))


def test_serve_takes_categories_by_name_and_ends_at_the_best_round():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(
        {
            "zone": pd.Categorical(rng.choice([10, 20, 30], 500)),
            "city": pd.Categorical(rng.choice(["Oslo", "Bergen", None], 500)),
            "size": rng.normal(size=500).astype(np.float32),
        }
    )
    y = 3.0 * (x.zone == 20) + (x.city == "Oslo") + rng.normal(size=500)
    model = xgboost.XGBRegressor(n_jobs=1, enable_categorical=True, early_stopping_rounds=5)
    model.fit(x[:300], y[:300], eval_set=[(x[300:], y[300:])], verbose=False)
    assert model.best_iteration + 1 < model.get_booster().num_boosted_rounds()
    rows = x[:32].to_csv(header=False, index=False).splitlines()
    np.testing.assert_array_equal(served(model, rows), model.predict(x[:32]))
