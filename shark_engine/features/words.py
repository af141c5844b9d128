"""How much each term of a text counts, before its rarity: a word most, and a function word hardly."""

import numpy as np
import polars as pl

from shark_engine.kernels.arrays import F64
from shark_engine.kernels.strings import utf8
from shark_engine.kernels.terms import TERM_BITS, token_terms

#: A word also brings about five trigrams, which count 1 each and would drown it.
_WORD = 2.0
#: Function words follow a writer's style and a cell's length more than its subject.
_FUNCTION_WORD = 0.3
#: English ones. Those that can turn a message's meaning, such as "not" and "down", are left out.
_FUNCTION_WORDS = (
    "a about again also am an and any anyone anything are as at be because been being both but by can could "
    "d did do does each even ever few for from had has have he her here hers him his how however i if in "
    "into is it its just ll m many may me might more most much must my of one only or other our own re s "
    "same shall she should since so some someone something still such t than that the their them then there "
    "these they this those though through to too us ve very was we well were what when where whether which "
    "while who whom whose why will with would yet you your"
)


def term_weights(cells: pl.Series) -> F64:
    """Return a weight for every possible term, by the words that occur in these cells."""
    weights = np.ones(2**TERM_BITS)
    words = cells.str.to_lowercase().str.extract_all(r"[\p{L}\d]+").explode().drop_nulls().unique()
    weights[token_terms(*utf8(words))] = _WORD
    weights[token_terms(*utf8(pl.Series(_FUNCTION_WORDS.split())))] = _FUNCTION_WORD
    return weights
