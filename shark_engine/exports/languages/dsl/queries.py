"""A node as a query that is exact whether text is a `keyword`, or is `text` with a `.keyword` subfield."""

import re
from collections.abc import Sequence
from ipaddress import ip_network

from shark_engine.exports import tree
from shark_engine.exports.languages.dsl.scripts import Json, like_script, script_for
from shark_engine.messages import in_dsl

#: The `.keyword` of a dynamic mapping leaves out text of more UTF-16 units than this.
_LONGEST_KEYWORD = 256
#: Each value of a `query_string` is a clause, and a whole search may have only 1,024.
_MOST_QUOTED = 50
#: A dynamic mapping keeps fractions as 32-bit floats, which tell so many digits apart.
_FLOAT_DIGITS = 6
#: Text in which an analyzer finds no word, and that no keyword is likely to be.
_NO_WORDS = "(?!)"


def query_for(node: tree.Node, columns: Sequence[str]) -> Json:
    if node in (tree.EVERY_ROW, tree.NO_ROW):
        return {"match_all" if node == tree.EVERY_ROW else "match_none": {}}
    match node:
        case tree.And(parts):
            return {"bool": {"filter": [query_for(part, columns) for part in parts]}}
        case tree.Or(parts):
            return _alternatives(parts, columns)
        case tree.Either(_, _, by_patterns):
            return query_for(by_patterns, columns)
        case tree.Not(tree.Missing(operand, ())):
            return _present(operand, columns)
        case tree.Not(part):
            return _not(query_for(part, columns))
        case tree.Missing(operand, markers):
            marked = [_lenient(query_for(tree.Equals(operand, markers), columns))] if markers else []
            return _any([_not(_present(operand, columns)), *marked])
    name = _name(node.operand, columns)
    if isinstance(node.operand, tree.Field):
        indexed = _from_index(name, node)
        if indexed:
            return indexed
    return _scripted(_exists(name), script_for(node))


def _alternatives(parts: Sequence[tree.Node], columns: Sequence[str]) -> Json:
    """Return the query for any of the parts, in which the patterns of one field share a script."""
    patterns: dict[tree.Field, list[tuple[str, ...]]] = {}
    others = []
    for part in parts:
        if isinstance(part, tree.Like) and isinstance(part.operand, tree.Field):
            patterns.setdefault(part.operand, []).append(part.parts)
        else:
            others.append(query_for(part, columns))
    return _any([*(_like(_name(field, columns), each) for field, each in patterns.items()), *others])


def _name(operand: tree.Operand, columns: Sequence[str]) -> str:
    """Return the field's name. Some queries take a `*` in it for a wildcard, and it has no escape."""
    name = tree.field_of(operand).name
    if not name:
        raise in_dsl.dsl_name_invalid(column=name)
    if "*" in name:
        first, *_, last = name.split("*")
        others = [other for column in columns if column != name for other in (column, f"{column}.keyword")]
        if any(other.startswith(first) and other.endswith(last) for other in others):
            raise in_dsl.dsl_name_invalid(column=name)
    return name


def _present(operand: tree.Operand, columns: Sequence[str]) -> Json:
    name = _name(operand, columns)
    if tree.type_of(operand) == "list":
        raise in_dsl.dsl_list_missing(column=name)
    if isinstance(operand, tree.Field | tree.Trimmed):
        # Asked of `text` alone, `_count` leaves out the cells that have no word.
        is_text = tree.type_of(operand) == "text"
        return _any([_exists(name), _exists(f"{name}.keyword")]) if is_text else _exists(name)
    return _scripted(_exists(name), script_for(tree.Missing(operand)))


def _from_index(name: str, test: tree.Test) -> Json | None:
    """Return the query for a test of a plain field, or None if only a script is exact."""
    is_text = tree.type_of(test.operand) in ("text", "list")
    match test:
        case tree.Like(_, parts):
            return _like(name, [parts])
        case tree.InNetwork(_, networks) if not any(":" in network for network in networks):
            return _in_ipv4(name, networks)
        case tree.Compare(_, order, bound) if not is_text and _fits_float(bound):
            # An index of fractions has -0.0 below 0.
            return {"range": {name: {order: -0.0 if bound == 0 and order in ("gte", "lt") else bound}}}
        case tree.Equals(_, values) if not is_text and all(map(_fits_float, values)):
            if tree.type_of(test.operand) == "number" and 0 in values:
                values = (*values, -0.0)
            return {"term": {name: values[0]}} if len(values) == 1 else {"terms": {name: list(values)}}
        case tree.Equals(_, values) if is_text and not tree.whole_numbers(test):
            return _among(name, test) if all(isinstance(value, str) for value in values) else None
    return None


def _fits_float(number: tree.Value) -> bool:
    return not isinstance(number, float) or float(f"{number:.{_FLOAT_DIGITS}g}") == number


def _among(name: str, test: tree.Equals) -> Json:
    texts = [str(value) for value in test.values]
    longest = max(len(text.encode("utf-16-le")) // 2 for text in texts)
    if longest > _LONGEST_KEYWORD or len(texts) > _MOST_QUOTED:
        subfield = {"terms": {f"{name}.keyword": texts}}
        return _any([subfield, _without_subfield(name, [{"terms": {name: texts}}], script_for(test))])
    # Quoted text is sought in the subfield if there is one. A `term` would match single words of `text`.
    quoted = " OR ".join('"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"' for text in texts)
    query = {"query_string": {"default_field": name, "query": quoted, "quote_field_suffix": ".keyword"}}
    return _lenient(query) if tree.has_truth(test) else query


def _lenient(query: Json) -> Json:
    """Return the query so that a field of booleans or numbers skips the values that it cannot hold."""
    return {"query_string": query["query_string"] | {"lenient": True}} if "query_string" in query else query


def _like(name: str, patterns: list[tuple[str, ...]]) -> Json:
    wildcards = ["*".join(re.sub(r"[\\*?]", r"\\\g<0>", part) for part in parts) for parts in patterns]
    in_subfield = [{"wildcard": {f"{name}.keyword": wildcard}} for wildcard in wildcards]
    in_field = [{"wildcard": {name: wildcard}} for wildcard in wildcards]
    script = like_script(tree.Field(name, "text"), patterns)
    return _any([*in_subfield, _without_subfield(name, in_field, script)])


def _without_subfield(name: str, on_keyword: list[Json], script: Json) -> Json:
    """Return the query for what `.keyword` lacks: a plain keyword's hits, and text that is too long."""
    candidates = [_exists(name), _any([*on_keyword, _is_analysed(name)])]
    return _scripted({"bool": {"filter": candidates, "must_not": _exists(f"{name}.keyword")}}, script)


def _in_ipv4(name: str, networks: Sequence[str]) -> Json:
    """Return the query for networks. An `ip` field reads their own notation, and a keyword a pattern."""
    patterns = []
    for network in map(ip_network, networks):
        octets = zip(network[0].packed, network[-1].packed, strict=True)
        patterns.append("[.]".join(str(low) if low == high else f"<{low}-{high}>" for low, high in octets))
    regex = "|".join(patterns)
    either = " OR ".join([*(f'"{network}"' for network in networks), f"/{regex}/"])
    in_field = {"query_string": {"default_field": name, "query": either, "lenient": True}}
    unless_text = {"bool": {"filter": in_field, "must_not": _is_analysed(name)}}
    return _any([{"regexp": {f"{name}.keyword": regex}}, unless_text])


def _is_analysed(name: str) -> Json:
    """Return a query for all documents if the field is `text`, and otherwise for none."""
    return {"match": {name: {"query": _NO_WORDS, "zero_terms_query": "all", "lenient": True}}}


def _scripted(candidates: Json, script: Json) -> Json:
    """Return the candidates for which a script gives 1. A plain `script` query cannot read `_source`."""
    return {"script_score": {"query": candidates, "min_score": 1, "script": script}}


def _exists(name: str) -> Json:
    return {"exists": {"field": name}}


def _not(query: Json) -> Json:
    return {"bool": {"must_not": query}}


def _any(queries: list[Json]) -> Json:
    return queries[0] if len(queries) == 1 else {"bool": {"should": queries}}
