"""Loading all the kernels at once. Those that the cache lacks are compiled on several cores.

This process and its helpers take modules from one queue: a pipe with a byte for each module's number.
"""

import gc
import os
import pkgutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

from shark_engine.kernels.cache import Kernel

_FOLDER = Path(__file__).parent
#: The longest come first, so that no process begins a long one when the others are nearly done.
_MODULES = sorted(
    (module.name for module in pkgutil.iter_modules([str(_FOLDER)])),
    key=lambda name: -(_FOLDER / f"{name}.py").stat().st_size,
)
#: Each takes about 300 MB, and more would only wait for the slowest module.
_MOST_PROCESSES = 4


def load_all() -> None:
    """Load every kernel, so that no call of one waits for that."""
    by_module = [_kernels_of(name) for name in _MODULES]
    missing = [
        number for number, kernels in enumerate(by_module) if not all(each.is_cached() for each in kernels)
    ]
    if missing:
        _compile_together(missing)
    for kernels in by_module:
        for kernel in kernels:
            kernel.load()  # which also compiles what a failed helper has left


def _kernels_of(name: str) -> list[Kernel]:
    module = import_module(f"{__package__}.{name}")
    kernels = [value for value in vars(module).values() if isinstance(value, Kernel)]
    return [kernel for kernel in kernels if kernel.__module__ == module.__name__]


def _compile_together(numbers: list[int]) -> None:
    from joblib import cpu_count  # slow to import

    queue, writer = os.pipe()
    os.write(writer, bytes(numbers))
    os.close(writer)
    command = [sys.executable, "-P", "-m", __name__, str(queue)]
    with ExitStack() as stack:
        stack.callback(os.close, queue)
        helpers = [
            # Its input is never written, and it ends when that is closed. Ctrl-C comes to us alone.
            stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[queue], start_new_session=True)
            )
            for _ in range(min(cpu_count(), len(numbers), _MOST_PROCESSES) - 1)
        ]
        _compile_from(queue)
        for helper in helpers:
            helper.wait()


def _compile_from(queue: int) -> None:
    for number in iter(lambda: os.read(queue, 1), b""):
        for kernel in _kernels_of(_MODULES[ord(number)]):
            kernel.load()
            gc.collect(0)  # workers and helpers pause the collector, and compiling leaves much garbage


def _end_with_input() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_input, daemon=True).start()
    gc.disable()
    _compile_from(int(sys.argv[1]))
    os._exit(0)  # spares the parent the wait for an orderly end, which takes most of a second
