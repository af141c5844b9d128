"""The process that makes series expire. That needs the kernels, which the API's own must not load."""

import sys
from contextlib import closing

from shark_store import logs
from shark_store.series_expiry import expire_all
from shark_store.settings import Settings
from shark_store.store import Store
from shark_worker.environment import volunteer_for_oom_kill


def main(cutoff: float) -> None:
    settings = Settings()
    logs.configure(settings)
    volunteer_for_oom_kill()
    with closing(Store(settings, connections=1)) as store:
        expire_all(store, cutoff)


if __name__ == "__main__":
    main(float(sys.argv[1]))
