"""Wildcard patterns that tell some messages from others. A pattern is the fixed parts of a `Like`."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from shark_engine.exports.tree import Like, Missing, Node, Operand, any_of, negated, one_of
from shark_engine.transform.name_slots import ANY

Pattern = tuple[str, ...]

#: A test of more patterns than this is no rule that a person would read, or an engine run.
MAX_PATTERNS = 200
_TOKEN = re.compile(r"\w+|\s+|.", re.S)
#: A word of a template, or a mark. What lies between two is spaces and <*>.
_FIXED = re.compile(r"((?:<\*>|\s)*)(\w+|.|\Z)", re.S)
_LONGEST_PHRASE = 4  # tokens, of which a space is one
_TOKENS_TRIED = 60  # at each end of a long message
_MESSAGES_TRIED = 200  # on which phrases are ranked, before the best are tried on all
_MAX_LOOSENINGS = 20


def pattern_of(template: str) -> Pattern:
    """Return a template as it stands. One that was cut may go on in any way."""
    return _tidy(_uncut(template).split(ANY))


def fits(pattern: Pattern, texts: pl.Series) -> pl.Series:
    if len(pattern) == 1:
        return texts == pattern[0]
    holds = texts.str.contains(max(pattern, key=len), literal=True)
    if pattern == ("", pattern[1], "") or not holds.any():
        return holds
    rows = holds.arg_true()
    regex = "(?s)^" + ".*".join(map(pl.escape_regex, pattern)) + "$"
    return holds.scatter(rows, texts.gather(rows).str.contains(regex))


def fits_any(patterns: Sequence[Pattern], texts: pl.Series) -> pl.Series:
    holds = pl.repeat(False, len(texts), eager=True)
    for pattern in patterns:
        holds |= fits(pattern, texts)
    return holds


def like_any(operand: Operand, patterns: Sequence[Pattern]) -> Node:
    """Return the test that any of the patterns fits."""
    if ("", "") in patterns:
        return negated(Missing(operand))
    exact = one_of(operand, [pattern[0] for pattern in patterns if len(pattern) == 1])
    return any_of([*(Like(operand, pattern) for pattern in patterns if len(pattern) > 1), exact])


def fitted(template: str, texts: pl.Series) -> Pattern:
    """Return the template's pattern, loosened only where masking has changed one of its messages."""
    pattern = pattern_of(template)
    pieces = _FIXED.findall(_uncut(template))
    if len(pieces) > 1 and not pieces[-2][1]:  # the end matches again after a last gap
        pieces.pop()
    words = [word for _, word in pieces]
    witnesses: list[str] = []
    for _ in range(_MAX_LOOSENINGS):
        unfit = texts.filter(~fits(pattern, texts))
        if unfit.is_empty():
            break
        witnesses.append(unfit[0])
        gaps = [ANY] * len(pieces)
        if not _fits_text(_joined(gaps, words), unfit[0]):
            break
        for place, (gap, _) in enumerate(pieces):
            for tighter in (gap, gap.replace(" ", "  "), gap.rstrip() + ANY + " ", gap + ANY, ANY + gap):
                trial = [*gaps[:place], tighter, *gaps[place + 1 :]]
                if all(_fits_text(_joined(trial, words), text) for text in witnesses):
                    gaps = trial
                    break
        pattern = _joined(gaps, words)
    return pattern


def cover(wanted: pl.DataFrame, avoided: pl.Series, most: int, *, by_template: bool) -> list[Pattern] | None:
    """Return patterns that fit all the `text` that is wanted and none that is avoided, or None if too many.

    Each is the first that will do of a message's template, which is its `value`, a phrase of it, the message
    with any digits, and the message itself.
    """
    patterns: list[Pattern] = []
    while wanted.height:
        if len(patterns) >= most:
            return None
        candidates = _candidates(wanted, avoided, by_template)
        seed = wanted["text"][0]
        usable = (each for each in candidates if _fits_text(each, seed) and not fits(each, avoided).any())
        pattern = next(usable, (seed,))
        patterns.append(pattern)
        wanted = wanted.filter(~fits(pattern, wanted["text"]))
    return patterns


def _candidates(wanted: pl.DataFrame, avoided: pl.Series, by_template: bool) -> Iterator[Pattern]:
    text, template = wanted.row(0)
    if by_template and template is not None:
        yield pattern_of(template)
        yield fitted(template, wanted.filter(pl.col("value") == template)["text"])
    yield from _phrases(text, _spread(wanted["text"]), _spread(avoided))
    yield _tidy(re.split("[0-9]+", text))


def _phrases(text: str, wanted: list[str], avoided: list[str]) -> list[Pattern]:
    """Return the text's phrases that fit several wanted messages and no avoided one, the best first."""
    tokens = _TOKEN.findall(text)
    starts = [start for start in range(len(tokens)) if min(start, len(tokens) - start) <= _TOKENS_TRIED]
    lengths = range(1, _LONGEST_PHRASE + 1)
    phrases = dict.fromkeys("".join(tokens[start : start + length]) for length in lengths for start in starts)
    all_avoided = "\0".join(avoided)
    patterns: list[Pattern] = [("", phrase, "") for phrase in phrases if phrase not in all_avoided]
    for length in lengths:
        for end in (("".join(tokens[:length]), ""), ("", "".join(tokens[-length:]))):
            if not any(_fits_text(end, other) for other in avoided):
                patterns.append(end)
    counts = {pattern: sum(_fits_text(pattern, other) for other in wanted) for pattern in patterns}
    # A phrase with a digit is part of a value, and says little of tomorrow's messages.
    ranked = sorted(patterns, key=lambda each: (-counts[each], bool(re.search("[0-9]", "".join(each)))))
    return [pattern for pattern in ranked[:_LONGEST_PHRASE] if counts[pattern] > 1]


def _spread(texts: pl.Series) -> list[str]:
    return texts.gather_every(len(texts) // _MESSAGES_TRIED + 1).to_list()


def _uncut(template: str) -> str:
    return re.sub(r"(<\*?)?…\Z", ANY, template)


def _joined(gaps: list[str], words: list[str]) -> Pattern:
    return _tidy("".join(gap + word for gap, word in zip(gaps, words, strict=True)).split(ANY))


def _tidy(parts: list[str]) -> Pattern:
    return tuple(part for place, part in enumerate(parts) if part or place in (0, len(parts) - 1))


def _fits_text(pattern: Pattern, text: str) -> bool:
    if len(pattern) == 1:
        return text == pattern[0]
    if not text.startswith(pattern[0]):
        return False
    place = len(pattern[0])
    for part in pattern[1:-1]:
        place = text.find(part, place)
        if place < 0:
            return False
        place += len(part)
    return text.endswith(pattern[-1], place)
