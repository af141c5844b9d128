"""k-means-type clustering by a mixture of spherical t-distributions (Xiao and others, 2025)."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from shark_engine.algorithms.agreement import silhouette
from shark_engine.algorithms.assignment import labels_of, nearest
from shark_engine.algorithms.lloyd import equal_weights
from shark_engine.algorithms.local import cluster_stats
from shark_engine.algorithms.run import Algorithm, Run, Setup
from shark_engine.algorithms.seeding import first_centres
from shark_engine.kernels.arrays import F64
from shark_engine.matrix import Matrix
from shark_engine.progress import SILENT, Progress

#: A run ends when the mean log-likelihood of a row moves by less than this.
_TOLERANCE = 1e-6
#: A responsibility is held above e to this power, so that no cluster's share becomes 0 in float32.
_LEAST_EXPONENT = -50


def tune(matrix: Matrix, setup: Setup, _: Generator, __: Progress) -> Setup:
    """Return the setup with a number for σ, if that was "auto".

    σ² = ((ν − 2)/ν) V / k², where V is the mean squared distance to the grand mean.
    """
    if setup.params["sigma"] != "auto":
        return setup
    nu = setup.number("nu")
    variance = float(matrix.totals.sum()) / matrix.total_mass
    if variance == 0:
        variance = 1.0
    sigma = ((nu - 2) / nu * variance) ** 0.5 / setup.k
    return setup.with_params({"sigma": sigma})


def _em_pass(matrix: Matrix, centres: F64, shares: F64, scale: float, power: float) -> tuple[F64, F64, float]:
    """Return the next centres and shares, and the mean log-likelihood of the given ones.

    A row's density in cluster l goes as shares[l] (scale + d²)^(−power).
    """
    k = len(centres)
    weighted_sums = np.zeros_like(centres)
    total_weights = np.zeros(k)
    sizes = np.zeros(k)
    likelihood = 0.0
    for _, piece in matrix.pieces(k):
        mass = piece.mass.astype(np.float32) if len(piece.mass) else np.float32(1)
        distances = piece.distances(centres, np.ones(len(matrix.totals))) / np.float32(scale) + 1
        log_densities = np.log(shares).astype(np.float32)[:, None] - np.float32(power) * np.log(distances)
        highest = log_densities.max(axis=0)
        responsibilities = np.exp(np.maximum(log_densities - highest, _LEAST_EXPONENT))
        totals = responsibilities.sum(axis=0)
        likelihood += float((mass * (highest + np.log(totals))).sum(dtype=np.float64))
        responsibilities *= mass / totals
        sizes += responsibilities.sum(axis=1, dtype=np.float64)
        # A distant row counts for less in a centre, which is what resists outliers.
        responsibilities /= distances
        total_weights += responsibilities.sum(axis=1, dtype=np.float64)
        weighted_sums += responsibilities @ piece.dense
    means = weighted_sums / np.maximum(total_weights, 1e-300)[:, None]
    return means, sizes / matrix.total_mass, likelihood / matrix.total_mass


def fit(matrix: Matrix, centres: F64, shares: F64, setup: Setup, progress: Progress = SILENT) -> Run:
    """Return the run that expectation-maximisation reaches from these centres and shares of the rows."""
    nu = setup.number("nu")
    players = len(matrix.totals)
    scale = nu * setup.number("sigma") ** 2
    power = (nu + matrix.width) / 2
    likelihood = -np.inf
    converged = False
    passes = 0
    while passes < setup.max_iter and not converged:
        progress()
        passes += 1
        previous = likelihood
        centres, shares, likelihood = _em_pass(matrix, centres, shares, scale, power)
        converged = abs(likelihood - previous) < _TOLERANCE
    # The likeliest cluster has the least (core + d²) shares^(−1/power), which is a weighted distance.
    factors = (shares / shares.max()) ** (-1 / power)
    metric = np.outer(factors, np.ones(players))
    offsets = factors * scale
    labels = nearest(matrix, centres, metric, offsets)
    groups = cluster_stats(matrix, labels, len(centres))
    return Run(
        centres=centres,
        weights=equal_weights(players),
        metric=metric,
        offsets=offsets,
        dispersions=groups.dispersions,
        sizes=groups.sizes,
        criterion=-likelihood,
        objective=likelihood,
        iterations=passes,
        converged=converged,
        labels=labels,
    )


def start(matrix: Matrix, setup: Setup, rng: Generator, progress: Progress) -> Run | None:
    equal = equal_weights(len(matrix.totals))
    centres = first_centres(matrix, setup, equal, rng, progress)
    run = fit(matrix, centres, equal_weights(setup.k), setup, progress)
    if not setup.paper:
        return run
    # The published procedure discards a run that loses a cluster, and ranks the rest by silhouette.
    if not run.sizes.all():
        return None
    score = silhouette(matrix, labels_of(matrix, run), equal)
    return replace(run, criterion=-score if score else 0)


def resume(matrix: Matrix, run: Run, setup: Setup, progress: Progress) -> Run:
    sizes = run.sizes + 1  # so that no share is 0
    return fit(matrix, run.centres, sizes / sizes.sum(), setup, progress)


ALGORITHM = Algorithm(start, resume, tune)
