"""How each library predicts and explains, by its fastest documented call, on one thread or a GPU.

A runner takes a number of calls to make, each on the next `batch` rows.
"""

import ctypes
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gbt
import numpy as np
import xgboost
from binding import BUILD, lib

Runner = Callable[[int], object]
CALLERS = ctypes.CDLL(str((BUILD / "shared" / "callers.so").resolve()))
SHAP_KINDS = {"shap": lib.GBT_SHAP_EXACT, "interactions": lib.GBT_SHAP_INTERACTIONS}
CHECKED_ROWS = {"values": 1_000_000, "shap": 2000, "interactions": 100}  # What the CPU does soon.
XGBOOST_SETTINGS = (
    b'{"type":0,"training":false,"iteration_begin":0,"iteration_end":0,"missing":NaN,'
    b'"strict_shape":false,"cache_id":0}'
)


@dataclass
class Models:
    """The first two hold the same trees. LightGBM's are its own, of the same shape."""

    gbt: gbt.Model
    xgboost: Any
    lightgbm: Any
    x: np.ndarray
    matrix_options: dict[str, Any]  # For an XGBoost DMatrix.


def address(array: np.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


class Feed:
    """Rows for the loops of callers.c, and room for any library's results."""

    def __init__(self, models: Models, batch: int) -> None:
        self.x = models.x
        self.staged = np.empty((batch, self.x.shape[1]), np.float32)
        self.out = np.empty(batch * lib.gbt_model_output_count(models.gbt.handle), np.float64)

    def runner(self, loop: str, *arguments: Any) -> Runner:
        def run(calls: int) -> None:
            fields = self.x.ctypes.data, self.staged.ctypes.data, calls, *self.staged.shape
            assert not getattr(CALLERS, loop)((ctypes.c_size_t * 5)(*fields), *arguments), loop

        return run


def gbt_values(models: Models, batch: int, by_row: bool) -> Runner:
    feed = Feed(models, batch)
    model, out = ctypes.c_void_p(models.gbt.handle), address(feed.out)
    if by_row:
        return feed.runner("call_gbt_row", lib.shared.gbt_predict_row, model, out)
    x = lib.gbt_dense(feed.staged, *feed.staged.shape)
    return feed.runner("call_gbt", lib.shared.gbt_predict, model, ctypes.byref(x), out)


def xgboost_values(models: Models, batch: int) -> Runner:
    feed = Feed(models, batch)
    api: Any = xgboost.core._LIB
    proxy = ctypes.c_void_p()
    api.XGProxyDMatrixCreate(ctypes.byref(proxy))
    array = json.dumps(feed.staged.__array_interface__).encode()
    call = api.XGBoosterPredictFromDense, models.xgboost.handle, array, XGBOOST_SETTINGS, proxy
    return feed.runner("call_xgboost", *call)


def lightgbm_values(models: Models, batch: int) -> Runner:
    import lightgbm

    feed = Feed(models, batch)
    api: Any = lightgbm.basic._LIB
    booster, out = models.lightgbm._handle, address(feed.out)
    if batch > 1:
        return feed.runner("call_lightgbm", api.LGBM_BoosterPredictForMat, booster, out)
    fast = ctypes.c_void_p()
    settings = 0, 0, -1, 0, models.x.shape[1], b"num_threads=1"
    api.LGBM_BoosterPredictForMatSingleRowFastInit(booster, *settings, ctypes.byref(fast))
    return feed.runner("call_lightgbm_row", api.LGBM_BoosterPredictForMatSingleRowFast, fast, out)


def in_turn(models: Models, batch: int, call: Callable[[np.ndarray], object]) -> Runner:
    return lambda calls: [call(models.x[i * batch : (i + 1) * batch]) for i in range(calls)]


def onedal_values(models: Models, batch: int) -> Runner:
    """It is called through daal4py, whose cost per call counts against it in a small batch."""
    import daal4py
    from daal4py.mb import convert_model

    daal4py.daalinit(1)
    model = convert_model(models.xgboost)
    prediction = daal4py.gbt_classification_prediction(
        nClasses=model.n_classes_, fptype="float", resultsToEvaluate="computeClassProbabilities"
    )
    return in_turn(models, batch, lambda x: prediction.compute(x, model.daal_model_))


def xgboost_explaining(models: Models, kind: str, x: Any) -> Callable[[], Any]:
    """The matrix is made beforehand, so that only the explaining is timed."""
    matrix = xgboost.DMatrix(x, **models.matrix_options)
    choice = {"pred_contribs" if kind == "shap" else "pred_interactions": True}
    return lambda: models.xgboost.predict(matrix, **choice)


def explainers(models: Models, kind: str, batch: int) -> dict[str, Runner]:
    theirs = xgboost_explaining(models, kind, models.x[:batch])
    return {
        "gbt": in_turn(
            models, batch, lambda x: models.gbt.shap(x, shap=SHAP_KINDS[kind], nthread=1)
        ),
        "xgboost": lambda calls: [theirs() for _ in range(calls)],
    }


def by_xgboost_on_cpu(models: Models, kind: str, rows: int) -> np.ndarray:
    """With categories, XGBoost 3.2's SHAP values on a GPU do not even sum to its margins."""
    booster = models.xgboost.copy()
    booster.set_param({"device": "cpu", "nthread": 0})
    matrix = xgboost.DMatrix(models.x[:rows], **models.matrix_options)
    choice = {"pred_contribs": kind == "shap", "pred_interactions": kind == "interactions"}
    return np.ravel(booster.predict(matrix, **choice))


def on_gpu(models: Models, kind: str, batch: int) -> dict[str, Runner]:
    """The rows are already on the device. Every call takes the same ones."""
    import cupy

    device = lib.struct("gbt_device", kind=lib.GBT_GPU)
    handle = models.gbt.handle
    options = lib.struct("gbt_predict_options", shap=SHAP_KINDS.get(kind, 0))
    options.predictor = lib.gbt_predictor_create(handle, device, None)
    x = cupy.asarray(models.x[:batch])
    matrix = lib.gbt_dense(x.data.ptr, *x.shape)
    matrix.device = device
    explains = kind in SHAP_KINDS
    size = (lib.gbt_shap_out_count if explains else lib.gbt_predict_out_count)(
        handle, batch, options
    )
    out = cupy.empty(size, np.float32)
    explaining = xgboost_explaining(models, kind, x) if explains else None

    def ours() -> None:
        (lib.gbt_shap if explains else lib.gbt_predict)(handle, matrix, options, out.data.ptr, size)

    def theirs() -> Any:
        results = explaining() if explaining else models.xgboost.inplace_predict(x)
        cupy.cuda.runtime.deviceSynchronize()
        return results

    ours()
    expected = by_xgboost_on_cpu(models, kind, min(batch, CHECKED_ROWS[kind]))
    assert abs(out[: expected.size].get() - expected).max() < 1e-3, f"{kind} differs on the GPU"
    return {
        "gbt": lambda calls: [ours() for _ in range(calls)],  # type: ignore[func-returns-value]
        "xgboost": lambda calls: [theirs() for _ in range(calls)],
    }
