"""From files as agencies deliver them to one series table and one sites table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj

from floodxai.io import units
from floodxai.io.staging import scratch_folder
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series import ice
from floodxai.series.formats import camels_forcing, read_source
from floodxai.series.formats.delivery import Choices, Delivery
from floodxai.series.merging import Piece, merge
from floodxai.series.readings import Readings, tidy, with_mean_temperature
from floodxai.series.screening import report_gaps
from floodxai.series.sites import match_ids
from floodxai.series.sources import list_files, opened
from floodxai.series.time import UTC_OFFSET, to_daily
from floodxai.series.variables import ICE_CODE, VARIABLES

# Half the diagonal of one of NASA POWER's cells is at most 45 km.
WEATHER_REACH_KM = 45


@dataclass(frozen=True)
class Imported:
    """``gaps`` counts words, sentinels and impossible values by site; ``formats`` counts files."""

    series: pd.DataFrame
    sites: pd.DataFrame
    gaps: pd.DataFrame
    formats: Mapping[str, int]


def import_files(
    paths: Sequence[Path],
    choices: Choices,
    forcing: str = "daymet",
    prefer_first: bool = False,
    ice_meanings: Mapping[str, frozenset[str]] | None = None,
) -> Imported:
    with feedback.step("Reading the files", 0, 0.6):
        deliveries = _read_all(paths, choices)
    formats = Counter(delivery.format for delivery in deliveries.values())
    described = [d.sites for d in sorted(deliveries.values(), key=lambda d: d.series is not None)]
    deliveries = _weather_to_gauges(_one_product_per_site(deliveries, forcing), described)
    pieces, counts = [], []
    for source, delivery in deliveries.items():
        rows = delivery.series
        if rows is not None and choices.only_sites:
            rows = rows[rows["site"].isin(choices.only_sites)]
        if rows is not None and len(rows):
            rows, gaps = _clean(rows, delivery, source, choices)
            pieces.append(Piece(rows, source))
            counts.append(gaps)
    if not pieces:
        raise InputError(
            "The files hold no series" + (" of the chosen sites." if choices.only_sites else ".")
        )
    gaps = pd.concat(counts).groupby(level=0).sum().astype(int)
    report_gaps(gaps)
    series = merge(pieces, prefer_first)
    if len(series.columns) == 2:
        raise InputError("The files hold dates, but no usable value.")
    if "ice_symbols" in series:
        states = ice.to_states(series["ice_symbols"], ice_meanings)
        series.insert(len(series.columns) - 1, ICE_CODE, states)
    gaps = gaps.T.groupby(lambda variable_and_reason: variable_and_reason[1], sort=False).sum().T
    return Imported(series, _sites(series["site"].unique(), described), gaps, formats)


def _read_all(paths: Sequence[Path], choices: Choices) -> dict[str, Delivery]:
    """By file name, with as much of the path as tells the files apart."""
    files = list_files(paths)
    names = Counter(file.name for file in files)
    deliveries, passed_over = {}, []
    with scratch_folder() as scratch:
        for index, (file, in_folder) in enumerate(files.items()):
            with opened(file, in_folder, choices, scratch) as source:
                delivery = read_source(source)
            if delivery:
                deliveries[file.name if names[file.name] == 1 else str(file)] = delivery
            elif in_folder:
                passed_over.append(file.name)
            else:
                raise InputError(
                    f"{file.name} holds no series in a known format. A plain table must be CSV, "
                    "xlsx or Parquet; for grids, use catchment-weather."
                )
            feedback.advance((index + 1) / len(files))
    feedback.drop("files", len(passed_over), f"neither series nor sites: {some_of(passed_over)}")
    return deliveries


def _clean(
    rows: pd.DataFrame, delivery: Delivery, source: str, choices: Choices
) -> tuple[pd.DataFrame, pd.DataFrame]:
    conversions = {
        name: units.conversion(unit, VARIABLES[name].unit, source, stepped=True)
        for name, unit in delivery.units.items()
    }
    readings = delivery.readings or Readings(rows, conversions, delivery.fill_values)
    rows, gaps = tidy(replace(readings, rows=rows), source, choices.layout)
    rows = with_mean_temperature(rows)
    if choices.keep_times:
        return rows.drop(columns=UTC_OFFSET, errors="ignore"), gaps
    return to_daily(rows), gaps


def _one_product_per_site(deliveries: dict[str, Delivery], first: str) -> dict[str, Delivery]:
    order = [first, *camels_forcing.PRODUCTS]
    ranks = {
        source: (d.sites["site"].iloc[0], order.index(d.product))
        for source, d in deliveries.items()
        if d.product and d.sites is not None
    }
    best = dict(sorted(ranks.values(), reverse=True))
    spare = [source for source, (site, rank) in ranks.items() if rank > best[site]]
    feedback.drop("CAMELS forcing files", len(spare), "the site has a preferred product")
    return {source: d for source, d in deliveries.items() if source not in spare}


def _weather_to_gauges(
    deliveries: dict[str, Delivery], described: Sequence[pd.DataFrame | None]
) -> dict[str, Delivery]:
    """Give each gauge without weather that of the nearest point, if one is within reach."""
    points = {source: d.point for source, d in deliveries.items() if d.point}
    tables = [d.series for d in deliveries.values() if d.series is not None and not d.point]
    if not points or not tables:
        return deliveries
    ids = {site for table in tables for site in table["site"].unique()}
    for table in tables:
        if weather := [name for name in ("temperature", "precipitation") if name in table]:
            ids -= set(table.dropna(subset=weather, how="all")["site"].unique())
    gauges = _sites(sorted(ids), described).reindex(columns=["site", "latitude", "longitude"])
    latitudes, longitudes = np.array(list(points.values())).T
    earth = pyproj.Geod(ellps="WGS84")
    served: dict[str, list[str]] = {}
    for site, latitude, longitude in gauges.dropna().itertuples(index=False):
        here = np.full_like(longitudes, longitude), np.full_like(latitudes, latitude)
        distance_km = earth.inv(*here, longitudes, latitudes)[2] / 1000
        for index in np.flatnonzero(distance_km == distance_km.min()):
            if distance_km[index] <= WEATHER_REACH_KM:
                source = list(points)[index]
                feedback.say(
                    f"Site {site} takes the weather of {source}, {distance_km[index]:.0f} km away."
                )
                served.setdefault(source, []).append(site)
    moved = {
        source: replace(d, series=pd.concat(d.series.assign(site=site) for site in served[source]))
        for source, d in deliveries.items()
        if source in served and d.series is not None
    }
    return deliveries | moved


def _sites(ids: Sequence[str], described: Sequence[pd.DataFrame | None]) -> pd.DataFrame:
    """What the files say about each site; lists of sites have the first word."""
    wanted = pd.Index(ids, dtype="str", name="site")
    tables = [table for table in described if table is not None and len(table)]
    if not tables:
        return wanted.to_frame(index=False)
    rows = pd.concat(tables, ignore_index=True).dropna(subset="site")
    listed = pd.Index(rows["site"].unique(), dtype="str")
    position = pd.Series(match_ids(listed, wanted), listed)[rows["site"]].to_numpy()
    sites = rows.drop(columns="site").groupby(position).first().reindex(range(len(wanted)))
    return sites.set_axis(wanted).dropna(axis=1, how="all").infer_objects().reset_index()
