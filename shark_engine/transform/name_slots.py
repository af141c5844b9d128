"""The places in templates where a name stands that is not one word: `ana maria`, or 张三 amid other letters.

A pattern is the fixed text around such names. It is learnt from templates that agree on all else.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

import polars as pl

from shark_engine.transform.unspaced import HAN, KATAKANA, LETTERS

ANY = "<*>"
#: So many different words in one place are values.
MIN_VARIANTS = 4
#: Marks a name's place while patterns are learnt. No template holds it.
SLOT = "\n"
#: A pattern with fewer letters in its fixed text would fit unrelated messages.
_MIN_FIXED_LETTERS = 4
#: The characters of a name.
_LONGEST_UNSPACED = 10
_LONGEST_SPACED = 40
#: Templates that may be alike are found by so many characters at their start or end.
_AFFIX_LENGTH = 4
# These bound the time that free text takes.
_MAX_SLOTS = 3  # in a pattern
MAX_PATTERNS = 200
_MAX_CHARACTERS = 50_000  # that are learnt from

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
    known: set[Place] = set()
    for template in merged:
        known.update(_value_places(template))
    for _ in range(_MAX_SLOTS):
        slotted = _with_a_slot(templates, known)
        if slotted == templates:
            break
        templates = list(dict.fromkeys(slotted))
    patterns = [template for template in templates if SLOT in template][:MAX_PATTERNS]
    return [pattern.split(SLOT) for pattern in sorted(patterns, key=lambda text: (-len(text), text))]


def apply_patterns(patterns: list[list[str]], templates: pl.Series) -> pl.Series:
    """Return the templates with <*> for the names in them. The first pattern to fit wins."""
    fitting = first_patterns(patterns, templates)
    replacements = {template: ANY.join(patterns[index]) for template, index in fitting.items()}
    return templates.replace(replacements) if replacements else templates


def first_patterns(patterns: list[list[str]], templates: pl.Series) -> dict[str, int]:
    """Return the index of the first pattern that fits each template, if one does."""
    if not patterns:
        return {}
    expressions = [_NAME.join(map(re.escape, parts)) for parts in patterns]
    any_pattern = re.compile("|".join(f"({expression})" for expression in expressions))
    longest_parts = [max(parts, key=len) for parts in patterns]
    candidates = templates.filter(templates.str.contains_any(longest_parts))
    fitting = {}
    for template in candidates.unique():
        match = any_pattern.fullmatch(template)
        if match and match.lastindex:
            fitting[template] = match.lastindex - 1
    return fitting


def _worth_comparing(templates: list[str]) -> list[str]:
    """Return the first of those that may differ from another in a name alone, and so start or end alike."""
    starts = Counter(template[:_AFFIX_LENGTH] for template in templates)
    ends = Counter(template[-_AFFIX_LENGTH:] for template in templates)
    alike = []
    characters = 0
    for template in templates:
        shares_an_end = starts[template[:_AFFIX_LENGTH]] > 1 or ends[template[-_AFFIX_LENGTH:]] > 1
        longest_name = _LONGEST_SPACED if " " in template else _LONGEST_UNSPACED
        name_may_reach_both_ends = len(template) < 2 * _AFFIX_LENGTH + longest_name
        if shares_an_end or name_may_reach_both_ends:
            characters += len(template)
            if characters > _MAX_CHARACTERS:
                break
            alike.append(template)
    return alike


def _with_a_slot(templates: list[str], known: set[Place]) -> list[str]:
    """Return each template with one more name as a slot, if it has one that varies."""
    names_by_place: dict[Place, list[str]] = defaultdict(list)
    for template in templates:
        for start, end in (*_spaced_spans(template), *_unspaced_spans(template)):
            names_by_place[template[:start], template[end:]].append(template[start:end])
    varying = set()
    for place, names in names_by_place.items():
        if (place in known or _vary(names)) and len(_LETTER.findall("".join(place))) >= _MIN_FIXED_LETTERS:
            varying.add(place)
    slotted = {}
    for before, after in sorted(varying, key=lambda place: (len("".join(place)), place)):
        # A surname that many share is still part of the name, so a wider place wins.
        widens_left = (before[:-1], after) in varying
        widens_right = after != "" and (before, after[1:]) in varying
        if not widens_left and not widens_right:
            for name in names_by_place[before, after]:
                slotted[before + name + after] = before + SLOT + after
    return [slotted.get(template, template) for template in templates]


def _vary(names: list[str]) -> bool:
    """Return whether names differ at both ends. Words in lower case may be a phrase, and do not count."""
    if len(names) < MIN_VARIANTS:
        return False
    firsts = set()
    lasts = set()
    for name in names:
        if " " in name and not name.istitle():
            continue
        parts = name.split() if " " in name else list(name)
        firsts.add(parts[0])
        lasts.add(parts[-1])
    return len(firsts) >= MIN_VARIANTS and len(lasts) >= MIN_VARIANTS


def _value_places(template: str) -> Iterator[Place]:
    for match in re.finditer(re.escape(ANY), template):
        yield template[: match.start()], template[match.end() :]


def _spaced_spans(template: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of two or three words that may be a name."""
    for match in _SPACED_NAMES.finditer(template):
        yield from {match.span(1), match.span(2)}


def _unspaced_spans(template: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of letters without spaces that may be a name.

    A name follows a label, not a value. It ends a message only after a colon or the like.
    """
    for run in _UNSPACED_RUN.finditer(template):
        for start in range(max(run.start(), 1), run.end()):
            if template.endswith((ANY, SLOT), 0, start):
                continue
            after_colon = template.endswith((":", ": ", "\uff1a", "="), 0, start)
            last_end = min(start + _LONGEST_UNSPACED, run.end())
            for end in range(start + 1, last_end + 1):
                may_end = after_colon or _LETTER.match(template, end) or _LETTER.match(template, end + 1)
                if (
                    may_end
                    and _ONE_UNSPACED_NAME.fullmatch(template, start, end)
                    and not _AFTER_A_VERB.match(template, end)
                ):
                    yield start, end
