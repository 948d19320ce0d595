"""The parameters that the onset tools share."""

from typing import Any, Self

from pydantic import create_model, model_validator

from floodxai.onset.inputs import Hemisphere
from floodxai.onset.rule import OnsetRule
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.series.options import SeriesInput, SiteColumns, variable_column
from floodxai.series.variables import ICE_CODE

_DAY = "day of year"
# The label, help and unit of each of the rule's constants.
_CONSTANTS = {
    "winter_start": ("First winter day", "The winter median starts here.", _DAY),
    "winter_end": ("Last winter day", "The winter median ends here.", _DAY),
    "search_start": ("Earliest onset", "The search starts here.", _DAY),
    "search_end": ("Latest onset", "The search ends here.", _DAY),
    "smoothing_days": ("Smoothing", "The width of the centred mean; odd.", "days"),
    "rise_fraction": ("Rise fraction", "How far above its winter median, × the year's amplitude."),
    "slope_days": ("Slope window", "The mean of this many changes, up to the day.", "days"),
    "min_slope": ("Minimum slope", "For levels.", "cm/day"),
    "gain_days": ("Gain window", "The gain is over this many following days.", "days"),
    "min_gain": ("Minimum gain", "For levels.", "cm"),
    "slope_fraction": ("Minimum slope of discharge", "A share of the amplitude per day."),
    "gain_fraction": ("Minimum gain of discharge", "A share of the amplitude."),
    "breakup_lead_days": ("Lead on breakup", "The most by which onset precedes breakup.", "days"),
    "min_coverage": ("Minimum coverage", "The share of the days searched that need a reading."),
    "longest_gap_days": ("Longest gap", "A rise that begins in a longer gap has no day.", "days"),
    "warmest_winter": (
        "Warmest winter",
        "A river without ice whose coldest month is warmer has no snow season.",
        "°C",
    ),
}


class OnsetInput(SiteColumns, SeriesInput):
    sites: Input | None = declare.table(
        "Sites", "The gauges' positions, for the map, and optionally their rivers.", None
    )
    level_column: str = variable_column("level")
    radiation_column: str = variable_column("radiation")
    ice_code_column: str = declare.column(
        "Ice code column", "River states, or Form 14 or HYDAT symbols.", ICE_CODE, of="series"
    )
    river_column: str = declare.column("River column", "The river's name.", "river", of="sites")
    hemisphere: Hemisphere = declare.option(
        "Hemisphere",
        "In the south, days count from 1 July. auto goes by the latitude, or else the temperature.",
        "auto",
    )


class _WithRule(OnsetInput):
    def rule(self) -> OnsetRule:
        return OnsetRule(**{name: getattr(self, name) for name in _CONSTANTS})

    @model_validator(mode="after")
    def _check_rule(self) -> Self:
        self.rule()
        return self


def _option(name: str, label: str, help: str, unit: str = "") -> Any:
    """The type, the default and the limits are the rule's own."""
    field = OnsetRule.model_fields[name]
    least, most = field.metadata
    option = declare.option(
        label, help, field.default, unit=unit, minimum=least.ge, maximum=most.le
    )
    return field.annotation, option


_OPTIONS = {name: _option(name, *words) for name, words in _CONSTANTS.items()}
RuleInput: Any = create_model("RuleInput", __base__=_WithRule, **_OPTIONS)
