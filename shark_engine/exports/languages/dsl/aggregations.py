"""An aggregation as buckets of terms, of which a `bucket_selector` keeps those that meet the rule."""

import math
from collections.abc import Sequence
from dataclasses import replace

from shark_engine.exports import tree
from shark_engine.exports.languages.dsl.queries import query_for
from shark_engine.exports.languages.dsl.scripts import Json, metric_for, value_script
from shark_engine.exports.languages.syntax import SIGNS
from shark_engine.messages import in_dsl

#: More than the 65,535 buckets that a search may have, so that too many groups are an error and none is lost.
_MOST_GROUPS = 100_000
#: What a bucket has for a key that is null.
_NULL_KEY = "(null)"


def groups_of(aggregation: tree.Aggregation, columns: Sequence[str]) -> Json:
    """Return the `aggs` of a search. Keys are read by scripts, as their field depends on the mapping."""
    keys = [_key(key.operand) for key in aggregation.keys]
    if aggregation.window:
        keys.append(value_script(aggregation.window.time, _NULL_KEY, window=aggregation.window.seconds))
    terms = [{"script": script} for script in keys]
    if len(terms) == 1:
        groups: Json = {"terms": {"size": _MOST_GROUPS, **terms[0]}}
    else:
        groups = {"multi_terms": {"size": _MOST_GROUPS, "terms": terms}}
    selector = _Selector(aggregation, columns)
    script = {"source": selector.holds(aggregation.having), "params": selector.bounds}
    paths = selector.paths or {"events": "_count"}
    having = {"buckets_path": paths, "script": script, "gap_policy": "insert_zeros"}
    return {"groups": groups | {"aggs": selector.aggs | {"having": {"bucket_selector": having}}}}


def _key(operand: tree.Operand) -> Json:
    if isinstance(operand, tree.Choice) and operand.cases[0][0] == tree.EVERY_ROW:
        return {"source": "params.key", "params": {"key": operand.cases[0][1]}}
    return value_script(operand, _NULL_KEY)


def _numbers(test: tree.Test) -> list[tree.Value]:
    if isinstance(test, tree.Compare):
        return [test.bound]
    return list(test.values) if isinstance(test, tree.Equals) else []


class _Selector:
    """Writes the test of a bucket, and gathers the figures and numbers that it names."""

    def __init__(self, aggregation: tree.Aggregation, columns: Sequence[str]) -> None:
        self._aggregation = aggregation
        self._columns = columns
        self.aggs: Json = {}
        self.paths: dict[str, str] = {}
        self.bounds: Json = {}
        for measure in aggregation.measures:
            self._add(measure)

    def holds(self, node: tree.Node) -> str:
        match node:
            case tree.And(parts):
                return "(" + (" && ".join(map(self.holds, parts)) or "true") + ")"
            case tree.Or(parts):
                return "(" + (" || ".join(map(self.holds, parts)) or "false") + ")"
            case tree.Not(part):
                return f"!({self.holds(part)})"
            case tree.Either(_, _, by_patterns):
                return self.holds(by_patterns)
        name = tree.field_of(node.operand).name
        measure = next((measure for measure in self._aggregation.measures if measure.name == name), None)
        if measure is None:
            return self._of_key(name, node)
        if measure.operand and measure.function not in ("sum", "distinct"):
            return self._of_figure(measure, measure.operand, node)
        sign = SIGNS[node.order] if isinstance(node, tree.Compare) else "=="
        comparisons = []
        for number in _numbers(node):  # `Missing` has none, and no count or sum is null
            bound = f"_{len(self.bounds)}"
            self.bounds[bound] = number
            comparisons.append(f"params.{name} {sign} params.{bound}")
        return "(" + (" || ".join(comparisons) or "false") + ")"

    def _add(self, measure: tree.Measure) -> None:
        name = measure.name
        only = {"filter": query_for(measure.only, self._columns)}
        if measure.operand is None:
            self.paths[name] = "_count"
        elif measure.function == "sum":
            self.aggs[name] = only | {
                "aggs": {"total": {"sum": {"script": value_script(measure.operand, 0)}}}
            }
            self.paths[name] = f"{name}>total"
        elif measure.function == "distinct":
            # `cardinality` only estimates. One value more than the highest bound is enough to decide.
            tests = [
                test
                for test in tree.tests_in(self._aggregation.having)
                if tree.field_of(test.operand).name == name
            ]
            highest = max([0, *(float(number) for test in tests for number in _numbers(test))])
            size = min(math.floor(highest) + 1, _MOST_GROUPS)
            values = {"terms": {"size": size, "script": value_script(measure.operand, None)}}
            self.aggs[name] = only | {"aggs": {"values": values}}
            self.paths[name] = f"{name}>values._bucket_count"

    def _of_figure(self, measure: tree.Measure, operand: tree.Operand, test: tree.Test) -> str:
        """Return the test of a figure for which no aggregation is exact. It may be null, or text."""
        if isinstance(test, tree.Missing) and test.markers:
            marked = tree.Equals(test.operand, test.markers)
            return self.holds(tree.Or((tree.Missing(test.operand), marked)))
        if not isinstance(test.operand, tree.Field):
            raise in_dsl.dsl_operand_derived(column=tree.field_of(operand).name)
        label = f"{measure.name}_test_{len(self.aggs)}"
        metric = metric_for(measure.function, operand, test)
        self.aggs[label] = {"filter": query_for(measure.only, self._columns), "aggs": {"passes": metric}}
        self.paths[label] = f"{label}>passes.value"
        return f"params.{label} == {0 if isinstance(test, tree.Missing) else 1}"

    def _of_key(self, name: str, test: tree.Test) -> str:
        """Return the test of a key, which a group passes if any of its events does."""
        operands = {key.name: key.operand for key in self._aggregation.keys}
        if name not in operands:
            raise in_dsl.dsl_window_tested(column=name)
        if not isinstance(operands[name], tree.Field):
            test = replace(test, operand=operands[name])
        label = f"_key_{len(self.aggs)}"
        self.aggs[label] = {"filter": query_for(test, self._columns)}
        self.paths[label] = f"{label}>_count"
        return f"params.{label} > 0"
