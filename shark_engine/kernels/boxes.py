"""Counts the rows within boxes, which are branches of rules that only bound numbers."""

import numpy as np

from shark_engine.kernels.arrays import F64, I32, I64
from shark_engine.kernels.simd import kernel

#: The rows that are tested together, so that they stay in the nearest caches from one bound to the next.
_BATCH = 256
#: What follows a bound: another of its box, the next box of its rule, or the next rule.
SAME_BOX = 0
END_OF_BOX = 1
END_OF_RULE = 2


@kernel("void(f8[:,::1], i4[::1], i8[:,::1], f8[::1], i8[:,::1])")
def count_within(values: F64, labels: I32, bounds: I64, limits: F64, totals: I64) -> None:
    """Add to totals[label] the rows that its rule finds and that have the label, and all that it finds.

    `values` is (columns, rows). Each bound has a row of `bounds`: its rule's label, its column, whether its
    limit is a lower one, and what follows it. A lower limit is met by an equal value, and none by NaN.
    """
    in_box = np.ones(_BATCH, np.int64)
    in_rule = np.zeros(_BATCH, np.int64)
    for first in range(0, len(labels), _BATCH):
        count = min(_BATCH, len(labels) - first)
        batch_labels = labels[first : first + count]
        for bound in range(len(limits)):
            cells = values[bounds[bound, 1], first : first + count]
            limit = limits[bound]
            if bounds[bound, 2]:
                for i in range(count):
                    in_box[i] &= cells[i] >= limit
            else:
                for i in range(count):
                    in_box[i] &= cells[i] < limit
            if bounds[bound, 3] != SAME_BOX:
                for i in range(count):
                    in_rule[i] |= in_box[i]
                    in_box[i] = 1
            if bounds[bound, 3] == END_OF_RULE:
                label = bounds[bound, 0]
                hits = 0
                found = 0
                for i in range(count):
                    hits += in_rule[i] & (batch_labels[i] == label)
                    found += in_rule[i]
                    in_rule[i] = 0
                totals[label, 0] += hits
                totals[label, 1] += found
