"""Which of the features that set a cluster apart are shown, and in what order."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.explain.separation import WORTH_SAYING
from shark_engine.features.encoder import Encoder
from shark_engine.kernels.arrays import F32, F64

#: A cluster lists so many defining features, and its summary begins with so many of them.
MOST_DEFINING = 5
IN_SUMMARY = 3
#: Only so many of the best features are compared with one another for repeats.
_CANDIDATES = 20
#: What the score of a bare code counts for, beside words and amounts.
_CODE_WEIGHT = 0.7
#: Two features that correlate above this single out the same rows.
_SAME_SIGNAL = 0.95
#: From this score on, a category earns a place in the summary.
_CATEGORY_IN_SUMMARY = 0.5


def ranking_scores(scores: F64, encoders: Sequence[Encoder]) -> F64:
    """Return the scores, lowered for the features whose values mean nothing to a reader."""
    weights = [1 if encoder.legible else _CODE_WEIGHT for encoder in encoders]
    return np.asarray(scores * weights).round(9)  # so that rounding errors break no ties


def best_features(
    scores: F64, points: F32, columns: list[int], encoders: Sequence[Encoder], frame: pl.DataFrame
) -> list[int]:
    """Return the best few features, without those that repeat another, and with a category and text early.

    `columns` has the column of `points` by which each feature was scored.
    """
    adjusted = ranking_scores(scores, encoders)
    ranked: list[int] = np.argsort(-adjusted, kind="stable").tolist()
    worthy = [feature for feature in ranked if scores[feature] >= WORTH_SAYING]
    if not worthy:
        worthy = ranked[:IN_SUMMARY]
    chosen = _without_repeats(worthy[:_CANDIDATES], points, columns, encoders, frame)
    text = next((feature for feature in worthy if encoders[feature].dense), None)
    if text is not None:
        chosen = [feature for feature in chosen if not _is_code_of(encoders[feature], encoders[text], frame)]
    category = next((feature for feature in chosen if _is_category(encoders[feature])), None)
    for feature, least in ((category, _CATEGORY_IN_SUMMARY), (text, WORTH_SAYING)):
        if feature is not None and adjusted[feature] >= least and feature not in chosen[:IN_SUMMARY]:
            chosen.insert(IN_SUMMARY - 1, feature)
    return list(dict.fromkeys(chosen))[:MOST_DEFINING]


def _without_repeats(
    features: list[int], points: F32, columns: list[int], encoders: Sequence[Encoder], frame: pl.DataFrame
) -> list[int]:
    """Return those of the features that repeat no earlier one."""
    centred = points[:, [columns[feature] for feature in features]].astype(np.float64)
    centred -= centred.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-30)
    alike = np.abs(centred.T @ centred) > _SAME_SIGNAL
    candidates = [encoders[feature] for feature in features]
    kept: list[int] = []
    for index, candidate in enumerate(candidates):
        similar = [candidates[earlier] for earlier in kept if alike[index, earlier]]
        if not any(_repeats(candidate, earlier, frame) for earlier in similar):
            kept.append(index)
    return [features[index] for index in kept]


def _is_category(encoder: Encoder) -> bool:
    return encoder.width > 1 and not encoder.dense


def _is_code_of(encoder: Encoder, text: Encoder, frame: pl.DataFrame) -> bool:
    return not encoder.legible and _one_to_one(encoder, text, frame)


def _repeats(later: Encoder, earlier: Encoder, frame: pl.DataFrame) -> bool:
    """Return whether the later of two that single out the same rows is a second amount, spelling or code."""
    if later.width == 1 and earlier.width == 1:
        return True
    if not _is_category(later) or earlier.width == 1:
        return False
    if earlier.legible and not later.legible:
        return True
    return _one_to_one(later, earlier, frame)


def _one_to_one(first: Encoder, second: Encoder, frame: pl.DataFrame) -> bool:
    pair = pl.DataFrame({"first": frame[first.name], "second": frame[second.name]})
    return pair.n_unique() == pair["first"].n_unique() == pair["second"].n_unique()
