"""Spark, in local mode on loopback. What decides a query's meaning, such as ANSI mode, has its default."""

import os
import tempfile
import uuid
from contextlib import contextmanager
from unittest import mock

import polars.selectors as cs

from tests import servers
from tests.engines.sql import SqlEngine, quoted, require_module

SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # spares CPU in a short run
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.session.timeZone": "UTC",
}


@contextmanager
def spark_session(folder):
    """A session whose JVM is gone when the block ends."""
    require_module("pyspark")
    servers.program("java", "default-jre-headless")
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    folders = {"spark.sql.warehouse.dir": f"{folder}/warehouse", "spark.local.dir": folder}
    with mock.patch.dict(os.environ, SPARK_LOCAL_IP="127.0.0.1"):
        session = SparkSession.builder.config(map=SETTINGS | folders).getOrCreate()
    gateway = SparkContext._gateway
    try:
        yield session
    finally:
        # PySpark would keep the JVM and its sockets until Python exits.
        session.stop()
        gateway.shutdown()
        gateway.proc.communicate(timeout=60)  # the JVM ends when its input does
        SparkContext._gateway = None
        SparkContext._jvm = None


@contextmanager
def spark_engine():
    with tempfile.TemporaryDirectory() as folder, spark_session(folder) as session:

        def query(sql):
            # Without arguments, PySpark leaves braces alone. Spark itself replaces ${name}, even in quotes.
            return [tuple(row) for row in session.sql(sql).collect()]

        def load(table, frame):
            path = f"{folder}/{uuid.uuid4().hex}.parquet"
            times = cs.datetime().dt.cast_time_unit("us")  # Spark cannot read nanoseconds
            frame.with_columns(times).write_parquet(path)
            session.read.parquet(path).createOrReplaceTempView(quoted(table, "`"))

        yield SqlEngine("spark", "spark", load, query)
