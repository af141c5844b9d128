"""Defining features in words."""

from shark_engine.result import Defining, cut

_LONGEST_LEVEL = 60  # characters
_LONGEST_CELL = 120


def summary_of(defining: list[Defining]) -> str:
    return "; ".join(_one_line(f"{one.name} {_predicate(one)}") for one in defining)


def _predicate(one: Defining) -> str:
    """What follows the feature's name."""
    if one.description:
        return one.description
    if one.share_inside is None:
        return _amounts(float(one.inside or 0), float(one.outside or 0))
    level = "missing" if one.inside is None else cut(str(one.inside), _LONGEST_LEVEL)
    level = level.lower() if isinstance(one.inside, bool) else level
    return f"is {level} in {one.share_inside:.0%} against {one.share_outside:.0%}"


def beside_a_rival(one: Defining) -> Defining:
    """The feature with a description that says that its other rows are those of one similar cluster."""
    if one.tokens == []:  # text in which no word differs
        description = f"such as “{cut(str(one.inside), _LONGEST_CELL)}”"
    elif one.description:
        description = f"{one.description}, compared with a similar cluster"
    else:
        description = f"{_predicate(one)} in a similar cluster"
    return one.model_copy(update={"description": description})


def amounts_clause(name: str, here: float, there: float) -> str:
    return _one_line(f"{name} {_amounts(here, there)}")


def _amounts(here: float, there: float) -> str:
    for digits in range(2, 17):  # as few as tell the two apart
        inside = _rounded(here, digits)
        outside = _rounded(there, digits)
        if abs(inside - outside) >= 0.8 * abs(here - there):
            break
    return f"about {inside:,.15g} against {outside:,.15g}"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _rounded(value: float, digits: int) -> float:
    """To so many significant digits; but a small whole number, such as a count of 255, stays exact."""
    return value if value.is_integer() and abs(value) < 1000 else float(f"{value:.{digits}g}")
