"""ClickHouse."""

import re
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

from shark_engine.exports.languages.sql.dialects.base import Sql
from shark_engine.exports.languages.syntax import joined

#: What ClickHouse takes for an IPv6 address, though it is none.
_TOO_MANY_COLONS = ":::|^[^:]+(:[^:]*){7}:[^:]"


class ClickHouse(Sql):
    engine = "ClickHouse"
    has_null_lists = False
    end = "$"
    any_item = "arrayExists({item} -> coalesce({test}, 0), {cells})"
    median = "quantileExactInclusiveOrNull(0.5)(toFloat64({cell}))"
    gap = (
        "arrayReduce('quantileExactInclusiveOrNull(0.5)', arrayMap(step -> round(step * 1e6) / 1e6,"
        " arrayPopFront(arrayDifference(arraySort(groupArray({cell}))))))"
    )

    def name(self, column: str) -> str:
        return _quoted(column, "`")

    def text(self, value: str) -> str:
        return _quoted(value, "'")

    def are_confusable(self, name: str, other: str) -> bool:
        return False

    def as_text(self, cell: str) -> str:
        return f"toString({cell})"

    def as_float(self, cell: str) -> str:
        return f"toFloat64OrNull({cell})"

    def steps(self, seconds: str, length: int) -> str:
        return f"toInt64(floor({seconds} / {length}))"

    def listed(self, cell: str, literals: Sequence[str]) -> str:
        # IN compares the bits of floats, in which zero has two forms.
        has_zero = len(literals) > 1 and "0" in literals
        return super().listed(cell, [*literals, "-0.0"] if has_zero else literals)

    def like(self, cell: str, parts: Sequence[str]) -> str:
        pattern = "%".join(re.sub(r"[%_\\]", r"\\\g<0>", part) for part in parts)
        return f"{cell} LIKE {self.text(pattern)}"

    def extract(self, cell: str, regex: str, column: str) -> str:
        return f"nullIf(extract({cell}, {self.text(regex)}), '')"

    def seconds(self, cell: str, *, is_typed: bool) -> str:
        time = (
            f"toDateTime64({cell}, 6, 'UTC')"
            if is_typed
            else f"parseDateTime64BestEffortOrNull(toString({cell}), 6, 'UTC')"
        )
        return f"(toUnixTimestamp64Micro({time}) / 1e6)"

    def in_ipv4(self, cell: str, networks: Sequence[IPv4Network]) -> str:
        # isIPAddressInRange would raise on text that is no address.
        text = self.as_text(cell)
        ranges = [
            f"toIPv4OrNull({text}) BETWEEN toIPv4('{net[0]}') AND toIPv4('{net[-1]}')" for net in networks
        ]
        return f"coalesce(toString(toIPv4OrNull({text})) = {text} AND {joined('OR', ranges)}, 0)"

    def in_ipv6(self, cell: str, networks: Sequence[IPv6Network]) -> str:
        text = self.as_text(cell)
        ranges = [
            f"toIPv6OrNull({text}) BETWEEN toIPv6('{net[0]}') AND toIPv6('{net[-1]}')" for net in networks
        ]
        is_address = f"{text} LIKE '%:%' AND NOT match({text}, '{_TOO_MANY_COLONS}')"
        return f"coalesce({is_address} AND {joined('OR', ranges)}, 0)"


def _quoted(text: str, mark: str) -> str:
    escaped = text.replace("\\", "\\\\").replace(mark, f"\\{mark}")
    return mark + re.sub(r"[\0-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", escaped) + mark
