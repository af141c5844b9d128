"""The encoded rows, as the kernels read them."""

from shark_engine.matrix.blocks import empty_blocks, probe_rows, to_blocks, to_rows
from shark_engine.matrix.matrix import Matrix, from_blocks, from_values

__all__ = ["Matrix", "empty_blocks", "from_blocks", "from_values", "probe_rows", "to_blocks", "to_rows"]
