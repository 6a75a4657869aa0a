"""Freezes the files that this release writes, with what XGBoost reads in them.

python tests/oracle/record_frozen.py build/gbt tests/frozen/VERSION

Run it once for a release that changes a format, and never over an older release's folder.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xgboost as xgb
from fixture_files import write_fixture

FORMATS = ("json", "ubj", "gbt")
# Each holds something that the others do not: a kind of model, or an attribute of ours.
MODELS = {
    "classes": "--label kind",
    "dropout": "--label price rate_drop=0.5 one_drop=1 objective=reg:gamma",
    "linear": "--label price --ignore colour booster=gblinear",
    "vectors": "--label price --label clicks multi_strategy=multi_output_tree",
    "quantiles": "--label price objective=reg:quantileerror quantile_alpha=0.2,0.8",
    "ranking": "--label clicks --query query objective=rank:ndcg lambdarank_unbiased=1",
}
# tests/frozen/test_commands.sh resumes this run. Its steps overshoot, so the last is not the best.
RUN = "--label price max_depth=2 eta=1.9 rate_drop=0.3 subsample=0.8 early_stopping_rounds=9"
TARGETS = ("query", "kind", "clicks", "price")


def write_table(path: Path) -> None:
    rng = np.random.RandomState(1)
    size = rng.randint(1, 40, 60)
    colour = rng.choice(["blue", "green", "grün", "red", "white"], 60)
    price = size + 10 * (colour == "red") + rng.randint(1, 9, 60)
    table = {
        "size<40": np.where(rng.rand(60) < 0.1, np.nan, size),
        "colour": colour,
        "query": np.arange(60) // 6,
        "kind": np.array(["cheap", "fair", "dear"])[np.digitize(price, [20, 35])],
        "clicks": (price > 30).astype(int),
        "price": price,
    }
    pd.DataFrame(table).to_csv(path, index=False, float_format="%g")


def gbt(*arguments: object) -> None:
    subprocess.run([sys.argv[1], *map(str, arguments)], check=True)


def train(table: Path, settings: str, *more: object) -> None:
    words = settings.split()
    unused = [word for name in TARGETS if name not in words for word in ("--ignore", name)]
    gbt("train", table, "--quiet", *words, *unused, *more)


def answers(name: str, path: Path) -> dict[str, Any]:
    booster = xgb.Booster(model_file=path)
    names, kinds = list(booster.feature_names or []), list(booster.feature_types or [])
    rng = np.random.RandomState(2)
    rows = np.array([rng.randint(0, 3 if kind == "c" else 40, 8) for kind in kinds], float).T
    rows[0] = np.nan
    matrix = xgb.DMatrix(rows, feature_names=names, feature_types=kinds, enable_categorical=True)
    found = {"name": name, "rows": rows, "values": booster.predict(matrix)}
    if name != "linear":
        for kind in ("total_gain", "total_cover"):
            scores = booster.get_score(importance_type=kind)
            found[kind] = np.array([scores.get(feature, 0) for feature in names])
    # gbt shows these two as the names of classes and features.
    attributes = booster.attributes().keys() - {"gbt.classes", "gbt.feature_names"}
    return found | {"attributes": " ".join(sorted(attributes))}


def main() -> None:
    folder = Path(sys.argv[2])
    table = folder / "table.csv"
    write_table(table)
    for name, arguments in MODELS.items():
        depth = [] if name == "linear" else ["max_depth=2"]
        for extension in FORMATS:
            train(table, arguments, "num_round=2", *depth, "-o", folder / f"{name}.{extension}")
    gbt("convert", folder / "classes.json", folder / "stripped.gbt", "--no-statistics")
    gbt("embed", folder / "classes.json", "-o", folder / "embedded.inc")
    for extension in FORMATS:
        checkpoint = folder / f"checkpoint.{extension}"
        train(table, RUN, "--valid", table, "num_round=6", "--checkpoint", checkpoint)
    train(table, RUN, "--valid", table, "num_round=12", "-o", folder / "finished.gbt")
    cases = [answers(name, folder / f"{name}.json") for name in MODELS]
    write_fixture(folder / "answers.txt", f"XGBoost {xgb.__version__}", [{}, *cases])


if __name__ == "__main__":
    main()
