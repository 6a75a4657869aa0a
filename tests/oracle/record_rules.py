"""Writes XGBoost's answers to the fixtures that `make test` replays; see tests/support/fixture.h.

python tests/oracle/record_rules.py tests/rules/fixtures
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import objective_cases
import tree_cases
import xgboost as xgb
from fixture_files import write_fixture

Block = dict[str, Any]
TREE_ROWS, TREE_DEPTH, TREE_ROUNDS, TREE_SEED = 300, 3, 2, 1


def words_of(params: Block) -> str:
    return " ".join(f"{name}={str(value).replace(' ', '')}" for name, value in params.items())


def tree_blocks() -> Iterator[Block]:
    """Each setting twice, taking the objectives in turn, once with weights and once without."""
    table = tree_cases.make_table(TREE_ROWS, TREE_SEED)
    yield {"x": table.x, "weights": table.weights} | table.labels
    for number, setting in enumerate(2 * tree_cases.SETTINGS):
        objective = tree_cases.OBJECTIVES[number % len(tree_cases.OBJECTIVES)]
        weighted = number >= len(tree_cases.SETTINGS)
        params = tree_cases.full_params(objective, setting, TREE_DEPTH)
        trees = tree_cases.train_oracle(table, params, weighted, TREE_ROUNDS)
        yield (
            {
                "name": f"trees of {objective} {words_of(setting)}{' weighted' * weighted}",
                "params": words_of(params | {"num_round": TREE_ROUNDS}),
                "x": "@x",
                "categorical": tree_cases.CATEGORICAL,
                "labels": f"@{objective}",
            }
            | ({"weights": "@weights"} if weighted else {})
            | {key: np.concatenate([tree[key] for tree in trees]) for key in trees[0]}
        )


def objective_blocks() -> Iterator[Block]:
    arrays = objective_cases.make_arrays(seed=1)
    yield arrays
    for case in objective_cases.CASES:
        # XGBoost's weights are per query if there are any, which its other objectives cannot use.
        takes_weights = case.objective.startswith("rank") or not case.queries
        for weighted in (False, True)[: 1 + takes_weights]:
            names = case.inputs(weighted)
            params = case.params() | {"eval_metric": ",".join(case.metrics.split())}
            title = [case.objective, words_of(case.settings), "on", case.labels, case.queries]
            yield (
                {
                    "name": " ".join(filter(None, [*title, "weighted" * weighted])),
                    "params": words_of(params),
                    "rows": objective_cases.ROWS,
                }
                | {key: f"@{name}" for key, name in names.items()}
                | objective_cases.ask_oracle(case, {k: arrays[name] for k, name in names.items()})
            )


def main(folder: Path) -> None:
    peer = f"XGBoost {xgb.__version__}"
    write_fixture(folder / "trees.txt", peer, tree_blocks())
    write_fixture(folder / "objectives.txt", peer, objective_blocks())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
