"""The USGS's annual peaks, as a table of ``site, date, peak`` with what qualifies each.

Old peaks may lack their day or month. They take the first day of the period that is known, as the
USGS's own API has them, and ``date_precision`` says so. A lone year is a water year.
"""

import numpy as np
import pandas as pd

from floodxai.io import units
from floodxai.io.cells import Cells
from floodxai.io.timestamps import dates_from_parts
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError

_DISCHARGE = "00060"
# Known only because they were large, or not made by the weather, so they are no fair sample.
_NOT_SYSTEMATIC = r"\b(?:3|7|O|DAMFAILURE|HISTORIC|OPPORTUNISTIC)\b"
_WATER_YEAR_START = 10


def of_rdb(cells: Cells) -> pd.DataFrame:
    parts = cells.text("peak_dt").str.extract(r"^(\d{4})(?:-(\d\d))?(?:-(\d\d))?$").astype(float)
    rows = parts.set_axis(["year", "month", "day"], axis=1).assign(
        site=cells.text("site_no"),
        peak=units.conversion("cfs", "m³/s", cells.name).apply(cells.numbers("peak_va")),
        codes=cells.frame.get("peak_cd"),
    )
    return _table(rows, cells.name)


def of_api(cells: Cells, values: pd.DataFrame) -> pd.DataFrame:
    """``values`` has the rows' ``site``, ``parameter``, ``unit``, ``value`` and ``remarks``."""
    codes = values["remarks"].str.replace(r"""[\[\]{}'" ]""", "", regex=True).replace("", None)
    rows = pd.DataFrame({"site": values["site"], "peak": values["value"], "codes": codes})
    if cells.find(["year"]):
        parts = {part: cells.numbers(cells.named(part)) for part in ("year", "month", "day")}
    else:
        dates = cells.timestamps(cells.named("time")).local.dt
        parts = {"year": dates.year, "month": dates.month, "day": dates.day}
    rows = rows.assign(**parts)
    rows["month"] = rows["month"].mask(codes.str.contains("MONTHUNKNOWN"))
    rows["day"] = rows["day"].mask(codes.str.contains("DAYUNKNOWN"))
    if water_year := cells.find(["water_year"]):
        rows["year"] = rows["year"].where(rows["month"].notna(), cells.numbers(water_year))
    is_discharge = values["parameter"] == _DISCHARGE
    feedback.drop(f"peaks of {cells.name}", (~is_discharge).sum(), "not of discharge")
    rows = rows[is_discharge]
    for unit, own in rows.groupby(values["unit"].fillna("cfs")):
        rows.loc[own.index, "peak"] = units.conversion(unit, "m³/s", cells.name).apply(own["peak"])
    return _table(rows, cells.name)


def _table(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    has_peak = rows["peak"].between(0, np.inf, inclusive="left")
    feedback.drop(f"peaks of {source}", (~has_peak).sum(), "no discharge is given")
    rows = rows[has_peak]
    has_month = rows["month"] > 0
    has_day = has_month & (rows["day"] > 0)
    month, day = rows["month"].where(has_month, 1), rows["day"].where(has_day, 1)
    dates = dates_from_parts(rows["year"], month, day)
    if (undated := np.isnat(dates)).any():
        site = rows["site"][undated].iloc[0]
        raise InputError(f"A peak of site {site} in {source} has no date such as 2024-01-31.")
    codes = rows["codes"].astype("str")
    return rows[["site"]].assign(
        date=dates,
        peak=rows["peak"],
        water_year=(rows["year"] + (month >= _WATER_YEAR_START)).astype(int),
        date_precision=np.select([has_day, has_month], ["day", "month"], "year"),
        systematic=~codes.str.contains(_NOT_SYSTEMATIC),
        codes=codes,
    )
