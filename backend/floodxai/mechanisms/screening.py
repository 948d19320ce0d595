"""Which records can be modelled, and why the others cannot."""

import numpy as np
import pandas as pd

from floodxai.mechanisms.catchment import FLOWS, LONGEST_FILLED_GAP_DAYS, Catchment, from_rows
from floodxai.mechanisms.floods import WaterYear, observed_maxima, water_year
from floodxai.mechanisms.lstm import FORCINGS, WINDOW_DAYS
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

MIN_YEARS, MIN_USABLE_DAYS = 5, 730


def screen(
    series: pd.DataFrame, latitudes: pd.Series, min_years: float, drivers: tuple[str, ...] = ()
) -> tuple[list[Catchment], pd.DataFrame]:
    """The catchments that can be modelled, and each site's years and reason if it cannot."""
    if not series.columns.isin(FLOWS).any():
        raise InputError("The series have neither discharge nor runoff. Name the column with it.")
    every = [
        from_rows(str(site), rows, latitudes[site], drivers)
        for site, rows in series.groupby("site")
    ]
    sites = pd.DataFrame(
        {"years": [c.years for c in every], "left_out": [_why_unfit(c, min_years) for c in every]},
        [c.site for c in every],
    ).astype({"left_out": "str"})
    fit = [c for c in every if pd.isna(sites.at[c.site, "left_out"])]
    if not fit:
        site = sites["years"].idxmax()
        raise InputError(
            f"No catchment can be modelled. The longest record, {site}, has "
            f"{sites.at[site, 'years']:.1f} years with both weather and discharge, and is left "
            f"out for: {sites.at[site, 'left_out']}."
        )
    for index, name in enumerate(FORCINGS[:2]):
        if filled := sum(c.filled[:, index].sum() for c in fit):
            feedback.warn(
                f"Gaps of up to {LONGEST_FILLED_GAP_DAYS} days in {name} were filled in "
                f"(days: {filled:,})."
            )
    return fit, sites


def _why_unfit(catchment: Catchment, min_years: float) -> str | None:
    if np.isnan(catchment.latitude):
        return "no latitude"
    if (lacking := np.isnan(catchment.forcings).all(axis=0)).any():
        return f"no {catchment.names[lacking.argmax()]}"
    # Rounded, so that 20 calendar years count as 20 wherever their leap days fall.
    if round(catchment.years, 2) < min_years and _years_with_a_flood(catchment) < min_years:
        return f"under {min_years:g} years of record"
    if len(catchment.usable_days) < MIN_USABLE_DAYS:
        return f"too few days after {WINDOW_DAYS} days of unbroken weather"
    if np.ptp(catchment.discharge[catchment.usable_days]) == 0:
        return "constant discharge"
    return None


def _years_with_a_flood(catchment: Catchment) -> int:
    """Gaps in the dry season cost no year. Nor does a record cut at New Year lose its ends."""
    has_weather = np.isfinite(catchment.forcings).all(axis=1)
    ways = WaterYear(1), water_year(catchment)
    return max(int(has_weather[observed_maxima(catchment, year)[0]].sum()) for year in ways)
