import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from joblib import cpu_count

import shark_engine.kernels
from shark_engine.kernels.simd import kernel

KERNEL = """
from outside import STEP
from shark_engine.kernels import arrays
from shark_engine.kernels.simd import kernel

@kernel("i8()")
def total():
    return arrays.BLOCK + STEP

print(total(), "loaded" if total.stats.cache_hits else "compiled")
"""
SMALL_KERNEL = """
from shark_engine.kernels.simd import kernel

@kernel("i8(i8)", "f8(f8)")
def double(value):
    return 2 * value
"""
LOAD_ALL = """
import os
from shark_engine.kernels import first, second, third
from shark_engine.kernels.loading import load_all

kernels = [first.double, second.double, third.double]
print(sum(kernel.is_cached() for kernel in kernels))
load_all()
print(sum(kernel.is_cached() and len(kernel.signatures) == 2 for kernel in kernels))
print(int(os.times().children_user > 0.2))
"""


def test_a_kernel_loads_at_its_first_call_and_takes_only_its_signatures():
    @kernel("f8(f8)")
    def double(value):
        return 2 * value

    assert not double.signatures
    assert repr(double(3)) == "6.0"
    with pytest.raises(TypeError, match="No matching definition"):
        double("3")


@pytest.mark.slow
def test_helpers_compile_only_what_the_cache_lacks(tmp_path):
    kernels = tmp_path / "shark_engine" / "kernels"
    kernels.mkdir(parents=True)
    (kernels.parent / "__init__.py").touch()
    for name in ("__init__", "cache", "loading", "simd"):
        shutil.copy(Path(shark_engine.kernels.__file__).with_name(f"{name}.py"), kernels)
    for name in ("first", "second", "third"):
        (kernels / f"{name}.py").write_text(SMALL_KERNEL)

    def start():
        variables = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        run = subprocess.run([sys.executable, "-P", "-c", LOAD_ALL], env=variables, capture_output=True)
        assert run.stderr == b""
        return [int(number) for number in run.stdout.split()]

    assert start() == [0, 3, cpu_count() > 1]
    assert start() == [3, 3, False]


@pytest.mark.slow
def test_a_kernel_is_compiled_again_only_when_what_it_uses_changes(tmp_path):
    kernels = tmp_path / "shark_engine" / "kernels"
    shutil.copytree(Path(shark_engine.kernels.__file__).parent, kernels, ignore=lambda *_: ["__pycache__"])
    (kernels.parent / "__init__.py").touch()
    (kernels / "total.py").write_text(KERNEL)

    def install(block, step):
        (kernels / "arrays.py").write_text(f"BLOCK = {block}")
        (tmp_path / "outside.py").write_text(f"STEP = {step}")
        command = [sys.executable, "-m", "shark_engine.kernels.total"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    assert install(32, 1) == "33 compiled"
    assert install(32, 1) == "33 loaded"
    assert install(128, 1) == "129 compiled"
    assert install(128, 10) == "138 compiled"
