"""An ordinary job leaves the slow libraries alone, and what stands in for them agrees with them."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.special import entr
from scipy.stats import rankdata
from sklearn.metrics import adjusted_mutual_info_score, silhouette_samples

from shark_engine.algorithms.agreement import _silhouette_widths
from shark_engine.explain.information import adjusted_mutual_information
from shark_engine.features.copies import _ranks
from shark_engine.features.dependence import _entropy_terms

JOB = """
import sys
from pathlib import Path
from shark_engine.job.run import cluster
from shark_engine.spec import Spec
from shark_engine.tables import read_table

metrics = cluster(read_table(Path(sys.argv[1])), Spec(k=3)).result.metrics
assert metrics.ami > 0.9 and metrics.silhouette > 0.5
print(*sys.modules)
"""


def test_an_ordinary_job_imports_no_slow_library(tmp_path):
    rng = np.random.default_rng(0)
    rows = [f"{i % 3 + rng.normal(0, 0.1)},{i % 3 + rng.normal(0, 0.1)},{'abc'[i % 3]}" for i in range(90)]
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["x,y,label", *rows]))
    modules = subprocess.check_output([sys.executable, "-c", JOB, path], text=True).split()
    # Compiling a kernel imports scipy.linalg, so that one depends on the cache.
    slow = {"sklearn", "pandas", "scipy.stats", "scipy.sparse.csgraph", "scipy.optimize", "scipy.cluster"}
    assert "shark_engine.job.run" in modules
    assert not slow.intersection(modules)


@pytest.mark.parametrize(("rows", "clusters"), [(3, 2), (20, 12), (64, 2), (333, 7)])
def test_silhouette_widths_are_those_of_scikit_learn(rows, clusters):
    rng = np.random.default_rng(rows)
    labels = 3 * rng.permutation(np.arange(rows) % clusters)
    for points in (rng.normal(size=(rows, 4)), rng.integers(2, size=(rows, 2)) * 1.0, np.zeros((rows, 1))):
        expected = silhouette_samples(points, labels)[np.argsort(labels, kind="stable")]
        assert _silhouette_widths(points, labels) == pytest.approx(expected, abs=1e-12)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("rows", [1, 2, 5, 40, 3000])
@pytest.mark.parametrize("groups", [(1, 1), (1, 3), (2, 2), (3, 7), (30, 4)])
def test_adjusted_mutual_information_is_that_of_scikit_learn(rows, groups):
    rng = np.random.default_rng(rows)
    first = (rng.random(rows) ** 3 * groups[0]).astype(np.int32)
    second = np.where(rng.random(rows) < 0.5, first, rng.integers(groups[1], size=rows)).astype(np.int32)
    for one, other in ((first, second), (second, first), (first, 2 * first), (first, 0 * first)):
        expected = adjusted_mutual_info_score(one, other)
        assert adjusted_mutual_information(one, other) == pytest.approx(expected, abs=1e-9)


def test_ranks_are_those_of_scipy():
    values = (np.random.default_rng(0).normal(size=(50, 3)) * [0, 2, 1000]).round().astype(np.float32)
    ranks, dense_ranks = _ranks(values)
    assert np.array_equal(ranks, rankdata(values, axis=0))
    assert np.array_equal(dense_ranks, rankdata(values, "dense", axis=0))


def test_entropy_terms_are_those_of_scipy():
    shares = np.array([0, 1e-9, 0.3, 1])
    assert _entropy_terms(shares) == pytest.approx(entr(shares))
