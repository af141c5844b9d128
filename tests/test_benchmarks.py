"""The benchmarks take too long to run here, but a rename must not break their imports unseen."""

import importlib
import pkgutil

import pytest

import benchmarks

#: The packages that only `scripts/install bench` installs.
PEERS = {"drain3", "faiss", "sklearnex"}
MODULES = [module.name for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]


@pytest.mark.parametrize("name", MODULES)
def test_a_benchmark_can_be_imported(name):
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name not in PEERS:
            raise
        pytest.skip(f"needs {error.name}: run scripts/install bench")
