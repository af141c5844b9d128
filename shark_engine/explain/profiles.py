"""What sets each cluster apart, in the user's units, judged on a sample of its rows.

A cluster is first compared with all the other rows. Where that leaves it sounding like another cluster,
what tells it from that one is added.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from shark_engine.explain import ranges
from shark_engine.explain.clauses import beside_a_rival, summary_of
from shark_engine.explain.ranking import IN_SUMMARY, MOST_DEFINING, appeal, best_features
from shark_engine.explain.separation import WORTH_SAYING, Moments, Separation
from shark_engine.features.encoder import Contrast, Encoder
from shark_engine.features.numbers import Number
from shark_engine.kernels.arrays import F32, F64, I32, I64
from shark_engine.matrix import Matrix
from shark_engine.result import Defining

_ROWS_PER_CLUSTER = 200
#: With this share of the other rows on each side of a cluster, no one value is typical of them.
_ON_EACH_SIDE = 0.2
#: What the score of a range counts for in ranking. It takes longer to read than "more" or "less".
_RANGE = 0.7
#: The score from which a feature tells two clusters apart: their means differ by 1.4 standard deviations.
_TOLD_APART = 0.5


class Profile(NamedTuple):
    summary: str
    defining: list[Defining]


def members(labels: I32, k: int) -> list[I64]:
    """The rows of each cluster, in order."""
    order = np.argsort(labels.astype(np.uint16 if k < 2**16 else np.int32), kind="stable")  # a radix sort
    return np.split(order, np.cumsum(np.bincount(labels, minlength=k))[:-1])


def sample_of_each(groups: list[I64]) -> I64:
    rng = np.random.default_rng(0)
    return np.concatenate(
        [rng.choice(rows, min(len(rows), _ROWS_PER_CLUSTER), replace=False) for rows in groups]
    )


def profiles(
    matrix: Matrix, encoders: Sequence[Encoder], sample: I64, frame: pl.DataFrame, labels: I32, centres: F64
) -> list[Profile]:
    """A profile of each cluster, no two with one summary. `frame` holds the values of the `sample` rows."""
    points = matrix.take(sample)
    sampled = labels[sample]
    sizes = np.bincount(labels).astype(np.float64)
    moments = Moments(matrix, encoders, points, sampled, centres, sizes)
    for encoder, span in zip(encoders, moments.spans, strict=True):
        encoder.remember(frame[encoder.name], points[:, span], sampled, centres[:, span])
    if len(centres) == 1:
        return [Profile("all rows", [])]
    mass = (sizes / np.bincount(sampled))[sampled]
    rows = _Sample(encoders, frame, points, sampled, mass, moments)
    found = [_profile(rows, cluster) for cluster in range(len(centres))]
    return _numbered(_twins_told_apart(rows, found))


@dataclass(frozen=True)
class _Sample:
    encoders: Sequence[Encoder]
    frame: pl.DataFrame
    points: F32
    labels: I32
    mass: F64  # how many rows each stands for
    moments: Moments

    def contrast(self, cluster: int, feature: int, apart: Separation, rival: int | None = None) -> Contrast:
        """One feature in the cluster, against the rival's rows, or else against all the others."""
        rows = slice(None) if rival is None else np.flatnonzero(np.isin(self.labels, [cluster, rival]))
        name = self.encoders[feature].name
        span = self.moments.spans[feature]
        templates = self.frame.get_column(f"{name}.template", default=None)
        return Contrast(
            values=self.frame[name][rows],
            inside=self.labels[rows] == cluster,
            mass=self.mass[rows],
            centre=self.moments.centres[cluster, span],
            outside=apart.outside[span],
            score=float(apart.scores[feature]),
            templates=None if templates is None else templates[rows],
        )

    def amounts(self) -> dict[int, Number]:
        """The features that can be told as a range."""
        numbered = enumerate(self.encoders)
        return {feature: one for feature, one in numbered if isinstance(one, Number) and not one.is_flag}


def _profile(rows: _Sample, cluster: int) -> Profile:
    apart = rows.moments.from_rest(cluster)
    found = _against_the_rest(rows, cluster, apart) or _by_spread(rows, cluster, apart)
    said = dict(list(found.items())[:IN_SUMMARY])
    columns = {feature: apart.columns[feature] for feature in said}
    said |= _against_similar_clusters(rows, cluster, columns)
    if not said:
        return _in_combination(rows, cluster, apart)
    unsaid = [one for feature, one in found.items() if feature not in said]
    return Profile(summary_of(list(said.values())), _best_first([*said.values(), *unsaid]))


def _against_the_rest(rows: _Sample, cluster: int, apart: Separation) -> dict[int, Defining]:
    """The features that are worth saying, in order. An amount with others on both sides is a range."""
    sides = rows.moments.from_either_side(cluster)
    no_typical_other = (sides.lesser_share >= _ON_EACH_SIDE) | (apart.scores < WORTH_SAYING)
    is_between = no_typical_other & (sides.scores > apart.scores)
    between = {feature: amount for feature, amount in rows.amounts().items() if is_between[feature]}
    scores = apart.scores.copy()
    for feature in between:
        scores[feature] = max(scores[feature], _RANGE * sides.scores[feature])
    if scores.max() < WORTH_SAYING:
        return {}
    found = {}
    for feature in best_features(scores, rows.points, apart.columns, rows.encoders, rows.frame):
        contrast = rows.contrast(cluster, feature, apart)
        if feature in between:
            found[feature] = ranges.between(between[feature], contrast._replace(score=sides.scores[feature]))
        else:
            found[feature] = rows.encoders[feature].defining(contrast)
    return found


def _by_spread(rows: _Sample, cluster: int, apart: Separation) -> dict[int, Defining]:
    """The amount whose spread differs most, for a cluster that lies within or around the others."""
    amounts = rows.amounts()
    scores = rows.moments.by_spread(cluster)
    feature = max(amounts, key=lambda one: scores[one], default=None)
    if feature is None or scores[feature] < WORTH_SAYING:
        return {}
    contrast = rows.contrast(cluster, feature, apart._replace(scores=scores))
    return {feature: ranges.by_spread(amounts[feature], contrast)}


def _in_combination(rows: _Sample, cluster: int, apart: Separation) -> Profile:
    """The profile of a cluster that differs a little in many features, and much in none."""
    features = best_features(apart.scores, rows.points, apart.columns, rows.encoders, rows.frame)
    defining = [rows.encoders[one].defining(rows.contrast(cluster, one, apart)) for one in features]
    return Profile(f"slight differences that add up: {summary_of(defining)}", _best_first(defining))


def _against_similar_clusters(rows: _Sample, cluster: int, said: dict[int, int]) -> dict[int, Defining]:
    """Features that tell it from the clusters that what is `said`, by feature and column, also fits."""
    moments = rows.moments
    similar = np.arange(len(moments.centres)) != cluster
    for feature, column in said.items():
        similar &= moments.from_each(cluster, feature, column) < _TOLD_APART
    found: dict[int, Defining] = {}
    while similar.any() and len(said) + len(found) < MOST_DEFINING:
        rival = moments.nearest(cluster, similar)
        apart = moments.from_rival(cluster, rival)
        appeals = appeal(apart.scores, rows.encoders)
        appeals[[*said, *found]] = 0
        feature = int(appeals.argmax())
        if not appeals[feature] or apart.scores[feature] < _TOLD_APART:
            break
        found[feature] = _against_rival(rows, cluster, feature, apart, rival)
        similar &= moments.from_each(cluster, feature, apart.columns[feature]) < _TOLD_APART
    return found


def _against_rival(rows: _Sample, cluster: int, feature: int, apart: Separation, rival: int) -> Defining:
    return beside_a_rival(rows.encoders[feature].defining(rows.contrast(cluster, feature, apart, rival)))


def _twins_told_apart(rows: _Sample, found: list[Profile]) -> list[Profile]:
    """A summary that another cluster also has gains the feature in which the two differ most."""
    summaries = np.array([profile.summary for profile in found], object)
    told = []
    for cluster, profile in enumerate(found):
        twins = summaries == profile.summary
        twins[cluster] = False
        if twins.any():
            rival = rows.moments.nearest(cluster, twins)
            apart = rows.moments.from_rival(cluster, rival)
            feature = int(appeal(apart.scores, rows.encoders).argmax())
            clause = summary_of([_against_rival(rows, cluster, feature, apart, rival)])
            told.append(profile._replace(summary=f"{profile.summary}; {clause}"))
        else:
            told.append(profile)
    return told


def _numbered(found: list[Profile]) -> list[Profile]:
    """The last resort for clusters that no words tell apart."""
    totals = Counter(profile.summary for profile in found)
    seen: Counter[str] = Counter()
    numbered = []
    for summary, defining in found:
        seen[summary] += 1
        part = f" (part {seen[summary]} of {totals[summary]})" if totals[summary] > 1 else ""
        numbered.append(Profile(summary + part, defining))
    return numbered


def _best_first(defining: list[Defining]) -> list[Defining]:
    return sorted(defining[:MOST_DEFINING], key=lambda one: -one.score)
