"""The series table: a row per site and date, in the units of ``variables.VARIABLES``."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.paths import split_layer
from floodxai.io.tables import Column, read_table, unique_rows
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.series.calendar import DAY, every_day, to_daily
from floodxai.series.screening import report_gaps, screen
from floodxai.series.variables import ICE_CODE, VARIABLES


def variable_column(name: str, of: str = "series") -> Any:
    """Declares the parameter ``<name>_column``."""
    help = f"The column with {name}, in {VARIABLES[name].unit}."
    return declare.column(f"{name.capitalize()} column", help, name, of=of)


class SeriesInput(declare.Parameters):
    """The parameters that every tool on series shares. Add others with ``variable_column``."""

    series: Path = declare.table("Series", "A row per site and date, as import-series writes.")
    site_column: str = declare.column("Site column", "The site's id.", "site", of="series")
    date_column: str = declare.column("Date column", "The date.", "date", of="series")
    precipitation_column: str = variable_column("precipitation")
    temperature_column: str = variable_column("temperature")
    discharge_column: str = variable_column("discharge")
    runoff_column: str = variable_column("runoff")


def column_names(parameters: declare.Parameters) -> dict[str, str]:
    """The values of a tool's ``<name>_column`` parameters, by ``name``."""
    return {
        name.removesuffix("_column"): value
        for name, value in parameters
        if name.endswith("_column") and value
    }


def read_series(
    path: Path,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    *,
    daily: bool = True,
    until: date | None = None,
) -> pd.DataFrame:
    """``site``, ``date`` and the variables asked for, screened, and sorted by site and date.

    If ``daily``, each site has a row for every day from its first to its last, and finer steps are
    added up or averaged. Otherwise rows keep their times (see ``calendar.time_step``), and amounts
    are per step. An optional variable without any value is left out. A table without a site column
    is one site, named after the file. Rows after the day ``until`` have no effect at all.
    """
    names, file = columns or {}, split_layer(path)[0]
    wanted = {
        "site": Column("text", names.get("site"), required=False),
        "date": Column("date", names.get("date")),
    }
    for name in (*required, *optional):
        wanted[name] = Column(
            "text" if name == ICE_CODE else "number", names.get(name), name in required, True
        )
    table = read_table(path, wanted)
    table = pd.DataFrame(table[[name for name in wanted if name in table]])
    if "site" not in table:
        table.insert(0, "site", file.stem)
    if until is not None:
        table = table[~(table["date"].dt.tz_localize(None) >= pd.Timestamp(until) + DAY)]
        if table.empty:
            raise InputError(f"{file.name} has no rows on or before {until}.")
    table, counts = screen(in_order(table, file.name), file.name)
    report_gaps(counts)
    empty = [name for name in table.columns[2:] if table[name].isna().all()]
    if lacking := [name for name in required if name in empty]:
        raise InputError(f"{file.name} has no usable value of {lacking[0]}.")
    table = table.drop(columns=empty)
    return every_day(to_daily(table), file.name) if daily else table.reset_index(drop=True)


def in_order(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """Sorted by site and date, each once. Checking first is much faster than sorting."""
    site, _ = pd.factorize(table["site"], sort=True)
    times = table["date"].to_numpy("datetime64[us]")
    later = (site[1:] > site[:-1]) | ((site[1:] == site[:-1]) & (times[1:] > times[:-1]))
    if later.all() and site.min() >= 0 and not np.isnat(times).any():
        return table
    return unique_rows(table, ["site", "date"], source)
