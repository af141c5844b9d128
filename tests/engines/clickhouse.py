"""ClickHouse, as its makers' library chdb. A list cannot be null there, and becomes an empty one."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.engines.sql import SqlEngine, quoted, require_module


@contextmanager
def clickhouse_engine():
    require_module("chdb")
    import pyarrow as pa
    from chdb.session import Session

    with tempfile.TemporaryDirectory() as folder, closing(Session(f"{folder}/data")) as session:

        def query(sql):
            answer = session.query(sql, "ArrowStream").bytes()
            if not answer:
                return []
            columns = pa.ipc.open_stream(answer).read_all().columns
            return list(zip(*(column.to_pylist() for column in columns), strict=True))

        def load(table, frame):
            path = Path(folder, "table.parquet")
            frame.write_parquet(path)
            target = quoted(table.replace("\\", "\\\\"))
            source = f"SELECT * FROM file('{path}', Parquet)"
            query(f"CREATE OR REPLACE TABLE {target} ENGINE = MergeTree ORDER BY tuple() AS {source}")

        query("SET session_timezone = 'UTC'")
        query("SET schema_inference_use_cache_for_file = 0")  # every table passes through the same file
        query("CREATE DATABASE tests ENGINE = Atomic")
        query("USE tests")
        yield SqlEngine("clickhouse", "clickhouse", load, query)
