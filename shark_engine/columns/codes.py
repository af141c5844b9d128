"""Whole numbers that their values show to be ports, protocols or other codes, whatever their name."""

from http import HTTPStatus
from typing import Literal

import polars as pl

from shark_engine.columns.sampling import even_sample
from shark_engine.tables.typing.shortcuts import unique

FIRST_EPHEMERAL_PORT = 32768
LAST_PORT = 65535
LAST_PROTOCOL = 255

_TCP = 6
_UDP = 17
_HTTPS = 443
_COMMON_PORTS = [53, 80, 123, 443, 445, 1900, 3389, 5353, 8080, 8443]
_PORTS = [*_COMMON_PORTS, 21, 22, 23, 25, 67, 68, 88, 110, 135, 137, 138, 139, 143, 161, 389, 465, 514]
_PORTS += [587, 636, 853, 993, 995, 1433, 1521, 1883, 3306, 5060, 5355, 5432, 5900, 5985, 6379, 9200, 27017]
_PROTOCOLS = [0, 1, 2, 6, 17, 41, 47, 50, 51, 58, 89, 103, 112, 132]
_STATUSES = [0, 444, 499, *map(int, HTTPStatus)]
_WINDOWS_EVENTS = [4624, 4625, 4634, 4648, 4663, 4672, 4688, 4689, 4768, 4769, 4776, 5140, 5145, 5156, 7045]

#: The lists of protocols and statuses are nearly complete, so nearly every value must be in them.
_MIN_LISTED_SHARE = 0.98
#: The lists of events and ports have only the common ones.
_MIN_EVENT_SHARE = 0.5
_MIN_PORT_SHARE = 0.7
#: Fewer known ports will do if most of the others are ephemeral.
_MIN_PORT_SHARE_IF_MIXED = 0.25
_MIN_KNOWN_OR_EPHEMERAL_SHARE = 0.8


def has_known_port(values: pl.Series) -> bool:
    return values.cast(pl.Int64).is_in(_PORTS).any()


def code_of(values: pl.Series, low: float, high: float) -> Literal["port", "protocol", "code"] | None:
    """Return the kind of code that whole numbers from `low` to `high` are, or None.

    An amount that passes through a well-known code has its neighbours too, and so fails these tests.
    """
    if low < -1 or not _UDP <= high <= LAST_PORT:
        return None
    sample = even_sample(values).cast(pl.Int64)
    distinct = set(unique(sample))
    if {_TCP, _UDP} <= distinct and _share_in(sample, _PROTOCOLS) >= _MIN_LISTED_SHARE:
        return "protocol"
    if _are_statuses(sample, distinct) or _are_windows_events(sample, distinct):
        return "code"
    return "port" if _are_ports(sample, distinct) else None


def _are_statuses(sample: pl.Series, distinct: set[int]) -> bool:
    if distinct.isdisjoint({200, 404}) or distinct.isdisjoint({204, 301, 302, 304, 401, 403, 404}):
        return False
    return _share_in(sample, _STATUSES) >= _MIN_LISTED_SHARE


def _are_windows_events(sample: pl.Series, distinct: set[int]) -> bool:
    has_several = len(distinct.intersection(_WINDOWS_EVENTS)) > 1
    return has_several and _share_in(sample, _WINDOWS_EVENTS) >= _MIN_EVENT_SHARE


def _are_ports(sample: pl.Series, distinct: set[int]) -> bool:
    if len(distinct.intersection(_COMMON_PORTS)) < 2:
        return False
    if _HTTPS not in distinct and len(distinct.intersection(_PORTS)) < 3:
        return False
    known = _share_in(sample, _PORTS)
    if known >= _MIN_PORT_SHARE:
        return True
    ephemeral = float((sample >= FIRST_EPHEMERAL_PORT).sum()) / len(sample)
    return known >= _MIN_PORT_SHARE_IF_MIXED and known + ephemeral >= _MIN_KNOWN_OR_EPHEMERAL_SHARE


def _share_in(sample: pl.Series, codes: list[int]) -> float:
    return float(sample.is_in(codes).sum() / len(sample))
