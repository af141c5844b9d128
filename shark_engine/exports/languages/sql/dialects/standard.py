"""SQL that runs unchanged in SQLite and PostgreSQL. They share no regular expression, time or address."""

from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

from shark_engine.exports import tree
from shark_engine.exports.languages.sql.dialects import addresses, parsing
from shark_engine.exports.languages.sql.dialects.base import FALSE, Sql
from shark_engine.exports.languages.sql.dialects.letter_case import like_in_case
from shark_engine.exports.languages.syntax import joined
from shark_engine.messages import in_sql

_NAME_BYTES = 63  # PostgreSQL ignores the rest


class Standard(Sql):
    engine = "SQLite or PostgreSQL"
    text_type = "TEXT"
    has_nul = False
    has_regex = False
    # Only SQLite has such booleans. What `coalesce` returns is not converted before it is compared.
    is_digit = "(CAST({cell} AS TEXT) = '{digit}' AND coalesce({cell}, NULL) <> '{digit}')"

    def name(self, column: str) -> str:
        return '"' + column.replace('"', '""') + '"'

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def are_confusable(self, name: str, other: str) -> bool:
        one = name.encode()
        another = other.encode()
        return one.lower() == another.lower() or one[:_NAME_BYTES] == another[:_NAME_BYTES]

    def in_byte_order(self, cell: str) -> str:
        # SQLite sorts by bytes and knows no COLLATE "C". PostgreSQL's type `name` has that collation.
        return f"{self.as_text(cell)} || substr(CAST('' AS name), 1, 0)"

    def like(self, cell: str, parts: Sequence[str]) -> str:
        return like_in_case(cell, parts, super().like, self.text)

    def with_zeros(self, cell: str, wholes: Sequence[str]) -> str:
        # "443.00" without its last zeros is "443.", and it does end in a zero.
        stems = self.among(f"rtrim({cell}, '0')", [f"{whole}." for whole in wholes])
        return f"({stems} AND {cell} LIKE '%0')"

    def extract(self, cell: str, regex: str, column: str) -> str:
        raise in_sql.sql_without_regex(column=column, engine=self.engine)

    def amount(self, cell: str, amount: tree.Amount) -> str:
        text = self.cleaned(cell, amount)
        if not amount.suffixes:
            # SQLite's text of a float has only 15 digits, so the cell itself is converted if it can be.
            number = parsing.number("t", "t" if amount.replacements else "raw")
            return parsing.let(number, {"t": text} if amount.replacements else {"t": text, "raw": cell})
        letters = self.text("".join(sorted({each for suffix, _ in amount.suffixes for each in suffix})))
        factor = f"CASE substr(whole, length(t) + 1) WHEN '' THEN 1 {self.factors(amount)} END"
        return parsing.let(
            f"{parsing.number('t', 't')} * {factor}", {"whole": text, "t": f"rtrim({text}, {letters})"}
        )

    def seconds(self, cell: str, *, is_typed: bool) -> str:
        return parsing.iso_seconds(self.as_text(cell))

    def in_ipv4(self, cell: str, networks: Sequence[IPv4Network]) -> str:
        octets = parsing.octets(cell)
        known = min(addresses.ipv4_start(network).count(".") for network in networks)
        tests = [joined("OR", [addresses.has_ipv4_prefix(cell, octets, network) for network in networks])]
        tests += [f"{octet} < 256" for octet in octets[known:] if len(networks) > 1 or octet not in tests[0]]
        return f"CASE WHEN {parsing.is_dotted(cell)} THEN {' AND '.join(tests)} ELSE {FALSE} END"

    def in_ipv6(self, cell: str, networks: Sequence[IPv6Network]) -> str:
        head = f"rtrim({cell}, '0123456789.')"
        last = f"substr({cell}, length({head}) + 1)"
        is_dotted = self.in_ipv4("tail", [IPv4Network("0.0.0.0/0")])
        address = f"lower(CASE WHEN head LIKE '%:' AND {is_dotted} THEN head || '0:0' ELSE head || tail END)"
        ends = f"(SELECT {head} AS head, {last} AS tail) AS ends"
        plain = f"(SELECT {address} AS address, tail FROM {ends}) AS plain"
        groups = f"SELECT {addresses.with_all_groups('address')} AS spelt, tail FROM {plain}"
        test = addresses.has_ipv6_prefix("digits", "tail", networks, self)
        return f"({cell} LIKE '%:%' AND {parsing.any_ipv6(groups, test)})"
