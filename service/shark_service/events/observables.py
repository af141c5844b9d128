"""The addresses, hosts, users, programs and ports of a finding, as OCSF's observables."""

import ipaddress
import re
from collections.abc import Iterator
from typing import Any

from shark_engine.result import Novelty, Silence
from shark_engine.spec import Condition
from shark_engine.tables.typing.name_words import as_phrase
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.operands import as_list
from shark_engine.wording import truncate

#: Sixteen columns of five values each, which is the most that a `context` has, and some from the evidence.
_MOST_OBSERVABLES = 100
_TYPE_IDS = {
    "Hostname": 1,
    "IP Address": 2,
    "MAC Address": 3,
    "User Name": 4,
    "Email Address": 5,
    "Process Name": 9,
    "Port": 11,
    "Other": 99,
}
_WHO = ("Hostname", "IP Address", "User Name")
_BY_VALUE = {
    "MAC Address": re.compile(r"(?i)([0-9a-f]{2}[:-]){5}[0-9a-f]{2}"),
    "Email Address": re.compile(r"[^@\s]+@[\w-]+(\.[\w-]+)+"),
}
#: Matched against a name's words, joined by spaces. The first that fits decides.
_BY_NAME = {
    "Port": re.compile(r"\b((src|dst|[sd])?port|[sd]pt|(orig|resp) p)$"),
    "User Name": re.compile(r"\b((src|dst|dest|[sd])?user(name)?|account|acct|principal|login|upn)( name)?$"),
    "Hostname": re.compile(
        r"\b((src|dst|dest|[sd])?host(name)?|computer|machine|device|workstation|server|fqdn|sni)"
        r"( (dns )?name)?$"
    ),
    "Process Name": re.compile(r"\b(process|image|exe|program)( (file )?name)?$"),
}
#: A `context` has these too, but nobody looks them up in other logs.
_NOT_OBSERVABLE = re.compile(r"\b(process id|p?pid|template)$")
#: A grouped job names the commonest value of a column so.
_COMMONEST = ".top"
#: What logs write for no value.
_BLANKS = ("", "-")


def observables_of(finding: Novelty | Silence) -> list[dict[str, Any]]:
    """Return each value once for its column, whose name is the observable's `name`."""
    types = {}
    for column, value in _values_in_context(finding):
        types[column, value] = _type_of(column, value)
    # Evidence can name an address that is too rare to be among the commonest.
    conditions = [finding.where] if isinstance(finding, Silence) else [one.where for one in finding.evidence]
    for where in conditions:
        for column, value in _values_tested(where):
            type_name = _type_of(column, value)
            if type_name != "Other":
                types[column, value] = type_name
    # A wide table has more such columns than a context takes.
    for column, value in _values_in_examples(finding):
        type_name = _type_of(column, value)
        if type_name in _WHO:
            types[column, value] = type_name
    observables = [
        {"name": truncate(column), "type": name, "type_id": _TYPE_IDS[name], "value": value}
        for (column, value), name in types.items()
        if value.strip() not in _BLANKS
    ]
    return observables[:_MOST_OBSERVABLES]


def _values_in_context(finding: Novelty | Silence) -> Iterator[tuple[str, str]]:
    if isinstance(finding, Silence):
        return
    for context in finding.context:
        if _NOT_OBSERVABLE.search(_phrase_of(context.name)):
            continue
        values = [truncate(str(tally.value)) for tally in context.top if tally.value is not None]
        is_port = any(_type_of(context.name, value) == "Port" for value in values)
        if is_port and context.distinct > len(context.top):
            continue  # five of many ports, most often picked at random, say nothing
        for value in values:
            yield context.name, value


def _values_in_examples(finding: Novelty | Silence) -> Iterator[tuple[str, str]]:
    """Return the typical rows' text in the columns that the context lacks."""
    if isinstance(finding, Silence):
        return
    counted = {context.name for context in finding.context}
    for example in finding.examples:
        for column, value in example.values.items():
            if column not in counted and isinstance(value, str):
                yield column, value


def _values_tested(where: Condition) -> Iterator[tuple[str, str]]:
    for branch in branches_of(where):
        for column, test in branch.items():
            wanted = as_list(dict(operations_of(test)).get("in", []))
            for value in wanted[:_MOST_OBSERVABLES]:
                if value is not None:
                    yield column, truncate(str(value))


def _type_of(column: str, value: str) -> str:
    phrase = _phrase_of(column)
    if _is_address(value) and "version" not in phrase:  # 1.0.0.1 may be either
        return "IP Address"
    for name, pattern in _BY_VALUE.items():
        if pattern.fullmatch(value):
            return name
    return next((name for name, pattern in _BY_NAME.items() if pattern.search(phrase)), "Other")


def _phrase_of(column: str) -> str:
    return as_phrase(column.removesuffix(_COMMONEST))


def _is_address(value: str) -> bool:
    try:
        ipaddress.ip_address(value)
    except ValueError:
        return False
    return True
