"""Reproduces the experiments of the SHARK paper: `python -m benchmarks.paper --help`."""
