"""Levels that differ only in letter case, as TCP and tcp do, and columns in which case is the meaning."""

from string import ascii_lowercase

import polars as pl

from shark_engine.tables.typing.addresses import in_short_form
from shark_engine.tables.typing.cellwise import cellwise, contains, lower_case
from shark_engine.tables.typing.shortcuts import drop_nulls

#: A word, as a change of case marks it off in `camelCase`.
_WORD = r"\p{Lu}+\p{Ll}*|\p{Ll}+"
#: Real words have at least this many letters on average.
_MIN_WORD_LETTERS = 3
#: One flag in both cases, such as Dd.
_DOUBLED_LETTERS = [letter.upper() + letter for letter in ascii_lowercase]
#: Flags have a capital after a small letter, or are one of those.
_MAY_BE_FLAGS = r"\p{Ll}\p{Lu}|^[A-Z][a-z]$"
#: Only so many levels, and characters of each, are read.
_SAMPLED_LEVELS = 2000
_SAMPLED_CHARACTERS = 200


def case_matters(levels: pl.Series) -> bool:
    """Return whether a fifth of these distinct values are strings of flags, such as ShADadFf, not words."""
    levels = levels.filter(contains(levels, r"\p{L}")).head(_SAMPLED_LEVELS)
    if not contains(levels, _MAY_BE_FLAGS).any():
        return False
    levels = levels.str.head(_SAMPLED_CHARACTERS)
    words = levels.str.count_matches(_WORD)
    letters = levels.str.count_matches(r"\p{L}")
    jumbled = levels.str.contains(r"\p{Ll}\p{Lu}") & (letters < _MIN_WORD_LETTERS * words)
    # iOS beside ios is a word in two spellings.
    is_word = (letters >= _MIN_WORD_LETTERS) & levels.str.to_lowercase().is_in(levels.implode())
    are_flags = (jumbled & ~is_word) | levels.is_in(_DOUBLED_LETTERS)
    return 5 * are_flags.sum() >= len(levels)


def unify_spellings(column: pl.Series) -> pl.Series:
    """Return each level as it is most often written, and each IPv6 address in its short form."""
    column = in_short_form(column)
    counts = drop_nulls(column.alias("level")).value_counts()
    folded = lower_case(counts["level"])
    is_one_flag = folded.n_unique() == 1 and len(folded[0]) == 1  # D and d, with nothing else to tell apart
    if is_one_flag or folded.n_unique() == len(folded) or case_matters(counts["level"].sort()):
        return column
    ranked = counts.with_columns(folded=folded).sort("count", "level", descending=True)
    usual = ranked.select("level", usual=pl.col("level").first().over("folded"))
    return column.replace(usual["level"], usual["usual"])


@cellwise
def plain_key(levels: pl.Series) -> pl.Series:
    """Return what other spellings of a level share: no capitals, and no zeros before a number."""
    return in_short_form(levels).str.to_lowercase().str.replace("^0+([0-9]+)$", "${1}")
