"""The segments table and the road events table."""

from collections.abc import Mapping
from pathlib import Path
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
from floodxai.roads.inputs.datums import datum_of_column
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.series.time import HOUR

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


def _picker(label: str, help: str, default: str) -> str:
    return declare.column(f"{label} column", help, default, of="table")


class EventColumns(declare.Reported):
    """The column pickers of a tool that reads a road events ``table``."""

    segment_column: str = _picker("Segment", "The segment's id.", "segment")
    event_column: str = _picker("Event", "The event's name.", "event")
    depth_column: str = _picker("Depth", "The greatest depth of water, in metres.", "depth")
    max_1hr_column: str = _picker("Max_1HR", "Peak hourly rain, in mm.", "Max_1HR")
    max_1hr_2_column: str = _picker("Max_1HR_2", "Rain in the 2 hours before.", "Max_1HR_2")
    max_1hr_72_column: str = _picker("Max_1HR_72", "Rain in the 72 hours before.", "Max_1HR_72")
    rh_count_column: str = _picker("RH_Count", "Hours of rain.", "RH_Count")
    max_1td_column: str = _picker("Max_1TD", "Peak tide, in metres.", "Max_1TD")
    td_count_column: str = _picker("TD_Count", "Hours of high tide.", "TD_Count")
    ev_column: str = _picker("EV", "Elevation, in metres.", "EV")
    dtw_column: str = _picker("DTW", "Depth to water, in centimetres.", "DTW")
    twi_column: str = _picker("TWI", "Topographic wetness index.", "TWI")

    def sources(self) -> dict[str, str]:
        keys = ("segment", "event", "depth", *factors.NAMES)
        return {key: getattr(self, f"{key.lower()}_column") for key in keys}


def read_segments(path: Path, id_column: str = "segment", terrain: bool = True) -> pd.DataFrame:
    """``segment``, what it carries, its terrain factors if ``terrain``, and its line if any."""
    columns = {"segment": Column("text", id_column), **CARRIED}
    columns |= {feature.name: _factor_column(feature) for feature in factors.TERRAIN if terrain}
    segments = _only(read_table(path, columns), columns)
    segments = unique_rows(segments, ["segment"], path.name).sort_index()
    if isinstance(segments, geopandas.GeoDataFrame):
        segments = clean_geometry(segments, f"segment layer ({path.name})", ["line", "polygon"])
    return segments.reset_index(drop=True)


def read_road_events(path: Path, sources: Mapping[str, str] | None = None) -> pd.DataFrame:
    """A row for each segment and event, in the file's order, with only the known columns."""
    named = sources or {}
    columns = {
        **{key: Column("text", named.get(key)) for key in ("segment", "event")},
        **CARRIED,
        **{f.name: _factor_column(f, named.get(f.name)) for f in factors.FEATURES},
        "depth": Column(
            "number", named.get("depth"), required=False, unit="m", fill_values=FILL_VALUES
        ),
        "reported": Column("number", named.get("reported"), required=False),
        **{key: Column("number", required=False, unit="m") for key in SETTINGS},
    }
    cells = open_table(path, [name for key, c in columns.items() for name in c.names(key)])
    _check_datums(cells, find_columns(cells, columns))
    table = _only(read_columns(cells, columns), columns)
    table = unique_rows(table, ["segment", "event"], path.name).sort_index()
    for name in (*factors.RAIN_NAMES, "TD_Count", "DTW"):
        _refuse(table, name, table[name] < -1e-3, "it cannot be negative", path.name)
    for name in ("Max_1TD", "EV", "TWI", "depth"):
        if name in table:
            _refuse(table, name, table[name].abs() > 9000, "that is a code for no data", path.name)
    if "reported" in table:
        wrong = ~table["reported"].isin([0, 1, np.nan])
        _refuse(table, "reported", wrong, "it must be 1 or 0", path.name)
    return table.reset_index(drop=True)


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


def _only(table: pd.DataFrame, columns: Mapping[str, Column]) -> pd.DataFrame:
    kept = [name for name in columns if name in table]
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
    names = ["segment", "event", *CARRIED, *LABELS, *factors.NAMES, *SETTINGS, "geometry"]
    return table[[name for name in names if name in table]]


def factor_matrix(table: pd.DataFrame) -> np.ndarray:
    """Float32, as the models see it."""
    return table[factors.NAMES].to_numpy(np.float32)
