import numpy as np
import pytest

from shark_engine.kernels.ordering import count_up_to, median, sort


@pytest.mark.parametrize("span", [1, 2, 5, 300, 2**20, 2**61])
def test_sorting_searching_and_medians_are_those_of_numpy(span):
    rng = np.random.default_rng(span)
    for length in [*range(1, 130), 5000, 5001]:
        values = rng.integers(span, size=length) - span // 2
        expected = np.sort(values)
        middle = (int(expected[(length - 1) // 2]) + int(expected[length // 2])) / 2
        assert median(values) == median(expected) == median(expected[::-1].copy()) == middle
        for limit in (values[0], values[0] - 1):
            assert count_up_to(expected, limit) == np.searchsorted(expected, limit, side="right")
        sort(values)
        assert np.array_equal(values, expected)
