"""A row's mean cost among its nearest small clusters, against the plain definition."""

import numpy as np
import pytest

from shark_engine.kernels.arrays import BLOCK
from shark_engine.kernels.clusters import mean_of_cheapest


@pytest.mark.parametrize("rows", [1, BLOCK, 3 * BLOCK + 5])
@pytest.mark.parametrize("wanted", [0.05, 0.6])
def test_the_mean_takes_the_cheapest_clusters_until_their_shares_suffice(rows, wanted):
    rng = np.random.default_rng(rows)
    distances = rng.integers(6, size=(12, 4 * BLOCK)).astype(np.float32)  # with many ties
    offsets = rng.integers(-2, 3, size=12).astype(np.float32)
    shares = rng.dirichlet(np.ones(12)).astype(np.float32)
    means = np.empty(rows)
    mean_of_cheapest(distances, offsets, shares, wanted, means)
    for mean, costs in zip(means, distances.T + offsets, strict=False):
        order = np.argsort(costs)
        parts = np.diff(np.minimum(shares[order].cumsum(), wanted), prepend=0)
        assert mean == pytest.approx(parts @ costs[order] / wanted, abs=1e-4)
