"""Tables of segments and of road events, also in the hourly layout of the Norfolk studies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.cells import Cells
from floodxai.io.missing import FILL_VALUES, NEGATIVE_FILL_VALUES
from floodxai.io.tables import (
    Column,
    find_columns,
    open_table,
    read_columns,
    read_table,
    unique_rows,
)
from floodxai.io.vectors import clean_geometry
from floodxai.learn.model_file import Feature
from floodxai.roads import factors
from floodxai.roads.inputs import columns
from floodxai.roads.inputs.columns import DEEPEST_M, HIGHEST_M, datum_of_column
from floodxai.roads.weather import Event
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.logs import read_log
from floodxai.series.stated_units import stated_unit
from floodxai.series.time import HOUR, Clock

# What a segment carries through every table, besides its id and its line.
CARRIED = {
    "street": Column("text", required=False),
    "length_m": Column("number", required=False, unit="m", fill_values=NEGATIVE_FILL_VALUES),
    "width_m": Column("number", required=False, unit="m", fill_values=NEGATIVE_FILL_VALUES),
}
# The definitions that a table was made with, which its model must share.
SETTINGS = ("flood_depth_m", "high_tide_m")
Label = Literal["depth", "reported"]
LABELS: tuple[Label, ...] = get_args(Label)
REPORTS_CAVEAT = (
    "The labels are flood reports. A model trained on them predicts where flooding is reported, "
    "not where it happens: a road without a report may have been flooded."
)
_KEYS = ("segment", "event")
_HOURLY_RAIN = ["RH", "HR_2", "HR_72"]
_HOURLY_COLUMNS = {
    "FID_": Column("text"),
    "ELV": Column("number", unit="m", fill_values=FILL_VALUES),
    "DTW": Column("number", unit="cm", fill_values=FILL_VALUES),
    "TWI": Column("number", fill_values=FILL_VALUES),
    "event": Column("text", required=False),
}
_AT_THE_PEAK = {
    "FID_": "segment",
    "RH": "Max_1HR",
    "HR_2": "Max_1HR_2",
    "HR_72": "Max_1HR_72",
    "ELV": "EV",
    "DTW": "DTW",
    "TWI": "TWI",
}
# Hours further apart than this belong to different events.
_EVENT_BREAK = 3 * HOUR


def read_segments(path: Input, id_column: str = "segment", terrain: bool = True) -> pd.DataFrame:
    """``segment``, what it carries, its terrain factors if ``terrain``, and its line if any."""
    wanted = {"segment": Column("text", id_column), **CARRIED}
    wanted |= {feature.name: _factor_column(feature) for feature in factors.TERRAIN if terrain}
    segments = _only(read_table(path, wanted), wanted)
    segments = unique_rows(segments, ["segment"], path.name).sort_index()
    if isinstance(segments, geopandas.GeoDataFrame):
        what = f"segment layer ({path.name})"
        segments = clean_geometry(segments, what, ["line", "polygon", "point"])
    return segments.reset_index(drop=True)


def read_road_events(path: Input, headers: Mapping[str, str] | None = None) -> pd.DataFrame:
    """One row for each segment and event, by its number, with only the known columns."""
    table = read_factors(path, headers, keys=_KEYS)
    return unique_rows(table, _KEYS, path.name).sort_index()


def read_factors(
    path: Input, headers: Mapping[str, str] | None = None, keys: Sequence[str] = ()
) -> pd.DataFrame:
    """Every row, by its number. ``headers`` names the columns that are called otherwise."""
    named = headers or {}
    wanted = {
        **{key: Column("text", named.get(key)) for key in keys},
        **CARRIED,
        **{f.name: _factor_column(f, named.get(f.name)) for f in factors.FEATURES},
        **{name: Column("number", required=False, unit="m") for name in factors.BALANCE_NAMES},
        "depth": Column(
            "number", named.get("depth"), required=False, unit="m", fill_values=FILL_VALUES
        ),
        "reported": Column("number", named.get("reported"), required=False),
        **{key: Column("number", required=False, unit="m") for key in SETTINGS},
    }
    cells = open_table(path, [name for key, c in wanted.items() for name in c.names(key)])
    _check_datums(cells, find_columns(cells, wanted))
    table = _only(read_columns(cells, wanted), wanted)
    for name in (*factors.RAIN_NAMES, "TD_Count", "DTW"):
        _refuse(table, name, table[name] < -1e-3, "it cannot be negative", path.name)
    for name in ("Max_1TD", "EV", "TWI", "depth"):
        if name in table:
            _refuse(table, name, table[name].abs() > 9000, "that is a code for no data", path.name)
    if "reported" in table:
        wrong = ~table["reported"].isin([0, 1, np.nan])
        _refuse(table, "reported", wrong, "it must be 1 or 0", path.name)
    return table


def _factor_column(feature: Feature, source: str | None = None) -> Column:
    # The heaviest hour of rain may as well be written as a rate.
    step = HOUR if feature.name == "Max_1HR" else None
    # Negative rain is refused, with its row.
    codes = [code for code in FILL_VALUES if code > 0 or feature not in factors.RAIN]
    return Column("number", source, unit=feature.unit or None, step=step, fill_values=codes)


def _check_datums(cells: Cells, headers: Mapping[str, str]) -> None:
    tide, ground = (datum_of_column(cells, headers[name]) for name in ("Max_1TD", "EV"))
    if tide and tide != ground:
        raise InputError(
            f"{cells.where(headers['Max_1TD'])} is on the datum {tide}, and {headers['EV']} "
            f"{f'on {ground}' if ground else 'states none'}. Bring both to one datum, and name it "
            "in both headers or in neither."
        )


def _only(table: pd.DataFrame, wanted: Mapping[str, Column]) -> pd.DataFrame:
    kept = [name for name in wanted if name in table]
    if isinstance(table, geopandas.GeoDataFrame) and table.geometry.notna().any():
        return geopandas.GeoDataFrame(table[kept], geometry=table.geometry.values)
    return pd.DataFrame(table[kept])


def _refuse(table: pd.DataFrame, name: str, wrong: pd.Series, why: str, source: str) -> None:
    if wrong.any():
        row = wrong.idxmax()
        raise InputError(
            f"{name} is {table[name][row]:g} in row {row} of {source}, but {why}. Leave the cell "
            "empty if the value is unknown."
        )


def stated_setting(table: pd.DataFrame, name: str) -> float | None:
    """The one value of a ``SETTINGS`` column, if the table has it."""
    values = table[name].dropna().unique() if name in table else []
    if len(values) > 1:
        raise InputError(
            f"The table mixes events made with {name} {values[0]:g} and {values[1]:g}. Make them "
            "all with one."
        )
    return float(values[0]) if len(values) else None


def observed(table: pd.DataFrame, flood_depth_m: float) -> tuple[Label | None, np.ndarray]:
    """Which label the table has, and for each row 1 if flooded, 0 if not, NaN if unknown."""
    label = next((name for name in LABELS if name in table and table[name].notna().any()), None)
    if label is None:
        return None, np.full(len(table), np.nan)
    values = table[label].to_numpy()
    # The margin lets a depth that was stored as float32 reach the threshold that it equals.
    flooded = values >= (flood_depth_m - 1e-6 if label == "depth" else 1)
    return label, np.where(np.isnan(values), np.nan, flooded)


def with_segments(table: pd.DataFrame, segments: pd.DataFrame) -> pd.DataFrame:
    """Give each row its segment's line, and the carried columns that the table lacks."""
    position = pd.Index(segments["segment"]).get_indexer(table["segment"])
    if (position < 0).any():
        raise InputError(
            f"{table['segment'][position < 0].nunique():,} segments of the table, such as "
            f"{table['segment'][position < 0].iloc[0]}, are not in the segment layer."
        )
    added = {
        n: segments[n].array.take(position) for n in CARRIED if n in segments and n not in table
    }
    table = table.assign(**added)
    if isinstance(segments, geopandas.GeoDataFrame):
        flat = pd.DataFrame(table).drop(columns="geometry", errors="ignore")
        return geopandas.GeoDataFrame(flat, geometry=segments.geometry.values.take(position))
    return table


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    names = ["segment", "event", *CARRIED, *LABELS, *factors.NAMES, *factors.BALANCE_NAMES]
    names += [*SETTINGS, "geometry"]
    return table[[name for name in names if name in table]]


@dataclass(frozen=True)
class HourlyFormat:
    """What the user has said about the tables' units and datum."""

    rain_unit: str | None = None
    tide_unit: str | None = None
    depth_unit: str | None = None
    tide_offset_m: float | None = None


def _read_hours(path: Input, clock: Clock, form: HourlyFormat) -> pd.DataFrame:
    """The table in millimetres and metres, with its tide in the datum of the ground."""
    log = read_log(path, expected=[*_HOURLY_COLUMNS, *_HOURLY_RAIN])
    cells = log.cells
    table = read_columns(cells, _HOURLY_COLUMNS)
    hours = pd.DataFrame(table[[name for name in _HOURLY_COLUMNS if name in table]])
    hours["DateTime"] = log.times(clock, groups=hours["FID_"], is_log=False)
    hours[_HOURLY_RAIN] = _rain_mm(cells, form.rain_unit)
    tide = cells.named("TD_HR", "m")
    if form.tide_offset_m is None:
        ground = datum_of_column(cells, cells.named("ELV", "m"))
        columns.require_offset(cells.where(tide), datum_of_column(cells, tide), ground)
    hours["TD_HR"] = columns.metres(cells, tide, form.tide_unit, "tide_unit", plausible_m=HIGHEST_M)
    hours["TD_HR"] += form.tide_offset_m or 0.0
    if depth := cells.find(["w_depth"], "m"):
        unit = form.depth_unit
        hours["w_depth"] = columns.metres(cells, depth, unit, "depth_unit", plausible_m=DEEPEST_M)
    keys = [name for name in ("event", "FID_", "DateTime") if name in hours]
    return unique_rows(hours.dropna(subset="DateTime"), keys, cells.name)


def _rain_mm(cells: Cells, given: str | None) -> pd.DataFrame:
    """The hour's rain and its two totals. A rate per hour is the amount of that hour."""
    rain, sizes, unstated = {}, set(), []
    for name in _HOURLY_RAIN:
        header = cells.named(name, "mm", stepped=True)
        to_mm = columns.conversion_of(cells, header, "mm", given, "rain_unit", stepped=True)
        stated = stated_unit(cells, header, "mm", stepped=True)
        if stated and to_mm.step_power and name != "RH":
            raise InputError(f"{cells.where(header)} must be a total, and not a rate.")
        sizes.add(round(float(to_mm.apply(1, HOUR)), 6))
        unstated += [] if stated else [header]
        values = columns.rain_amounts(cells, header)
        rain[name] = to_mm.apply(values.where(values > -1e-6).clip(lower=0), HOUR)
    if unstated and len(sizes) > 1:
        raise InputError(
            f"{cells.where(unstated[0])} states no unit, though other rain there does. Put it in "
            "the header, or set rain_unit."
        )
    return pd.DataFrame(rain)


def _hours_by_event(hours: pd.DataFrame, events: Sequence[Event]) -> dict[str, pd.DataFrame]:
    """Split by the list of events, else by the event column, else wherever the hours break off."""
    times = hours["DateTime"]
    if events:
        parts = {event.name: hours[event.holds(times)] for event in events}
        return {name: part for name, part in parts.items() if len(part)}
    if "event" in hours:
        return dict(iter(hours.groupby("event")))
    distinct = times.drop_duplicates().sort_values()
    starts = pd.DatetimeIndex(distinct[~(distinct.diff() <= _EVENT_BREAK)])
    names = starts.strftime("%Y-%m-%d" if starts.normalize().is_unique else "%Y-%m-%d %H:%M")
    return {names[i]: part for i, part in hours.groupby(starts.searchsorted(times, "right") - 1)}


def _event_rows(hours: pd.DataFrame, high_tide_m: float) -> pd.DataFrame:
    """The nine factors, and the depth if there is one, of each segment in one event."""
    hours = hours.assign(rainy=hours["RH"] > 0, high=hours["TD_HR"] > high_tide_m)
    gaps = hours[["RH", "TD_HR"]].isna().any(axis=1).groupby(hours["FID_"]).any()
    segments = hours.groupby("FID_")
    gaps |= segments.size() < hours["DateTime"].nunique()
    peaks = hours.loc[hours["RH"].fillna(0).groupby(hours["FID_"]).idxmax()]
    rows = peaks[list(_AT_THE_PEAK)].rename(columns=_AT_THE_PEAK).set_index("segment")
    rows = rows.assign(
        RH_Count=segments["rainy"].sum(),
        Max_1TD=segments["TD_HR"].max(),
        TD_Count=segments["high"].sum(),
    )
    if "w_depth" in hours:
        rows["depth"] = segments["w_depth"].max()
    rows.loc[gaps, ["Max_1HR", "Max_1TD"]] = np.nan
    return rows.reset_index()


def read_hourly_tables(
    files: Sequence[Input],
    clock: Clock,
    events: Sequence[Event],
    form: HourlyFormat,
    *,
    rain_scale: float,
    rise_m: float,
    high_tide_m: float,
) -> pd.DataFrame:
    """A row for each segment and event. ``rain_scale`` and ``rise_m`` make a what-if."""
    parts = []
    for done, file in enumerate(files):
        hours = _read_hours(file, clock, form)
        hours[_HOURLY_RAIN] *= rain_scale
        hours["TD_HR"] = (hours["TD_HR"] + rise_m).round(6)
        if hours["RH"].max() > 0 and (hours["HR_2"] >= hours["RH"] - 1e-6).all():
            feedback.warn(
                "HR_2 seems to include the hour's own rain. Events made from gauges leave it out, "
                "so use hourly tables both to train and to predict."
            )
        for name, part in _hours_by_event(hours, events).items():
            parts.append(_event_rows(part, high_tide_m).assign(event=name))
        feedback.advance(done / len(files))
    if not parts:
        raise InputError("No hour of the hourly tables falls in an event. Check the time zone.")
    rows = pd.concat(parts, ignore_index=True)
    if (twice := rows.duplicated(["segment", "event"])).any():
        segment, event = rows.loc[twice.idxmax(), ["segment", "event"]]
        raise InputError(f"Segment {segment} of event {event} is in two files. Join them into one.")
    if gaps := rows["Max_1HR"].isna().sum():
        feedback.warn(f"{gaps:,} segments miss hours of an event, and will not be assessed in it.")
    return rows
