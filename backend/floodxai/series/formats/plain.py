"""Any table with a row per date. CAMELS-GB is one, and so is a Caravan file saved anew."""

import re
from collections.abc import Sequence

import pandas as pd

from floodxai.io.table_layout import SEPARATORS, blank_missing_words, name_key
from floodxai.io.table_values import to_dates
from floodxai.io.tables import TEXT_EXTENSIONS, Column, read_table
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series import units
from floodxai.series.formats import caravan
from floodxai.series.formats.delivery import Delivery, Source, dates_from_parts
from floodxai.series.screening import FILL_VALUES, NEGATIVE_FILL_VALUES, WORD, some_of
from floodxai.series.sites import SITE_NAMES
from floodxai.series.variables import ICE_CODE, VARIABLES

NAME = "a table"
_DATE_NAMES = ("date", "datetime", "timestamp")
_DATE_PARTS = ("year", "month", "day")
_CAMELS_GB = {
    "discharge_vol": "discharge",
    "discharge_spec": "runoff",
    "shortwave_rad": "radiation",
}
_OTHER_EXTENSIONS = (".xlsx", ".parquet", ".gpkg")


def recognises(source: Source) -> bool:
    extension = source.path.suffix.lower()
    if source.in_folder and extension in TEXT_EXTENSIONS:
        known = {*VARIABLES, *_CAMELS_GB, *caravan.COLUMNS}
        known |= {name for key, name in source.choices.columns.items() if key in VARIABLES}
        return any(
            is_series_header(names, source) and _keys(names) & _keys(list(known))
            for names in header_candidates(source)
        )
    return extension in (*TEXT_EXTENSIONS, *_OTHER_EXTENSIONS)


def header_candidates(source: Source) -> list[list[str]]:
    """The first lines of a text table, cut into cells."""
    if source.path.suffix.lower() not in TEXT_EXTENSIONS:
        return []
    between = f"[{''.join(SEPARATORS)}]"
    lines = source.head.splitlines()[:20]
    return [[cell.strip(' "') for cell in re.split(between, line)] for line in lines]


def is_series_header(names: Sequence[str], source: Source) -> bool:
    keys, dates = _keys(names), [*_DATE_NAMES, "time", source.choices.columns.get("date", "date")]
    return bool(keys & _keys(dates)) or keys >= set(_DATE_PARTS)


def _keys(names: Sequence[str]) -> set[str]:
    return set(map(name_key, names))


def read(source: Source) -> Delivery | None:
    chosen = source.choices.columns
    headings = _variable_headings(source)
    wanted = {name: Column("text", required=False) for name in (*SITE_NAMES, "time", ICE_CODE)}
    wanted |= {name: Column("date", required=False) for name in _DATE_NAMES}
    wanted |= {name: Column("text", required=False) for name in _DATE_PARTS}
    for key in chosen.keys() - VARIABLES.keys():
        wanted[key] = Column("date" if key == "date" else "text", chosen[key])
    for variable in VARIABLES:
        heading = headings.get(variable)
        wanted[variable] = Column("number", heading, bool(heading), words_are_gaps=True)
        if source.path.suffix.lower() != ".parquet":
            # The same cells as text, to count their words by site.
            wanted[f"{variable}_"] = Column("text", heading, bool(heading))
    table = read_table(source.path, wanted)
    held = [variable for variable in VARIABLES if variable in table]
    dates = _dates(table, source)
    if dates is None or not (held or ICE_CODE in table):
        if source.in_folder:
            return None
        has = ", ".join(str(name) for name in table.columns[:30] if not str(name).endswith("_"))
        lacks = "date" if dates is None else f"any of {', '.join(VARIABLES)}"
        raise InputError(
            f"{source.name} has no column of {lacks}. Its columns are: {has}. Name the right ones "
            "in date_column, discharge_column and so on."
        )
    unused = [str(name) for name in table if name not in (*wanted, "ice_symbols")]
    feedback.drop(f"columns of {source.name}", len(unused), f"not a variable: {some_of(unused)}")
    is_camels = headings.get("runoff") == "discharge_spec"
    own_site = source.site_from_name(r"(?<=timeseries_)\d+" if is_camels else ".+")
    site = next((table[name] for name in SITE_NAMES if name in table), own_site)
    series = pd.DataFrame({"site": site, "date": dates}, table.index)
    for variable in held:
        values = table[variable]
        if f"{variable}_" in table and values.hasnans:
            values = values.mask(
                values.isna() & blank_missing_words(table[f"{variable}_"]).notna(), WORD
            )
        series[variable] = values.mask(
            values.isin(source.choices.missing_values), NEGATIVE_FILL_VALUES[-1]
        )
    if ICE_CODE in table:
        series["ice_symbols"] = table[ICE_CODE]
    given = {v: _unit_in(heading, v) for v, heading in headings.items()} | dict(
        source.choices.units
    )
    in_units = {variable: unit for variable, unit in given.items() if unit}
    return Delivery(
        "CAMELS-GB" if is_camels else "table", series, in_units, fill_values=FILL_VALUES
    )


def _variable_headings(source: Source) -> dict[str, str]:
    """The columns that are not simply called by their variable's name."""
    headings: dict[str, str] = {}
    for names in header_candidates(source):
        if is_series_header(names, source):
            known = _CAMELS_GB | (caravan.COLUMNS if "total_precipitation_sum" in names else {})
            for name in names:
                stem = name_key(re.sub(r"\s*[(\[].*", "", name))
                if variable := known.get(name, stem if stem in VARIABLES else None):
                    headings.setdefault(variable, name)
    return headings | {v: name for v, name in source.choices.columns.items() if v in VARIABLES}


def _unit_in(heading: str, variable: str) -> str | None:
    """The unit in a heading such as ``Flow (cfs)`` or ``stage_m``."""
    if heading == "shortwave_rad":
        return "W/m2"
    if bracketed := re.search(r"[(\[](.+)[)\]]", heading):
        return "mm/d" if (variable, bracketed[1]) == ("runoff", "mm") else bracketed[1]
    ending = re.split(r"[_ ,]", heading)[1:]
    return ending[-1] if ending and units.is_unit(variable, ending[-1]) else None


def _dates(table: pd.DataFrame, source: Source) -> pd.Series | None:
    dates = next((table[name] for name in _DATE_NAMES if name in table), None)
    if dates is None and set(_DATE_PARTS) <= set(table):
        dates = pd.Series(
            dates_from_parts(*(table[part] for part in _DATE_PARTS)),
            table.index,
        )
    if "time" in table:
        if dates is None:
            dates = to_dates(table["time"], source.name)
        elif table["time"].str.fullmatch(r"\d\d?:\d\d(:\d\d)?").all():
            dates = dates.dt.floor("D") + pd.to_timedelta(
                table["time"].str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True)
            )
    return None if dates is None else dates.dt.tz_localize(None)
