"""Defining features in words."""

from shark_engine.escapes import visible
from shark_engine.result import Cell, Defining
from shark_engine.wording import number_text, shown, truncate

#: A clause quotes so many characters of a level, and of a cell of text.
_LONGEST_LEVEL = 60
_LONGEST_CELL = 120
#: Two amounts get as few significant digits as keep this share of their difference.
_KEPT_DIFFERENCE = 0.8
_DIGITS = range(2, 17)
#: A whole number below this, such as a count of 255, stays exact.
_EXACT_BELOW = 1000


def summary_of(defining: list[Defining]) -> str:
    return "; ".join(visible(f"{feature.name} {_predicate(feature)}") for feature in defining)


def _predicate(feature: Defining) -> str:
    """Return the words that follow the feature's name."""
    if feature.description:
        return feature.description
    if feature.share_inside is None:
        return _amounts(_number(feature.inside), _number(feature.outside))
    level = shown(feature.inside, _LONGEST_LEVEL)
    return f"is {level} in {feature.share_inside:.0%} against {feature.share_outside:.0%}"


def _number(value: Cell) -> float:
    return float(value) if value else 0.0


def beside_a_rival(feature: Defining) -> Defining:
    """Return the feature with a description that says that its other rows are one similar cluster's."""
    if feature.tokens == [] and feature.inside:  # text in which no word differs
        description = f"such as “{truncate(str(feature.inside), _LONGEST_CELL)}”"
    elif feature.description:
        description = f"{feature.description}, compared with a similar cluster"
    else:
        description = f"{_predicate(feature)} in a similar cluster"
    return feature.model_copy(update={"description": description})


def amounts_clause(name: str, here: float, there: float) -> str:
    return visible(f"{name} {_amounts(here, there)}")


def _amounts(here: float, there: float) -> str:
    for digits in _DIGITS:
        inside = _rounded(here, digits)
        outside = _rounded(there, digits)
        if abs(inside - outside) >= _KEPT_DIFFERENCE * abs(here - there):
            break
    return f"about {number_text(inside)} against {number_text(outside)}"


def _rounded(value: float, digits: int) -> float:
    """Return the value to so many significant digits, unless it is a small whole number."""
    if value.is_integer() and abs(value) < _EXACT_BELOW:
        return value
    return float(f"{value:.{digits}g}")
