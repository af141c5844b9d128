"""The places in templates where a name stands that is not one word: `ana maria`, or 张三 amid other letters.

A pattern is the fixed text around such names. It is learnt from templates that agree on all else.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import accumulate

import polars as pl

from shark_engine.transform.unspaced import HAN, KATAKANA, LETTERS

ANY = "<*>"
MANY = 4  # different words in one place are values
_SLOT = "\n"  # which no template holds
_MOST_SLOTS = 3  # in a pattern
_MOST_PATTERNS = 200
_LEAST_LETTERS = 4  # in a pattern's fixed text
_LONGEST_UNSPACED = 10
_LONGEST_SPACED = 40
_END = 4  # characters at a template's start or end, by which those that may be alike are found
_MOST_CHARACTERS = 50_000  # that are learnt from, which bounds the time that free text takes

#: A name has no participle, and none of the small words that make a phrase.
_NO_NAME = "a|an|the|is|are|was|has|not|no|to|of|for|by|in|on|at|from|with|and|or|[a-z]{4,}ed|[a-z]{3,}ing"
_WORD = rf"(?!(?:{_NO_NAME})\b)[^\W\d_{LETTERS}][^\W\d_{LETTERS}]*+(?:-[^\W\d_]++)?+"
_SPACED_NAME = rf"{_WORD}(?: {_WORD}){{1,2}}"
#: Success, failure, completion and the like in Chinese and Japanese. The word before them says what happened.
_OUTCOME = "成功|失败|失敗|完成|完了|超时|错误|异常|開始|开始|終了|结束|停止|エラー"
_AFTER_A_VERB = re.compile(f"[にがを]?(?:{_OUTCOME})|し|され")
_UNSPACED_NAME = rf"(?:(?!{_OUTCOME})[{HAN}]){{1,4}}|[{KATAKANA}]{{2,{_LONGEST_UNSPACED}}}"
_NAME = rf"(?:<\*>|{_SPACED_NAME}|{_UNSPACED_NAME})"

_ONE_UNSPACED_NAME = re.compile(_UNSPACED_NAME)
_UNSPACED_RUN = re.compile(f"[{HAN}{KATAKANA}]+")
_SPACED_NAMES = re.compile(rf"(?<=[ =:|,'\"(\[])(?=(({_WORD} {_WORD})(?: {_WORD})?))")
_LETTER = re.compile(r"[^\W\d_]")

#: The text before a name and the text after it.
Place = tuple[str, str]


def learn_patterns(templates: list[str], merged: Collection[str]) -> list[list[str]]:
    """Return the patterns of `templates`. In those that are `merged`, a single word was seen to vary."""
    templates = _worth_comparing(templates)
    known = {place for template in merged for place in _value_places(template)}
    for _ in range(_MOST_SLOTS):
        opened = _with_a_slot(templates, known)
        if opened == templates:
            break
        templates = list(dict.fromkeys(opened))
    patterns = [template for template in templates if _SLOT in template][:_MOST_PATTERNS]
    return [pattern.split(_SLOT) for pattern in sorted(patterns, key=lambda text: (-len(text), text))]


def apply_patterns(patterns: list[list[str]], templates: pl.Series) -> pl.Series:
    """Return the templates with <*> for the names in them. The first pattern to fit wins."""
    if not patterns:
        return templates
    fitting = re.compile("|".join(f"({_NAME.join(map(re.escape, parts))})" for parts in patterns))
    near = templates.filter(templates.str.contains_any([max(parts, key=len) for parts in patterns]))
    changed = {}
    for template in near.unique():
        found = fitting.fullmatch(template)
        if found and found.lastindex:
            changed[template] = ANY.join(patterns[found.lastindex - 1])
    return templates.replace(changed) if changed else templates


def _worth_comparing(templates: list[str]) -> list[str]:
    """Return the first of those that may differ from another in a name alone, and so start or end alike."""
    starts = Counter(template[:_END] for template in templates)
    ends = Counter(template[-_END:] for template in templates)
    alike = [
        template
        for template in templates
        if starts[template[:_END]] > 1
        or ends[template[-_END:]] > 1
        or len(template) < 2 * _END + (_LONGEST_SPACED if " " in template else _LONGEST_UNSPACED)
    ]
    return alike[: sum(total <= _MOST_CHARACTERS for total in accumulate(map(len, alike)))]


def _with_a_slot(templates: list[str], known: set[Place]) -> list[str]:
    """Return each template with one more name as a slot, if it has one that varies."""
    names: dict[Place, list[str]] = defaultdict(list)
    for template in templates:
        for start, end in (*_spaced_spans(template), *_unspaced_spans(template)):
            names[template[:start], template[end:]].append(template[start:end])
    varying = {
        (before, after)
        for (before, after), found in names.items()
        if ((before, after) in known or _vary(found))
        and len(_LETTER.findall(before + after)) >= _LEAST_LETTERS
    }
    opened: dict[str, str] = {}
    for before, after in sorted(varying, key=lambda place: (len("".join(place)), place)):
        # A surname that many share is still part of the name.
        if (before[:-1], after) not in varying and not (after and (before, after[1:]) in varying):
            opened |= {before + name + after: before + _SLOT + after for name in names[before, after]}
    return [opened.get(template, template) for template in templates]


def _vary(names: list[str]) -> bool:
    """Whether they differ at both ends. Words in lower case may as well be a phrase, so they do not count."""
    if len(names) < MANY:
        return False
    parts = [
        name.split() if " " in name else list(name) for name in names if name.istitle() or " " not in name
    ]
    return len({one[0] for one in parts}) >= MANY and len({one[-1] for one in parts}) >= MANY


def _value_places(template: str) -> Iterator[Place]:
    for found in re.finditer(re.escape(ANY), template):
        yield template[: found.start()], template[found.end() :]


def _spaced_spans(template: str) -> Iterator[tuple[int, int]]:
    for found in _SPACED_NAMES.finditer(template):
        yield from {found.span(1), found.span(2)}


def _unspaced_spans(template: str) -> Iterator[tuple[int, int]]:
    """A name follows a label, not a value. It ends a message only after a colon or the like."""
    for run in _UNSPACED_RUN.finditer(template):
        for start in range(max(run.start(), 1), run.end()):
            if template.endswith((ANY, _SLOT), 0, start):
                continue
            labelled = template.endswith((":", ": ", "\uff1a", "="), 0, start)
            for end in range(start + 1, min(start + _LONGEST_UNSPACED, run.end()) + 1):
                if (
                    (labelled or _LETTER.match(template, end) or _LETTER.match(template, end + 1))
                    and _ONE_UNSPACED_NAME.fullmatch(template, start, end)
                    and not _AFTER_A_VERB.match(template, end)
                ):
                    yield start, end
