"""Columns of IP addresses in which some cells name a host or a service instead."""

import re

import polars as pl

from shark_engine.columns.sampling import even_sample
from shark_engine.tables.typing.cells import IPV4
from shark_engine.tables.typing.cellwise import contains
from shark_engine.tables.typing.name_words import as_phrase

_IPV6 = r"([0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|[0-9a-f:]*::[0-9a-f:.]*(%\w+)?"
#: An address, perhaps with a port or a prefix length, or several between commas.
ADDRESS = rf"\[?({IPV4}|{_IPV6})\]?([:/]\d+)?(,({IPV4}|{_IPV6}))*"
_ONLY_AN_ADDRESS = f"(?i)^({ADDRESS})$"
_NAME = r"^[^\s/]+( [^\s/]+){0,2}$"  # such as `AWS Internal`; no path and no sentence
_HOST_NAME = r"(?i)^([\w-]+\.)+[a-z]{2,}\.?$"

# Matched against a name's words, joined by spaces.
_NAMED_IP = re.compile(
    r"\b((src|dst|dest|source|client|remote|local|[acsd])?ip( ?v?[46])?( ?addr(ess)?)?|orig h|resp h)$"
)
_NAMED_ADDRESS = re.compile(r"addr(ess)?$|\b(src|dst|dest|source|destination|client|peer|rhost|remote host)$")
_NAMED_OTHERWISE = re.compile(r"\b(version|ver|build|release|query|domain|url|uri|message|oid)\b")

#: The share of cells that must be addresses under a name such as `address`, and under any other name.
_MIN_SHARE_IF_NAMED = 0.1
_MIN_SHARE = 0.5
#: Of the other cells, this share must be names.
_MIN_NAME_SHARE = 0.8


def are_addresses_and_names(values: pl.Series) -> bool:
    """Return whether present strings are addresses, some or most of which a name stands in for."""
    phrase = as_phrase(values.name)
    sample = even_sample(values)
    is_address = contains(sample, _ONLY_AN_ADDRESS)
    is_named_ip = _NAMED_IP.search(phrase) is not None
    if not (is_named_ip or is_address.any()):
        return False
    others = sample.filter(~is_address)
    if contains(others, _NAME).sum() < _MIN_NAME_SHARE * len(others):
        return False
    if is_named_ip:  # even on a day on which only services called
        are_hosts = contains(others, _HOST_NAME).sum() > len(others) / 2
        return are_hosts or contains(values, _ONLY_AN_ADDRESS).any()
    if _NAMED_ADDRESS.search(phrase):
        return is_address.sum() >= _MIN_SHARE_IF_NAMED * len(sample)
    if _NAMED_OTHERWISE.search(phrase) or is_address.sum() < _MIN_SHARE * len(sample):
        return False
    return sample.filter(is_address).n_unique() >= others.n_unique()
