"""The tokens of text or lists that a cluster has much more often than the other rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise

from shark_engine.wording import truncate

#: A result shows so many tokens, of so many characters.
_MOST_TOKENS = 8
_LONGEST_TOKEN = 40
#: A token is distinctive if this share of the cluster's cells has it, and this many times the share outside.
_LEAST_SHARE = 0.08
_LEAST_RATIO = 2
#: A file's name tells more than its folders, and an item more than a pair.
_FILE_NAME_WEIGHT = 1.5
_PAIR_WEIGHT = 0.8
_PAIR_ARROW = " → "
#: A command's option, or a word that may have dots, dollars and hyphens within it.
_TOKEN = re.compile(r"(?<![^\s\"'])[-/]{1,2}[^\W\d][\w-]*(?![\w/-])|\w+(?:[.$-]\w+)*")
_STOP_WORDS = {"an", "and", "at", "by", "for", "from", "in", "is", "of", "on", "the", "to", "with"}

Tokeniser = Callable[[str], Iterable[str]]


def distinctive_tokens(inside: list[str], outside: list[str], tokenise: Tokeniser) -> list[str]:
    """Return the tokens that are common inside and rare outside. Of near equals, those that come first."""
    outside_counts = _cells_with_each_token(outside, tokenise)
    gains = {}
    for token, count in _cells_with_each_token(inside, tokenise).items():
        share = count / len(inside)
        share_outside = outside_counts[token] / len(outside)
        is_repeated = count >= min(2, len(inside))
        if is_repeated and share >= max(_LEAST_SHARE, _LEAST_RATIO * share_outside):
            gains[token] = (share - share_outside) * _weight(token)
    ranked = sorted(gains, key=lambda token: -round(gains[token], 2))
    return [truncate(token, _LONGEST_TOKEN) for token in ranked[:_MOST_TOKENS]]


def words(cell: str) -> list[str]:
    """Return the words of a text, without stop words, single characters and what is half digits or more."""
    kept = []
    for token in _TOKEN.findall(cell.lower()):
        if len(token) == 1 or token in _STOP_WORDS:
            continue
        digits = sum(map(str.isdigit, token))
        if 2 * digits < len(token):
            kept.append(token)
    return kept


def domain_labels(cell: str) -> list[str]:
    """Return the labels of a domain name. The last keeps its dot, as in ".com"."""
    labels = cell.lower().strip(".").split(".")
    return [*labels[:-1], f".{labels[-1]}"]


def items_and_pairs(cell: Iterable[str]) -> list[str]:
    """Return the items of a list, and each pair of neighbours."""
    pairs = [f"{first}{_PAIR_ARROW}{second}" for first, second in pairwise(cell)]
    return [*map(str, cell), *pairs]


def _cells_with_each_token(cells: list[str], tokenise: Tokeniser) -> Counter[str]:
    # A dict, unlike a set, keeps the tokens in the order in which they come.
    return Counter(token for cell in cells for token in dict.fromkeys(tokenise(cell)))


def _weight(token: str) -> float:
    if "." in token:
        return _FILE_NAME_WEIGHT
    if _PAIR_ARROW in token:
        return _PAIR_WEIGHT
    return 1
