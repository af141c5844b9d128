"""One reason to report some rows, before it is known which finding it belongs to."""

from dataclasses import dataclass, field

import numpy as np

from shark_engine.kernels.arrays import I64
from shark_engine.result import EvidenceKind
from shark_engine.series.counting.items import Items
from shark_engine.spec import Condition


@dataclass(frozen=True, eq=False)
class Clue:
    kind: EvidenceKind
    strength: float
    rows: I64  # among those in memory, which in a large job are a sample
    count: int  # of all the job's rows
    items: Items | None = None  # None if it was found by distance
    keys: I64 = field(default_factory=lambda: np.empty(0, np.int64))
    usual: float = 0
    least_rows: int = 1  # with which it occurs again
    is_change: bool = False  # in what the actor of an earlier finding does
    where: Condition = field(default_factory=list)  # of a distant group, if one describes it
