"""From a file's readings to screened rows of the series table, on one clock and in its units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo

import numpy as np
import pandas as pd

from floodxai.io.cells import Cells, name_key
from floodxai.io.missing import FILL_VALUES, NEGATIVE_FILL_VALUES, is_fill
from floodxai.io.tables import unique_rows
from floodxai.io.timestamps import Timestamps
from floodxai.io.units import Conversion, conversion, find_conversion, parse
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series import time
from floodxai.series.logs import Log, column_of_stations, stated_missing_values
from floodxai.series.rain_logs import Totals, step_amounts, with_traces_as_zero
from floodxai.series.screening import WORD, screen
from floodxai.series.stated_units import common_unit, own_unit
from floodxai.series.table_order import is_in_order, site_codes
from floodxai.series.time import DAY, HOUR, UTC_OFFSET, Stamp, StatedZone
from floodxai.series.variables import EXTREMES, ICE_CODE, READINGS

SITE_NAMES = ("site", "site_id", "site_no", "gauge_id", "station", "station_id", "uid")
# These need no unit beside them: CAMELS fixed those of its names, and another unit of temperature
# shows in the values.
_PLAIN_NAMES = {
    "discharge": "discharge_vol",
    "runoff": "discharge_spec",
    "temperature": "tmean tavg temperature_mean mean_temperature temp_mean mean_temp",
    "minimum_temperature": "tmin temperature_min min_temperature temp_min min_temp tasmin",
    "maximum_temperature": "tmax temperature_max max_temperature temp_max max_temp tasmax",
}
_OTHER_FLOW = {"discharge": "runoff", "runoff": "discharge"}
# Midnight in every zone from UTC+11 to UTC+1 is at or after this hour of the day before.
_EARLIEST_MIDNIGHT_UTC = 13 * HOUR


@dataclass(frozen=True)
class Layout:
    """What the user has said about a table: its columns, and what it may leave open."""

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    missing_values: Sequence[float] = ()
    zone: tzinfo | None = None
    stamp: Stamp = "end"
    totals: Totals = "auto"


@dataclass(frozen=True)
class Readings:
    """Rows as a file has them: ``site``, the local ``date``, and variables in the file's units.

    A column ``utc_offset`` or else ``zone`` says what the file states about its times. ``headers``
    are the names that the variables had there. ``marks_start`` is true where the file says that a
    time starts its step. ``unstated`` variables were taken to be in their usual unit.
    """

    rows: pd.DataFrame
    conversions: Mapping[str, Conversion] = field(default_factory=dict)
    fill_values: Sequence[float] = NEGATIVE_FILL_VALUES
    zone: StatedZone = None
    headers: Mapping[str, str] = field(default_factory=dict)
    marks_start: bool = False
    unstated: frozenset[str] = frozenset()

    @classmethod
    def in_units(
        cls,
        rows: pd.DataFrame,
        units: Mapping[str, str],
        source: str,
        *,
        zone: StatedZone = None,
        headers: Mapping[str, str] | None = None,
    ) -> "Readings":
        """For a format that knows the ``units`` of its variables."""
        conversions = {
            name: conversion(
                unit,
                READINGS[name].unit,
                f"The {name} of {source}",
                stepped=READINGS[name].is_stepped,
            )
            for name, unit in units.items()
        }
        return cls(rows, conversions, zone=zone, headers=headers or {})

    @property
    def states_zone(self) -> bool:
        return UTC_OFFSET in self.rows or isinstance(self.zone, tzinfo)

    def only(self, wanted: pd.Series) -> "Readings":
        return replace(self, rows=self.rows[wanted])


def readings_of(
    log: Log, variables: Sequence[str], layout: Layout, default_site: str | pd.Series
) -> Readings:
    """The columns of a timed table that hold any of the variables."""
    cells = log.cells
    chosen_site = layout.columns.get("site")
    site = cells.named(chosen_site) if chosen_site else cells.find(SITE_NAMES)
    site = site or column_of_stations(
        cells, None if isinstance(default_site, str) else default_site
    )
    columns = {"site": cells.text(site) if site else default_site, "date": log.stamps.local}
    if log.stamps.utc_offset is not None:
        columns[UTC_OFFSET] = log.stamps.utc_offset
    headers, conversions = find_variables(cells, variables, layout), {}
    stated = _stated_units(cells, headers, layout)
    _warn_of_unread(cells, variables, headers)
    missing_values = [*layout.missing_values, *stated_missing_values(cells)]
    for name, header in headers.items():
        if name == ICE_CODE:
            columns[name] = cells.text(header)
            continue
        own = with_traces_as_zero(cells, header) if name == "precipitation" else cells
        values = own.numbers(header, word=WORD)
        if missing_values:
            values = values.mask(values.isin(missing_values), NEGATIVE_FILL_VALUES[-1])
        columns[name] = values
        measured = name.rpartition("_")[2]
        conversions[name] = conversion(
            stated[name],
            READINGS[name].unit,
            cells.where(header),
            given=layout.units.get(measured),
            option=f"{measured}_unit of import-series",
            stepped=READINGS[name].is_stepped,
        )
    rows = pd.DataFrame(columns, copy=False)
    return Readings(
        rows,
        conversions,
        FILL_VALUES,
        log.zone,
        headers | {"site": site or "", "date": log.time_headers[0]},
        log.marks_start,
        frozenset(name for name, unit in stated.items() if not unit),
    )


def _stated_units(
    cells: Cells, headers: Mapping[str, str], layout: Layout
) -> dict[str, str | None]:
    """Each variable's unit. One that is stated for the whole table goes to those that it fits."""
    names = [name for name in headers if name != ICE_CODE]
    stated, sharing = {}, []
    for name in names:
        unit, stepped = READINGS[name].unit, READINGS[name].is_stepped
        stated[name] = own_unit(cells, headers[name], unit, stepped=stepped)
        if stated[name] or (len(names) > 1 and name.rpartition("_")[2] in layout.units):
            continue
        common = common_unit(cells, unit, stepped=stepped)
        if common and find_conversion(common, unit, stepped=stepped):
            stated[name] = common
            sharing.append(name)
        elif common and (len(names) == 1 or parse(common) is None):
            stated[name] = common
    alike = [name for name in sharing if name != "level" and stated[name] == stated.get("level")]
    if alike and "level" in sharing:
        raise InputError(
            f"{cells.name} states the unit {stated['level']}, which could be that of the level or "
            f"the {alike[0]}. Give level_unit and {alike[0]}_unit to import-series."
        )
    return stated


def _warn_of_unread(cells: Cells, variables: Sequence[str], headers: Mapping[str, str]) -> None:
    """A short name without a unit is not read, and its column would be missed too late."""
    taken = set(headers.values())
    for name in (name for name in variables if name in READINGS and name not in headers):
        aliases = [alias for alias in READINGS[name].aliases.split() if alias not in READINGS]
        for header in cells.headers:
            if name_key(header) in map(name_key, aliases) and header not in taken:
                taken.add(header)
                feedback.warn(
                    f"Column {header} states no unit, and was not read. Name it in {name}_column "
                    f"if it is in {READINGS[name].unit}, or else add its unit to the header."
                )


def find_variables(cells: Cells, variables: Sequence[str], layout: Layout) -> dict[str, str]:
    """The header of each variable that the table has. Extremes stand in for a temperature."""
    found = {}
    for name in variables:
        if header := _header_of(cells, name, layout):
            found[name] = header
    if "temperature" in variables and "temperature" not in found:
        found |= {name: h for name in EXTREMES if (h := _header_of(cells, name, layout))}
    return found


def usual_names(variable: str) -> list[str]:
    return [variable, *_PLAIN_NAMES.get(variable, "").split(), *READINGS[variable].aliases.split()]


def _header_of(cells: Cells, name: str, layout: Layout) -> str | None:
    chosen = layout.columns.get(name)
    if name == ICE_CODE:
        return cells.named(chosen) if chosen else cells.find([name])
    unit, stepped = READINGS[name].unit, READINGS[name].is_stepped
    if chosen:
        return cells.named(chosen, unit, stepped=stepped)
    own_names = [name, *_PLAIN_NAMES.get(name, "").split()]
    for usual in usual_names(name):
        header = cells.find([usual], unit, stepped=stepped)
        if header is None or header in layout.columns.values():
            continue
        stated = own_unit(cells, header, unit, stepped=stepped)
        if not stated and usual not in own_names and usual not in READINGS:
            stated = common_unit(cells, unit, stepped=stepped)
        fits = stated and find_conversion(stated, unit, stepped=stepped)
        # Discharge (mm/d) is a runoff, and Runoff (m3/s) a discharge.
        other = _OTHER_FLOW.get(name)
        if other and stated and find_conversion(stated, READINGS[other].unit, stepped=True):
            continue
        is_given = name in layout.units and name != "runoff" and usual not in READINGS
        if fits or usual in own_names or is_given:
            return header
    return None


def tidy(
    readings: Readings, source: str, layout: Layout, *, file_per_site: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Converted and screened rows, sorted by site and time, and the counts of ``screen``.

    Finer steps than a day are in UTC if their zone is known, and then ``utc_offset`` leads back to
    the local time. ``file_per_site`` says that the sites need not share their units.
    """
    rows = readings.rows.astype({"date": "datetime64[us]"})
    if rows["site"].dtype != "category":
        rows["site"] = rows["site"].astype("str")
    for name, what in (("site", "site"), ("date", "valid date")):
        if rows[name].hasnans:
            raise InputError(f"Row {rows[name].isna().idxmax()} of {source} has no {what}.")
    rows = _on_one_clock(rows, readings.zone, layout.zone, source)
    was_in_order = is_in_order(rows)
    if not was_in_order:
        rows = rows.sort_values(["site", "date"], kind="stable")
    if "precipitation" in rows:
        rows = _with_rain_by_step(rows, readings, layout, source)
    if not (was_in_order or is_in_order(rows)):
        rows = unique_rows(rows, ["site", "date"], source)
    rows, counts = screen(
        rows, source, readings.conversions, readings.fill_values, file_per_site=file_per_site
    )
    marks_start = layout.stamp == "start" or readings.marks_start
    return (_stamped_at_end(rows) if marks_start else rows), counts


def with_mean_temperature(series: pd.DataFrame) -> pd.DataFrame:
    """Where there is no mean temperature, the middle of the extremes."""
    held = [name for name in EXTREMES if name in series]
    if len(held) == len(EXTREMES):
        middle = (series[held[0]] + series[held[1]]) / 2
        series = series.assign(temperature=series.get("temperature", middle).fillna(middle))
    elif held and "temperature" not in series:
        feedback.warn("Temperature needs the daily mean, or both the maximum and the minimum.")
    return series.drop(columns=held)


def _on_one_clock(
    rows: pd.DataFrame, stated: StatedZone, local_zone: tzinfo | None, source: str
) -> pd.DataFrame:
    """Daily values keep their local date. Finer ones get a time that never repeats."""
    if time.is_midnight(rows["date"].to_numpy()).all():
        return rows.drop(columns=UTC_OFFSET, errors="ignore")
    rows = rows if rows.index.is_unique else rows.reset_index(drop=True)
    local, site = rows["date"], rows["site"]
    zone = stated if isinstance(stated, tzinfo) else local_zone
    if stated == "standard" and zone:
        zone = time.standard_time(zone, local.min())
    if UTC_OFFSET in rows:
        stamps = Timestamps(local, rows[UTC_OFFSET])
    elif zone:
        stamps = time.in_zone(local, zone, source, groups=site)
    elif rule := time.summer_time_rule(local, site):
        return _in_standard_time(rows, rule, source)
    else:
        return rows
    instants = stamps.instants()
    is_date = pd.Series(time.is_midnight(local.to_numpy()), local.index).groupby(site)
    is_date = is_date.transform("all")
    if local_zone:
        local = local.where(is_date, instants.dt.tz_convert(local_zone).dt.tz_localize(None))
    days = local.dt.floor("D")
    is_daily = local.groupby([site, days]).transform("nunique").groupby(site).transform("max") == 1
    in_utc = is_daily & site.duplicated(keep=False) & (stamps.utc_offset == pd.Timedelta(0))
    if not local_zone and (late := in_utc & (local - days >= _EARLIEST_MIDNIGHT_UTC)).any():
        raise InputError(
            f"{source} has daily values stamped {local[late].iloc[0]:%H:%M} UTC, which may be the "
            "next day where they were measured. Set time_zone of import-series."
        )
    if is_daily.all():
        return rows.drop(columns=UTC_OFFSET, errors="ignore").assign(date=local)
    dates = instants.dt.tz_localize(None).mask(is_daily, local)
    return rows.assign(date=dates, **{UTC_OFFSET: local - dates}).dropna(subset="date")


def _in_standard_time(rows: pd.DataFrame, rule: tzinfo, source: str) -> pd.DataFrame:
    feedback.warn(
        f"The times of {source} change with summer time, and no time zone is known. Days are as "
        "its clock shows them; any times that are kept are in its standard time."
    )
    local = rows["date"]
    instants = time.in_zone(local, rule, source, groups=rows["site"]).instants()
    dates = instants.dt.tz_convert(time.standard_time(rule, local.min())).dt.tz_localize(None)
    return rows.assign(date=dates, **{UTC_OFFSET: local - dates}).dropna(subset="date")


def _with_rain_by_step(
    rows: pd.DataFrame, readings: Readings, layout: Layout, source: str
) -> pd.DataFrame:
    """Turn the running totals and tips of any site into the rain of even steps."""
    to_mm = readings.conversions.get("precipitation", Conversion())
    if to_mm.step_power or "precipitation" not in readings.headers:
        return rows
    site, names = site_codes(rows["site"])
    values, dates = rows["precipitation"].to_numpy(float), rows["date"].to_numpy()
    usable = np.isfinite(values) & (values >= 0) & ~is_fill(values, groups=site)
    offsets = rows[UTC_OFFSET].to_numpy() if UTC_OFFSET in rows else np.zeros(len(rows), "m8[us]")
    edges, remade = np.searchsorted(site, np.arange(len(names) + 1)), []
    for name, first, stop in zip(names, edges[:-1], edges[1:], strict=True):
        own = first + np.flatnonzero(usable[first:stop])
        steps = step_amounts(
            dates[own] + offsets[first],
            values[own],
            header=readings.headers["precipitation"],
            where=f"The precipitation of site {name} in {source}",
            to_mm=to_mm.factor,
            totals=layout.totals,
            option="precipitation_totals of import-series",
        )
        if steps is not None:
            ends, amounts = steps[0] - offsets[first], steps[1]
            remade.append(pd.DataFrame({"site": name, "date": ends, "precipitation": amounts}))
    if not remade:
        return rows
    rain = pd.concat(remade)
    others = rows.assign(precipitation=rows["precipitation"].mask(rows["site"].isin(rain["site"])))
    return _joined(others, rain)


def _stamped_at_end(rows: pd.DataFrame) -> pd.DataFrame:
    """Move each amount that is finer than a day from the start of its step to the end."""
    for name in (name for name in rows if name in READINGS and READINGS[name].is_amount):
        amounts = rows[["site", "date", name]].dropna()
        span = time.spans(amounts["date"].to_numpy(), pd.factorize(amounts["site"])[0])
        amounts["date"] += np.where(span < DAY, span, np.timedelta64(0))
        rows = _joined(rows.drop(columns=name), amounts)
    return rows


def _joined(rows: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    rows = pd.concat([added, rows]).groupby(["site", "date"], as_index=False).first()
    if UTC_OFFSET in rows:
        by_site = rows[UTC_OFFSET].groupby(rows["site"])
        rows[UTC_OFFSET] = by_site.ffill().fillna(by_site.bfill())
    return rows
