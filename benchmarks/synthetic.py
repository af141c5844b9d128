"""Synthetic tables with known clusters, drawn as the paper describes."""

from collections.abc import Callable
from itertools import product

import numpy as np
import polars as pl
from numpy.random import Generator

from shark_engine.kernels.arrays import F64, I64

#: Rows, informative columns and k. The paper has each with and without half as many columns of noise.
PAPER_SHAPES = [
    *((1000, 10, k) for k in (3, 5, 10)),
    *((2000, 20, k) for k in (5, 10, 20)),
    *((2000, 30, k) for k in (5, 10, 20)),
    *((5000, 50, k) for k in (10, 20, 50)),
]
MIN_CLUSTER_ROWS = 20
NOISE: dict[str, Callable[[Generator, tuple[int, int]], F64]] = {
    "uniform": lambda rng, shape: rng.random(shape),
    "coin flips": lambda rng, shape: (rng.random(shape) < 0.5).astype(np.float64),
    "rare flags": lambda rng, shape: (rng.random(shape) < 0.005).astype(np.float64),
    "mostly zero": lambda rng, shape: np.where(rng.random(shape) < 0.1, rng.random(shape), 0.0),
    "log-normal": lambda rng, shape: rng.lognormal(0, 2, shape),
}


def gaussian_clusters(
    rows: int, informative: int, k: int, noise: int = 0, seed: int = 0, kind: str = "uniform"
) -> tuple[F64, I64]:
    """Return unscaled values, with the noise columns last, and each row's true cluster.

    Centres are N(0, I), each cluster's variance is U(0.5, 1.5), and each has 20 rows plus an equal chance
    of every other. One seed gives the same informative columns whatever the noise.
    """
    rng = np.random.default_rng([seed, rows, informative, k])
    sizes = MIN_CLUSTER_ROWS + rng.multinomial(rows - MIN_CLUSTER_ROWS * k, np.full(k, 1 / k))
    truth = rng.permutation(np.repeat(np.arange(k), sizes))
    centres = rng.normal(size=(k, informative))
    deviations = np.sqrt(rng.uniform(0.5, 1.5, k))
    values = centres[truth] + deviations[truth, None] * rng.normal(size=(rows, informative))
    return np.hstack([values, NOISE[kind](rng, (rows, noise))]), truth


def range_scaled(values: F64) -> F64:
    scaled: F64 = (values - values.mean(axis=0)) / np.ptp(values, axis=0)
    return scaled


def log_lines(rows: int, seed: int = 0, kinds: int = 40) -> tuple[pl.Series, I64]:
    """Return invented messages and the kind of each. The first kind is n times as common as the n-th."""
    rng = np.random.default_rng(seed)
    syllables = [consonant + vowel for consonant, vowel in product("bdfgklmnprstv", "aeiou")]
    words = pl.Series(["".join(rng.choice(syllables, rng.integers(2, 5))) for _ in range(300)])
    shares = 1 / np.arange(1, kinds + 1)
    counts = rng.multinomial(rows, shares / shares.sum())
    messages = pl.concat([_messages_of_one_kind(rng, words, count) for count in counts.tolist()])
    truth = np.repeat(np.arange(kinds), counts)
    order = rng.permutation(rows)
    return messages.gather(order).alias("message"), truth[order]


def _messages_of_one_kind(rng: Generator, words: pl.Series, count: int) -> pl.Series:
    """Return messages that share a first word, and two fixed words before each of their variables."""

    def numbers(limit: int) -> pl.Series:
        return pl.Series(rng.integers(limit, size=count)).cast(pl.String)

    def names(limit: int) -> pl.Series:
        return words.gather(rng.integers(limit, size=count))

    with_digits: list[Callable[[], pl.Series]] = [
        lambda: numbers(100_000),
        lambda: "10." + numbers(256) + "." + numbers(256) + "." + numbers(256),
        lambda: "/var/" + names(len(words)) + "/" + numbers(1000) + ".log",
        lambda: "id=" + numbers(2**40),
    ]
    first_word = words[int(rng.integers(len(words)))].title()
    choices = rng.integers(len(with_digits), size=rng.integers(2, 5))
    variables = [with_digits[choice] for choice in choices]
    if rng.integers(2):
        variables.append(lambda: names(50))
    messages = pl.repeat(first_word, count, eager=True)
    for draw_variable in variables:
        fixed_words = " ".join(words.gather(rng.integers(len(words), size=2)))
        messages += f" {fixed_words} " + draw_variable()
    return messages
