"""Numbers, times and addresses read from text, with only the functions that SQLite and PostgreSQL share."""

_DIGITS = "'0123456789'"
_DIGITS_AND_DOT = "'0123456789.'"
#: PostgreSQL raises on a float that is too large or too small, and on a NUMERIC with a long exponent.
_LARGEST = "1e300"
_SMALLEST = "1e-300"
_LONGEST_EXPONENT = len("e-300")
_LONGEST_NUMBER = 400
_LONGEST_IPV4 = len("255.255.255.255")


def let(body: str, values: dict[str, str]) -> str:
    """Return the body, in which each name stands for its value. The body can name no column."""
    named = ", ".join(f"{value} AS {name}" for name, value in values.items())
    return f"(SELECT {body} FROM (SELECT {named}) AS cell)"


def number(text: str, converted: str) -> str:
    """Return `converted` as a float if the text is a number, or else NULL."""
    exponent = f"ltrim(ltrim(lower({text}), '+-'), {_DIGITS_AND_DOT})"
    tests = [
        f"rtrim({exponent}, {_DIGITS}) IN ('', 'e', 'e+', 'e-')",
        f"substr(ltrim({text}, '+-.'), 1, 1) BETWEEN '0' AND '9'",
        f"rtrim({text}, {_DIGITS_AND_DOT}) <> {text}",
        f"substr({text}, 2, 1) NOT IN ('+', '-')",
        f"{text} NOT LIKE '%.%.%'",
        f"length({exponent}) <= {_LONGEST_EXPONENT}",
        f"length({text}) <= {_LONGEST_NUMBER}",
    ]
    size = f"abs(CAST({text} AS NUMERIC))"
    return (
        f"CASE WHEN NOT ({' AND '.join(tests)}) THEN NULL WHEN {size} < {_SMALLEST} THEN 0"
        f" WHEN {size} < {_LARGEST} THEN CAST({converted} AS DOUBLE PRECISION) END"
    )


def iso_seconds(text: str) -> str:
    """Return the seconds since 1970 of a date or time from 1901 to 2099, or NULL if it has another shape."""
    year = _integer("t", 1, 4)
    month = _integer("t", 6, 2)
    # The almanacs' count of days, in whole divisions. In those years, every fourth has a leap day.
    day = _integer("t", 9, 2)
    days = f"367 * {year} - 7 * ({year} + ({month} + 9) / 12) / 4 + 275 * {month} / 9 + {day} - 719574"
    clock = "t || ' 00:00:00'"
    minutes = f"{_integer(clock, 12, 2)} * 60 + {_integer(clock, 15, 2)}"
    digits = "replace(zone_text, ':', '') || '00000'"
    sign = "CASE WHEN zone_text LIKE '-%' THEN -1 ELSE 1 END"
    offset = f"{sign} * ({_integer(digits, 2, 2)} * 60 + {_integer(digits, 4, 2)})"
    seconds = "CAST('0' || replace(substr(t, 18) || '$', zone_text || '$', '') AS DOUBLE PRECISION)"
    total = f"(({days}) * 1440 + {minutes} - {offset}) * 60 + {seconds}"
    values = {"t": text, "zone_text": f"ltrim(substr({text}, 20), {_DIGITS_AND_DOT})"}
    return let(f"CASE WHEN t LIKE '____-__-__%' THEN {total} END", values)


def _integer(text: str, start: int, length: int) -> str:
    return f"CAST(substr({text}, {start}, {length}) AS BIGINT)"


def is_dotted(cell: str) -> str:
    """Return whether the text is four short numbers between dots, without leading zeros."""
    fenced = f"'.' || {cell} || '.'"
    tests = [
        f"ltrim({cell}, {_DIGITS_AND_DOT}) = ''",
        f"length({cell}) <= {_LONGEST_IPV4}",
        f"length({cell}) - length(replace({cell}, '.', '')) = 3",
        f"{fenced} NOT LIKE '%..%'",
        f"replace(replace({fenced}, '.', '..'), '.0.', '') NOT LIKE '%.0%'",
    ]
    return " AND ".join(tests)


def octets(cell: str) -> list[str]:
    """Return the four numbers of text that `is_dotted`."""
    first_three = f"rtrim(rtrim({cell}, {_DIGITS}), '.')"
    first_two = f"rtrim(rtrim({first_three}, {_DIGITS}), '.')"
    texts = [f"rtrim(rtrim({first_two}, {_DIGITS}), '.')"]
    texts += [
        f"substr({start}, length(rtrim({start}, {_DIGITS})) + 1)" for start in (first_two, first_three, cell)
    ]
    return [f"CAST({text} AS BIGINT)" for text in texts]


def any_ipv6(query: str, test: str) -> str:
    """Return whether the query's `spelt` has eight groups, whose 32 `digits` and `tail` meet the test."""
    size = "length(rest) - length(ltrim(rest, '0123456789abcdef'))"
    first = f"SELECT CAST('' AS TEXT), spelt || ':', tail FROM ({query}) AS whole"
    step = (
        f"SELECT digits || substr('000' || rest, {size}, 4), substr(rest, {size} + 2), tail FROM parsed"
        f" WHERE {size} BETWEEN 1 AND 4 AND substr(rest, {size} + 1, 1) = ':'"
    )
    found = f"SELECT 1 FROM parsed WHERE rest = '' AND length(digits) = 32 AND {test}"
    return f"EXISTS (WITH RECURSIVE parsed(digits, rest, tail) AS ({first} UNION ALL {step}) {found})"
