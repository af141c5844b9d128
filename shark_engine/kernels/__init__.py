"""All Numba code. Importing a module compiles its kernels, or loads them from Numba's cache."""
