"""What a dialect must offer, with the spellings that most engines with regular expressions share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network

from shark_engine.exports import tree
from shark_engine.exports.languages.syntax import joined

#: SQLite would take TRUE and FALSE for columns of those names.
TRUE = "1 = 1"
FALSE = "1 = 0"
#: As `tree.NUMBER`, but below 1e300. An id such as 12e456 is not infinity: it is no number.
_NUMBER = "[-+]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE]-[0-9]+|[eE][+]?[0-2]?[0-9]{1,2})?"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
IPV4 = f"(?:{_OCTET}[.]){{3}}{_OCTET}"


def to_microseconds(seconds: str) -> str:
    """Return seconds rounded to six decimals, which PostgreSQL's `round` cannot do to a float."""
    return f"round(({seconds}) * 1e6) / 1e6"


class Sql(ABC):
    """A `cell` is any SQL value. What a method returns needs no parentheses beside AND, OR or a sign."""

    engine: str  # as a refusal names it
    text_type: str
    has_nul = True
    has_regex = True
    has_null_lists = True
    #: In a regular expression, the very end. In Java and PCRE, `$` also fits before a last line break.
    end = r"\z"
    # These are templates. Each is empty if the engine has no such thing.
    any_item = ""  # whether any `item` of the `cells` meets the `test`
    is_digit = ""  # whether the `cell` is a boolean that is kept as this `digit`, and is not text
    median = ""  # the exact median of a group's `cell`
    gap = ""  # the median step between those, in order

    @abstractmethod
    def name(self, column: str) -> str:
        """Return the quoted name, or raise `rule_not_exportable`."""

    @abstractmethod
    def text(self, value: str) -> str:
        """Return the literal."""

    @abstractmethod
    def extract(self, cell: str, regex: str, column: str) -> str:
        """Return the one capturing group of the first match, or NULL. The group is never empty."""

    @abstractmethod
    def seconds(self, cell: str, *, is_typed: bool) -> str:
        """Return a time's seconds since 1970. Unless it `is_typed`, it may also be ISO 8601 text."""

    @abstractmethod
    def in_ipv4(self, cell: str, networks: Sequence[IPv4Network]) -> str:
        """Return whether the text is a dotted address in one of the networks."""

    @abstractmethod
    def in_ipv6(self, cell: str, networks: Sequence[IPv6Network]) -> str:
        """Return whether the text is an address with colons in one of the networks."""

    def are_confusable(self, name: str, other: str) -> bool:
        return name.lower() == other.lower()

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS {self.text_type})"

    def as_float(self, cell: str) -> str:
        return f"CAST({cell} AS DOUBLE)"

    def exact(self, cell: str) -> str:
        """Return text as a value that equals only the very same text."""
        return cell

    def in_byte_order(self, cell: str) -> str:
        """Return a value that sorts as the bytes of the cell's text do."""
        return self.as_text(cell)

    def steps(self, seconds: str, length: int) -> str:
        """Return the number of whole steps of this length in the seconds, as an integer."""
        return f"CAST(floor({seconds} / {length}.0) AS BIGINT)"

    def listed(self, cell: str, literals: Sequence[str]) -> str:
        return f"{cell} = {literals[0]}" if len(literals) == 1 else f"{cell} IN ({', '.join(literals)})"

    def among(self, cell: str, texts: Sequence[str], *, may_be_typed: bool = False) -> str:
        """Return whether the cell is exactly one of the texts."""
        return self.listed(self.as_text(cell) if may_be_typed else cell, [self.text(text) for text in texts])

    def like(self, cell: str, parts: Sequence[str]) -> str:
        """Return whether the text is exactly these parts, with anything between them."""
        if not re.search(r"[%_\\]", "".join(parts)):
            return f"{cell} LIKE {self.text('%'.join(parts))}"
        pattern = "%".join(re.sub("[%_!]", r"!\g<0>", part) for part in parts)
        return f"{cell} LIKE {self.text(pattern)} ESCAPE '!'"

    def is_all(self, cell: str, regex: str) -> str:
        """Return whether the whole text fits the regular expression."""
        return f"{cell} REGEXP {self.text(f'^{regex}{self.end}')}"

    def with_zeros(self, cell: str, wholes: Sequence[str]) -> str:
        """Return whether the text is one of these whole numbers, followed by .0 or .00 and so on."""
        return self.is_all(cell, "(" + "|".join(wholes).replace("+", "[+]") + ")[.]0+")

    def in_networks(self, cell: str, networks: Sequence[str]) -> str:
        parsed = [ip_network(network) for network in networks]
        fours = [network for network in parsed if isinstance(network, IPv4Network)]
        sixes = [network for network in parsed if isinstance(network, IPv6Network)]
        tests = [self.in_ipv4(cell, fours)] if fours else []
        return joined("OR", [*tests, self.in_ipv6(cell, sixes)] if sixes else tests)

    def cleaned(self, cell: str, amount: tree.Amount) -> str:
        """Return the cell's text after an amount's replacements."""
        text = f"trim({self.as_text(cell)})"
        for old, new in amount.replacements:
            text = f"replace({text}, {self.text(old)}, {self.text(new)})"
        return text

    def amount(self, cell: str, amount: tree.Amount) -> str:
        """Return the cell's number, or NULL."""
        text = self.cleaned(cell, amount)
        column = amount.field.name
        if not amount.suffixes:
            return self.as_float(self.extract(text, f"^({_NUMBER}){self.end}", column))
        units = "|".join(re.escape(suffix) for suffix, _ in amount.suffixes)
        number = self.extract(text, f"^({_NUMBER})(?:{units})?{self.end}", column)
        unit = self.exact(self.extract(text, f"({units})$", column))
        return f"({self.as_float(number)} * CASE {unit} {self.factors(amount)} ELSE 1 END)"

    def factors(self, amount: tree.Amount) -> str:
        return " ".join(f"WHEN {self.text(suffix)} THEN {factor!r}" for suffix, factor in amount.suffixes)
