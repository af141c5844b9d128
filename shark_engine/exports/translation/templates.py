"""A test of `NAME.template` as patterns on the message, which are exact on the examples."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from shark_engine.exports import tree
from shark_engine.exports.source import Derived
from shark_engine.exports.translation.patterns import (
    MAX_PATTERNS,
    Pattern,
    cover,
    fits,
    fits_any,
    fitted,
    like_any,
)
from shark_engine.exports.translation.spellings import meeting
from shark_engine.exports.tree import Node, Operand, all_of, any_of, negated
from shark_engine.messages import in_rules
from shark_engine.transform.name_slots import ANY
from shark_engine.transform.operands import as_list

#: Up to so many exceptions are easily read. With more, a list of what is wanted may be shorter.
_FEW_EXCEPTIONS = 6


def template_test(name: str, text: Operand, derived: Derived, op: str, operand: Any) -> Node:
    """Return the test for any operator but `not_in` and `missing`."""
    asked = [value for value in as_list(operand) if isinstance(value, str)] if op == "in" else []
    examples = _with_stand_ins(derived, asked)
    templates = meeting(examples["value"].drop_nulls().unique(maintain_order=True).to_list(), op, operand)
    is_wanted = examples["value"].is_in(templates).fill_null(False)
    if op == "contains" and operand and fits(("", operand, ""), examples["text"]).equals(is_wanted):
        return tree.Like(text, ("", operand, ""))
    if len(templates) > MAX_PATTERNS:
        raise in_rules.rule_messages_alike(column=name, limit=MAX_PATTERNS)
    others = examples.filter(~is_wanted)
    return any_of(_one_template(name, text, template, examples, others) for template in templates)


def template_choice(name: str, text: Operand, derived: Derived) -> tree.Choice:
    """Return each message's template. The longest come first, so that few cases need an exception."""
    examples = _with_stand_ins(derived, [])
    templates = sorted(examples["value"].drop_nulls().unique(), key=lambda each: (-len(each), each))
    if len(templates) > MAX_PATTERNS:
        raise in_rules.rule_messages_alike(column=name, limit=MAX_PATTERNS)
    cases = []
    for template in templates:
        others = examples.filter(pl.col("value").ne_missing(template))
        cases.append((_one_template(name, text, template, examples, others), template))
        examples = others
    return tree.Choice(tree.field_of(text), tuple(cases))


def exactly(
    name: str, text: Operand, patterns: Sequence[Pattern], own: pl.DataFrame, others: pl.DataFrame
) -> Node:
    """Return the test of these patterns, amended to take all its `own` examples and none of the `others`."""
    by_template = name.endswith(".template")
    is_taken = fits_any(patterns, own["text"])
    missed = cover(own.filter(~is_taken), others["text"], MAX_PATTERNS, by_template=False)
    own = own.filter(is_taken)
    wrong = others.filter(fits_any(patterns, others["text"]))
    exceptions = cover(wrong, own["text"], _FEW_EXCEPTIONS, by_template=by_template)
    required = None
    if exceptions is None:
        required = cover(own, wrong["text"], MAX_PATTERNS, by_template=False)
        # Exceptions are worth some length, since they let in the messages of tomorrow.
        most = MAX_PATTERNS if required is None else min(MAX_PATTERNS, _FEW_EXCEPTIONS * len(required))
        exceptions = cover(wrong, own["text"], most, by_template=by_template)
    if missed is not None and exceptions is not None:
        narrowed = negated(like_any(text, exceptions))
    elif missed is not None and required is not None:
        narrowed = like_any(text, required)
    else:
        raise in_rules.rule_messages_alike(column=name, limit=MAX_PATTERNS)
    return any_of([all_of([like_any(text, patterns), narrowed]), like_any(text, missed)])


def _one_template(
    name: str, text: Operand, template: str, examples: pl.DataFrame, others: pl.DataFrame
) -> Node:
    own = examples.filter(pl.col("value") == template)
    return exactly(name, text, [fitted(template, own["text"])], own, others)


def _with_stand_ins(derived: Derived, asked: list[str]) -> pl.DataFrame:
    """Return the examples, and a message made up for each known or asked template that has none."""
    examples = derived.examples
    templates = pl.Series("value", [*derived.known, *asked], pl.String).unique(maintain_order=True)
    templates = templates.filter(~templates.is_in(examples["value"].drop_nulls().unique().implode()))
    if templates.is_empty():
        return examples
    made_up = pl.DataFrame({"text": templates.str.replace_all(ANY, "0", literal=True), "value": templates})
    return pl.concat([examples, made_up]).unique("text", keep="first", maintain_order=True)
