"""All Numba code. A kernel is loaded from Numba's cache, or compiled into it, when it is first called.

The letters are the paper's: n rows, m columns and k clusters, with i for a row and v for a column.
An index is often cast to `np.uint64`, which spares Numba its test for a negative index.

Plain loops compile fastest. Numba compiles each NumPy function anew for each type, which takes from 0.1 s for
`zeros` to 1 s for `median`, and assigning an array to a slice takes it 2 s.
"""
