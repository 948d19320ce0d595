"""The event rows of one site: its floods, its largest storms, or design storms."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from floodxai.peaks import storms
from floodxai.peaks.columns import DISCHARGE_STEP, RAIN_STEP, WINDOW_LAG
from floodxai.peaks.floods import Floods, observed_lag_h, rise_start
from floodxai.peaks.gridded_rain import BasinRain
from floodxai.peaks.records import DAY_S, HOUR_S, Hydrograph, Weather, from_seconds
from floodxai.peaks.storms import Windows


@dataclass(frozen=True)
class Basin:
    """``lag_h`` is estimated from descriptors. ``left_out`` counts its floods by reason."""

    area_km2: float
    lag_h: float
    weather: Weather | None
    gridded: BasinRain | None = None
    left_out: Counter[str] = field(default_factory=Counter)

    def keep(self, usable: np.ndarray, why_not: str) -> np.ndarray:
        self.left_out[why_not] += int((~usable).sum())
        return usable


def flood_rows(
    basin: Basin, flow: Hydrograph, floods: Floods, observed_windows: bool
) -> pd.DataFrame:
    """Discharge picks the storms. Unless ``observed_windows``, it shapes no predictor."""
    if (weather := basin.weather) is None:
        return pd.DataFrame(_flood_columns(flow, floods))
    steps = weather.steps
    at_peak = steps.index(flow.times[floods.peak] - 1)
    floods = floods.where(
        basin.keep((at_peak >= 0) & (at_peak < steps.count), "outside the rain record")
    )
    peak_times = flow.times[floods.peak]
    allowance = int(2 * basin.lag_h * HOUR_S) + 2 * max(steps.length, flow.step, 6 * HOUR_S)
    since = rise_start(flow, floods) - allowance
    lag_h = observed_lag_h(flow, floods, weather, basin.area_km2, since)
    no_storm = "no storm before them, or a gap in the rain"
    if observed_windows:
        stop = steps.index(peak_times - 1) + 1
        windows = Windows(stop - storms.window_steps(np.nan_to_num(lag_h), steps), stop)
        complete = np.isfinite(weather.rain_sums.total(windows.first, windows.stop) + lag_h)
        kept = np.flatnonzero(basin.keep(complete, no_storm))
        windows = windows.where(kept)
    else:
        found = storms.find_storms(weather, basin.lag_h)
        storm = storms.storm_behind(weather, found, since, peak_times)
        # Without a lag the rain has a gap, in which the real storm may have fallen.
        kept = np.flatnonzero(basin.keep((storm >= 0) & np.isfinite(lag_h), no_storm))
        peaks = pd.Series(flow.discharge[floods.peak[kept]])
        largest = peaks.groupby(storm[kept]).rank(method="first", ascending=False).to_numpy() == 1
        kept = kept[basin.keep(largest, "a second, lower peak from the same storm")]
        windows = found.where(storm[kept])
    return pd.DataFrame(
        _flood_columns(flow, floods.where(kept))
        | {"lag_h": lag_h[kept]}
        | _storm_columns(basin, weather, windows, "observed" if observed_windows else "estimated")
    )


def storm_rows(basin: Basin, weather: Weather, per_year: float) -> pd.DataFrame:
    """The largest storms, each dated by its wettest step."""
    windows = storms.largest_storms(weather, storms.find_storms(weather, basin.lag_h), per_year)
    wettest = storms.wettest_step(weather, windows)
    dates = from_seconds(weather.steps.time(wettest + (weather.steps.length < DAY_S)))
    return pd.DataFrame({"date": dates} | _storm_columns(basin, weather, windows, "estimated"))


def design_rows(
    basin: Basin,
    designs: Sequence[tuple[float, float]],
    shape: storms.Shape,
    step: int,
) -> pd.DataFrame:
    """Storms of (mm, hours). How wet the basin will be is unknown, so the rows do not say."""
    rows = []
    for depth_mm, duration_h in designs:
        storm = storms.design_storm(depth_mm, duration_h, shape, step, basin.lag_h)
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
    return {
        "window_start": from_seconds(starts),
        "window_end": from_seconds(ends),
        WINDOW_LAG: lag,
        RAIN_STEP: weather.steps.length / HOUR_S,
        **storms.storm_depths(weather, windows, basin.area_km2),
        **storms.antecedents(weather, windows),
        **(basin.gridded.moments(starts, ends) if basin.gridded else {}),
    }
