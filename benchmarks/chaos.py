"""The long chaos run: python -m benchmarks.chaos [embedded] [celery]. Fails if any job came to harm."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.chaos.trial import HARMS, trial

RUNNERS = ["embedded", "celery"]


def main(runners: list[str]) -> None:
    if not set(runners) <= set(RUNNERS):
        sys.exit(__doc__)
    status = 0
    for runner in runners:
        with TemporaryDirectory() as folder:
            counts = trial(runner, Path(folder), jobs=1000, faults=25)
        print(runner, json.dumps(counts), flush=True)
        if any(counts[harm] for harm in HARMS):
            status = 1
    sys.exit(status)


if __name__ == "__main__":
    main(sys.argv[1:] or RUNNERS)
