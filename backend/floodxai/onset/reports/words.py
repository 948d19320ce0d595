"""Wording that the onset reports share."""

from collections.abc import Callable, Iterable

from floodxai.onset.rule import OnsetRule
from floodxai.report.words import day_name

PAPER = (
    '"Assessing the onset of spring water-level rise in snowmelt-dominated rivers of northeastern '
    'Russia using machine learning"'
)
_DAYS_TO_JULY = 181


def day_namer(is_south: Iterable[bool]) -> Callable[[float], str]:
    """Names days as dates, or by their number where the gauges are in both hemispheres."""
    hemispheres = set(is_south)
    if len(hemispheres) > 1:
        return lambda day: f"day {day:.0f}"
    return lambda day: day_name(day + _DAYS_TO_JULY * any(hemispheres))


def definition(rule: OnsetRule) -> str:
    return (
        f"On the {rule.smoothing_days}-day centred mean, the onset is the first day from "
        f"{rule.search_start} to {rule.search_end} on which the river is above its winter median "
        f"by {rule.rise_fraction:g} of the year's amplitude, has been rising, and goes on rising. "
        f"It is at most {rule.breakup_lead_days} days before the first breakup; without a rise, it "
        "is the breakup day. Days count from 1 January, or from 1 July in the southern hemisphere."
    )
