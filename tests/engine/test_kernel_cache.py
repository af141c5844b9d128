import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shark_engine.kernels

KERNEL = """
from outside import STEP
from shark_engine.kernels import arrays
from shark_engine.kernels.simd import kernel

@kernel("i8()")
def total():
    return arrays.BLOCK + STEP

print(total(), "loaded" if total.stats.cache_hits else "compiled")
"""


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
