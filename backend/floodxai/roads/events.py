"""Events: picked from long records, or the span of a forecast."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floodxai.roads import factors
from floodxai.roads.rain import Rain
from floodxai.roads.table import observed
from floodxai.roads.tide import Tide
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import DAY, HOUR, Clock, spoken

LONGEST_FORECAST = 7 * DAY
LONGEST_EVENT = 31 * DAY
QUIET_RAIN_MM = 1.0
QUIET = "quiet"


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
    if days.empty:
        raise InputError("No whole day has both rain and tide without gaps.")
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
    return days[~gaps]


def summarise(rows: pd.DataFrame, events: Sequence[Event], flood_depth_m: float) -> pd.DataFrame:
    """A row for each event: its times, its mean factors, and how many segments flooded."""
    weather = [name for name in factors.RAIN_NAMES + factors.TIDE_NAMES if name in rows]
    means = rows.groupby("event", sort=False)[weather].mean().round(3)
    label, flooded = observed(rows, flood_depth_m)
    if label:
        means["flooded"] = (
            pd.Series(flooded).groupby(rows["event"]).sum(min_count=1).astype("Int64")
        )
    means = means.reset_index()
    return events_table(events).merge(means, how="right") if events else means
