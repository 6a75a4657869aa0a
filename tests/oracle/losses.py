"""One measure of test loss for every library, so that none marks its own work."""

import numpy as np


def loss(objective: str, y: np.ndarray, predicted: np.ndarray) -> float:
    """RMSE for regression, log loss otherwise."""
    predicted = predicted.astype(np.float64)
    if objective == "reg:squarederror":
        return float(np.sqrt(np.mean((y - predicted) ** 2)))
    if objective == "multi:softprob":
        chosen = predicted[np.arange(len(y)), y.astype(int)]
    else:
        chosen = np.where(y, predicted, 1 - predicted)
    return float(-np.mean(np.log(np.maximum(chosen, 1e-15))))
