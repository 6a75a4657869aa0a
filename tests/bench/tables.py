"""The benchmarks' data. Synthetic tables are seeded; the others are public."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets
import numpy as np

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian: dataset-fashion-mnist


@dataclass
class Table:
    x: Any  # An array of floats, or a CSR matrix.
    y: np.ndarray
    categorical: tuple[int, ...] = ()
    query_ids: np.ndarray | None = None

    def __getitem__(self, rows: slice) -> "Table":
        query_ids = None if self.query_ids is None else self.query_ids[rows]
        return Table(self.x[rows], self.y[rows], self.categorical, query_ids)


Maker = Callable[[], Table]


def signal(x: np.ndarray, terms: int, rng: np.random.Generator) -> np.ndarray:
    """A unit-variance target made of smooth, stepped and interacting terms of fading weight."""
    shapes: list[Callable[[np.ndarray, np.ndarray], np.ndarray]] = [
        lambda a, b: np.tanh(a),
        lambda a, b: np.tanh(a) * np.tanh(b),
        lambda a, b: np.sin(2 * a + b),
        lambda a, b: (a > 0.5) * np.tanh(b),
    ]
    total = np.zeros(len(x), np.float32)
    for term in range(terms):
        a, b = (np.ascontiguousarray(x[:, j]) for j in rng.integers(x.shape[1], size=2))
        part = shapes[term % 4](a, b)
        total += (part - part.mean()) * np.float32(rng.choice([-1, 1]) / (1 + term) ** 0.5)
    total /= total.std()
    return total


def features(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Like HIGGS or Epsilon: continuous columns, some skewed, every seventh with three values."""
    x = rng.standard_normal((rows, columns), dtype=np.float32)
    x[:, 1::3] = np.exp(x[:, 1::3] / 2) - 1
    x[:, 6::7] = np.clip(np.round(x[:, 6::7]), -1, 1)
    return x


def dense(
    rows: int, columns: int, terms: int, regression: bool = False, missing: float = 0, seed: int = 1
) -> Maker:
    def make() -> Table:
        rng = np.random.default_rng(seed)
        x = features(rows, columns, rng)
        score = signal(x, terms, rng)
        noise = rng.normal(0, 0.5, rows) if regression else rng.logistic(size=rows)
        y = score + noise if regression else 2 * score + noise > 0
        if missing:
            x[rng.random(x.shape, np.float32) < missing] = np.nan
        return Table(x, y.astype(np.float32))

    return make


def targets(rows: int, columns: int, count: int) -> Maker:
    """Several noisy targets, each a mix of the same four signals."""

    def make() -> Table:
        rng = np.random.default_rng(3)
        x = features(rows, columns, rng)
        signals = np.column_stack([signal(x, 12, rng) for _ in range(4)])
        y = signals @ rng.normal(0, 0.5, (4, count)) + rng.normal(0, 0.5, (rows, count))
        return Table(x, y.astype(np.float32))

    return make


def classes(rows: int, columns: int, count: int) -> Maker:
    def make() -> Table:
        table = targets(rows, columns, count)()
        return Table(table.x, table.y.argmax(axis=1).astype(np.float32))

    return make


def queries(rows: int, columns: int, rows_per_query: int) -> Maker:
    """Like a web search log: five grades of relevance, the higher ones rarer."""

    def make() -> Table:
        table = dense(rows, columns, 60, regression=True)()
        grades = np.digitize(table.y, [0, 0.8, 1.6, 2.2]).astype(np.float32)
        return Table(table.x, grades, query_ids=np.arange(rows, dtype=np.int64) // rows_per_query)

    return make


def sparse() -> Table:
    """Like a bag of words: 20,000 columns of Zipf popularity, about 50 set in each row."""
    import scipy.sparse

    rng = np.random.default_rng(2)
    rows, columns, draws = 250_000, 20_000, 60
    popularity = 1 / np.arange(10, columns + 10)
    words = rng.choice(columns, rows * draws, p=popularity / popularity.sum())
    counts = rng.integers(1, 9, rows * draws).astype(np.float32)
    where = np.repeat(np.arange(rows), draws), words
    x = scipy.sparse.csr_matrix((counts, where), (rows, columns))
    score = x.log1p() @ (rng.standard_normal(columns) * (rng.random(columns) < 0.2))
    y = 3 * (score - score.mean()) / score.std() + rng.logistic(size=rows) > 0
    return Table(x, y.astype(np.float32))


def fashion() -> Table:
    def read(kind: str, header: int) -> np.ndarray:
        paths = [FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
        parts = [gzip.decompress(path.read_bytes())[header:] for path in paths]
        return np.frombuffer(b"".join(parts), np.uint8).astype(np.float32)

    return Table(read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8))


def real(name: str) -> Maker:
    """A dataset from the folder in $DATA, its training rows first."""

    def make() -> Table:
        frames, labels = zip(*datasets.load(name), strict=True)
        x = np.concatenate([datasets.codes_of(frame) for frame in frames])
        categorical = tuple(j for j, kind in enumerate(frames[0].dtypes) if kind == "category")
        return Table(x, np.concatenate(labels), categorical)

    return make
