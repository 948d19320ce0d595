"""The series table: a row per site and date, in the units of ``variables.VARIABLES``."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path

import pandas as pd

from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.logs import read_log
from floodxai.series.readings import Layout, readings_of, tidy, with_mean_temperature
from floodxai.series.screening import check_water_balance, report_gaps
from floodxai.series.time import DAY, UTC_OFFSET, every_day, to_daily


def read_series(
    path: Input,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    *,
    daily: bool = True,
    until: date | None = None,
) -> pd.DataFrame:
    """``site``, ``date`` and the variables asked for, screened, and sorted by site and date.

    If ``daily``, each site has a row for every day from its first to its last, and finer steps are
    added up or averaged. Otherwise rows keep their times, in UTC if they state a zone, and amounts
    are per step. An optional variable without any value is left out. A table without a site column
    is one site, named after the file. Rows after the day ``until`` have no effect at all.
    """
    return read_with_unstated(path, required, optional, columns, daily=daily, until=until)[0]


def read_with_unstated(
    path: Input,
    required: Sequence[str],
    optional: Sequence[str],
    columns: Mapping[str, str] | None,
    *,
    daily: bool = True,
    until: date | None = None,
) -> tuple[pd.DataFrame, frozenset[str]]:
    """``read_series``, and the variables whose unit the table does not state."""
    variables = [*required, *optional]
    layout = Layout(columns={k: v for k, v in (columns or {}).items() if v != k})
    log = read_log(path, layout.columns.get("date"), [*variables, *layout.columns.values()])
    source = log.cells.name
    readings = readings_of(log, variables, layout, default_site=Path(source).stem)
    if until is not None:
        readings = readings.only(readings.rows["date"] < pd.Timestamp(until) + DAY)
        if readings.rows.empty:
            raise InputError(f"{source} has no rows on or before {until}.")
    table, counts = tidy(readings, source, layout)
    report_gaps(counts)
    table = with_mean_temperature(table)
    if absent := [name for name in required if name not in table]:
        raise InputError(f"{source} has no column called {absent[0]}. {log.cells.listing()}")
    empty = [name for name in variables if name in table and table[name].isna().all()]
    if lacking := [name for name in required if name in empty]:
        raise InputError(f"{source} has no usable value of {lacking[0]}.")
    kept = [name for name in ("site", "date", UTC_OFFSET, *variables) if name in table]
    table = table[kept].drop(columns=empty)
    if not daily:
        if UTC_OFFSET in table and (UTC_OFFSET in readings.rows or readings.zone):
            table["date"] = table["date"].dt.tz_localize("UTC")
        table = table.drop(columns=UTC_OFFSET, errors="ignore")
        return table.reset_index(drop=True), readings.unstated
    table = every_day(to_daily(table), source)
    check_water_balance(table)
    return table, readings.unstated
