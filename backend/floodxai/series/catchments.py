"""Daily weather of catchments, from grids."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from scipy import sparse

from floodxai.io.grid import Grid
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series import gridded
from floodxai.series.area_means import area_means, cell_shares
from floodxai.series.screening import report_gaps, screen
from floodxai.series.sources import list_files
from floodxai.series.time import DAY
from floodxai.series.variables import VARIABLES


def catchment_series(
    paths: Sequence[Path],
    polygons: geopandas.GeoSeries,
    min_cover: float,
    names: Mapping[str, str | None],
    units: Mapping[str, str | None],
) -> tuple[pd.DataFrame, pd.Series]:
    """The series of ``polygons``, which are indexed by site, and the share of each with values."""
    files = [
        f for f, found in list_files(paths).items() if not found or f.suffix in (".nc", ".nc4")
    ]
    shares: dict[Grid, sparse.csr_array] = {}
    means: dict[str, list[tuple[pd.DataFrame, pd.Timedelta]]] = {}
    covers: dict[str, np.ndarray] = {}
    for index, file in enumerate(files):
        with (
            feedback.step(f"Reading {file.name}", index / len(files), (index + 1) / len(files)),
            gridded.open_netcdf(file) as dataset,
        ):
            grids = gridded.weather_grids(dataset, file.name, names, units)
            if not grids:
                held = some_of(list(map(str, dataset.data_vars)), 10)
                feedback.warn(f"{file.name} was not used. Name a variable of it to use it: {held}.")
            for grid in grids:
                if grid.cells not in shares:
                    shares[grid.cells] = cell_shares(polygons, grid.cells)
                steps, cover = area_means(grid, shares[grid.cells], min_cover)
                means.setdefault(grid.quantity, []).append((steps, grid.step))
                covers[grid.quantity] = np.maximum(covers.get(grid.quantity, 0), cover)
    daily = _with_mean_temperature({name: _daily(name, parts) for name, parts in means.items()})
    if absent := [f"{name} for {key}" for key, name in names.items() if name and key not in daily]:
        raise InputError(f"No file has the variable {absent[0]}.")
    if not daily:
        raise InputError(
            "The grids have no precipitation, temperature or radiation under a usual name. Give "
            "the name in precipitation_variable, temperature_variable or radiation_variable."
        )
    cover = pd.Series(np.min(list(covers.values()), axis=0), polygons.index)
    _check_cover(cover, min_cover)
    series, gaps = screen(_long_table(daily, polygons.index), "the grids", fill_values=())
    report_gaps(gaps)
    return series, cover


def _daily(quantity: str, parts: Sequence[tuple[pd.DataFrame, pd.Timedelta]]) -> pd.DataFrame:
    """(day, catchment). A day needs all its steps, and may have them in two files."""
    step = parts[0][1]
    if any(other != step for _, other in parts):
        raise InputError(f"The files of {quantity} differ in their time step. Use one product.")
    steps = pd.concat([table for table, _ in parts])
    by_time = steps.groupby(level=0)
    if steps.index.has_duplicates:
        if (differ := (by_time.max() - by_time.min() > 0.01).any(axis=1)).any():
            raise InputError(
                f"Two files disagree about the {quantity} of {differ.idxmax():%Y-%m-%d}. "
                "Leave one out."
            )
        steps = by_time.first()
    by_day = steps.groupby(steps.index.floor("D"))
    is_amount = quantity in VARIABLES and VARIABLES[quantity].is_amount
    return (by_day.sum() if is_amount else by_day.mean()).where(by_day.count() >= DAY // step)


def _with_mean_temperature(daily: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    extremes = [daily.pop(f"{extreme}_temperature", None) for extreme in ("maximum", "minimum")]
    if "temperature" not in daily:
        if extremes[0] is not None and extremes[1] is not None:
            daily["temperature"] = (extremes[0] + extremes[1]) / 2
        elif any(extreme is not None for extreme in extremes):
            feedback.warn("Temperature needs the daily mean, or both the maximum and the minimum.")
    return daily


def _check_cover(cover: pd.Series, min_cover: float) -> None:
    short = cover.index[(cover < min_cover - 1e-6) | (cover == 0)]
    if len(short) == len(cover):
        raise InputError(
            f"The grids have values over at most {cover.max():.0%} of any catchment, and "
            f"{min_cover:.0%} is needed. Check the catchments' coordinate reference system."
        )
    if len(short):
        feedback.warn(
            f"The grids cover less than {min_cover:.0%} of these catchments, whose weather is "
            f"left empty: {some_of(short)}."
        )


def _long_table(daily: Mapping[str, pd.DataFrame], sites: pd.Index) -> pd.DataFrame:
    days = pd.DatetimeIndex(np.unique(np.concatenate([table.index for table in daily.values()])))
    values = {n: daily[n].reindex(days).to_numpy().T.ravel() for n in VARIABLES if n in daily}
    return pd.DataFrame(
        {"site": sites.repeat(len(days)), "date": np.tile(days, len(sites)), **values}
    )
