"""gbt grows XGBoost's trees, split for split."""

import json

import gbt
import numpy as np
from harness import cases, scratch
from tree_cases import (
    CATEGORICAL,
    OBJECTIVES,
    SETTINGS,
    full_params,
    make_table,
    train_oracle,
    trees_of,
)

ROWS, DEPTH, ROUNDS = 2000, 5, 5
SPLIT = ("left", "feature", "missing_left", "condition")


def unfolded(raw):
    """The file with the first round's leaves as they were grown, without the intercepts."""
    document = json.loads(raw)
    learner = document["learner"]
    outputs = int(learner["learner_model_param"]["num_class"])
    leaves = json.loads(learner["attributes"].get("gbt.intercepts", "[]"))[2 * outputs :]
    for tree in learner["gradient_booster"]["model"]["trees"]:
        for node, left in enumerate(tree["left_children"]):
            if left < 0 and leaves:
                tree["split_conditions"][node] = leaves.pop(0)
    return json.dumps(document).encode()


def train_ours(table, params, weighted):
    weights = table.weights if weighted else None
    data = gbt.Data(table.x, table.labels[params["objective"]], CATEGORICAL, weights=weights)
    model = gbt.train(params | {"nthread": 1}, data, ROUNDS)
    return trees_of(unfolded(model.save(scratch("model.json")).read_bytes()))


def first_other_split(ours, theirs):
    for node in range(len(theirs["left"])):
        if any(ours[key][node] != theirs[key][node] for key in SPLIT):
            return node
    return None


def count_equal_trees(our_trees, their_trees):
    """Stops at the first split that differs, which must be a tie: after it, all else may differ."""
    for count, (ours, theirs) in enumerate(zip(our_trees, their_trees, strict=True)):
        # A gain is a difference of float scores, and is as coarse as the largest of those.
        rounding = 1e-5 * theirs["gain"].max()
        node = first_other_split(ours, theirs)
        if node is not None:
            assert abs(ours["gain"][node] - theirs["gain"][node]) <= rounding, (count, node)
            return count
        np.testing.assert_allclose(ours["gain"], theirs["gain"], rtol=1e-5, atol=rounding)
        np.testing.assert_allclose(ours["cover"], theirs["cover"], rtol=1e-5)
        np.testing.assert_allclose(ours["value"], theirs["value"], rtol=1e-5, atol=1e-6)
    return len(their_trees)


@cases(OBJECTIVES)
def test_trees_match(objective):
    equal = total = 0
    for seed, setting in enumerate(SETTINGS):
        table, params = make_table(ROWS, seed), full_params(objective, setting, DEPTH)
        for weighted in (False, True):
            theirs = train_oracle(table, params, weighted, ROUNDS)
            equal += count_equal_trees(train_ours(table, params, weighted), theirs)
            total += len(theirs)
    print(f"  {objective}: {equal} of {total} trees are equal, and any other follows a tie")
    assert equal >= 0.9 * total


GROWTH = {
    "max_leaves": {"max_leaves": 13},
    "lossguide": {"grow_policy": "lossguide", "max_leaves": 20, "max_depth": 0},
    "monotone": {"monotone_constraints": "(1,-1,0,1)", "alpha": 0.5},
    "interactions": {"interaction_constraints": "[[0,1],[1,2,6],[3,5]]"},
    "weights": {"min_child_weight": 6, "max_delta_step": 0.7, "gamma": 1},
}


@cases(list(GROWTH))
def test_ways_of_growing_match(way):
    # Categories are ordered along the node's weights: mere rounding at estimated intercepts.
    vectors = {"multi_strategy": "multi_output_tree", "base_score": 0.5}
    for objective, leaves in [("reg:squarederror", {}), ("multi:softprob", vectors)]:
        equal = 0
        for seed in range(4):
            table = make_table(ROWS, seed)
            params = full_params(objective, GROWTH[way] | leaves, DEPTH)
            theirs = train_oracle(table, params, True, ROUNDS)
            equal += count_equal_trees(train_ours(table, params, True), theirs)
        print(f"  {way}, {objective}: {equal} of {4 * ROUNDS} trees are equal")
        assert equal >= 3 * ROUNDS


def test_each_setting_changes_the_trees():
    table = make_table(ROWS, 0)
    leaves = set()
    for setting in SETTINGS:
        trees = train_ours(table, full_params("binary:logistic", setting, DEPTH), False)
        leaves.add(trees[0]["value"].tobytes())
    assert len(leaves) == len(SETTINGS)
