"""Names for the array types that the engine passes around."""

import numpy as np
from numpy.typing import NDArray

F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
Floats = F32 | F64
Flags = NDArray[np.bool_]

#: Rows are stored in float32 blocks of this many, as (blocks, columns, BLOCK), so that one
#: vector register holds the same column of many rows.
BLOCK = 32

#: A cluster whose size is below this is empty. Sizes are running sums of weights, so may not return to 0.
EMPTY_SIZE = 1e-6
