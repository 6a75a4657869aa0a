"""A training problem for each objective, in a form that both gbt and XGBoost take."""

from dataclasses import dataclass, field
from typing import Any

import gbt
import numpy as np
import xgboost

Params = dict[str, Any]


@dataclass
class Rows:
    x: Any
    y: np.ndarray
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # fields of gbt_data_options

    def for_gbt(self) -> gbt.Data:
        options: dict[str, Any] = self.extras
        return gbt.Data(self.x, self.y, **options)

    def for_xgboost(self) -> xgboost.DMatrix:
        data = xgboost.DMatrix(self.x, self.y, enable_categorical=True, nthread=1)
        data.set_info(weight=self.extras.get("weights"), qid=self.extras.get("query_ids"))
        if "label_upper" in self.extras:
            data.set_info(label_lower_bound=self.y, label_upper_bound=self.extras["label_upper"])
        return data


# A name, which is the objective and then a remark; its labels in make_rows; and its settings.
PROBLEMS: dict[str, tuple[str, Params]] = {
    "reg:squarederror": ("reals", {}),
    "reg:squarederror targets": ("targets", {}),
    "reg:squaredlogerror": ("amounts", {}),
    "reg:pseudohubererror": ("reals", {"huber_slope": 2}),
    "reg:absoluteerror": ("reals", {}),
    "reg:quantileerror": ("reals", {"quantile_alpha": [0.1, 0.5, 0.9]}),
    "reg:expectileerror": ("reals", {"expectile_alpha": [0.1, 0.5, 0.9]}),
    "count:poisson": ("grades", {}),
    "reg:gamma": ("amounts", {}),
    "reg:tweedie": ("grades", {"tweedie_variance_power": 1.3}),
    "reg:logistic": ("flags", {}),
    "binary:logistic": ("flags", {"scale_pos_weight": 3}),
    "binary:logistic multi-label": ("tags", {}),
    "binary:logitraw": ("flags", {}),
    "binary:hinge": ("flags", {}),
    "multi:softprob": ("grades", {"num_class": 4}),
    "multi:softmax": ("grades", {"num_class": 4}),
    "survival:cox": ("times", {}),
    "survival:aft normal": ("amounts", {"aft_loss_distribution_scale": 0.8}),
    "survival:aft logistic": ("amounts", {"aft_loss_distribution": "logistic"}),
    "survival:aft extreme": ("amounts", {"aft_loss_distribution": "extreme"}),
    "rank:ndcg": ("grades", {}),
    "rank:ndcg unbiased": ("flags", {"lambdarank_unbiased": True}),
    "rank:ndcg mean": ("grades", {"lambdarank_pair_method": "mean"}),
    "rank:map": ("flags", {}),
    "rank:pairwise": ("grades", {}),
}
ROWS_PER_QUERY = 50


def params_of(name: str) -> Params:
    return {"objective": name.split()[0], "nthread": 1} | PROBLEMS[name][1]


def make_rows(name: str, rows: int, columns: int = 4, seed: int = 0) -> Rows:
    """Each column has 40 values, so that both libraries cut alike."""
    random = np.random.default_rng(seed)
    x = random.integers(-20, 20, (rows, columns)).astype(np.float32) / 10
    signal = 0.6 * x[:, 0] + np.sin(2 * x[:, 1]) * x[:, 2] / 2 + random.normal(size=rows) / 2
    censored = random.random(rows) < 0.3
    targets = np.column_stack([signal, x[:, 3] - signal])
    labels = {
        "reals": signal,
        "targets": targets,
        "amounts": np.exp(signal),
        "grades": np.digitize(signal, [0, 0.7, 1.4]),
        "flags": signal > 0.3,
        "tags": targets > 0,
        "times": np.ceil(20 * np.exp(signal)) * np.where(censored, -1, 1),
    }
    made = Rows(x, labels[PROBLEMS[name][0]].astype(np.float32))
    if name.startswith("rank:"):
        made.extras["query_ids"] = np.arange(rows, dtype=np.int64) // ROWS_PER_QUERY
    if name.startswith("survival:aft"):
        made.extras["label_upper"] = np.where(censored, np.inf, made.y)
    return made
