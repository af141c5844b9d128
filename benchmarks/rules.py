"""The clusters' rules on rows that the job never saw, beside a tree of depth 3: python -m benchmarks.rules

A job clusters a random two thirds of each security table at its number of classes. The truth for the other
third is what the model predicts. A cluster with no such row is passed over.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.speed.timing import Targets, print_table
from benchmarks.tasks import Task, plainly_encoded, tasks
from shark_engine.job.run import cluster
from shark_engine.kernels.arrays import Flags
from shark_engine.spec import Condition, Spec
from shark_engine.tables import read_table
from shark_engine.transform.conditions import matches

#: The precision and the recall that a good rule or tree reaches.
GOOD = 0.9
MIN_GOOD_SHARE = 0.9
MAX_MEDIAN_COMPARISONS = 6


class ClusterScore(NamedTuple):
    rule_is_good: bool
    tree_is_good: bool
    comparisons: int  # in the rule


def is_good(matched: Flags, truth: Flags) -> bool:
    true_positives = (matched & truth).sum()
    return bool(true_positives >= GOOD * max(matched.sum(), truth.sum()))


def count_comparisons(where: Condition) -> int:
    branches = where if isinstance(where, list) else [where]
    count = 0
    for branch in branches:
        for test in branch.values():
            count += len(test) if isinstance(test, dict) else 1
    return count


def score_clusters(task: Task) -> list[ClusterScore]:
    """Return a score for each cluster that has a rule and some unseen rows."""
    features, classes = task.load()
    values = plainly_encoded(features)
    table = read_table(task.path, keep_text=[task.label])
    is_seen = np.random.default_rng(0).random(len(classes)) < 2 / 3
    seen = replace(table, frame=table.frame.filter(is_seen))
    unseen = replace(table, frame=table.frame.filter(~is_seen))
    outcome = cluster(seen, Spec(k=len(set(classes)), **task.fields))
    predicted = outcome.model.predict(unseen).labels["cluster"].to_numpy()
    scores = []
    for group in outcome.result.clusters:
        truth = predicted == group.id
        if not group.rule or not truth.any():
            continue
        tree = DecisionTreeClassifier(max_depth=3, random_state=0)
        tree.fit(values[is_seen], outcome.labels["cluster"] == group.id)
        by_tree = tree.predict(values[~is_seen])
        by_rule = matches(unseen.frame, group.rule.where, table.options, "where").to_numpy()
        comparisons = count_comparisons(group.rule.where)
        scores.append(ClusterScore(is_good(by_rule, truth), is_good(by_tree, truth), comparisons))
    return scores


def summarise(name: str, scores: list[ClusterScore]) -> dict[str, Any]:
    return {
        "Table": name,
        "Clusters": len(scores),
        "Good rules": sum(1 for score in scores if score.rule_is_good),
        "Good trees": sum(1 for score in scores if score.tree_is_good),
        "Median comparisons": float(np.median([score.comparisons for score in scores])),
    }


def main(targets: Targets) -> None:
    rows = []
    all_scores = []
    for task in tasks()["security"]:
        scores = score_clusters(task)
        rows.append(summarise(str(task), scores))
        all_scores += scores
    total = summarise("**All**", all_scores)
    print_table([*rows, total])
    good_share = total["Good rules"] / total["Clusters"]
    print("Share of good rules:", targets.at_least(good_share, MIN_GOOD_SHARE, ".3f"))
    print("Median comparisons:", targets.at_most(total["Median comparisons"], MAX_MEDIAN_COMPARISONS))


if __name__ == "__main__":
    targets = Targets()
    main(targets)
    targets.exit()
