"""Runs jobs for a benchmark, one for each line of JSON on standard input.

It uses only what every release offers, so that any checkout's interpreter can run this file.
"""

import json
import sys
import time
from functools import lru_cache
from pathlib import Path

from shark_engine import SHARK
from shark_engine.job.pipeline import cluster
from shark_engine.spec import Spec
from shark_engine.tables import Table, read_table


@lru_cache(maxsize=1)
def table_at(path: str, label: str | None) -> Table:
    return read_table(Path(path), keep_text=[label] if label else [])


if __name__ == "__main__":
    for line in sys.stdin:
        fields = json.loads(line)
        table = table_at(fields.pop("path"), fields.get("label_column"))
        fit_too = fields.pop("fit_too", False)
        with_anomalies, began = fields.pop("anomalies", False), time.process_time()
        outcome = cluster(table, Spec(**fields))
        result, seconds = outcome.result, time.process_time() - began
        found = {"k": result.k, "ami": result.metrics.ami, "ari": result.metrics.ari, "seconds": seconds}
        found["warnings"] = [notice.code for notice in result.warnings]
        found["anomalies"] = outcome.labels["anomaly"].to_list() if with_anomalies else None
        if fit_too:
            values, began = table.frame.to_numpy(order="c"), time.process_time()
            SHARK(fields["k"], random_state=fields["seed"]).fit(values)
            found["fit_seconds"] = time.process_time() - began
        print(json.dumps(found), flush=True)
