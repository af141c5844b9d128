"""The adjusted mutual information of two labellings. scikit-learn has it too, but is slow to import."""

import math

import numpy as np

from shark_engine.kernels.arrays import F64, I32, I64


def adjusted_mutual_information(first: I32, second: I32) -> float:
    """Return the information that two labellings share beyond chance, over the mean of their entropies."""
    first_sizes = np.unique_counts(first).counts
    second_sizes = np.unique_counts(second).counts
    cell_sizes = np.unique_counts(first.astype(np.int64) * (int(second.max()) + 1) + second).counts
    if len(first_sizes) == len(second_sizes) == len(cell_sizes):  # the same groups
        return 1.0
    if len(first_sizes) == 1 or len(second_sizes) == 1:
        return 0.0
    entropies = _entropy(first_sizes) + _entropy(second_sizes)
    shared = entropies - _entropy(cell_sizes)
    by_chance = _expected_information(first_sizes, second_sizes)
    return (shared - by_chance) / (entropies / 2 - by_chance)


def _entropy(sizes: I64) -> float:
    shares = sizes / sizes.sum()
    return float(-shares @ np.log(shares))


def _expected_information(first_sizes: I64, second_sizes: I64) -> float:
    """Return the mean mutual information of random labellings whose groups have these sizes."""
    n = int(first_sizes.sum())
    log_factorials = np.fromiter(map(math.lgamma, range(1, n + 2)), np.float64)

    def log_choices(among: I64 | int, chosen: I64) -> F64:
        return log_factorials[among] - log_factorials[chosen] - log_factorials[among - chosen]

    total = 0.0
    for a, repeats in zip(*np.unique_counts(first_sizes), strict=True):
        # Groups of a and of b rows have a hypergeometric number in common. Each that is not 0 is one term.
        fewest = np.maximum(a + second_sizes - n, 1)
        terms = np.minimum(a, second_sizes) - fewest + 1
        b = np.repeat(second_sizes, terms)
        common = np.arange(len(b)) + np.repeat(fewest - (np.cumsum(terms) - terms), terms)
        chances = np.exp(log_choices(a, common) + log_choices(n - a, b - common) - log_choices(n, b))
        total += repeats * chances @ (common / n * np.log(n * common / (a * b)))
    return float(total)
