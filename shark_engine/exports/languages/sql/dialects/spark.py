"""Spark SQL, with or without its ANSI mode."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

from shark_engine.exports.languages.sql.dialects import addresses
from shark_engine.exports.languages.sql.dialects.base import IPV4, Sql
from shark_engine.exports.languages.syntax import joined
from shark_engine.messages import in_sql


class Spark(Sql):
    engine = "Spark"
    text_type = "STRING"
    any_item = "exists({cells}, {item} -> {test})"
    median = "percentile({cell}, 0.5)"

    def name(self, column: str) -> str:
        if "${" in column:
            raise in_sql.sql_name_substituted(column=column)
        return "`" + column.replace("`", "``") + "`"

    def text(self, value: str) -> str:
        escaped = value.replace("\\", "\\\\").replace("'", "\\'")
        # Spark substitutes ${name} before it parses.
        return "'" + re.sub(r"[\0-\x1f]|\$(?=\{)", lambda found: f"\\u{ord(found[0]):04x}", escaped) + "'"

    def extract(self, cell: str, regex: str, column: str) -> str:
        return f"nullif(regexp_extract({cell}, {self.text(regex)}, 1), '')"

    def seconds(self, cell: str, *, is_typed: bool) -> str:
        return f"(unix_micros(try_cast({cell} AS TIMESTAMP)) / 1e6)"

    def in_ipv4(self, cell: str, networks: Sequence[IPv4Network]) -> str:
        octets = [f"try_cast(split_part({cell}, '.', {position}) AS INT)" for position in (1, 2, 3, 4)]
        tests = [addresses.has_ipv4_prefix(cell, octets, network) for network in networks]
        return f"({self.is_all(cell, IPV4)} AND {joined('OR', tests)})"

    def in_ipv6(self, cell: str, networks: Sequence[IPv6Network]) -> str:
        text = f"regexp_replace(lower({cell}), {self.text(f':{IPV4}{self.end}')}, ':0:0')"
        groups = addresses.with_all_groups("address")
        is_address = self.is_all("spelt", "([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}")
        padded = "array_join(transform(split(spelt, ':'), part -> lpad(part, 4, '0')), '')"
        digits = _let("spelt", _let("address", text, groups), f"CASE WHEN {is_address} THEN {padded} END")
        dotted = f"substring_index({cell}, ':', -1)"
        digits_name = "digits_" if "`digits`" in cell.lower() else "digits"  # it must not hide the column
        test = addresses.has_ipv6_prefix(digits_name, dotted, networks, self)
        return f"coalesce({_let(digits_name, digits, test)}, false)"


def _let(name: str, value: str, body: str) -> str:
    """Return the body, in which the name stands for the value."""
    return f"transform(array({value}), {name} -> {body})[0]"
