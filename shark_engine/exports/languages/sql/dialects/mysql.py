"""MariaDB and MySQL 8, in any collation, and with or without ANSI_QUOTES and NO_BACKSLASH_ESCAPES."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

from shark_engine.exports.languages.sql.dialects.base import Sql
from shark_engine.exports.languages.syntax import joined
from shark_engine.messages import in_sql

_LONGEST_NAME = 64
_LAST_OF_THREE_BYTES = "\uffff"
#: What a backslash means depends on the SQL mode, and the command-line client drops the other two.
_UNSAFE = re.compile(r"([\\\0\r]+)")
#: What stands before a regular expression's capturing group, that group, and the rest.
_AROUND_GROUP = re.compile(
    r"(?:(\^)|\(\?:([^()]*)\))?\(((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*)\)(.*)"
)


class MySql(Sql):
    engine = "MySQL"
    text_type = "CHAR"
    end = "$(?![[:space:]])"
    is_digit = "(charset({cell}) = 'binary' AND CAST({cell} AS BINARY) = '{digit}')"

    def name(self, column: str) -> str:
        if len(column) > _LONGEST_NAME or column[-1] in " \t\n\r\v\f" or max(column) > _LAST_OF_THREE_BYTES:
            raise in_sql.sql_name_beyond_mysql(column=column, limit=_LONGEST_NAME)
        return "`" + column.replace("`", "``") + "`"

    def text(self, value: str) -> str:
        pieces = [
            f"X'{piece.encode().hex()}'" if _UNSAFE.match(piece) else "'" + piece.replace("'", "''") + "'"
            for piece in _UNSAFE.split(value)
        ]
        return pieces[0] if len(pieces) == 1 else f"CONVERT(concat({', '.join(pieces)}) USING utf8mb4)"

    def exact(self, cell: str) -> str:
        return f"CAST({cell} AS BINARY)"

    def in_byte_order(self, cell: str) -> str:
        return self.exact(cell)

    def steps(self, seconds: str, length: int) -> str:
        # Without the exponent the quotient is a decimal, which is rounded to four places.
        return f"CAST(floor({seconds} / {length}e0) AS SIGNED)"

    def among(self, cell: str, texts: Sequence[str], *, may_be_typed: bool = False) -> str:
        return super().among(self._bytes(cell, texts), texts)

    def like(self, cell: str, parts: Sequence[str]) -> str:
        return super().like(self._bytes(cell, parts), parts)

    def _bytes(self, cell: str, texts: Sequence[str]) -> str:
        """Return the cell's bytes, to be compared with these texts. Its column may be in Latin-1."""
        return self.exact(cell if all(map(str.isascii, texts)) else f"CONVERT({cell} USING utf8mb4)")

    def extract(self, cell: str, regex: str, column: str) -> str:
        # MariaDB and MySQL name a group differently, so the match itself is narrowed to the group.
        found = _AROUND_GROUP.fullmatch(regex)
        if found is None:
            raise in_sql.sql_without_regex(column=column, engine=self.engine)
        start, before, group, after = found.groups()
        behind = f"(?<={before})" if before else start or ""
        return f"nullif(regexp_substr({cell}, {self.text(f'(?-i){behind}(?:{group})(?={after})')}), '')"

    def seconds(self, cell: str, *, is_typed: bool) -> str:
        local = cell if is_typed else f"regexp_substr({cell}, '^[0-9-]{{10}}([T ][0-9:.]+)?')"
        seconds = f"timestampdiff(MICROSECOND, '1970-01-01', {local}) / 1e6"
        if is_typed:
            return f"({seconds})"
        zone = f"replace(regexp_substr(substr({cell}, 20), '[-+].*'), ':', '')"
        return f"({seconds} - time_to_sec(CAST(concat_ws('', {zone}, '00') AS SIGNED)))"

    def in_ipv4(self, cell: str, networks: Sequence[IPv4Network]) -> str:
        ranges = [
            f"inet_aton({cell}) BETWEEN inet_aton('{net[0]}') AND inet_aton('{net[-1]}')" for net in networks
        ]
        is_address = f"is_ipv4({cell}) AND {cell} NOT REGEXP '(^|[.])0[0-9]'"
        return f"({is_address} AND {joined('OR', ranges)})"

    def in_ipv6(self, cell: str, networks: Sequence[IPv6Network]) -> str:
        ranges = [
            f"inet6_aton({cell}) BETWEEN inet6_aton('{net[0]}') AND inet6_aton('{net[-1]}')"
            for net in networks
        ]
        return f"(is_ipv6({cell}) AND {joined('OR', ranges)})"
