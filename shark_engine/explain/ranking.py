"""Which of the features that set a cluster apart are shown, and in what order."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.explain.separation import WORTH_SAYING
from shark_engine.features.encoder import Encoder
from shark_engine.kernels.arrays import F32, F64

MOST_DEFINING = 5
IN_SUMMARY = 3
_CANDIDATES = 20
_CRYPTIC = 0.7  # what the score of a code counts for, beside words and amounts
_SAME_SIGNAL = 0.95  # a correlation
_TELLING_CATEGORY = 0.5  # a score that earns a category a place in the summary


def appeal(scores: F64, encoders: Sequence[Encoder]) -> F64:
    """The scores, lowered for the features whose values mean nothing to a reader."""
    return np.asarray(scores * [1 if encoder.legible else _CRYPTIC for encoder in encoders]).round(9)


def best_features(
    scores: F64, points: F32, columns: list[int], encoders: Sequence[Encoder], frame: pl.DataFrame
) -> list[int]:
    """The best few, without those that repeat one another, and with a category and text early.

    `columns` has the column of `points` by which each feature was scored.
    """
    appeals = appeal(scores, encoders)
    ranked: list[int] = np.argsort(-appeals, kind="stable").tolist()
    worthy = [feature for feature in ranked if scores[feature] >= WORTH_SAYING] or ranked[:IN_SUMMARY]
    chosen = _without_repeats(worthy[:_CANDIDATES], points, columns, encoders, frame)
    text = next((feature for feature in worthy if encoders[feature].dense), None)
    if text is not None:
        chosen = [feature for feature in chosen if not _is_code_of(encoders[feature], encoders[text], frame)]
    category = next((one for one in chosen if encoders[one].width > 1 and not encoders[one].dense), None)
    for feature, least in ((category, _TELLING_CATEGORY), (text, WORTH_SAYING)):
        if feature is not None and appeals[feature] >= least and feature not in chosen[:IN_SUMMARY]:
            chosen.insert(IN_SUMMARY - 1, feature)
    return list(dict.fromkeys(chosen))[:MOST_DEFINING]


def _without_repeats(
    features: list[int], points: F32, columns: list[int], encoders: Sequence[Encoder], frame: pl.DataFrame
) -> list[int]:
    centred = points[:, [columns[feature] for feature in features]].astype(np.float64)
    centred -= centred.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-30)
    alike = np.abs(centred.T @ centred) > _SAME_SIGNAL
    candidates = [encoders[feature] for feature in features]
    kept: list[int] = []
    for place, one in enumerate(candidates):
        if not any(alike[place, at] and _repeats(one, candidates[at], frame) for at in kept):
            kept.append(place)
    return [features[place] for place in kept]


def _is_code_of(one: Encoder, text: Encoder, frame: pl.DataFrame) -> bool:
    return not one.legible and _one_to_one(one, text, frame)


def _repeats(one: Encoder, other: Encoder, frame: pl.DataFrame) -> bool:
    """Of two that single out the same rows: whether `one` is a second amount or spelling, or a code."""
    if one.dense or one.width == 1 or other.width == 1:
        return one.width == other.width == 1
    return (other.legible and not one.legible) or _one_to_one(one, other, frame)


def _one_to_one(one: Encoder, other: Encoder, frame: pl.DataFrame) -> bool:
    pair = pl.DataFrame({"one": frame[one.name], "other": frame[other.name]})
    return pair.n_unique() == pair["one"].n_unique() == pair["other"].n_unique()
