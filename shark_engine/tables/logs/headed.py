"""Logs whose rows stand under headers, of which one file may have several."""

from collections.abc import Sequence

from shark_engine.messages import in_logs

#: Each distinct header is read apart. Zeek has some seventy kinds of log, of up to some dozens of fields.
MAX_HEADERS = 250
MAX_FURTHER_FIELDS = 10_000  # in all the distinct headers but the widest


def check_headers(widths: Sequence[int]) -> None:
    """Refuse a log whose distinct headers, which have so many fields each, are too many."""
    if len(widths) > MAX_HEADERS or sum(widths) - max(widths) > MAX_FURTHER_FIELDS:
        raise in_logs.log_headers_too_many(headers=MAX_HEADERS, fields=MAX_FURTHER_FIELDS)
