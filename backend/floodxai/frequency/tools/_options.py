"""The parameters that the frequency tools share."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from floodxai.frequency.curves import (
    FEWEST_FLOODS,
    LONGEST_PERIOD,
    RETURN_PERIODS,
    SHORTEST_PERIOD,
    checked_periods,
)
from floodxai.frequency.inputs import Records
from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Input
from floodxai.series.options import SiteColumns, column_names, variable_column

GROUP = "Flood frequency"
ONE_RECORD = {"series": ["peaks"], "peaks": ["series"]}


class Gauged(SiteColumns):
    series: Input | None = declare.table(
        "Series",
        "Discharge or runoff, daily or finer, as import-series writes. Or give annual peaks.",
        None,
    )
    peaks: Input | None = declare.table(
        "Annual peaks", "A row per site and year: site, date and peak in m³/s.", None
    )
    year_start_month: int | None = declare.option(
        "First month of the year",
        "10 for water years from October. By default, a series' years start in each river's "
        "lowest months, and annual peaks keep their own years.",
        None,
        minimum=1,
        maximum=12,
    )
    min_years: int = declare.option(
        "Shortest record",
        "Shorter records are left out.",
        FEWEST_FLOODS,
        unit="years",
        minimum=FEWEST_FLOODS,
        maximum=200,
    )
    peak_kind: Literal["unstated", "instantaneous", "daily-mean"] = declare.option(
        "Kind of peak", "What the annual peaks are. A series shows this itself.", "unstated"
    )
    site_column: str = declare.column("Site column", "The site's id.", "site", of="series")
    date_column: str = declare.column("Date column", "The date.", "date", of="series")
    discharge_column: str = variable_column("discharge")
    runoff_column: str = variable_column("runoff")
    peak_site_column: str = declare.column(
        "Site column of the peaks", "The site's id.", "site", of="peaks"
    )
    peak_date_column: str = declare.column(
        "Date column of the peaks", "The date, or the year.", "date", of="peaks"
    )
    peak_column: str = declare.column(
        "Peak column", "In m³/s, unless it states a unit.", "peak", of="peaks"
    )


class Periods(declare.Parameters):
    return_periods: list[float] = declare.option(
        "Return periods",
        "Each is the mean wait for a year with such a flood.",
        list(RETURN_PERIODS),
        unit="years",
        advanced=False,
    )
    design_period: float | None = declare.option(
        "Design return period",
        "The one that the finding and the map show. By default 100 years, or else the nearest.",
        None,
        unit="years",
        minimum=SHORTEST_PERIOD,
        maximum=LONGEST_PERIOD,
    )


def distribution() -> Any:
    help = "Generalised extreme value, generalised logistic, Gumbel, or log-Pearson III."
    return declare.option("Distribution", help, "gev", advanced=False)


def records(p: Gauged, only: Sequence[str] = ()) -> Records:
    kind = p.peak_kind.replace("-", " ")
    return Records(p.series, p.peaks, column_names(p), p.year_start_month, kind, p.min_years, only)


def periods(p: Periods) -> tuple[np.ndarray, float]:
    """The return periods in rising order, and the design period, which is one of them."""
    given = checked_periods(p.return_periods)
    design = p.design_period or given[np.abs(np.log(given / 100)).argmin()]
    return np.union1d(given, [design]), float(design)
