"""How much each feature has to do with the clusters."""

from collections.abc import Mapping, Sequence

import numpy as np

from shark_engine.algorithms.lloyd import normalised
from shark_engine.algorithms.run import Run
from shark_engine.features.encoder import Encoder
from shark_engine.features.votes import Vote
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix
from shark_engine.result import Feature


def relevance(matrix: Matrix, run: Run) -> F64:
    """Return the share of each feature's dispersion that the clusters explain: 1 − φ/T.

    A weight is no importance: heavy-tailed noise has a small φ, and so a large weight.
    """
    totals = matrix.totals
    unexplained: F64 = np.divide(run.dispersions, totals, out=np.ones_like(totals), where=totals > 0)
    return 1 - np.minimum(unexplained, 1.0)


def features(
    matrix: Matrix, run: Run, encoders: Sequence[Encoder], reduced_votes: Mapping[str, Vote]
) -> list[Feature]:
    """Return the features as a result lists them, the most relevant first."""
    listed = []
    columns = zip(encoders, normalised(run.weights), run.dispersions, relevance(matrix, run), strict=True)
    for encoder, weight, phi, share in columns:
        feature = Feature(
            name=encoder.name, weight=weight, shapley=phi, relevance=share, transform=encoder.transform
        )
        if encoder.name in reduced_votes:
            feature.vote, feature.vote_reason = reduced_votes[encoder.name]
        listed.append(feature)
    return sorted(listed, key=lambda feature: -feature.relevance)
