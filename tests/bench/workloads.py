"""The training workloads: a table, how much of it to train on, and XGBoost's parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tables import Maker, Table, classes, dense, fashion, queries, real, sparse, targets
from trainers import Job


@dataclass
class Workload:
    make: Maker
    train_rows: int  # The rest are the test set, which an eval_metric also scores each round.
    rounds: int
    params: dict[str, Any]
    # Where one table's loss is too noisy to judge by, the loss is a mean over these.
    loss_tables: tuple[Maker, ...] = ()
    make_seeded: Callable[[int], Maker] | None = None  # More tables of its kind, for loss_gap.py.

    def job(self, table: Table, threads: int, on_gpu: bool = False) -> Job:
        train, test = table[: self.train_rows], table[self.train_rows :]
        return Job(train, test, self.params, self.rounds, threads, on_gpu)


def small(seed: int) -> Maker:
    return dense(20_000, 20, 30, regression=True, seed=seed)


def gpu_small(seed: int) -> Maker:
    return dense(120_000, 50, 60, regression=True, seed=seed)


def tiny(seed: int) -> Maker:
    return dense(10_500, 20, 30, seed=seed)


BINARY = {"objective": "binary:logistic", "eta": 0.1}
SQUARED = {"objective": "reg:squarederror", "eta": 0.1}
CLASSES = {"objective": "multi:softprob", "eta": 0.3}
RANKING = {"objective": "rank:ndcg", "eta": 0.1}
DEPTH_6, DEPTH_8 = {"max_depth": 6}, {"max_depth": 8}
HALVES = {"subsample": 0.5, "colsample_bytree": 0.5}
LEAVES_255 = {"grow_policy": "lossguide", "max_leaves": 255, "max_depth": 0}
VECTOR_LEAVES = {"multi_strategy": "multi_output_tree"}
TALL = dense(1_100_000, 28, 60)
TINY = tuple(tiny(seed) for seed in range(1, 41))

GROUPS = {
    "cpu": {
        "tall": Workload(TALL, 1_000_000, 100, BINARY | DEPTH_8),
        "wide": Workload(dense(60_000, 1000, 300), 50_000, 30, BINARY | DEPTH_6),
        "small": Workload(small(1), 10_000, 500, SQUARED | DEPTH_6, make_seeded=small),
        "sparse": Workload(sparse, 200_000, 50, BINARY | DEPTH_8),
        "fashion": Workload(fashion, 60_000, 5, CLASSES | {"num_class": 10} | DEPTH_6),
    },
    "gpu": {
        "gpu-tall": Workload(dense(11_500_000, 28, 60), 11_000_000, 500, BINARY | DEPTH_8),
        "gpu-wide": Workload(dense(450_000, 2000, 300), 400_000, 100, BINARY | DEPTH_8),
        "gpu-small": Workload(
            gpu_small(1), 100_000, 1000, SQUARED | DEPTH_6, make_seeded=gpu_small
        ),
    },
    "real": {
        "flights": Workload(real("flights"), 261_876, 200, BINARY | DEPTH_6),
        "adult": Workload(real("adult"), 32_561, 200, BINARY | DEPTH_6),
    },
    # Each leaves the beaten path in one way, to show any cliff in speed.
    "variants": {
        "missing": Workload(dense(600_000, 28, 60, missing=0.2), 500_000, 50, BINARY | DEPTH_8),
        "sampled": Workload(TALL, 500_000, 50, BINARY | DEPTH_8 | HALVES),
        "deep": Workload(TALL, 500_000, 25, BINARY | {"max_depth": 12}),
        "lossguide": Workload(TALL, 500_000, 50, BINARY | LEAVES_255),
        "ranking": Workload(queries(250_000, 50, 100), 200_000, 50, RANKING | DEPTH_6),
        "classes": Workload(
            classes(120_000, 28, 26), 100_000, 10, CLASSES | {"num_class": 26} | DEPTH_6
        ),
        "vector": Workload(targets(250_000, 28, 8), 200_000, 30, SQUARED | DEPTH_6 | VECTOR_LEAVES),
        "validated": Workload(
            dense(600_000, 28, 60), 500_000, 50, BINARY | DEPTH_8 | {"eval_metric": "auc"}
        ),
        "tiny": Workload(TINY[0], 500, 500, BINARY | DEPTH_6, TINY, make_seeded=tiny),
    },
}
WORKLOADS = {name: workload for group in GROUPS.values() for name, workload in group.items()}
