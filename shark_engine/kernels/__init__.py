"""All Numba code. Importing a module compiles its kernels, or loads them from Numba's cache.

The letters are the paper's: n rows, m columns and k clusters, with i for a row and v for a column.
An index is often cast to `np.uint64`, which spares Numba its test for a negative index.
"""
