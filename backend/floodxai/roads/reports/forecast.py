"""The forecast's brief, and the style of its layer."""

from typing import Any, NamedTuple

import pandas as pd

from floodxai.io.styles import Categories
from floodxai.report import maps
from floodxai.report.charts import on_axes
from floodxai.report.theme import BLUE, ORANGE
from floodxai.roads.forecast import COMPOUND, DRIVERS, RAIN, TIDE, Settings
from floodxai.roads.night import STEP, Night
from floodxai.roads.reports.events import BY_RAIN, PAPER
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import listed
from floodxai.series.time import HOUR, spoken

# Value, colour, label and line width.
_STATUSES = (
    ("not assessed", "#8c6d31", "Not assessed", 0.3),
    ("open", "#b8bec4", "Open", 0.3),
    ("cut off", "#222222", "Cut off", 0.5),
    ("may close", ORANGE, "May close", 0.7),
    (RAIN, BY_RAIN, "Closed by rain", 1.2),
    (TIDE, BLUE, "Closed by the tide", 1.2),
    (COMPOUND, "#7b3294", "Closed by both together", 1.2),
    ("closed", "#e78ac3", "Closed, cause unknown", 1.2),
)
STYLE = Categories(
    [status[:3] for status in _STATUSES],
    "status",
    widths=[status[3] for status in _STATUSES],
    period=("closes", "reopens"),
)
# Numbers that lie side by side on the map would read as one.
_LETTERS = "ABCDEFGH"
_LISTED_PLACES = 3
_UNNAMED = "Unnamed roads"
_CORRECTED = (
    " A trained model corrected the water balance. The closures that it added have no times, and"
    " their depth is the water balance's lower one."
)


class Telling(NamedTuple):
    """How times are told: by the clock, or from ``undated_peak`` if nobody said when that is."""

    zone: str | None
    undated_peak: pd.Timestamp | None = None

    def in_full(self, time: pd.Timestamp) -> str:
        if self.undated_peak is None:
            return f"at {spoken(time)}" + (f" ({self.zone})" if self.zone else "")
        hours = (time - self.undated_peak) / HOUR
        side = "before" if hours < 0 else "after"
        return f"{abs(hours):.1f} h {side} the peak" if hours else "at the peak"

    def briefly(self, time: pd.Timestamp, otherwise: str | None = None) -> str | None:
        if pd.isna(time):
            return otherwise
        if self.undated_peak is None:
            return f"{time:%a %H:%M}"
        return f"{(time.tz_localize(None) - self.undated_peak) / HOUR:+.1f} h"

    def rule(self) -> str:
        if self.undated_peak is None:
            return f"Times are {f'in {self.zone}' if self.zone else 'as given'}."
        return "Times are hours from the peak, since its time was not given."


def status(rows: pd.DataFrame) -> pd.Series:
    """What the layer is coloured by."""
    closed_by = rows["driver"].where(rows["driver"].isin(DRIVERS), "closed")
    cases = [
        (rows["flooded"].eq(1).fillna(False).astype(bool), closed_by),
        (rows["chance"].notna(), "may close"),
        (rows["cut_off"].notna(), "cut off"),
        (rows["flooded"].isna(), "not assessed"),
    ]
    return pd.Series("open", rows.index).case_when(cases).astype("str")


def kilometres(rows: pd.DataFrame, chosen: pd.Series) -> float:
    return float(rows["length_m"][chosen.fillna(False)].sum() / 1000)


def finding(rows: pd.DataFrame, night: Night, telling: Telling) -> str:
    weather = [f"{night.rain_mm:.0f} mm of rain"] * bool(night.rain_mm > 0)
    if night.tide_m is not None:
        weather.append(f"a tide of {night.tide_m.max():.2f} m")
    given = f"With {listed(weather or ['no rain'])},"
    closed_km = kilometres(rows, rows["flooded"] == 1)
    maybe_km = kilometres(rows, (rows["flooded"] == 0) & rows["chance"].notna())
    maybe = f" {'Another ' if closed_km else ''}{maybe_km:,.2f} km may close." if maybe_km else ""
    if not closed_km:
        return f"{given} no road is expected to close.{maybe}"
    at_start = rows["closes"] == _start(night)
    first, since = rows["closes"][~at_start].min(), ""
    if at_start.any():
        since = f": {kilometres(rows, at_start):,.2f} km is under water from the start"
    if pd.notna(first):
        since += f", {'and the next closes' if since else 'the first'} {telling.in_full(first)}"
    cut_km = kilometres(rows, rows["cut_off"].notna())
    cut = f" The closures cut off {cut_km:,.2f} km." if cut_km else ""
    return f"{given} {closed_km:,.2f} km of road is expected to close{since}.{maybe}{cut}"


def brief(
    rows: pd.DataFrame, streets: pd.DataFrame, night: Night, settings: Settings, telling: Telling
) -> Section:
    worst = streets.head(len(_LETTERS))
    caption = (
        f"Roads with {settings.flood_depth_m:g} m of water or more. Letters refer to the list."
    )
    table = [
        {
            "map": letter,
            "street": _name(street.street) + (" (underpass)" if street.underpass else ""),
            "class": None if pd.isna(street.road_class) else street.road_class,
            "closed (m)": int(street.closed_m),
            "depth (m)": f"{street.depth:.2f}",
            "closes": "already"
            if street.closes == _start(night)
            else telling.briefly(street.closes),
            "reopens": telling.briefly(street.reopens, None if pd.isna(street.closes) else "later"),
            "cause": None if pd.isna(street.driver) else street.driver,
            "chance": street.chance,
        }
        for letter, street in zip(_LETTERS, worst.itertuples(), strict=False)
    ]
    corrected = _CORRECTED if "probability" in rows else ""
    parts: list[str | Figure | Table] = [
        f"{_weather(night, telling)} Drains take {settings.drainage_mm_h:g} mm/h. "
        f"{telling.rule()}{corrected}",
        on_axes(caption, (8, 3.9), _map, rows, worst),
        Table(f"{len(worst)} of the {len(streets):,} streets that may close.", table),
        *_places(rows),
        "Limits: this is a water balance on the DEM, with the same rain and drainage everywhere. "
        "It knows no rivers, waves, pumps, culverts or blocked drains, nor the sea coming up "
        "through drains. Bridges and long tunnels are not assessed. Open does not mean safe.",
    ]
    span = f" for {spoken(night.times[0] - STEP)} to {spoken(night.times[-1])}"
    return Section(f"Brief{span if telling.undated_peak is None else ''}", parts)


def methods(night: Night, settings: Settings, length_m: float, *, is_corrected: bool) -> str:
    weather = [f"{night.rain_mm:.0f} mm of rain, the same everywhere,"] * bool(night.rain_mm > 0)
    if night.tide_m is not None:
        weather.append(f"a tide that peaks at {night.tide_m.max():.2f} m")
    corrected = (
        " A model of past floods then added closures and cleared doubtful ones where it could."
    )
    return (
        "Closures were forecast with a water balance that divides the DEM into its hollows, and "
        "moves water between them in steps of five minutes. It was run with "
        f"{listed(weather or ['no rain']).rstrip(',')}, from dry ground and with drainage of "
        f"{settings.drainage_mm_h:g} mm/h. After {PAPER}, roads were cut into segments of about "
        f"{length_m:g} m, which closed at a depth of {settings.flood_depth_m:g} m. The driver is "
        "the one that alone floods a segment deeper, or both if neither alone closes it. Runs with "
        f"50% more and less drainage, and a DEM error of {settings.dem_error_m:g} m, told "
        f"likely closures from possible ones.{corrected * is_corrected}"
    )


def _start(night: Night) -> pd.Timestamp:
    """As the rows give their times."""
    return (night.times[0] - STEP).tz_localize(None)


def _name(street: Any) -> str:
    return _UNNAMED if pd.isna(street) else str(street)


def _weather(night: Night, telling: Telling) -> str:
    rain, tide = "No rain.", "No tide was given."
    if night.rain_mm > 0:
        heaviest = telling.briefly(night.times[night.rain_mm_h.argmax()])
        rain = (
            f"{night.rain_mm:.0f} mm of rain, up to {night.rain_mm_h.max():.0f} mm/h ({heaviest})."
        )
    if night.tide_m is not None:
        highest = telling.briefly(night.times[night.tide_m.argmax()])
        tide = f"The tide peaks at {night.tide_m.max():.2f} m ({highest})."
    return f"{rain} {tide}"


def _places(rows: pd.DataFrame) -> list[str]:
    largest = rows[rows["cut_off"].fillna(_LISTED_PLACES + 1) <= _LISTED_PLACES]
    places = []
    for _, place in largest.groupby("cut_off"):
        main_street = _name(next(iter(place["street"].mode()), None))
        places.append(f"{place['length_m'].sum() / 1000:,.2f} km around {main_street}")
    count = rows["cut_off"].nunique()
    return [f"Places cut off: {count:,}. The largest: {'; '.join(places)}."] if places else []


def _map(axes: Any, rows: pd.DataFrame, worst: pd.DataFrame) -> None:
    maps.draw(axes, rows, STYLE)
    keys = ["street", "road_class"]
    deepest = rows[rows["chance"].notna()].sort_values("depth").drop_duplicates(keys, keep="last")
    places = rows.geometry[worst[keys].merge(deepest[keys].reset_index())["index"]]
    maps.mark(axes, places.representative_point(), _LETTERS, s=10, color="black")
