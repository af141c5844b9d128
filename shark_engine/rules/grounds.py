"""What a rule's test of a column rests on: what was done, who did it, or an accident of one job."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import Any

from shark_engine.columns.actors import names_who
from shark_engine.columns.names import hint, names_a_process_or_session, names_a_transient_id
from shark_engine.tables.typing.name_words import as_phrase
from shark_engine.transform.branches import operations_of
from shark_engine.transform.operands import address_ranges, as_list, is_time


class Ground(IntEnum):
    """The lower it is, the likelier the test is to hold when the same thing happens again."""

    BEHAVIOUR = 0
    ACTOR = 1
    ACCIDENT = 2


#: A piece of text with fewer letters and digits turns up by chance.
_LEAST_FRAGMENT = 3
#: A longer list holds the values that one job happened to have.
_MOST_VALUES = 20
#: A longer value is a whole event, which is unlikely to come again letter for letter.
LONGEST_VALUE = 200

#: The parts of a text that differ from one occasion to the next.
CHANGING = re.compile(
    r"""
    [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}              # a GUID
    | \d{4}-\d\d-\d\d(?:[T ][\d:.]+)? | \d\d:\d\d:\d\d                # a date or a time
    | (?:\bv)?\d+(?:\.\d+)+                                           # a version, or an address
    | (?<!CVE-\d{4}-)(?<!\d)\d{5,} | \[\d+\] | \b0x[0-9a-fA-F]{3,}    # a serial number or a process id
    | (?<==)\d{4,}                                                    # a handle that an option passes
    | \b(?=(?:[A-Za-z]*\d){2})(?=\w*\d[A-Za-z]+\d)[A-Za-z0-9]{12,}    # a hash, or a random name
    """,
    re.VERBOSE,
)
_MAC_ADDRESS = re.compile(r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}")
LETTER = re.compile(r"[^\W\d_]")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
#: Two letters of these scripts are a whole word.
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")

# These are matched against a name's words, joined by spaces.
_VERSION_NAME = re.compile(r"\b(version|ver|build|release|revision|rev)( (no|number|string))?$")
_MACHINE_NAME = re.compile(r"\b(agent|sensor|node|instance|container|pod) (name|id)$|\b(access key id|arn)$")
_BEHAVIOUR_NAME = re.compile(
    r"\b(command( ?line)?|cmd( ?line)?|args|script|signature|rule|alert|threat|description|message|msg|event"
    r"|action|operation|method name|process|image|exe|program|file ?name|path|uri|url|request|query|service"
    r"|user ?agent)( (name|id|type|text|stem|original|full))?$"
)
#: The columns of a parent process say where something was done, rather than what.
_CONTEXT_NAME = re.compile(r"\b(parent|initiating|caller)\b")
#: What is derived from a column in these ways has that column's values.
_SAME_VALUES = (".top", ".template")


def ground_of(column: str, test: Any) -> Ground:
    """Return the weakest ground that a condition's test of a column has."""
    grounds = [_ground_of_name(column)]
    for op, operand in operations_of(test):
        values = as_list(operand)
        if op == "network":
            grounds.append(Ground.ACTOR)
        elif op == "contains" and _is_fragment(operand):
            grounds.append(Ground.ACCIDENT)
        elif op in ("in", "contains"):
            grounds += map(_ground_of_value, values)
        elif any(map(is_time, values)):
            grounds.append(Ground.ACCIDENT)
    weakest = max(grounds)
    is_long_list = any(len(as_list(operand)) > _MOST_VALUES for _, operand in operations_of(test))
    return Ground.ACCIDENT if is_long_list and weakest == Ground.BEHAVIOUR else weakest


def names_behaviour(column: str) -> bool:
    """Return whether a column is called after what an engineer writes rules on, such as a command."""
    name = _own_name(column)
    phrase = as_phrase(name)
    is_named = hint(name) == "port" or _BEHAVIOUR_NAME.search(phrase) is not None
    return is_named and _CONTEXT_NAME.search(phrase) is None


def _own_name(column: str) -> str:
    for suffix in _SAME_VALUES:
        column = column.removesuffix(suffix)
    return column


@lru_cache(maxsize=1024)
def _ground_of_name(column: str) -> Ground:
    name = _own_name(column)
    phrase = as_phrase(name)
    named = hint(name)
    if names_a_transient_id(name) or names_a_process_or_session(name) or _VERSION_NAME.search(phrase):
        return Ground.ACCIDENT
    if named in ("source_port", "hash", "timestamp", "counter", "internal"):
        return Ground.ACCIDENT
    if named == "address" or names_who(name) or _MACHINE_NAME.search(phrase):
        return Ground.ACTOR
    return Ground.BEHAVIOUR


def _ground_of_value(value: object) -> Ground:
    if not isinstance(value, str):
        return Ground.BEHAVIOUR
    if len(value) > LONGEST_VALUE or is_time(value):
        return Ground.ACCIDENT
    if address_ranges(value) or _MAC_ADDRESS.fullmatch(value):
        return Ground.ACTOR
    is_number = not LETTER.search(value) and value.count(".") < 2  # such as a port or a signature's id
    return Ground.ACCIDENT if not is_number and CHANGING.search(value) else Ground.BEHAVIOUR


def _is_fragment(text: str) -> bool:
    return len(_LETTER_OR_DIGIT.findall(text)) + len(_IDEOGRAPH.findall(text)) < _LEAST_FRAGMENT
