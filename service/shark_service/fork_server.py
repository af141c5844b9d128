"""What the fork server imports before it forks any request worker. No other process may import this.

With the whole service loaded, a new worker takes milliseconds to start and shares that memory. Nothing here
may compute with Polars, whose pool of threads a fork would lose.
"""

import gc
import os
from importlib import import_module

# Each library reads its variables once, as it is loaded.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Two threads, as each takes memory; or one, if the operator allows no more.
    "POLARS_MAX_THREADS": "1" if os.environ.get("POLARS_MAX_THREADS") == "1" else "2",
    # Polars and Arrow would keep what they have freed, and it would count against the limit.
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:100,muzzy_decay_ms:0",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}

os.setsid()  # Ctrl-C goes to the API alone, which lets its requests finish
os.environ.update(_ENVIRONMENT)
gc.disable()
import_module("shark_service.app")
# multiprocessing runs the API's main script again in each worker, and the script `shark` imports this.
import_module("shark_cli.main")
gc.freeze()  # a collection in a worker would write to these objects, and so copy their pages
gc.enable()
