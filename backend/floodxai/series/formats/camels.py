"""The CAMELS family and Caravan. A member with a CSV for each catchment is a row of MEMBERS."""

import re
from collections.abc import Mapping
from datetime import UTC, tzinfo
from typing import NamedTuple

import pandas as pd

from floodxai.io.cells import Cells
from floodxai.io.netcdf import open_netcdf
from floodxai.io.timestamps import dates_from_parts
from floodxai.series.formats.delivery import Delivery, Format, first_known, one_site
from floodxai.series.readings import Readings
from floodxai.series.screening import WORD
from floodxai.series.sources import Source
from floodxai.series.variables import READINGS

PRODUCTS = ("daymet", "maurer_extended", "maurer", "nldas_extended", "nldas")
_US_SITE = r"^\d{8,15}"


class Member(NamedTuple):
    """One data set's files.

    Attributes:
        marks: Columns that, taken together, no later member has.
        site: Finds the gauge's id in the file's name.
        columns: Each variable's columns. A row takes the first of them that has a value.
        units: Those that differ from the series table's, where the header states none.
    """

    name: str
    marks: str
    site: str
    columns: Mapping[str, str]
    units: Mapping[str, str] = {}
    date: str = "date"
    zone: tzinfo | None = None


_FLOWS = {"discharge": "discharge_vol", "runoff": "discharge_spec"}
_BRITISH_SITE = r"(?<=timeseries_)\d+"
# Caravan's radiation is net, not incoming, and is left out.
_CARAVAN = Member(
    "Caravan",
    marks="total_precipitation_sum",
    site=".+",
    columns={
        "precipitation": "total_precipitation_sum",
        "temperature": "temperature_2m_mean",
        "runoff": "streamflow",
    },
)
MEMBERS = (
    _CARAVAN,
    Member(
        "CAMELS-DE",
        marks="precipitation_mean radiation_global_mean",
        site=r"DE[A-G\d]\d{5}",
        columns={
            "precipitation": "precipitation_mean",
            "temperature": "temperature_mean",
            "radiation": "radiation_global_mean",
            "discharge": "discharge_vol_obs discharge_vol",
            "runoff": "discharge_spec_obs discharge_spec",
            "level": "water_level_obs water_level",
        },
        units={"radiation": "W/m2"},
    ),
    Member(
        "CAMELS-CH",
        marks="discharge_vol discharge_spec waterlevel",
        site=r"(?<=based_)\d+",
        columns={
            "precipitation": "precipitation",
            "temperature": "temperature_mean",
            "level": "waterlevel",
            **_FLOWS,
        },
        units={"level": "m"},
    ),
    Member(
        "CAMELS-FR",
        marks="tsd_date",
        site=r"(?<=tsd_)[A-Z\d]+",
        columns={
            "precipitation": "tsd_prec",
            "temperature": "tsd_temp",
            "discharge": "tsd_q_l",
            "runoff": "tsd_q_mm",
        },
        units={"discharge": "l/s"},
        date="tsd_date",
    ),
    Member(
        "CAMELS-GB v2, hourly",
        marks="precipitation_gradgb",
        site=_BRITISH_SITE,
        columns={
            "precipitation": "precipitation_cehgear precipitation_gradgb",
            "level": "level",
            **_FLOWS,
        },
        units={"runoff": "mm/h", "level": "m"},
        zone=UTC,
    ),
    # HadUK-Grid comes first, since the other products end before the record does.
    Member(
        "CAMELS-GB v2",
        marks="precipitation_haduk",
        site=_BRITISH_SITE,
        columns={
            "precipitation": "precipitation_haduk precipitation_cehgear",
            "temperature": "temperature_haduk temperature_chess",
            **_FLOWS,
        },
    ),
    Member(
        "CAMELS-GB",
        marks="discharge_spec precipitation",
        site=_BRITISH_SITE,
        columns={
            "precipitation": "precipitation",
            "temperature": "temperature",
            "radiation": "shortwave_rad",
            **_FLOWS,
        },
        units={"radiation": "W/m2"},
    ),
)


def member_of(source: Source) -> Member | None:
    return next((m for m in MEMBERS if source.has_columns(m.date, *m.marks.split())), None)


def read_member(source: Source) -> Delivery | None:
    member = member_of(source)
    return member and _member_delivery(source, source.cells, member)


def _member_delivery(source: Source, cells: Cells, member: Member) -> Delivery:
    date, site = cells.named(member.date), cells.find(["site", "gauge_id"])
    rows = {
        "site": cells.text(site) if site else source.sites_by_name(member.site),
        "date": cells.timestamps(date).local,
    }
    units = {}
    for name, usual in member.columns.items():
        unit, stepped = READINGS[name].unit, READINGS[name].is_stepped
        found = (cells.find([header], unit, stepped=stepped) for header in usual.split())
        chosen = cells.find(filter(None, [source.choices.layout.columns.get(name)]))
        if headers := [chosen] if chosen else list(filter(None, found)):
            rows[name] = first_known(cells, headers)
            stated = cells.stated_unit(headers[0], unit, stepped=stepped)
            units[name] = stated or member.units.get(name, unit)
    frame = pd.DataFrame(rows, copy=False)
    readings = Readings.in_units(frame, units, cells.name, zone=member.zone, headers={"date": date})
    return Delivery([readings], format=member.name)


def _caravan_netcdf(source: Source) -> Delivery | None:
    with open_netcdf(source.path) as dataset:
        names = _CARAVAN.columns.values()
        held = [name for name in names if name in dataset and dataset[name].dims == ("date",)]
        if not held:
            return None
        cells = Cells(source.name, dataset[held].to_dataframe().reset_index())
    return _member_delivery(source, cells, _CARAVAN)


def _us_discharge(source: Source) -> Delivery:
    """Id, year, month, day, cubic feet per second and a flag."""
    rows = pd.read_csv(source.path, sep=r"\s+", header=None, usecols=range(5), dtype={0: "str"})
    series = {
        "site": rows[0],
        "date": dates_from_parts(rows[1], rows[2], rows[3]),
        "discharge": Cells(source.name, rows.rename(columns=str)).numbers("4", word=WORD),
    }
    return Delivery([Readings.in_units(pd.DataFrame(series), {"discharge": "cfs"}, source.name)])


def _us_forcing(source: Source) -> Delivery:
    """Latitude, elevation and area on three lines, then the days."""
    site = source.site_from_name(_US_SITE)
    latitude, _, area_m2 = map(float, source.head.split(maxsplit=3)[:3])
    rows = pd.read_csv(source.path, sep=r"\s+", skiprows=3).rename(columns=str.lower)
    series = {
        "site": site,
        "date": dates_from_parts(rows["year"], rows["mnth"], rows["day"]),
        "precipitation": rows["prcp(mm/day)"].astype(float),
        "minimum_temperature": rows["tmin(c)"].astype(float),
        "maximum_temperature": rows["tmax(c)"].astype(float),
        # The flux is the mean over the hours of daylight.
        "radiation": rows["srad(w/m2)"].astype(float) * rows["dayl(s)"] / 1e6,
    }
    clues = "/".join(source.origin.parts[-3:]).lower().replace("cida", "daymet")
    return Delivery(
        [Readings(pd.DataFrame(series))],
        sites=one_site(site, latitude=latitude, area_km2=area_m2 / 1e6),
        product=next((product for product in PRODUCTS if product in clues), None),
    )


FORMATS = [
    Format(
        "CAMELS-US forcing",
        lambda source: re.match(r"(\s*-?[\d.]+\s*\n){3}Year\s+Mnth\s+Day", source.head),
        _us_forcing,
    ),
    Format(
        "CAMELS-US discharge",
        lambda source: re.match(
            r"\d{8,15}\s+\d{4}\s+\d\d?\s+\d\d?\s+-?[\d.]+\s+[A-Z]", source.head
        ),
        _us_discharge,
    ),
    Format("a file of CAMELS or Caravan", member_of, read_member),
    Format("Caravan", lambda source: source.extension == ".nc", _caravan_netcdf),
]
