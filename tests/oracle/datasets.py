"""Real tables from the folder in $DATA: NAME.train.csv.gz and NAME.test.csv.gz, label first."""

import os
from pathlib import Path
from typing import Any

import numpy as np

FOLDER = Path(os.environ["DATA"]) if os.environ.get("DATA") else None
Table = tuple[Any, np.ndarray]
# On so few rows, a slight shift of the cuts can move XGBoost's own loss by more than 1%.
SMALL_TEST_SET = 1000


def if_given(*names: str) -> list[str]:
    """The names, as cases for a test, or none when there is no folder of datasets."""
    return list(names) if FOLDER else []


def path_of(name: str, part: str, form: str = "csv") -> Path:
    assert FOLDER, f"{name} is a real dataset: name its folder with DATA="
    return FOLDER / f"{name}.{part}.{form}.gz"


def load(name: str) -> tuple[Table, Table]:
    """(frame, labels) to train on and to test on. Strings become categories, in sorted order.

    XGBoost refuses a category that training never saw, so such a value becomes missing.
    """
    import pandas as pd

    train, test = (
        pd.read_csv(path_of(name, part), keep_default_na=False, na_values=[""])
        for part in ("train", "test")
    )
    for column in train.select_dtypes(exclude="number"):
        train[column] = train[column].astype("category")
        known = test[column].isin(train[column].cat.categories)
        test[column] = test[column].where(known).astype(train[column].dtype)
    labels = [column for column in train if column.startswith("label")]

    def split(frame: Any) -> Table:
        return frame.drop(columns=labels), frame[labels].to_numpy(np.float32).squeeze()

    return split(train), split(test)


def codes_of(frame: Any) -> np.ndarray:
    """A pandas frame as floats, with a category's code in place of its name."""
    columns = [
        column.cat.codes.where(column.notna()) if column.dtype == "category" else column
        for _, column in frame.items()
    ]
    return np.ascontiguousarray(np.column_stack(columns), np.float32)
