"""What CEF and LEEF share: a header between bars, then pairs."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import unwrap
from shark_engine.tables.logs.lines import Lines, groups, present, unescaped
from shark_engine.tables.logs.sample import MOST, sample, share

_FIELD = r"(?:[^|\\]|\\.)*"


class Header(NamedTuple):
    name: str
    fields: tuple[str, ...]

    def opens(self, source: Source) -> bool:
        lines = sample(source)
        if not lines.str.contains(f"{self.name}:", literal=True).any():
            return False
        # A comma or tab in front shows that the event is one cell of a row, unless it is part of a time.
        lines = lines.str.replace_all(r"(:[0-9]{2}),([0-9]{3}[ \]])|( [0-9]{1,2}),( [0-9]{4} )", "$1$2$3$4")
        return share(lines.str.contains(rf'^(?:[^,\t"]*[ >:])?{self._pattern()}')) >= MOST / 2

    def parse(
        self, lines: Lines, pairs_of: Callable[[pl.Series], list[pl.Series]], limits: Limits
    ) -> tuple[Lines, list[pl.Series]]:
        """The lines that are events or other syslog, and their columns."""
        parts = groups(lines.text, f"^(?<all>(?<front>.*?){self._pattern()})")
        envelope = unwrap(parts["front"].fill_null(lines.text))
        fits = parts["all"].is_not_null() | envelope.found
        lines, envelope, parts = lines.only(fits, self.name), envelope.only(fits), parts.filter(fits)
        fields = [unescaped(parts[name], {"\\|": "|", "\\\\": "\\"}) for name in self.fields]
        rest = parts.select(pl.lit(lines.text).str.strip_prefix(pl.col("all"))).to_series()
        other = envelope.body.str.strip_chars().replace("", None)
        return lines, [*envelope.columns(limits), *fields, *pairs_of(rest), *present([other])]

    def _pattern(self) -> str:
        fields = r"\|".join(f"(?<{name}>{_FIELD})" for name in self.fields)
        return rf"{self.name}: ?[0-9.]+\|{fields}(?:\||$)"
