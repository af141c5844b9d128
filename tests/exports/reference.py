"""What a query means, in plain Python. A writer's output must pick the same."""

import math
import operator
import re
import statistics
from collections import Counter, defaultdict
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network
from itertools import pairwise

from shark_engine.exports import tree

ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def picked(query, frame):
    """Return whether each row is picked, or with an aggregation the set of the picked groups' keys."""
    rows = frame.to_dicts()
    if query.aggregation is None:
        return [holds(query.where, row) for row in rows]
    aggregation = query.aggregation
    window = aggregation.window
    names = [key.name for key in aggregation.keys] + ([window.name] if window else [])
    groups = defaultdict(list)
    for row in rows:
        if holds(query.where, row):
            keys = [value(key.operand, row) for key in aggregation.keys]
            if window:
                time = value(window.time, row)
                keys.append(None if time is None else math.floor(time / window.seconds) * window.seconds)
            groups[tuple(keys)].append(row)
    found = set()
    for keys, events in groups.items():
        measures = {measure.name: measured(measure, events) for measure in aggregation.measures}
        if holds(aggregation.having, dict(zip(names, keys, strict=True)) | measures):
            found.add(keys)
    return found


def holds(node, row):
    match node:
        case tree.And(parts):
            return all(holds(part, row) for part in parts)
        case tree.Or(parts):
            return any(holds(part, row) for part in parts)
        case tree.Not(part):
            return not holds(part, row)
        case tree.Either(_, by_regex, by_patterns):
            assert holds(by_regex, row) == holds(by_patterns, row), row
            return holds(by_regex, row)
    cell = value(node.operand, row)
    if isinstance(node, tree.Missing):
        return cell is None or cell in node.markers
    return any(
        passes(node, item) for item in (cell if isinstance(cell, list) else [cell]) if item is not None
    )


def passes(test, cell):
    match test:
        case tree.Equals():
            if isinstance(cell, bool) and tree.has_truth(test):
                return str(cell).lower() in test.values
            wholes = tree.whole_numbers(test)
            return cell in test.values or any(re.fullmatch(rf"{re.escape(one)}\.0+", cell) for one in wholes)
        case tree.Compare(_, order, bound):
            return ORDERS[order](cell, bound)
        case tree.Like(_, parts):
            return re.fullmatch(".*".join(map(re.escape, parts)), cell, re.S) is not None
    try:
        address = ip_address(cell)
    except ValueError:
        return False
    return any(address in ip_network(network) for network in test.networks)


def value(operand, row):
    if isinstance(operand, tree.Choice):
        return next((text for node, text in operand.cases if holds(node, row)), None)
    cell = row[tree.field_of(operand).name]
    if cell is None or isinstance(operand, tree.Field):
        return cell
    if isinstance(operand, tree.Trimmed):
        return cell.strip(" ")
    if isinstance(operand, tree.Extract):
        found = re.search(operand.regex, cell)
        return found and found[1]
    return amount(operand, str(cell)) if isinstance(operand, tree.Amount) else time_part(operand, cell)


def amount(operand, text):
    text = text.strip(" ")
    for old, new in operand.replacements:
        text = text.replace(old, new)
    factor = 1.0
    for suffix, of_suffix in operand.suffixes:
        if text.endswith(suffix):
            text = text.removesuffix(suffix)
            factor = of_suffix
            break
    return float(text) * factor if re.fullmatch(tree.NUMBER, text) else None


def time_part(operand, cell):
    if operand.spelling in tree.PER_SECOND:
        seconds = float(cell) / tree.PER_SECOND[operand.spelling]
    else:
        time = datetime.fromisoformat(cell) if operand.spelling == "iso" else cell
        seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    time = datetime.fromtimestamp(seconds, UTC)
    return {"seconds": seconds, "hour": time.hour, "weekday": time.isoweekday()}[operand.part]


def measured(measure, events):
    events = [row for row in events if holds(measure.only, row)]
    if measure.function == "count":
        return len(events)
    cells = sorted(cell for cell in (value(measure.operand, row) for row in events) if cell is not None)
    if measure.function == "sum":
        return sum(cells)
    if measure.function == "distinct":
        return len(set(cells))
    if measure.function == "gap":
        cells = [round(later - earlier, 6) for earlier, later in pairwise(cells)]
    if not cells:
        return None
    if measure.function == "span":
        return round(cells[-1] - cells[0], 6)
    if measure.function == "top":
        counts = Counter(cells)
        return min(counts, key=lambda cell: (-counts[cell], str(cell)))
    return statistics.median(cells)
