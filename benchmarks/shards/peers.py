"""What a user of Dask-ML or Spark would do with a folder of Parquet files: read, scale, KMeans, write labels.

It needs nothing of SHARK's, and runs in an environment of its own. Spark also needs Java 17 or 21.

    python -m venv peers
    peers/bin/pip install dask-ml 'dask[dataframe,distributed]' pyspark psutil
    apt-get install openjdk-17-jre-headless
    peers/bin/python benchmarks/shards/peers.py FOLDER K CORES dask|spark [--labels OUT]

Every column but `label` is a feature. The scaled rows are kept in memory, as both libraries advise, and
KMeans has its defaults and a seed. The time is from first read to last label, without the cluster's or the
JVM's start. The labels go to Parquet files in OUT, as `cluster` beside `label`. It prints one line of JSON.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

#: Reads the first folder, finds that many clusters, writes to the second, and returns its number of passes.
Run = Callable[[Path, int, Path], int]


@contextmanager
def dask_ml(cores: int) -> Iterator[Run]:
    import dask.dataframe as dd
    from dask.distributed import Client
    from dask_ml.cluster import KMeans
    from dask_ml.preprocessing import MinMaxScaler

    def run(folder: Path, k: int, out: Path) -> int:
        frame = dd.read_parquet(folder)
        rows = frame.drop(columns="label").to_dask_array(lengths=True)
        scaled = MinMaxScaler().fit_transform(rows).persist()  # the lazy labels need this name to last
        model = KMeans(k, random_state=0).fit(scaled)
        labels = frame[["label"]].compute().assign(cluster=model.labels_.compute())
        out.mkdir()
        labels.to_parquet(out / "labels.parquet", index=False)
        return int(model.n_iter_)

    # Threads in one process share the rows, and NumPy's work does not hold the GIL.
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with Client(processes=False, n_workers=1, threads_per_worker=cores, **local):
        yield run


@contextmanager
def spark(cores: int) -> Iterator[Run]:
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import MinMaxScaler, VectorAssembler
    from pyspark.sql import SparkSession

    def run(folder: Path, k: int, out: Path) -> int:
        frame = session.read.parquet(str(folder))
        features = [name for name in frame.columns if name != "label"]
        rows = VectorAssembler(inputCols=features, outputCol="raw").transform(frame)
        scaler = MinMaxScaler(inputCol="raw", outputCol="features").fit(rows)
        scaled = scaler.transform(rows).select("label", "features").cache()
        model = KMeans(k=k, seed=0, predictionCol="cluster").fit(scaled)
        model.transform(scaled).select("label", "cluster").write.parquet(str(out), mode="overwrite")
        return int(model.summary.numIter)

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": f"{psutil.virtual_memory().total * 2 // 3 // 2**20}m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate() as session:
        yield run


PEERS = {"dask": dask_ml, "spark": spark}


def cpu_seconds() -> float:
    """Return the CPU time of this process and of those below it, such as the JVM."""
    this_process = psutil.Process()
    seconds = 0.0
    for process in (this_process, *this_process.children(recursive=True)):
        times = process.cpu_times()
        seconds += times.user + times.system + times.children_user + times.children_system
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("k", type=int)
    parser.add_argument("cores", type=int)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--labels", type=Path, help="A new folder in which to keep them.")
    options = parser.parse_args()
    if options.labels and options.labels.exists():
        parser.error(f"{options.labels} exists already")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # each task has one core
    with TemporaryDirectory() as scratch, PEERS[options.peer](options.cores) as run:
        began = time.perf_counter()
        cpu_before = cpu_seconds()
        passes = run(options.folder, options.k, options.labels or Path(scratch, "labels"))
        times = {"seconds": time.perf_counter() - began, "cpu_seconds": cpu_seconds() - cpu_before}
    print(json.dumps({"peer": options.peer, "cores": options.cores, "passes": passes, **times}))


if __name__ == "__main__":
    main()
