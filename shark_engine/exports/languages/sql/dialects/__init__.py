"""How each engine spells what the others spell differently."""

from shark_engine.exports.languages.sql.dialects.base import Sql
from shark_engine.exports.languages.sql.dialects.clickhouse import ClickHouse
from shark_engine.exports.languages.sql.dialects.mysql import MySql
from shark_engine.exports.languages.sql.dialects.spark import Spark
from shark_engine.exports.languages.sql.dialects.standard import Standard
from shark_engine.exports.languages.writing import Dialect

DIALECTS: dict[Dialect, Sql] = {
    "standard": Standard(),
    "mysql": MySql(),
    "clickhouse": ClickHouse(),
    "spark": Spark(),
}
