"""Why a rule should not be deployed as it is."""

from collections.abc import Iterable
from typing import Any

from shark_engine.result import Figures, Rule
from shark_engine.rules.caseless import tests_letters
from shark_engine.rules.grounds import Ground, ground_of
from shark_engine.spec import Condition
from shark_engine.transform.branches import branches_of, operations_of
from shark_engine.transform.conditions import any_of
from shark_engine.wording import counted, truncate

#: Below this precision most of a rule's alerts are false, and below this recall it misses most.
_MOSTLY = 0.5
#: The least share that a percentage with one decimal can show.
_LEAST_SHOWN = 0.001
#: A caution names so many columns, each by so many characters.
_MOST_NAMES = 3
_LONGEST_NAME = 60


def unmeasured_rule(where: Condition, incidental: Iterable[str] = (), *, needs_actors: bool = False) -> Rule:
    """Return a rule with the cautions that its condition alone gives. The summaries will measure it.

    Its tests of the `incidental` columns are known to hold by chance. If it `needs_actors`, it tests who
    acted only because what was done is too common by itself.
    """
    rule = Rule(where=where, precision=0, recall=0)
    if tests_letters(where):
        rule.ignoring_case = Figures(precision=0, recall=0)
    actors: list[str] = []
    beside_behaviour: list[str] = []
    accidents = list(incidental)
    for branch in branches_of(where):
        grounds = {column: ground_of(column, test) for column, test in branch.items() if _asks_for_some(test)}
        accidents += [column for column, ground in grounds.items() if ground == Ground.ACCIDENT]
        who = [column for column, ground in grounds.items() if ground == Ground.ACTOR]
        (beside_behaviour if Ground.BEHAVIOUR in grounds.values() else actors).extend(who)
    if actors:
        add(
            rule,
            f"It rests only on an address, host or user ({_named(actors)}), "
            "so it misses the same behaviour from any other.",
        )
    elif beside_behaviour and needs_actors:
        add(
            rule,
            f"It needs an address, host or user ({_named(beside_behaviour)}) to stay quiet, "
            "so it misses the same behaviour from any other.",
        )
    if accidents:
        add(
            rule,
            f"It rests on an incidental value of {_named(accidents)}, such as a version, an id or a "
            "fragment, which may differ next time.",
        )
    return rule


def with_branches(rule: Rule, branches: list[dict[str, Any]]) -> Rule:
    """Return a measured rule with further branches, which found no row, and with their cautions."""
    further = unmeasured_rule(branches)
    joined = rule.model_copy(update={"where": any_of([*branches_of(rule.where), *branches])})
    if further.ignoring_case and not rule.ignoring_case:
        joined.ignoring_case = Figures(precision=rule.precision, recall=rule.recall, backtest=rule.backtest)
    if further.caution:
        add(joined, further.caution)
    return joined


def add(rule: Rule, caution: str) -> None:
    rule.caution = f"{rule.caution} {caution}" if rule.caution else caution


def add_from_figures(rule: Rule) -> None:
    """Add the cautions that a rule's precision and recall give."""
    if rule.precision < _MOSTLY and rule.recall:
        add(rule, f"It is noisy: {_percent(rule.precision)} of the rows that it finds are the group's.")
    if rule.recall < _MOSTLY:
        extent = _percent(rule.recall) if rule.recall else "none"
        add(rule, f"It finds {extent} of the group's rows.")


def _percent(share: float) -> str:
    """Return a small share, which is not rounded to nothing."""
    return f"under {_LEAST_SHOWN:.1%}" if share < _LEAST_SHOWN else f"only {share:.1%}"


def noisy_in_the_past(innocent: int, jobs: int) -> str:
    earlier = "the earlier job" if jobs == 1 else f"{jobs} earlier jobs"
    return f"It would be noisy: it finds {counted(innocent, 'other row')} in {earlier}."


def _asks_for_some(test: object) -> bool:
    """Return whether a test asks for certain values, rather than only turning some away."""
    return any(op not in ("not_in", "missing") for op, _ in operations_of(test))


def _named(columns: Iterable[str]) -> str:
    names = list(dict.fromkeys(columns))[:_MOST_NAMES]
    return ", ".join(truncate(name, _LONGEST_NAME) for name in names)
