"""One measure of test loss for every library, so that none is scored by its own code."""

import numpy as np


def ndcg_at_10(y: np.ndarray, predicted: np.ndarray) -> float:
    def gain(order: np.ndarray) -> float:
        top = y[order[:10]]
        return float(np.sum((2**top - 1) / np.log2(np.arange(len(top)) + 2)))

    ideal = gain(np.argsort(-y))
    return gain(np.argsort(-predicted, kind="stable")) / ideal if ideal > 0 else 1


def loss(
    objective: str, y: np.ndarray, predicted: np.ndarray, query_ids: np.ndarray | None = None
) -> float:
    """RMSE for regression, 1 - NDCG@10 for ranking, log loss otherwise."""
    predicted = predicted.astype(np.float64)
    if query_ids is not None:
        queries = np.split(np.arange(len(y)), np.flatnonzero(np.diff(query_ids)) + 1)
        return 1 - float(np.mean([ndcg_at_10(y[rows], predicted[rows]) for rows in queries]))
    if objective == "reg:squarederror":
        return float(np.sqrt(np.mean((y - predicted) ** 2)))
    if objective == "multi:softprob":
        chosen = predicted[np.arange(len(y)), y.astype(int)]
    else:
        chosen = np.where(y, predicted, 1 - predicted)
    return float(-np.mean(np.log(np.maximum(chosen, 1e-15))))
