"""Data, training and prediction in a line each, over the binding."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from binding import lib
from datasets import codes_of

Params = dict[str, Any]
ARROW_SCHEMA_BYTES, ARROW_ARRAY_BYTES = 72, 80


def floats(values: Any) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def integer_type(array: np.ndarray) -> Any:
    return getattr(lib, f"GBT_I{8 * array.itemsize}")


def exported(batches: list[Any]) -> tuple[Any, Any]:
    """Arrow's schema and arrays. They are never released, so a table may borrow them for good."""
    schema = ctypes.create_string_buffer(ARROW_SCHEMA_BYTES)
    arrays = (ctypes.c_char * ARROW_ARRAY_BYTES * len(batches))()
    batches[0].schema._export_to_c(ctypes.addressof(schema))
    for batch, array in zip(batches, arrays, strict=True):
        batch._export_to_c(ctypes.addressof(array))
    return schema, arrays


def table_from_arrow(schema: Any, arrays: Any, **options: Any) -> Any:
    settings = lib.struct("gbt_table_options", **options)
    return lib.gbt_table_from_arrow(schema, arrays, len(arrays), settings)


def is_frame(x: Any) -> bool:
    return hasattr(x, "columns")


def features_of(frame: Any) -> list[Any]:
    features = [lib.struct("gbt_feature", name=str(name)) for name in frame.columns]
    for feature, (_, column) in zip(features, frame.items(), strict=True):
        if column.dtype == "category":
            names = [str(name) for name in column.cat.categories]
            lib.fill(feature, kind=lib.GBT_CATEGORICAL, categories=names, category_count=len(names))
    return features


class Matrix:
    """A gbt_matrix in `view`, of an array, a frame or a SciPy matrix, and what it borrows."""

    def __init__(self, x: Any) -> None:
        if hasattr(x, "indptr"):
            self.values = floats(x.data)
            arrays = lib.struct("gbt_sparse", values=self.values, type=lib.GBT_F32)
            lib.fill(arrays, starts=x.indptr, start_type=integer_type(x.indptr))
            lib.fill(arrays, indices=x.indices, index_type=integer_type(x.indices))
            self.view = (lib.gbt_csr if x.format == "csr" else lib.gbt_csc)(arrays, *x.shape)
        else:
            self.values = codes_of(x) if is_frame(x) else floats(x)
            self.view = lib.gbt_dense(self.values, *x.shape)


class Data:
    """A gbt_data. `categorical` lists an array's columns that hold codes; a frame knows its own.

    `options` are fields of gbt_data_options; arrays of floats are converted.
    """

    handle = None

    def __init__(self, x: Any, y: Any, categorical: Any = (), **options: Any) -> None:
        self.matrix = Matrix(x)
        if is_frame(x):
            options["features"] = features_of(x)
        elif len(categorical) > 0:
            kinds = [lib.GBT_CATEGORICAL * (j in categorical) for j in range(x.shape[1])]
            options["features"] = [lib.struct("gbt_feature", kind=kind) for kind in kinds]
        for name in options.keys() & {"weights", "label_upper", "base_margin", "feature_weights"}:
            options[name] = None if options[name] is None else floats(options[name])
        if np.ndim(y) == 2:
            options["label_columns"] = np.shape(y)[1]
        self.handle = lib.gbt_data_create(
            self.matrix.view, floats(y), lib.struct("gbt_data_options", **options)
        )

    def __del__(self, free: Any = lib.gbt_data_free) -> None:
        free(self.handle)


class Model:
    def __init__(self, handle: int, usage: Any = None) -> None:
        self.handle = handle
        self.usage = usage  # The gbt_usage of its training.

    def __del__(self, free: Any = lib.gbt_model_free) -> None:
        free(self.handle)

    def save(self, path: Path) -> Path:
        lib.gbt_model_save(self.handle, path)
        return path

    def predict(self, x: Any, **options: Any) -> np.ndarray:
        """One value or a row of them for each row. `options` are fields of gbt_predict_options."""
        matrix = Matrix(x)
        settings = lib.struct("gbt_predict_options", **options)
        out = np.empty(
            (x.shape[0], lib.gbt_predict_out_count(self.handle, 1, settings)), np.float32
        )
        lib.gbt_predict(self.handle, matrix.view, settings, out, out.size)
        return out[:, 0] if out.shape[1] == 1 else out

    def shap(self, x: Any, **options: Any) -> np.ndarray:
        """A flat row of results for each row."""
        matrix = Matrix(x)
        settings = lib.struct("gbt_predict_options", **options)
        out = np.empty((x.shape[0], lib.gbt_shap_out_count(self.handle, 1, settings)), np.float32)
        lib.gbt_shap(self.handle, matrix.view, settings, out, out.size)
        return out


def make_params(params: Params) -> Any:
    """A gbt_params from a dictionary of the kind that XGBoost takes."""
    made = lib.gbt_default_params()
    for name, value in params.items():
        several = name == "eval_metric" and isinstance(value, list)
        for item in value if several else [value]:
            lib.gbt_params_set(made, name, str(int(item) if isinstance(item, bool) else item))
    return made


def train(
    params: Params, data: Data, rounds: int, valid: Data | None = None, start: Model | None = None
) -> Model:
    made = make_params(params | {"num_round": rounds})
    options = lib.struct("gbt_trainer_options", start=start.handle if start else None)
    if valid:
        scored = lib.struct("gbt_valid_set", name=b"valid", data=valid.handle)
        options.valid, options.valid_count = ctypes.addressof(scored), 1
    trainer = lib.gbt_trainer_create(made, data.handle, options)
    try:
        while not lib.gbt_trainer_done(trainer):
            lib.gbt_trainer_step(trainer)
        return Model(lib.gbt_trainer_model(trainer), lib.gbt_trainer_usage(trainer))
    finally:
        lib.gbt_trainer_free(trainer)


def load(path: Path) -> Model:
    return Model(lib.gbt_model_load(path, None))
