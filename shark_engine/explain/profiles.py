"""What sets each cluster apart, in the user's units, judged on a sample of its rows.

A cluster is first compared with all the other rows. Where that leaves it sounding like another cluster,
what tells it from that one is added.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from shark_engine.explain import ranges
from shark_engine.explain.clauses import beside_a_rival, summary_of
from shark_engine.explain.ranking import IN_SUMMARY, MOST_DEFINING, best_features, ranking_scores
from shark_engine.explain.separation import WORTH_SAYING, Moments, Separation
from shark_engine.features.encoder import Contrast, Encoder
from shark_engine.features.numbers import Number
from shark_engine.kernels.arrays import F32, F64, I32, I64
from shark_engine.matrix import Matrix
from shark_engine.packing import Record
from shark_engine.result import Defining
from shark_engine.time_slice import UNLIMITED, Codec, TimeSlice

#: Each cluster is sampled alike, so that a small one is described as well as a large one.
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

    def as_record(self) -> Record:
        return {"summary": self.summary, "defining": [entry.model_dump() for entry in self.defining]}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record["summary"], [Defining(**entry) for entry in record["defining"]])


_PROFILE = Codec(Profile.as_record, Profile.from_record)


def rows_by_label(labels: I32, k: int) -> list[I64]:
    """Return the rows of each cluster, in order."""
    dtype = np.uint16 if k < 2**16 else np.int32  # NumPy sorts 16 bits by radix, in linear time
    order = np.argsort(labels.astype(dtype), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels, minlength=k))[:-1])


def sample_of_each(groups: list[I64]) -> I64:
    """Return some rows of each group, one group after another."""
    rng = np.random.default_rng(0)
    return np.concatenate(
        [rng.choice(rows, min(len(rows), _ROWS_PER_CLUSTER), replace=False) for rows in groups]
    )


def profiles(
    matrix: Matrix,
    encoders: Sequence[Encoder],
    sample: I64,
    frame: pl.DataFrame,
    labels: I32,
    centres: F64,
    time_slice: TimeSlice = UNLIMITED,
) -> list[Profile]:
    """Return a profile of each cluster, no two with one summary, and have the encoders remember them.

    `frame` holds the values of the `sample` rows.
    """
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
    drafts = [
        time_slice.piece(cluster, partial(_profile, rows, cluster), _PROFILE)
        for cluster in range(len(centres))
    ]
    return _numbered(_duplicates_told_apart(rows, drafts))


@dataclass(frozen=True)
class _Sample:
    encoders: Sequence[Encoder]
    frame: pl.DataFrame
    points: F32
    labels: I32
    mass: F64  # how many rows each stands for
    moments: Moments

    def contrast(self, cluster: int, feature: int, apart: Separation, rival: int | None = None) -> Contrast:
        """Return one feature in the cluster, against the rival's rows, or else against all the others."""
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

    def defining(self, cluster: int, feature: int, apart: Separation, rival: int | None = None) -> Defining:
        """Return that contrast as the feature's encoder puts it."""
        return self.encoders[feature].defining(self.contrast(cluster, feature, apart, rival))

    def best_features(self, scores: F64, apart: Separation) -> list[int]:
        return best_features(scores, self.points, apart.columns, self.encoders, self.frame)

    def amounts(self) -> dict[int, Number]:
        """Return the features that can be told as a range."""
        return {
            feature: encoder
            for feature, encoder in enumerate(self.encoders)
            if isinstance(encoder, Number) and not encoder.is_flag
        }


def _profile(rows: _Sample, cluster: int) -> Profile:
    apart = rows.moments.from_rest(cluster)
    defining = _against_the_rest(rows, cluster, apart)
    if not defining:
        defining = _by_spread(rows, cluster, apart)
    said = dict(list(defining.items())[:IN_SUMMARY])
    columns = {feature: apart.columns[feature] for feature in said}
    said |= _against_similar_clusters(rows, cluster, columns)
    if not said:
        return _in_combination(rows, cluster, apart)
    unsaid = [defining[feature] for feature in defining if feature not in said]
    return Profile(summary_of(list(said.values())), _best_first([*said.values(), *unsaid]))


def _against_the_rest(rows: _Sample, cluster: int, apart: Separation) -> dict[int, Defining]:
    """Return the features that are worth saying, in order. An amount with others on both sides is a range."""
    sides = rows.moments.from_either_side(cluster)
    no_typical_other = (sides.lesser_share >= _ON_EACH_SIDE) | (apart.scores < WORTH_SAYING)
    is_between = no_typical_other & (sides.scores > apart.scores)
    between = {feature: amount for feature, amount in rows.amounts().items() if is_between[feature]}
    scores = apart.scores.copy()
    for feature in between:
        scores[feature] = max(scores[feature], _RANGE * sides.scores[feature])
    if scores.max() < WORTH_SAYING:
        return {}
    defining = {}
    for feature in rows.best_features(scores, apart):
        if feature in between:
            contrast = rows.contrast(cluster, feature, apart)._replace(score=sides.scores[feature])
            defining[feature] = ranges.between(between[feature], contrast)
        else:
            defining[feature] = rows.defining(cluster, feature, apart)
    return defining


def _by_spread(rows: _Sample, cluster: int, apart: Separation) -> dict[int, Defining]:
    """Return the amount whose spread differs most, for a cluster that lies within or around the others."""
    amounts = rows.amounts()
    scores = rows.moments.by_spread(cluster)
    feature = max(amounts, key=lambda amount: scores[amount], default=None)
    if feature is None or scores[feature] < WORTH_SAYING:
        return {}
    contrast = rows.contrast(cluster, feature, apart._replace(scores=scores))
    return {feature: ranges.by_spread(amounts[feature], contrast)}


def _in_combination(rows: _Sample, cluster: int, apart: Separation) -> Profile:
    """Return the profile of a cluster that differs a little in many features, and much in none."""
    defining = [rows.defining(cluster, feature, apart) for feature in rows.best_features(apart.scores, apart)]
    return Profile(f"slight differences that add up: {summary_of(defining)}", _best_first(defining))


def _against_similar_clusters(rows: _Sample, cluster: int, said: dict[int, int]) -> dict[int, Defining]:
    """Return features that tell it from the other clusters that its summary would also fit.

    `said` has the features of that summary, each with the column by which it was scored.
    """
    moments = rows.moments
    similar = np.arange(len(moments.centres)) != cluster
    for feature, column in said.items():
        similar &= moments.from_each(cluster, feature, column) < _TOLD_APART
    added: dict[int, Defining] = {}
    while similar.any() and len(said) + len(added) < MOST_DEFINING:
        rival = moments.nearest(cluster, similar)
        apart = moments.from_rival(cluster, rival)
        ranking = ranking_scores(apart.scores, rows.encoders)
        ranking[[*said, *added]] = 0
        feature = int(ranking.argmax())
        if not ranking[feature] or apart.scores[feature] < _TOLD_APART:
            break
        added[feature] = beside_a_rival(rows.defining(cluster, feature, apart, rival))
        similar &= moments.from_each(cluster, feature, apart.columns[feature]) < _TOLD_APART
    return added


def _duplicates_told_apart(rows: _Sample, drafts: list[Profile]) -> list[Profile]:
    """Return the profiles. A summary that two clusters have gains the feature in which they differ most."""
    summaries = np.array([profile.summary for profile in drafts], object)
    told_apart = list(drafts)
    for cluster, profile in enumerate(drafts):
        duplicates = summaries == profile.summary
        duplicates[cluster] = False
        if not duplicates.any():
            continue
        rival = rows.moments.nearest(cluster, duplicates)
        apart = rows.moments.from_rival(cluster, rival)
        feature = int(ranking_scores(apart.scores, rows.encoders).argmax())
        clause = summary_of([beside_a_rival(rows.defining(cluster, feature, apart, rival))])
        told_apart[cluster] = profile._replace(summary=f"{profile.summary}; {clause}")
    return told_apart


def _numbered(drafts: list[Profile]) -> list[Profile]:
    """Return the profiles, with a number on each summary that no words could make unique."""
    totals = Counter(profile.summary for profile in drafts)
    seen: Counter[str] = Counter()
    numbered = []
    for summary, defining in drafts:
        seen[summary] += 1
        part = f" (part {seen[summary]} of {totals[summary]})" if totals[summary] > 1 else ""
        numbered.append(Profile(summary + part, defining))
    return numbered


def _best_first(defining: list[Defining]) -> list[Defining]:
    return sorted(defining[:MOST_DEFINING], key=lambda feature: -feature.score)
