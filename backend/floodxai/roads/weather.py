"""Rain and tide at any time, and the events that are picked from them.

A gap is NaN, never zero. The tide is in the DEM's datum.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import scipy

from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import DAY, HOUR, Clock, in_hours, spoken

# Above the highest hourly rain ever measured, which is about 400 mm.
MAX_HOURLY_MM = 450.0
_SECOND_H = 1 / 3600
HIGH, LOW = "high", "low"
# From high water to low, where there are two tides a day.
HALF_TIDE = 6.2 * HOUR
LONGEST_BRIDGED_GAP_H = 2.0
# Where there is one tide a day, ebb or flood can last this long. Three half tides last longer.
_LONGEST_EBB_H = 17.5
_LONGEST_TIDE_H = 14.5
LONGEST_FORECAST = 7 * DAY
LONGEST_EVENT = 31 * DAY
_LONGEST_STORM = 3 * DAY
QUIET_RAIN_MM = 1.0
QUIET = "quiet"


@dataclass(frozen=True)
class Gauge:
    """Rain and watched time, both summed up to each of ``hours``; they grow evenly in between."""

    hours: np.ndarray
    fallen_mm: np.ndarray
    watched_h: np.ndarray

    @classmethod
    def of(cls, ends: pd.Series, steps: pd.Series, amounts_mm: pd.Series) -> Self:
        """From sorted readings, each the rain of the step that ends at its time."""
        end = in_hours(ends)
        start = np.maximum(end - (steps / HOUR).to_numpy(), np.append(-np.inf, end[:-1]))
        hours = np.column_stack([start, end]).ravel()
        # Nothing is gained up to the start of a step, and all of it by its end.
        nothing = np.zeros(len(end))
        fallen_mm = np.column_stack([nothing, amounts_mm]).cumsum()
        watched_h = np.column_stack([nothing, end - start]).cumsum()
        return cls(hours, fallen_mm, watched_h)

    def totals(self, edges_h: np.ndarray) -> np.ndarray:
        fallen, watched = (
            np.diff(np.interp(edges_h, self.hours, sums))
            for sums in (self.fallen_mm, self.watched_h)
        )
        return np.where(watched > np.diff(edges_h) - _SECOND_H, fallen.round(6), np.nan)


@dataclass(frozen=True)
class Rain:
    """``weights`` is (segment, gauge), or one row for all segments."""

    gauges: Mapping[str, Gauge]
    weights: np.ndarray
    start: pd.Timestamp
    end: pd.Timestamp
    scale: float = 1.0

    def at_gauges(self, edges: pd.DatetimeIndex) -> np.ndarray:
        """Millimetres between each pair of edges, as (gauge, interval)."""
        edges_h = in_hours(edges)
        return self.scale * np.array([gauge.totals(edges_h) for gauge in self.gauges.values()])

    def at_segments(self, edges: pd.DatetimeIndex) -> np.ndarray:
        return _weighted(self.weights, self.at_gauges(edges))

    def over_the_area(self, edges: pd.DatetimeIndex) -> np.ndarray:
        shares = self.weights / self.weights.sum(axis=1, keepdims=True)
        return _weighted(shares.mean(axis=0, keepdims=True), self.at_gauges(edges))[0]


def _weighted(weights: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each interval's mean of the gauges that were working."""
    with np.errstate(invalid="ignore"):
        return (weights @ np.nan_to_num(totals)) / (weights @ ~np.isnan(totals))


def inverse_distance_weights(
    segments: Sequence[np.ndarray], gauges: Sequence[np.ndarray]
) -> np.ndarray:
    """From the east and north coordinates of both, in metres."""
    east, north = (a[:, None] - b for a, b in zip(segments, gauges, strict=True))
    return 1 / np.maximum(east**2 + north**2, 1.0)


class Tide:
    """A curve through the readings that never overshoots them, so high and low waters will do.

    Between two high waters with no low water the curve is unknown, though the peaks are not.

    Args:
        times: Of the readings, in order.
        levels_m: Their levels.
        steps: The usual spacing around each, which tells a gap from a step.
        turns: ``HIGH`` or ``LOW`` for readings that are known to be a turn of the tide.
    """

    def __init__(
        self,
        times: pd.Series,
        levels_m: pd.Series,
        steps: pd.Series,
        turns: pd.Series | None = None,
    ) -> None:
        self._hours, self._levels = in_hours(times), levels_m.to_numpy()
        self._curve = scipy.interpolate.PchipInterpolator(
            self._hours, self._levels, extrapolate=False
        )
        turn = np.full(len(times), "") if turns is None else turns.to_numpy(str)
        apart_h = np.diff(self._hours)
        reach_h = np.maximum(1.5 * (steps / HOUR).to_numpy(), LONGEST_BRIDGED_GAP_H)
        no_gap = apart_h <= np.maximum(reach_h[:-1], reach_h[1:]) + 1e-6
        both_turns = (turn[:-1] != "") & (turn[1:] != "")
        ebb_or_flood = (turn[:-1] != turn[1:]) & (apart_h <= _LONGEST_EBB_H)
        self._bridged = np.where(both_turns, ebb_or_flood, no_gap)
        between_highs = _are_successive_highs(turn, apart_h, no_gap)
        # A list of high waters also tells that there is no other for half a tide beyond its ends.
        self._only_peaks = np.concatenate([between_highs[:1], between_highs, between_highs[-1:]])
        self.start = times.iloc[0] - HALF_TIDE if between_highs[0] else times.iloc[0]
        self.end = times.iloc[-1] + HALF_TIDE if between_highs[-1] else times.iloc[-1]

    def levels(self, times: pd.DatetimeIndex) -> np.ndarray:
        """NaN in a gap, outside the record, and between high waters that come alone."""
        hours = in_hours(times)
        before = (np.searchsorted(self._hours, hours, side="right") - 1).clip(0)
        known = np.append(self._bridged, False)[before] | (self._hours[before] == hours)
        return np.where(known, self._curve(hours).round(6), np.nan)

    def shows_only_peaks(self, times: pd.DatetimeIndex) -> np.ndarray:
        """Whether each time lies among high waters that come alone."""
        interval = np.searchsorted(self._hours, in_hours(times), side="right")
        return self._only_peaks[interval] & (times >= self.start) & (times <= self.end)

    def highest_reading(self, start: pd.Timestamp, end: pd.Timestamp) -> float:
        """From ``start`` up to, but not at, ``end``."""
        first, last = np.searchsorted(self._hours, in_hours(pd.DatetimeIndex([start, end])))
        return float(self._levels[first:last].max(initial=-np.inf))


def _are_successive_highs(turn: np.ndarray, apart_h: np.ndarray, no_gap: np.ndarray) -> np.ndarray:
    return (turn[:-1] == HIGH) & (turn[1:] == HIGH) & (no_gap | (apart_h <= _LONGEST_TIDE_H))


def with_low_waters(readings: pd.DataFrame, low_water_m: float) -> pd.DataFrame:
    """Put a low water midway between successive high waters, and half a tide beyond the ends.

    ``readings`` has ``time``, ``level``, ``step`` and ``turn``, in order of time.
    """
    times, turn = readings["time"].reset_index(drop=True), readings["turn"].to_numpy(str)
    highs = readings[turn == HIGH]
    if (too_low := highs["level"] <= low_water_m).any():
        raise InputError(
            f"low_water is not below the high water of {spoken(highs['time'][too_low].iloc[0])}. "
            "Give it in metres, in the DEM's datum."
        )
    apart = times.diff().shift(-1).iloc[:-1]
    no_gap = apart.to_numpy() <= 1.5 * readings["step"].to_numpy()[1:]
    alone = _are_successive_highs(turn, (apart / HOUR).to_numpy(), no_gap)
    low_times = pd.concat(
        [
            times.iloc[:1][alone[:1]] - HALF_TIDE,
            (times.iloc[:-1] + apart / 2)[alone],
            times.iloc[-1:][alone[-1:]] + HALF_TIDE,
        ]
    )
    lows = pd.DataFrame({"time": low_times, "level": low_water_m, "step": HALF_TIDE, "turn": LOW})
    return pd.concat([readings, lows]).sort_values("time")


@dataclass(frozen=True)
class Event:
    """From ``start`` up to ``end``. The tide at ``end`` itself belongs to it only if ``closed``."""

    name: str
    start: pd.Timestamp
    end: pd.Timestamp
    kind: str = ""
    closed: bool = False

    @property
    def hours(self) -> int:
        return int(np.ceil((self.end - self.start) / HOUR))

    def hour_edges(self, lead_hours: int = 0) -> pd.DatetimeIndex:
        """The last hour is cut short if the event ends within it."""
        first = self.start - lead_hours * HOUR
        starts = pd.date_range(first, periods=lead_hours + self.hours, freq=HOUR)
        return starts.append(pd.DatetimeIndex([self.end]))

    def tide_times(self) -> pd.DatetimeIndex:
        return self.hour_edges() if self.closed else self.hour_edges()[:-1]

    def holds(self, times: pd.Series) -> pd.Series:
        return times.between(self.start, self.end, "both" if self.closed else "left")


def events_table(events: Sequence[Event]) -> pd.DataFrame:
    """The events as ``read_events`` reads them, in the clock's own time."""
    rows = [(event.name, spoken(event.start), spoken(event.end), event.kind) for event in events]
    table = pd.DataFrame(rows, columns=["event", "start", "end", "kind"])
    if all(time.endswith("00:00") for time in (*table["start"], *table["end"])):
        table["start"] = table["start"].str[:10]
        table["end"] = [f"{event.end - HOUR:%Y-%m-%d}" for event in events]
    return table


def shared_span(rain: Rain, tide: Tide) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Where both are known. A first rain reading counts if it ends as the tide begins."""
    start, end = max(rain.start, tide.start - HOUR), min(rain.end, tide.end + HOUR)
    if min(rain.end, tide.end) <= max(rain.start, tide.start):
        raise InputError(
            f"The rain ({spoken(rain.start)} to {spoken(rain.end)}) and the tide "
            f"({spoken(tide.start)} to {spoken(tide.end)}) do not overlap."
        )
    return start, end


def forecast_event(rain: Rain, tide: Tide) -> Event:
    start, end = shared_span(rain, tide)
    if rain.end > end and (later := _rain_between(rain, end, rain.end)) > 0:
        feedback.warn(
            f"The tide ends at {spoken(tide.end)}, so {later:.1f} mm of later rain is left out."
        )
    if tide.highest_reading(end, tide.end + HOUR) > tide.highest_reading(start, end + HOUR):
        feedback.warn(f"The rain ends at {spoken(end)}, so a higher tide after that is left out.")
    # Hours are counted from a full hour, as those of the training events were.
    on_the_hour = start + (-(start - start.normalize())) % HOUR
    if on_the_hour < end and not _rain_between(rain, start, on_the_hour) > 0:
        start = on_the_hour
    return Event("forecast", start, end, "forecast", closed=True)


def _rain_between(rain: Rain, start: pd.Timestamp, end: pd.Timestamp) -> float:
    if end <= start:
        return 0.0
    return float(np.nansum(rain.over_the_area(Event("", start, end).hour_edges())))


def pick_events(
    rain: Rain, tide: Tide, clock: Clock, rainy: int, tidal: int, quiet: int
) -> list[Event]:
    """The days with the heaviest hour of rain, then those with the highest tide, then quiet ones.

    Quiet days are dry, with peak tides spread from the lowest to the usual. Days with gaps are
    passed over.
    """
    days = _daily_peaks(rain, tide, clock)
    kinds = pd.Series("", days.index)
    kinds[days["rain"][days["rain"] > 0].nlargest(rainy).index] = "rain"
    kinds[days["tide"][kinds == ""].nlargest(tidal).index] = "tide"
    is_calm = (kinds == "") & (days["rain"] <= max(QUIET_RAIN_MM, days["rain"].min()))
    calm = days["tide"][is_calm & (days["tide"] <= days["tide"].median())].sort_values()
    if len(calm):
        kinds[calm.index[np.linspace(0, len(calm) - 1, quiet).round().astype(int)]] = QUIET
    if (found := (kinds != "").sum()) < rainy + tidal + quiet:
        feedback.warn(
            f"The series hold only {found} of the {rainy + tidal + quiet} days asked for."
        )
    picked = days.assign(kind=kinds)[kinds != ""]
    return [Event(f"{d.start:%Y-%m-%d}", d.start, d.end, d.kind) for d in picked.itertuples()]


def every_day(
    rain: Rain, tide: Tide, clock: Clock, high_tide_m: float | None = None
) -> list[Event]:
    """Every day without gaps, so that a model meets ordinary tides as often as its user will.

    With ``high_tide_m``, a day goes on past midnight until the rain has stopped and the tide is
    below that level, so that a flood stays with its cause.
    """
    days = _daily_peaks(rain, tide, clock)
    starts, ends = pd.DatetimeIndex(days["start"]), pd.DatetimeIndex(days["end"])
    if high_tide_m is not None:
        lulls = _lulls(rain, tide, pd.date_range(starts[0], ends[-1], freq=HOUR), high_tide_m)
        starts, ends = (_next_lull(lulls, midnights) for midnights in (starts, ends))
    spans = zip(starts, ends, strict=True)
    return [Event(f"{start:%Y-%m-%d}", start, end) for start, end in spans if start < end]


def _lulls(rain: Rain, tide: Tide, hours: pd.DatetimeIndex, high_tide_m: float) -> pd.DatetimeIndex:
    """The hours with no high tide, and next to no rain in the two before and the one after."""
    fallen = np.pad(np.nan_to_num(rain.over_the_area(hours)), (2, 1))
    is_raining = np.convolve(fallen, np.ones(3), "valid") >= QUIET_RAIN_MM
    levels = pd.Series(tide.levels(hours))
    is_high = (levels > max(high_tide_m, levels.median())).to_numpy()
    return hours[~is_raining & ~is_high].union(hours[-1:])


def _next_lull(lulls: pd.DatetimeIndex, midnights: pd.DatetimeIndex) -> pd.DatetimeIndex:
    following = lulls[lulls.searchsorted(midnights).clip(max=len(lulls) - 1)]
    return following.where(following - midnights <= _LONGEST_STORM, midnights)


def _daily_peaks(rain: Rain, tide: Tide, clock: Clock) -> pd.DataFrame:
    first, last = (time.tz_localize(None).normalize() for time in shared_span(rain, tide))
    midnights = clock.begin(pd.date_range(first, last + DAY))
    edges = pd.date_range(midnights[0], midnights[-1], freq=HOUR)
    firsts = edges.searchsorted(midnights[:-1])
    levels = np.where(tide.shows_only_peaks(edges[:-1]), -np.inf, tide.levels(edges[:-1]))
    hourly = {"rain": rain.over_the_area(edges), "tide": levels}
    days = pd.DataFrame({name: np.maximum.reduceat(v, firsts) for name, v in hourly.items()})
    days = days.assign(start=midnights[:-1], end=midnights[1:])
    for day in days[np.isneginf(days["tide"])].itertuples():
        days.loc[day.Index, "tide"] = tide.highest_reading(day.start, day.end)
    days["tide"] = days["tide"].replace(-np.inf, np.nan)
    gaps = days.isna().any(axis=1)
    feedback.drop("days to pick events from", gaps.iloc[1:-1].sum(), "a gap in the rain or tide")
    if gaps.all():
        raise InputError("No whole day has both rain and tide without gaps.")
    return days[~gaps]
