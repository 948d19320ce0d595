"""Builds the event table: every site's rows, screened, with its attributes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import geopandas
import numpy as np
import pandas as pd

from floodxai.peaks import nesting, screens, site_events
from floodxai.peaks.climate import climate_of
from floodxai.peaks.columns import AREA, BASIN_GROUP
from floodxai.peaks.floods import find_floods, peak_was_seen
from floodxai.peaks.gridded_rain import GriddedRain
from floodxai.peaks.leaks import comes_from_discharge
from floodxai.peaks.site_records import SiteRecord
from floodxai.peaks.storms import Shape, estimate_lag_h
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError


@dataclass(frozen=True)
class Rules:
    """``snow_column`` names a column of the sites; None looks for the usual names."""

    step: int
    quantile: float = 0.99
    observed_windows: bool = False
    screens: bool = True
    storms_only: bool = False
    storms_per_year: float = 3
    designs: Sequence[tuple[float, float]] = ()
    design_shape: Shape = "triangular"
    snow_column: str | None = None


def build_events(
    sites: geopandas.GeoDataFrame,
    records: Mapping[str, SiteRecord],
    grids: GriddedRain | None,
    rules: Rules,
) -> pd.DataFrame:
    facts, settings = _site_facts(sites, rules)
    if rules.screens:
        feedback.drop("sites", facts["regulated"].sum(), "regulated")
        facts = facts[~facts["regulated"]]
    tables, left_out, empty = [], Counter[str](), []
    for number, site in enumerate(facts.to_dict("records")):
        feedback.advance(number / len(facts))
        name = site["site"]
        record = records.get(name) or SiteRecord(name, np.empty(0, np.int64), {})
        if grids and name not in grids:
            continue
        gridded = grids.of(name) if grids else None
        weather = record.weather(rules.step, gridded)
        basin = site_events.Basin(site[AREA], site["lag_h"], weather, gridded, left_out)
        rows = _rows(basin, record, site, rules)
        climate = climate_of(weather) if weather else {}
        if rules.screens and "date" in rows:
            snow = (
                site["snow"] if np.isfinite(site["snow"]) else climate.get("climate_snow_share", 0)
            )
            winter = screens.out_of_season(rows["date"], snow, site["latitude"])
            rows = rows[basin.keep(~winter, "in the cold half-year of a basin with over 20% snow")]
        if rows.empty:
            empty.append(name)
        else:
            tables.append(rows.assign(site=name, **climate))
    for why, count in left_out.items():
        feedback.drop("events", count, why)
    feedback.drop("sites", len(empty), f"no event left, such as {', '.join(empty[:3])}")
    if not tables:
        reasons = "".join(f"; {n} left out as {why}" for why, n in left_out.items() if n)
        raise InputError(
            f"No event was found{reasons}. Check the thresholds, the screens, and that the rain "
            "covers the same dates as the discharge."
        )
    return _with_attributes(pd.concat(tables, ignore_index=True), sites.drop(columns=settings))


def _site_facts(sites: pd.DataFrame, rules: Rules) -> tuple[pd.DataFrame, list[str]]:
    """What each site's rows depend on, and the columns that were settings and not attributes."""
    given = pd.DataFrame(sites).reindex(columns=["river_length_km", "action_stage", "threshold"])
    length_km = given["river_length_km"].where(lambda km: km >= 0)
    facts = pd.DataFrame(sites[["site", AREA, "latitude"]]).assign(
        lag_h=estimate_lag_h(sites[AREA].to_numpy(), length_km.to_numpy()),
        stage=given["action_stage"],
        threshold=given["threshold"],
        regulated=screens.regulated(sites),
        snow=screens.snow_shares(sites, rules.snow_column),
    )
    return facts, [name for name in ("action_stage", "threshold", "regulated") if name in sites]


def _rows(basin: site_events.Basin, record: SiteRecord, site: dict, rules: Rules) -> pd.DataFrame:
    if rules.designs:
        return site_events.design_rows(basin, rules.designs, rules.design_shape, rules.step)
    flow = None if rules.storms_only else record.hydrograph(basin.area_km2)
    if flow:
        above = record.in_flood(basin.area_km2, site["stage"], site["threshold"], rules.quantile)
        floods = find_floods(flow, above)
        seen = basin.keep(
            peak_was_seen(flow, floods), "the peak lies beside a gap in the discharge"
        )
        if basin.weather is None:
            feedback.warn("Some sites have no rain, so their floods have no lag and no storm.")
        return site_events.flood_rows(basin, flow, floods.where(seen), rules.observed_windows)
    if basin.weather:
        return site_events.storm_rows(basin, basin.weather, rules.storms_per_year)
    return pd.DataFrame()


def _with_attributes(events: pd.DataFrame, sites: geopandas.GeoDataFrame) -> pd.DataFrame:
    sites = sites[sites["site"].isin(events["site"])].reset_index(drop=True)
    if nesting.are_polygons(sites) and BASIN_GROUP not in sites and "peak" in events:
        pairs = nesting.pairs_that_overlap(sites.geometry)
        sites[BASIN_GROUP] = nesting.nested_groups(sites["site"], sites[AREA].to_numpy(), pairs)
    derived = [name for name in sites.columns if comes_from_discharge(name)]
    feedback.drop(
        "site attributes", len(derived), f"they come from discharge: {', '.join(derived)}"
    )
    own = {name.lower() for name in events.columns} | {"fid", "date"}
    clashing = [name for name in sites.columns if name.lower() in own and name != "site"]
    attributes = pd.DataFrame(sites.drop(columns=[*derived, *clashing, sites.geometry.name]))
    table = events.merge(attributes.dropna(axis=1, how="all"), on="site", how="left")
    leading = [name for name in ("site", "date", "storm", AREA, "peak") if name in table]
    table = table[[*leading, *table.columns.drop(leading)]]
    if sites.geometry.isna().all():
        return table
    points = sites.geometry.representative_point().set_axis(sites["site"])
    return geopandas.GeoDataFrame(table, geometry=points.reindex(table["site"]).values)
