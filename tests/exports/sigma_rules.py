"""What pySigma makes of an export: its issues, its queries, and the rows that its tree picks."""

import operator
import re
from ipaddress import ip_address
from unittest.mock import patch

import polars as pl
from sigma import conditions, types
from sigma.backends.elasticsearch import ESQLBackend, LuceneBackend
from sigma.backends.kusto import KustoBackend
from sigma.backends.splunk import SplunkBackend
from sigma.collection import SigmaCollection
from sigma.validation import SigmaValidator
from sigma.validators.core import tags, validators

BACKENDS = {"splunk": SplunkBackend, "esql": ESQLBackend, "kusto": KustoBackend, "lucene": LuceneBackend}
ORDERS = {"GT": operator.gt, "GTE": operator.ge, "LT": operator.lt, "LTE": operator.le, "EQ": operator.eq}


class NoData:
    """Stands for MITRE's lists, which two validators would download."""

    def __getattr__(self, name):
        return {}


def issues(text):
    with patch.object(tags, "mitre_attack", NoData()), patch.object(tags, "mitre_d3fend", NoData()):
        return SigmaValidator(validators.values()).validate_rules(SigmaCollection.from_yaml(text))


def converted(text, backend):
    return BACKENDS[backend]().convert(SigmaCollection.from_yaml(text))


def rows_of(rule, frame):
    return _rows(rule.detection.parsed_condition[0].parsed, frame).fill_null(False)


def _rows(node, frame):
    """A test of null is unknown, as in the strictest backends."""
    if isinstance(node, conditions.ConditionNOT):
        return ~_rows(node.args[0], frame)
    if isinstance(node, conditions.ConditionAND | conditions.ConditionOR):
        combine = pl.all_horizontal if isinstance(node, conditions.ConditionAND) else pl.any_horizontal
        return pl.select(combine(*(_rows(part, frame) for part in node.args))).to_series()
    column = frame.get_column(node.field)
    if isinstance(node.value, types.SigmaNull):
        return column.is_null()
    if isinstance(node.value, types.SigmaExists):
        return column.is_not_null() == node.value.exists
    cells = [cell if cell is None or isinstance(cell, list) else [cell] for cell in column.to_list()]
    found = [None if items is None else any(_holds(node.value, item) for item in items) for items in cells]
    return pl.Series(found, dtype=pl.Boolean)


def _holds(value, cell):
    if isinstance(value, types.SigmaString):
        return re.fullmatch(str(value.to_regex().regexp), str(cell), re.S | re.I) is not None
    if isinstance(value, types.SigmaRegularExpression):
        return re.search(str(value.regexp), cell) is not None
    if isinstance(value, types.SigmaBool):
        return cell == value.boolean
    if isinstance(value, types.SigmaNumber):
        return cell == (str(value.number) if isinstance(cell, str) else value.number)
    try:
        if isinstance(value, types.SigmaCIDRExpression):
            return ip_address(cell) in value.network
        return ORDERS[value.op.name](float(cell) if isinstance(cell, str) else cell, value.number.number)
    except ValueError:
        return False
