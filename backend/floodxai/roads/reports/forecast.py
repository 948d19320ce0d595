"""The forecast's brief, and the style of its layer."""

from typing import Any

import pandas as pd

from floodxai.io.styles import Categories
from floodxai.report import maps
from floodxai.report.charts import on_axes
from floodxai.roads.forecast import COMPOUND, DRIVERS, RAIN, TIDE, Settings
from floodxai.roads.night import STEP, Night
from floodxai.roads.reports.events import PAPER
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import listed
from floodxai.series.time import spoken

# Value, colour, label and line width.
_STATUSES = (
    ("not assessed", "#8c6d31", "Not assessed", 0.3),
    ("open", "#b8bec4", "Open", 0.3),
    ("cut off", "#222222", "Cut off", 0.5),
    ("may close", "#e69f00", "May close", 0.7),
    (RAIN, "#009e73", "Closed by rain", 1.2),
    (TIDE, "#0072b2", "Closed by the tide", 1.2),
    (COMPOUND, "#cc3399", "Closed by both together", 1.2),
    ("closed", "#d55e00", "Closed, cause unknown", 1.2),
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


def status(rows: pd.DataFrame) -> pd.Series:
    """What the layer is coloured by."""
    closed_by = rows["driver"].where(rows["driver"].isin(DRIVERS), "closed")
    cases = [
        (rows["flooded"].eq(1).fillna(False).astype(bool), closed_by),
        (rows["cut_off"].notna(), "cut off"),
        (rows["flooded"].isna(), "not assessed"),
        (rows["chance"].notna(), "may close"),
    ]
    return pd.Series("open", rows.index).case_when(cases).astype("str")


def kilometres(rows: pd.DataFrame, chosen: pd.Series) -> float:
    return float(rows["length_m"][chosen.fillna(False)].sum() / 1000)


def finding(rows: pd.DataFrame, night: Night, zone: str | None) -> str:
    closed_km = kilometres(rows, rows["flooded"] == 1)
    maybe_km = kilometres(rows, (rows["flooded"] == 0) & rows["chance"].notna())
    maybe = f" {'Another ' if closed_km else ''}{maybe_km:,.2f} km may close." if maybe_km else ""
    if not closed_km:
        return f"No road is expected to close.{maybe}"
    at_start = rows["closes"] == _start(night)
    first, since = rows["closes"][~at_start].min(), ""
    if at_start.any():
        since = f": {kilometres(rows, at_start):,.2f} km is under water from the start"
    if pd.notna(first):
        since += f", {'and the next closes' if since else 'the first'} at {spoken(first)}"
        since += f" ({zone})" if zone else ""
    cut_km = kilometres(rows, rows["cut_off"].notna())
    cut = f" The closures cut off {cut_km:,.2f} km." if cut_km else ""
    return f"{closed_km:,.2f} km of road is expected to close{since}.{maybe}{cut}"


def brief(
    rows: pd.DataFrame, streets: pd.DataFrame, night: Night, settings: Settings, zone: str | None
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
            "closes": "already" if street.closes == _start(night) else _clock(street.closes, None),
            "reopens": _clock(street.reopens, None if pd.isna(street.closes) else "later"),
            "cause": None if pd.isna(street.driver) else street.driver,
            "chance": street.chance,
        }
        for letter, street in zip(_LETTERS, worst.itertuples(), strict=False)
    ]
    corrected = _CORRECTED if "probability" in rows else ""
    parts: list[str | Figure | Table] = [
        f"{_weather(night)} Drains take {settings.drainage_mm_h:g} mm/h. "
        f"Times are {f'in {zone}' if zone else 'as given'}.{corrected}",
        on_axes(caption, (8, 3.9), _map, rows, worst),
        Table(f"{len(worst)} of the {len(streets):,} streets that may close.", table),
        *_places(rows),
        "Limits: this is a water balance on the DEM, with the same rain and drainage everywhere. "
        "It knows no rivers, waves, pumps, culverts or blocked drains, nor the sea coming up "
        "through drains. Bridges and long tunnels are not assessed. Open does not mean safe.",
    ]
    return Section(f"Brief for {spoken(night.times[0] - STEP)} to {spoken(night.times[-1])}", parts)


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


def _clock(time: pd.Timestamp, otherwise: str | None) -> str | None:
    return otherwise if pd.isna(time) else f"{time:%a %H:%M}"


def _weather(night: Night) -> str:
    rain, tide = "No rain.", "No tide was given."
    if night.rain_mm > 0:
        heaviest = _clock(night.times[night.rain_mm_h.argmax()], None)
        rain = (
            f"{night.rain_mm:.0f} mm of rain, up to {night.rain_mm_h.max():.0f} mm/h ({heaviest})."
        )
    if night.tide_m is not None:
        highest = _clock(night.times[night.tide_m.argmax()], None)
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
