"""The long chaos run: python -m benchmarks.chaos [embedded] [celery]. Fails if any job came to harm."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.chaos.trial import HARMS, trial


def main(runners: list[str]) -> int:
    harmed = False
    for runner in runners:
        with TemporaryDirectory() as folder:
            counts = trial(runner, Path(folder), jobs=1000, faults=25)
        print(runner, json.dumps(counts), flush=True)
        harmed |= any(counts[harm] for harm in HARMS)
    return harmed


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= {"embedded", "celery"}:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1:] or ["embedded", "celery"]))
