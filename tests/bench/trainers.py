"""How each library trains, from arrays in host memory to a model that predicts.

Each peer gets its fastest documented set-up for the same tree shape and 256 bins.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tables import Table

Predictor = Callable[[Any], Any]


@dataclass
class Job:
    train: Table
    test: Table
    params: dict[str, Any]
    rounds: int
    threads: int
    on_gpu: bool
    counted_device_bytes: int = 0  # Left by a library that counts its own peak.

    @property
    def validates(self) -> bool:
        return "eval_metric" in self.params


def train_gbt(job: Job) -> Predictor:
    import gbt

    def data_of(table: Table) -> gbt.Data:
        return gbt.Data(table.x, table.y, table.categorical, query_ids=table.query_ids)

    params = job.params | {"nthread": job.threads, "device": "gpu" if job.on_gpu else "cpu"}
    valid = data_of(job.test) if job.validates else None
    model = gbt.train(params, data_of(job.train), job.rounds, valid)
    job.counted_device_bytes = model.usage.peak_device_bytes
    return model.predict


def xgboost_options(job: Job) -> dict[str, Any]:
    options: dict[str, Any] = {"nthread": job.threads}
    if job.train.categorical:
        kinds = ["c" if j in job.train.categorical else "q" for j in range(job.train.x.shape[1])]
        options |= {"feature_types": kinds, "enable_categorical": True}
    return options


def xgboost_data(job: Job, table: Table, cuts_from: Any = None) -> Any:
    import xgboost

    x = table.x
    if job.on_gpu and isinstance(x, np.ndarray):  # Binning there is faster, upload included.
        import cupy

        x = cupy.asarray(x)
    options = xgboost_options(job)
    return xgboost.QuantileDMatrix(x, table.y, qid=table.query_ids, ref=cuts_from, **options)


def train_xgboost(job: Job) -> Predictor:
    import xgboost

    device = "cuda" if job.on_gpu else "cpu"
    params = job.params | {"device": device, "nthread": job.threads, "verbosity": 0}
    data = xgboost_data(job, job.train)
    sets = [(xgboost_data(job, job.test, data), "test")] if job.validates else []
    model = xgboost.train(params, data, job.rounds, evals=sets, verbose_eval=False)
    return lambda x: model.predict(xgboost.DMatrix(x, **xgboost_options(job)))


LIGHTGBM_OBJECTIVES = {
    "binary:logistic": "binary",
    "multi:softprob": "multiclass",
    "rank:ndcg": "lambdarank",
    "reg:squarederror": "l2",
}


def lightgbm_params(job: Job) -> dict[str, Any]:
    source = job.params
    return {
        "objective": LIGHTGBM_OBJECTIVES[source["objective"]],
        "num_class": source.get("num_class", 1),
        "learning_rate": source["eta"],
        "max_depth": source["max_depth"],
        "num_leaves": source.get("max_leaves", 2 ** source["max_depth"]),
        "min_data_in_leaf": 1,
        "min_sum_hessian_in_leaf": 1,
        "lambda_l2": 1,
        "bagging_fraction": source.get("subsample", 1),
        "bagging_freq": int("subsample" in source),
        "feature_fraction": source.get("colsample_bytree", 1),
        "metric": source.get("eval_metric", "None"),
        "device_type": "cuda" if job.on_gpu else "cpu",
        "num_threads": job.threads,
        "verbose": -1,
    }


def train_lightgbm(job: Job, quantized: bool = False) -> Predictor:
    import lightgbm

    params = lightgbm_params(job) | {"use_quantized_grad": quantized}

    def data_of(table: Table, cuts_from: Any = None) -> Any:
        ids = table.query_ids
        return lightgbm.Dataset(
            table.x,
            table.y,
            reference=cuts_from,
            group=None if ids is None else np.unique(ids, return_counts=True)[1],
            categorical_feature=list(table.categorical) or "auto",
            params=params,
        )

    data = data_of(job.train)
    sets = [data_of(job.test, data)] if job.validates else None
    predict: Predictor = lightgbm.train(params, data, job.rounds, sets).predict
    return predict


def train_onedal(job: Job) -> Predictor:
    """oneDAL is conda-forge's scikit-learn-intelex."""
    import daal4py

    daal4py.daalinit(job.threads)
    training = daal4py.gbt_classification_training(
        nClasses=2,
        fptype="float",
        maxIterations=job.rounds,
        maxTreeDepth=job.params["max_depth"],
        shrinkage=job.params["eta"],
        lambda_=1,
        minObservationsInLeafNode=1,
        maxBins=256,
    )
    model = training.compute(job.train.x, job.train.y[:, None]).model
    prediction = daal4py.gbt_classification_prediction(
        nClasses=2, fptype="float", resultsToEvaluate="computeClassProbabilities"
    )
    return lambda x: prediction.compute(x, model).probabilities[:, 1]


TRAINERS: dict[str, Callable[[Job], Predictor]] = {
    "gbt": train_gbt,
    "xgboost": train_xgboost,
    "lightgbm": train_lightgbm,
    "lightgbm-quantized": partial(train_lightgbm, quantized=True),
    "onedal": train_onedal,
}


def can_train(library: str, job: Job) -> bool:
    """LightGBM takes one target, and oneDAL is set up only for plain binary workloads."""
    if library == "onedal":
        x = job.train.x
        plain = isinstance(x, np.ndarray) and not job.train.categorical and not np.isnan(x).any()
        settings = job.params.keys() == {"objective", "eta", "max_depth"}
        return plain and settings and job.params["objective"] == "binary:logistic"
    return library in ("gbt", "xgboost") or job.train.y.ndim == 1
