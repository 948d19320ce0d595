"""The event table: each site's floods with the storms behind them, or its storms alone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import geopandas
import numpy as np
import pandas as pd

from floodxai.peaks import storms
from floodxai.peaks.columns import DISCHARGE_STEP, RAIN_STEP, WINDOW_LAG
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
SEPARATION = DAY_S
# Readings this close together still show a peak; beside a longer gap it may have been missed.
_TOLERATED_GAP = 3 * HOUR_S


@dataclass(frozen=True)
class EventSettings:
    """``step`` is that of the rain, in seconds. A design storm is a depth in mm and hours."""

    step: int
    quantile: float = 0.99
    observed_windows: bool = False
    screens: bool = True
    storms_only: bool = False
    storms_per_year: float = 3
    designs: Sequence[tuple[float, float]] = ()
    design_shape: storms.Shape = "triangular"
    snow_column: str | None = None


@dataclass(frozen=True)
class Basin:
    """``lag_h`` is estimated from descriptors. ``left_out`` counts events by reason."""

    area_km2: float
    lag_h: float
    weather: Weather | None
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
    """Every site's floods, or else its storms, with the site's attributes."""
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
        basin = Basin(site[AREA], site["lag_h"], weather, gridded, left_out)
        rows = _site_rows(basin, record, site, settings)
        climate = storms.climate_of(weather) if weather else {}
        if settings.screens and "date" in rows:
            snow = climate.get("climate_snow_share", 0) if np.isnan(site["snow"]) else site["snow"]
            winter = _out_of_season(rows["date"], snow, site["latitude"])
            why_not = "in the cold half-year of a basin with over 20% snow"
            rows = rows[basin.screen(~winter, why_not)]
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
    flow = None if settings.storms_only else record.hydrograph(basin.area_km2)
    if flow is None:
        weather = basin.weather
        return storm_rows(basin, weather, settings.storms_per_year) if weather else pd.DataFrame()
    stage_cm, threshold = site["action_stage"], site["threshold"]
    floods = find_floods(flow, record.in_flood(site[AREA], stage_cm, threshold, settings.quantile))
    seen = basin.screen(peak_was_seen(flow, floods), "the peak lies beside a gap in the discharge")
    if basin.weather is None:
        feedback.warn("Some sites have no rain, so their floods have no lag and no storm.")
    return flood_rows(basin, flow, floods.where(seen), settings.observed_windows)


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
    leading = [name for name in ("site", "date", "storm", AREA, "peak") if name in table]
    table = table[[*leading, *table.columns.drop(leading)]]
    if sites.geometry.isna().all():
        return table
    points = sites.geometry.representative_point().set_axis(sites["site"])
    return geopandas.GeoDataFrame(table, geometry=points.reindex(table["site"]).values)


@dataclass(frozen=True)
class Floods:
    """Positions in a hydrograph: the first and last reading above the threshold, and the peak."""

    first: np.ndarray
    last: np.ndarray
    peak: np.ndarray

    def __len__(self) -> int:
        return len(self.peak)

    def where(self, chosen: np.ndarray) -> "Floods":
        return Floods(self.first[chosen], self.last[chosen], self.peak[chosen])


def find_floods(flow: Hydrograph, above: np.ndarray) -> Floods:
    """Spells of readings ``above`` the threshold. Less than 24 hours below it splits nothing."""
    high = np.flatnonzero(above)
    if not len(high):
        return Floods(high, high, high)
    below = np.diff(flow.times[high]) - flow.step
    starts = np.append(0, np.flatnonzero(below >= SEPARATION) + 1)
    first, last = high[starts], high[np.append(starts[1:], len(high)) - 1]
    peak = [a + flow.discharge[a : b + 1].argmax() for a, b in zip(first, last, strict=True)]
    return Floods(first, last, np.array(peak))


def peak_was_seen(flow: Hydrograph, floods: Floods) -> np.ndarray:
    """False where the highest reading lies beside a gap or an end of the record."""
    gaps = np.concatenate([[np.inf], np.diff(flow.times), [np.inf]])
    longest = np.maximum(gaps[floods.peak], gaps[floods.peak + 1])
    return longest <= max(1.5 * flow.step, _TOLERATED_GAP)


def rise_start(flow: Hydrograph, floods: Floods) -> np.ndarray:
    """When the flood last rose past half its peak, or else past the threshold.

    A long flood can hold several storms, and only those from about then on made its peak.
    """
    starts = floods.first.copy()
    for number, (first, peak) in enumerate(zip(floods.first, floods.peak, strict=True)):
        if (low := np.flatnonzero(flow.discharge[first:peak] < flow.discharge[peak] / 2)).size:
            starts[number] += low[-1] + 1
    return flow.times[starts]


def observed_lag_h(
    flow: Hydrograph, floods: Floods, weather: Weather, area_km2: float, since: np.ndarray
) -> np.ndarray:
    """Hours from the centroid of effective rain to each peak, or NaN without rain or in a gap.

    Effective rain is what fell, from ``since`` to the peak, above a constant loss rate (the phi
    index). The rate makes it equal the flood's runoff above the lowest flow before the peak.
    """
    steps, lags = weather.steps, np.full(len(floods), np.nan)
    firsts, stops = steps.index(since).clip(0), steps.index(flow.times[floods.peak] - 1) + 1
    for number, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
        if not first < stop <= steps.count or not (rain := weather.rain[first:stop]).sum() > 0:
            continue
        peak, last = floods.peak[number], floods.last[number]
        begin = np.searchsorted(flow.times, since[number])
        begin += flow.discharge[begin : peak + 1].argmin()
        direct = (flow.discharge[begin : last + 2] - flow.discharge[begin]).clip(0)
        runoff_mm = np.trapezoid(direct, flow.times[begin : last + 2]) / (area_km2 * 1000)
        middles = steps.time(np.arange(first, stop)) + steps.length / 2
        centroid = np.average(middles, weights=effective_rain(rain, max(runoff_mm, 1e-6)))
        lags[number] = max(flow.times[peak] - centroid, 0) / HOUR_S
    return lags


def effective_rain(rain: np.ndarray, runoff_mm: float) -> np.ndarray:
    """The rain above the constant loss that leaves ``runoff_mm``; all of it if that is more."""
    wettest_first = np.sort(rain)[::-1]
    loss = ((wettest_first.cumsum() - runoff_mm) / np.arange(1, len(rain) + 1)).max()
    return (rain - max(loss, 0)).clip(0)


def flood_rows(
    basin: Basin, flow: Hydrograph, floods: Floods, observed_windows: bool
) -> pd.DataFrame:
    """Discharge picks the storms. Unless ``observed_windows``, it shapes no predictor."""
    if (weather := basin.weather) is None:
        return pd.DataFrame(_flood_columns(flow, floods))
    steps = weather.steps
    at_peak = steps.index(flow.times[floods.peak] - 1)
    in_record = (at_peak >= 0) & (at_peak < steps.count)
    floods = floods.where(basin.screen(in_record, "outside the rain record"))
    peak_times = flow.times[floods.peak]
    allowance = int(2 * basin.lag_h * HOUR_S) + 2 * max(steps.length, flow.step, 6 * HOUR_S)
    since = rise_start(flow, floods) - allowance
    lag_h = observed_lag_h(flow, floods, weather, basin.area_km2, since)
    no_storm = "no storm before them, or a gap in the rain"
    if observed_windows:
        stop = steps.index(peak_times - 1) + 1
        windows = Windows(stop - storms.window_steps(np.nan_to_num(lag_h), steps), stop)
        complete = np.isfinite(weather.rain_sums.total(windows.first, windows.stop) + lag_h)
        kept = np.flatnonzero(basin.screen(complete, no_storm))
        windows = windows.where(kept)
    else:
        found = storms.find_storms(weather, basin.lag_h)
        storm = storms.storm_behind(weather, found, since, peak_times)
        # Without a lag the rain has a gap, in which the real storm may have fallen.
        kept = np.flatnonzero(basin.screen((storm >= 0) & np.isfinite(lag_h), no_storm))
        peaks = pd.Series(flow.discharge[floods.peak[kept]])
        largest = peaks.groupby(storm[kept]).rank(method="first", ascending=False).to_numpy() == 1
        kept = kept[basin.screen(largest, "a second, lower peak from the same storm")]
        windows = found.where(storm[kept])
    of_flood = _flood_columns(flow, floods.where(kept)) | {"lag_h": lag_h[kept]}
    lag = "observed" if observed_windows else "estimated"
    return pd.DataFrame(of_flood | _storm_columns(basin, weather, windows, lag))


def storm_rows(basin: Basin, weather: Weather, per_year: float) -> pd.DataFrame:
    """The largest storms, each dated by its wettest step."""
    windows = storms.largest_storms(weather, storms.find_storms(weather, basin.lag_h), per_year)
    wettest = storms.wettest_step(weather, windows)
    # A step finer than a day is stamped at its end.
    dates = from_seconds(weather.steps.time(wettest + (weather.steps.length < DAY_S)))
    return pd.DataFrame({"date": dates} | _storm_columns(basin, weather, windows, "estimated"))


def design_rows(basin: Basin, settings: EventSettings) -> pd.DataFrame:
    """Storms of (mm, hours). How wet the basin will be is unknown, so the rows do not say."""
    rows, step = [], settings.step
    for depth_mm, duration_h in settings.designs:
        storm = storms.design_storm(depth_mm, duration_h, settings.design_shape, step, basin.lag_h)
        depths = storms.storm_depths(*storm, basin.area_km2)
        label = f"{depth_mm:g} mm in {duration_h:g} h"
        rows.append({"storm": label, RAIN_STEP: step / HOUR_S, WINDOW_LAG: "estimated"} | depths)
    return pd.concat(map(pd.DataFrame, rows), ignore_index=True)


def _flood_columns(flow: Hydrograph, floods: Floods) -> dict[str, object]:
    return {
        "date": flow.dates(floods.peak),
        "peak": flow.discharge[floods.peak],
        "start": flow.dates(floods.first),
        "end": flow.dates(floods.last),
        DISCHARGE_STEP: flow.step / HOUR_S,
    }


def _storm_columns(basin: Basin, weather: Weather, windows: Windows, lag: str) -> dict[str, object]:
    starts, ends = weather.steps.time(windows.first), weather.steps.time(windows.stop)
    grids = basin.gridded
    return {
        "window_start": from_seconds(starts),
        "window_end": from_seconds(ends),
        WINDOW_LAG: lag,
        RAIN_STEP: weather.steps.length / HOUR_S,
        **storms.storm_depths(weather, windows, basin.area_km2),
        **storms.antecedents(weather, windows),
        **(storm_moments(grids.totals(starts, ends), grids.footprint) if grids else {}),
    }
