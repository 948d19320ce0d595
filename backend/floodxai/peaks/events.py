"""The event table: each site's floods and large storms, or its design storms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import geopandas
import numpy as np
import pandas as pd

from floodxai.peaks import soil, storms
from floodxai.peaks.columns import (
    ANTECEDENT,
    DISCHARGE_STEP,
    FLOODED,
    RAIN_STEP,
    STORM_PEAK,
    WINDOW_LAG,
)
from floodxai.peaks.design import DesignStorm
from floodxai.peaks.floods import (
    Floods,
    find_floods,
    observed_lag_h,
    peak_was_seen,
    response_time,
    responses,
    rise_start,
)
from floodxai.peaks.inputs import regulated, snow_shares
from floodxai.peaks.moments import storm_moments
from floodxai.peaks.records import (
    DAY_S,
    HOUR_S,
    Hydrograph,
    Rainfall,
    SiteRecord,
    Weather,
    from_seconds,
)
from floodxai.peaks.storms import Windows
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.attributes import AREA, BASIN_GROUP, comes_from_discharge
from floodxai.series.grids.basin_rain import BasinRain, GriddedRain
from floodxai.terrain import nesting

SNOWY_SHARE = 0.2
LISTED_STORMS_PER_YEAR = 3
# In a shorter record, the largest storms need not be large.
_FEWEST_YEARS_FOR_STORMS = 1


@dataclass(frozen=True)
class EventSettings:
    """``step`` is that of the rain, in seconds."""

    step: int
    quantile: float = 0.99
    observed_windows: bool = False
    screens: bool = True
    storms_only: bool = False
    storms_per_year: float | None = None
    designs: Sequence[DesignStorm] = ()
    snow_column: str | None = None


@dataclass(frozen=True)
class History:
    """A basin's weather, with what follows from it and the lag."""

    weather: Weather
    lag_h: float

    @cached_property
    def storms(self) -> Windows:
        return storms.find_storms(self.weather, self.lag_h)

    @cached_property
    def balance(self) -> soil.WaterBalance:
        return soil.water_balance(self.weather, self.lag_h)

    def largest(self, per_year: float) -> Windows:
        return storms.largest_storms(self.weather, self.storms, per_year)


@dataclass(frozen=True)
class Basin:
    """``lag_h`` is estimated from descriptors. ``left_out`` counts events by reason."""

    area_km2: float
    lag_h: float
    history: History | None
    gridded: BasinRain | None
    left_out: Counter[str]

    def screen(self, usable: np.ndarray, why_not: str) -> np.ndarray:
        """Count the events that are not ``usable``, and give that mask back."""
        self.left_out[why_not] += int((~usable).sum())
        return usable


def build_events(
    sites: geopandas.GeoDataFrame,
    records: Mapping[str, SiteRecord],
    grids: GriddedRain | None,
    settings: EventSettings,
) -> pd.DataFrame:
    """Every site's floods and storms, with the site's attributes."""
    facts = _site_facts(sites, settings.snow_column)
    if settings.screens:
        feedback.drop("sites", facts["regulated"].sum(), "regulated")
        facts = facts[~facts["regulated"]]
    tables, left_out, empty = [], Counter[str](), []
    for number, site in enumerate(facts.to_dict("records")):
        feedback.advance(number / len(facts))
        name = site["site"]
        if grids and name not in grids:
            continue
        record = records.get(name) or SiteRecord(name, np.empty(0, np.int64), {})
        gridded = grids.of(name) if grids else None
        rainfall = Rainfall(*gridded.means(), gridded.step) if gridded else record.rainfall()
        weather = record.weather(rainfall, settings.step)
        history = History(weather, site["lag_h"]) if weather else None
        basin = Basin(site[AREA], site["lag_h"], history, gridded, left_out)
        rows = _site_rows(basin, record, site, settings)
        climate = storms.climate_of(history.weather, history.balance) if history else {}
        if settings.screens and "date" in rows:
            snow = climate.get("climate_snow_share", 0) if np.isnan(site["snow"]) else site["snow"]
            winter = _out_of_season(rows["date"], snow, site["latitude"])
            why_not = "in the cold half-year of a basin with over 20% snow"
            rows = rows[basin.screen(~winter, why_not)]
        if rows.empty:
            empty.append(name)
        else:
            tables.append(rows.assign(site=name, **storms.relative_sizes(rows, climate), **climate))
    for why, count in left_out.items():
        feedback.drop("events", count, why)
    feedback.drop("sites", len(empty), f"no event left, such as {', '.join(empty[:3])}")
    if not tables:
        reasons = "".join(f"; {n} left out as {why}" for why, n in left_out.items() if n)
        raise InputError(
            f"No event was found{reasons}. Check the thresholds, the screens, and that the rain "
            "covers the same dates as the discharge."
        )
    return _with_attributes(pd.concat(tables, ignore_index=True), sites)


def _site_facts(sites: pd.DataFrame, snow_column: str | None) -> pd.DataFrame:
    """What each site's rows depend on."""
    wanted = ["site", AREA, "latitude", "river_length_km", "action_stage", "threshold"]
    facts = pd.DataFrame(sites).reindex(columns=wanted)
    length_km = facts["river_length_km"].where(lambda km: km >= 0).to_numpy()
    return facts.assign(
        lag_h=storms.estimate_lag_h(facts[AREA].to_numpy(), length_km),
        regulated=regulated(sites),
        snow=snow_shares(sites, snow_column),
    )


def _out_of_season(dates: pd.Series, snow_share: float, latitude: float) -> np.ndarray:
    """Outside May to October in a snowy basin; south of the equator, November to April."""
    northern_summer = dates.dt.month.between(5, 10).to_numpy()
    in_winter = northern_summer if latitude < 0 else ~northern_summer
    return in_winter & (snow_share > SNOWY_SHARE)


def _site_rows(
    basin: Basin, record: SiteRecord, site: dict, settings: EventSettings
) -> pd.DataFrame:
    if settings.designs:
        return design_rows(basin, settings)
    history = basin.history
    flow = None if settings.storms_only else record.hydrograph(basin.area_km2)
    if flow is None:
        if history is None:
            return pd.DataFrame()
        listed = history.largest(settings.storms_per_year or LISTED_STORMS_PER_YEAR)
        return storm_rows(basin, history, listed)
    above = record.in_flood(site[AREA], site["action_stage"], site["threshold"], settings.quantile)
    floods = find_floods(flow, above)
    seen = basin.screen(peak_was_seen(flow, floods), "the peak lies beside a gap in the discharge")
    if history is None:
        feedback.warn("Some sites have no rain, so their floods have no lag and no storm.")
        return pd.DataFrame(_flood_columns(flow, floods.where(seen)))
    rows = flood_rows(basin, history, flow, floods.where(seen), settings.observed_windows)
    if settings.observed_windows or history.weather.years < _FEWEST_YEARS_FOR_STORMS:
        return rows
    large = history.largest(settings.storms_per_year or storms.LARGE_STORMS_PER_YEAR)
    peaks, flooded = responses(flow, above, history.weather, large, basin.lag_h)
    outcomes = {
        STORM_PEAK: peaks,
        FLOODED: flooded.astype(float),
        DISCHARGE_STEP: flow.step / HOUR_S,
    }
    seen = basin.screen(np.isfinite(peaks), "a gap in the discharge after a large storm")
    gauged = storm_rows(basin, history, large).assign(**outcomes)[seen]
    return _floods_and_storms(basin, rows, gauged)


def _floods_and_storms(basin: Basin, floods: pd.DataFrame, large: pd.DataFrame) -> pd.DataFrame:
    """One row for each storm. Only floods have a ``peak``, and only large storms a storm peak."""
    storm_peak = floods["window_end"].map(large.set_index("window_end")[STORM_PEAK])
    floods = floods.assign(**{STORM_PEAK: np.maximum(storm_peak, floods["peak"]), FLOODED: 1.0})
    others = large[~large["window_end"].isin(floods["window_end"])]
    clash = others["date"].isin(floods["date"]).to_numpy()
    others = others[basin.screen(~clash, "a lesser storm on the date of another's flood")]
    return pd.concat([floods, others]).sort_values("window_end", ignore_index=True)


def _with_attributes(events: pd.DataFrame, sites: geopandas.GeoDataFrame) -> pd.DataFrame:
    sites = sites.drop(columns=["action_stage", "threshold", "regulated"], errors="ignore")
    sites = sites[sites["site"].isin(events["site"])].reset_index(drop=True)
    if nesting.are_polygons(sites) and BASIN_GROUP not in sites and "peak" in events:
        sites[BASIN_GROUP], _ = nesting.basin_groups(sites)
    derived = [name for name in sites.columns if comes_from_discharge(name)]
    why = f"they come from discharge: {', '.join(derived)}"
    feedback.drop("site attributes", len(derived), why)
    own = {name.lower() for name in events.columns} | {"fid", "date"}
    clashing = [name for name in sites.columns if name.lower() in own and name != "site"]
    attributes = pd.DataFrame(sites.drop(columns=[*derived, *clashing, sites.geometry.name]))
    table = events.merge(attributes.dropna(axis=1, how="all"), on="site", how="left")
    leading = [
        name
        for name in ("site", "date", "storm", AREA, "peak", STORM_PEAK, FLOODED)
        if name in table
    ]
    table = table[[*leading, *table.columns.drop(leading)]]
    if sites.geometry.isna().all():
        return table
    points = sites.geometry.representative_point().set_axis(sites["site"])
    return geopandas.GeoDataFrame(table, geometry=points.reindex(table["site"]).values)


def flood_rows(
    basin: Basin, history: History, flow: Hydrograph, floods: Floods, observed_windows: bool
) -> pd.DataFrame:
    """Discharge picks the storms. Unless ``observed_windows``, it shapes no predictor."""
    weather, steps = history.weather, history.weather.steps
    at_peak = steps.index(flow.times[floods.peak] - 1)
    in_record = (at_peak >= 0) & (at_peak < steps.count)
    floods = floods.where(basin.screen(in_record, "outside the rain record"))
    peak_times = flow.times[floods.peak]
    since = rise_start(flow, floods) - response_time(basin.lag_h, weather, flow)
    lag_h = observed_lag_h(flow, floods, weather, basin.area_km2, since)
    no_storm = "no storm before them, or a gap in the rain"
    if observed_windows:
        stop = steps.index(peak_times - 1) + 1
        windows = Windows(stop - storms.window_steps(np.nan_to_num(lag_h), steps), stop)
        complete = np.isfinite(weather.rain_sums.total(windows.first, windows.stop) + lag_h)
        kept = np.flatnonzero(basin.screen(complete, no_storm))
        windows = windows.where(kept)
    else:
        found = history.storms
        storm = storms.storm_behind(weather, found, since, peak_times)
        # Without a lag the rain has a gap, in which the real storm may have fallen.
        kept = np.flatnonzero(basin.screen((storm >= 0) & np.isfinite(lag_h), no_storm))
        peaks = pd.Series(flow.discharge[floods.peak[kept]])
        largest = peaks.groupby(storm[kept]).rank(method="first", ascending=False).to_numpy() == 1
        kept = kept[basin.screen(largest, "a second, lower peak from the same storm")]
        windows = found.where(storm[kept])
    of_flood = _flood_columns(flow, floods.where(kept)) | {"lag_h": lag_h[kept]}
    lag = "observed" if observed_windows else "estimated"
    return pd.DataFrame(of_flood | _storm_columns(basin, history, windows, lag))


def storm_rows(basin: Basin, history: History, windows: Windows) -> pd.DataFrame:
    """Each storm is dated by its wettest step."""
    weather = history.weather
    wettest = storms.wettest_step(weather, windows)
    # A step finer than a day is stamped at its end.
    dates = from_seconds(weather.steps.time(wettest + (weather.steps.length < DAY_S)))
    return pd.DataFrame({"date": dates} | _storm_columns(basin, history, windows, "estimated"))


def design_rows(basin: Basin, settings: EventSettings) -> pd.DataFrame:
    rows, step = [], settings.step
    for storm in settings.designs:
        stated = {
            "storm": storm.label,
            ANTECEDENT: storm.antecedent,
        }
        made = {RAIN_STEP: step / HOUR_S, WINDOW_LAG: "estimated"}
        rows.append(stated | made | storm.depths(step, basin.lag_h, basin.area_km2))
    return pd.concat(map(pd.DataFrame, rows), ignore_index=True)


def _flood_columns(flow: Hydrograph, floods: Floods) -> dict[str, object]:
    return {
        "date": flow.dates(floods.peak),
        "peak": flow.discharge[floods.peak],
        "start": flow.dates(floods.first),
        "end": flow.dates(floods.last),
        DISCHARGE_STEP: flow.step / HOUR_S,
    }


def _storm_columns(basin: Basin, history: History, windows: Windows, lag: str) -> dict[str, object]:
    weather, large = history.weather, history.largest(storms.LARGE_STORMS_PER_YEAR)
    starts, ends = weather.steps.time(windows.first), weather.steps.time(windows.stop)
    grids = basin.gridded
    return {
        "window_start": from_seconds(starts),
        "window_end": from_seconds(ends),
        WINDOW_LAG: lag,
        RAIN_STEP: weather.steps.length / HOUR_S,
        **storms.storm_depths(weather, windows, basin.area_km2),
        **storms.antecedents(weather, windows),
        **storms.soil_states(weather, history.balance, windows, large),
        **(storm_moments(grids.totals(starts, ends), grids.footprint) if grids else {}),
    }
