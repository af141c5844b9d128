"""Levels that differ only in letter case, as TCP and tcp do, and columns in which case is the meaning."""

import polars as pl

from shark_engine.tables.typing.addresses import in_short_form

_PIECE = r"\p{Lu}+\p{Ll}*|\p{Ll}+"


def case_matters(levels: pl.Series) -> bool:
    """Whether these distinct values are strings of signs, such as ShADadFf and Dd, instead of words."""
    levels = levels.filter(levels.str.contains(r"\p{L}")).head(2000).str.head(200)
    pieces, letters = levels.str.count_matches(_PIECE), levels.str.count_matches(r"\p{L}")
    jumbled = levels.str.contains(r"\p{Ll}\p{Lu}") & (letters < 3 * pieces)
    # iOS beside ios is a word in two spellings.
    jumbled &= (letters < 3) | ~levels.str.to_lowercase().is_in(levels.implode())
    doubled = levels.is_in([f"{letter.upper()}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"])
    return 5 * (jumbled | doubled).sum() >= len(levels) > 0


def one_spelling(column: pl.Series) -> pl.Series:
    """Each level as it is most often written, and each IPv6 address in its short form."""
    column = in_short_form(column)
    counts = column.alias("level").drop_nulls().value_counts()
    folded = counts["level"].str.to_lowercase()
    one_sign = folded.n_unique() == 1 and len(folded[0]) == 1  # D and d, with nothing else to tell apart
    if one_sign or folded.n_unique() == len(folded) or case_matters(counts["level"].sort()):
        return column
    ranked = counts.with_columns(folded=folded).sort("count", "level", descending=True)
    usual = ranked.select("level", usual=pl.col("level").first().over("folded"))
    return column.replace(usual["level"], usual["usual"])


def plain_key(levels: pl.Series) -> pl.Series:
    """What other spellings of a level share: no capitals, and no zeros before a number."""
    return in_short_form(levels).str.to_lowercase().str.replace("^0+([0-9]+)$", "${1}")
