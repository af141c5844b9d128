"""The messages of a job that exports would get wrong, if a series kept only a few of each kind."""

import polars as pl

from shark_engine.errors import InputError
from shark_engine.exports import tree
from shark_engine.exports.source import Derived
from shark_engine.exports.translation.addresses import REGEXES
from shark_engine.exports.translation.patterns import fits, pattern_of
from shark_engine.exports.translation.templates import template_test

_TEXT = tree.Field("text", "text")
_FOUR_NUMBERS = r"[0-9]+(?:\.[0-9]+){3}"
# These bound the time that a job spends here.
_MOST_TEMPLATES = 1000
_MOST_DOUBTFUL = 50
_ROUNDS = 4
_ADDED_AT_ONCE = 30


def hard_for_addresses(job: pl.DataFrame) -> pl.DataFrame:
    """Return a message that each regular expression misreads, then those that have further addresses."""
    misread = [job.filter(pl.col("text").str.extract(each).ne_missing(pl.col("value"))) for each in REGEXES]
    found = pl.col("text").str.extract_all(_FOUR_NUMBERS)
    layout = pl.col("text").str.replace_all("[0-9]+", "0")
    has_further = found.list.len() > pl.col("value").is_not_null().cast(pl.UInt32)
    several = job.filter(has_further).filter(pl.struct(found=found, layout=layout).is_first_distinct())
    # An exception for those must spare the messages in which such an address does come first.
    further = several.select(found.list.slice(1).explode()).to_series()
    firsts = job.filter(pl.col("value").is_in(further.implode()))
    firsts = firsts.filter(pl.struct("value", layout).is_first_distinct())
    return pl.concat([*(rows.head(1) for rows in misread), several, firsts])


def hard_for_templates(name: str, job: pl.DataFrame, kept: Derived) -> pl.DataFrame:
    """Return messages with which, beside the kept ones, each template's test is right for the whole job."""
    templates = job["value"].drop_nulls().unique(maintain_order=True).head(_MOST_TEMPLATES)
    doubtful = [
        template
        for template in templates
        if not fits(pattern_of(template), job["text"]).equals(job["value"].eq_missing(template))
    ]
    hard = job.clear()
    for _ in range(_ROUNDS):
        examples = pl.concat([hard, kept.examples]).unique("text", maintain_order=True)
        derived = Derived(examples=examples, known=kept.known)
        wrong = [_misjudged(name, template, derived, job) for template in doubtful[:_MOST_DOUBTFUL]]
        if not any(rows.height for rows in wrong):
            break
        hard = pl.concat([hard, *wrong])
    return hard


def _misjudged(name: str, template: str, derived: Derived, job: pl.DataFrame) -> pl.DataFrame:
    try:
        test = template_test(name, _TEXT, derived, "in", template)
    except InputError:  # its export is refused, and so is not wrong
        return job.clear()
    wrong = job.filter(_holds(test, job["text"]) != job["value"].eq_missing(template))
    return wrong.gather_every(wrong.height // _ADDED_AT_ONCE + 1)


def _holds(node: tree.Node, texts: pl.Series) -> pl.Series:
    """Return which texts meet the test of a template."""
    if isinstance(node, tree.Like):
        return fits(node.parts, texts)
    if isinstance(node, tree.Equals):
        return texts.is_in(node.values)
    if isinstance(node, tree.Not):
        return ~_holds(node.part, texts)
    if not isinstance(node, tree.And | tree.Or):  # it is `Missing`
        return texts.is_null()
    holds = pl.repeat(isinstance(node, tree.And), len(texts), eager=True)
    for part in node.parts:
        holds = holds & _holds(part, texts) if isinstance(node, tree.And) else holds | _holds(part, texts)
    return holds
