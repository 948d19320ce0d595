"""Open-Meteo's CSV: a table of locations, and below it one for each time step."""

import re
from collections.abc import Iterator
from datetime import timedelta, timezone

import pandas as pd

from floodxai.io.cells import Cells, bare_key
from floodxai.io.table_layout import cells_of_text
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.formats.delivery import Delivery, Format
from floodxai.series.readings import Readings
from floodxai.series.sources import Source
from floodxai.series.variables import READINGS

_COLUMNS = {
    "precipitation": ("precipitation", "precipitation_sum"),
    "temperature": ("temperature_2m", "temperature_2m_mean"),
    "minimum_temperature": ("temperature_2m_min",),
    "maximum_temperature": ("temperature_2m_max",),
    "radiation": ("shortwave_radiation", "shortwave_radiation_sum"),
    "discharge": ("river_discharge",),
}
_BLOCK_START = re.compile(r"(?m)^(?=(?:location_id[,;\t])?(?:current\w*_)?time\b)")
# Open-Meteo makes 7 cm of snow from 10 mm of water.
_WATER_PER_SNOW = 1 / 7


def _read(source: Source) -> Delivery | None:
    top, *blocks = _BLOCK_START.split(source.text())
    places = cells_of_text(top, source.name, ["latitude"])
    tables = [cells_of_text(block, source.name, ["time"]) for block in blocks]
    # One row of current weather is no series.
    tables = [table for table in tables if len(tables) == 1 or len(table.frame) > len(places.frame)]
    # They come finest first. Each variable is taken from one of them alone.
    tables = tables if source.choices.keep_times else tables[::-1]
    name, ids = source.site_from_name(), _location_ids(places)
    sites = pd.DataFrame({part: places.numbers(part) for part in ("latitude", "longitude")})
    sites["site"] = name + "_" + ids if len(ids) > 1 else name
    readings, taken = [], set[str]()
    for cells in tables:
        values = {name: column for name, column in _variables(cells, source) if name not in taken}
        taken |= values.keys()
        for place in places.frame.index if values else ():
            offset = timedelta(seconds=places.numbers("utc_offset_seconds")[place])
            rows = pd.DataFrame({name: numbers for name, (numbers, _) in values.items()})
            rows = rows.assign(site=sites["site"][place], date=_local_times(cells, offset))
            units = {name: unit for name, (_, unit) in values.items()}
            own = rows[_location_ids(cells) == ids[place]]
            readings.append(Readings.in_units(own, units, source.name, zone=timezone(offset)))
    _check_precipitation(tables, taken, source)
    if not readings:
        listing = tables[0].listing() if tables else ""
        source.pass_over(f"has none of the usual variables. {listing} Name one in its _column.")
        return None
    is_for_gauges = not source.choices.site and "discharge" not in taken
    return Delivery(readings, sites, is_point_weather=is_for_gauges)


def _location_ids(cells: Cells) -> pd.Series:
    has_ids = "location_id" in cells.frame
    return cells.text("location_id") if has_ids else pd.Series("0", cells.frame.index)


def _local_times(cells: Cells, offset: timedelta) -> pd.Series:
    header = next(header for header in cells.headers if bare_key(header).endswith("time"))
    if cells.text(header).str.fullmatch(r"-?\d{6,}").all():
        return pd.to_datetime(cells.numbers(header), unit="s") + offset
    return cells.timestamps(header).local


def _header(cells: Cells, *names: str) -> str | None:
    keys = set(map(bare_key, names))
    return next((header for header in cells.headers if bare_key(header) in keys), None)


def _variables(cells: Cells, source: Source) -> Iterator[tuple[str, tuple[pd.Series, str]]]:
    """Each variable's values and their unit."""
    for name, usual in _COLUMNS.items():
        chosen = source.choices.layout.columns.get(name)
        if header := (chosen and _header(cells, chosen)) or _header(cells, *usual):
            unit = READINGS[name].unit
            stated = cells.stated_unit(header, unit, stepped=READINGS[name].is_stepped)
            yield name, (cells.numbers(header), stated or unit)
        elif name == "precipitation" and (total := _sum_of_kinds(cells)) is not None:
            yield name, (total, "mm")


def _sum_of_kinds(cells: Cells) -> pd.Series | None:
    def millimetres(kind: str) -> pd.Series | None:
        header = _header(cells, kind, f"{kind}_sum")
        return cells.conversion(header, "mm").apply(cells.numbers(header)) if header else None

    rain, showers, snow = map(millimetres, ("rain", "showers", "snowfall"))
    if rain is None or showers is None:
        return None
    if snow is None:
        feedback.warn(f"The precipitation of {cells.name} is rain and showers, without snow.")
        return rain + showers
    return rain + showers + _WATER_PER_SNOW * snow


def _check_precipitation(tables: list[Cells], taken: set[str], source: Source) -> None:
    rain = next(filter(None, (_header(cells, "rain", "rain_sum") for cells in tables)), None)
    if rain and "precipitation" not in taken:
        raise InputError(
            f"{source.name} has {rain}, which leaves out showers and snow. Download "
            "precipitation, or name this column in precipitation_column."
        )


def _recognises(source: Source) -> bool:
    return bool(re.match(r"(location_id\W)?latitude\Wlongitude\W.*utc_offset_seconds", source.head))


FORMATS = [Format("Open-Meteo", _recognises, _read)]
