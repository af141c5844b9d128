"""Which amounts a series puts on a logarithmic scale, so that all its jobs do alike."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from shark_engine.columns.conversion import present
from shark_engine.columns.readings import MAX_COLUMNS, is_outgrown
from shark_engine.columns.sampling import MIN_EVIDENCE
from shark_engine.features.encoder import Encoder
from shark_engine.features.numbers import Number
from shark_engine.transform.settled import Settled, Tail

#: Two values have the skewness of a heavy tail if the greater is in less than this share of the rows.
_RARE_SHARE = 0.146
#: An amount is widely spread if its 95th percentile is so many times its 5th. An exponential's is 58 times.
_WIDE_RATIO = 1000


def logged_features(settled: Settled, features: pl.DataFrame) -> dict[str, bool]:
    """Return whether each feature is logged, where that is not left to its encoder."""
    logged = {}
    for name, values in _numbers(features).items():
        if _holds(settled, name, values):
            logged[name] = settled.tails[name].is_heavy
        elif _is_rare_amount(values) or _spans_magnitudes(values):
            logged[name] = True
    return logged


def with_tails(settled: Settled, encoders: Sequence[Encoder], features: pl.DataFrame) -> Settled:
    """Return what is settled, with the scales of these encoders, which were free to take a logarithm."""
    tails = dict(settled.tails)
    numbers = _numbers(features)
    for encoder in encoders:
        values = numbers.get(encoder.name)
        if not isinstance(encoder, Number) or values is None or _holds(settled, encoder.name, values):
            continue
        has_room = encoder.name in tails or len(tails) < MAX_COLUMNS
        # A count that has only been 0 or 1 shows nothing of its tail.
        if has_room and len(values) >= MIN_EVIDENCE and not encoder.is_flag:
            tails[encoder.name] = Tail(encoder.logged, len(values))
    return settled.model_copy(update={"tails": tails})


def _holds(settled: Settled, name: str, values: pl.Series) -> bool:
    return name in settled.tails and not is_outgrown(settled.tails[name].cells, len(values))


def _numbers(features: pl.DataFrame) -> dict[str, pl.Series]:
    return {column.name: present(column) for column in features if column.dtype.is_numeric()}


def _spans_magnitudes(values: pl.Series) -> bool:
    """Return whether it is an amount that is widely spread.

    Its skewness then follows each job's mix of rows, and one job's should not deny it the logarithm for good.
    """
    amounts = values.filter(values > 0).to_numpy()
    if len(amounts) < MIN_EVIDENCE or (values < 0).any():
        return False
    low, high = np.quantile(amounts, [0.05, 0.95])
    return bool(high / _WIDE_RATIO >= low)


def _is_rare_amount(values: pl.Series) -> bool:
    """Return whether it is 0 but for one amount in a few rows.

    Two values lie alike on either scale, but the further amounts of later jobs will need the logarithm.
    """
    amounts = values.filter(values != 0)
    return len(amounts) < _RARE_SHARE * len(values) and amounts.n_unique() == 1 and bool(amounts[0] > 1)
