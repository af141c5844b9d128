"""What CEF and LEEF share: a header between bars, then pairs."""

from typing import NamedTuple

import polars as pl

from shark_engine.spec import Limits
from shark_engine.tables.io.source import Source
from shark_engine.tables.logs.envelope import parse_envelope
from shark_engine.tables.logs.lines import Lines, extract_groups, filled_columns, unescape
from shark_engine.tables.logs.pairs import PairFinder, pairs_to_columns
from shark_engine.tables.logs.sample import MIN_FITTING_SHARE, sample_lines, share_true

_FIELD = r"(?:[^|\\]|\\.)*"
_FIELD_ESCAPES = {"\\|": "|", "\\\\": "\\"}
_COMMA_IN_TIME = r"(:[0-9]{2}),([0-9]{3}[ \]])|( [0-9]{1,2}),( [0-9]{4} )"  # before milliseconds or a year


class EventFormat(NamedTuple):
    """A format whose events open with its name, its version and the fields of a header."""

    name: str
    header_fields: tuple[str, ...]
    pairs_of: PairFinder

    def detect(self, source: Source) -> bool:
        lines = sample_lines(source)
        if not lines.str.contains(f"{self.name}:", literal=True).any():
            return False
        # A comma or tab in front shows that the event is one cell of a row, unless it is part of a time.
        lines = lines.str.replace_all(_COMMA_IN_TIME, "$1$2$3$4")
        is_event = lines.str.contains(rf'^(?:[^,\t"]*[ >:])?{self._header_pattern()}')
        return share_true(is_event) >= MIN_FITTING_SHARE / 2  # other syslog may stand among the events

    def parse(self, lines: Lines, limits: Limits) -> tuple[Lines, list[pl.Series]]:
        """Return the lines that are events or other syslog, and their columns."""
        parts = extract_groups(lines.text, f"^(?<opening>(?<front>.*?){self._header_pattern()})")
        envelope = parse_envelope(parts["front"].fill_null(lines.text))
        fits = parts["opening"].is_not_null() | envelope.has_header
        lines = lines.keep_fitting(fits, self.name)
        envelope = envelope.filter(fits)
        parts = parts.filter(fits)

        after_header = parts.select(pl.lit(lines.text).str.strip_prefix(pl.col("opening"))).to_series()
        message = envelope.body.str.strip_chars().replace("", None)
        columns = envelope.columns(limits)
        columns += [unescape(parts[name], _FIELD_ESCAPES) for name in self.header_fields]
        columns += pairs_to_columns(after_header, self.pairs_of, limits)
        columns += filled_columns([message])
        return lines, columns

    def _header_pattern(self) -> str:
        fields = r"\|".join(f"(?<{name}>{_FIELD})" for name in self.header_fields)
        return rf"{self.name}: ?[0-9.]+\|{fields}(?:\||$)"
