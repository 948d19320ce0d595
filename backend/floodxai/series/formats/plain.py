"""Any table with a row per date. CAMELS-GB is one, and so is a Caravan file saved anew."""

import re
from collections.abc import Sequence
from dataclasses import replace

from floodxai.io.cells import name_key
from floodxai.io.table_layout import SEPARATORS
from floodxai.io.tables import TEXT_EXTENSIONS, open_table
from floodxai.io.units import conversion
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.formats import caravan
from floodxai.series.formats.delivery import Delivery, Source
from floodxai.series.logs import DATE_PARTS, TIME_NAMES, as_log
from floodxai.series.readings import readings_of
from floodxai.series.variables import ICE_CODE, VARIABLES

NAME = "a table"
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
        known |= {name for key, name in source.choices.layout.columns.items() if key in VARIABLES}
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
    keys, dates = _keys(names), [*TIME_NAMES, source.choices.layout.columns.get("date", "date")]
    return bool(keys & _keys(dates)) or keys >= set(DATE_PARTS)


def _keys(names: Sequence[str]) -> set[str]:
    return set(map(name_key, names))


def read(source: Source) -> Delivery | None:
    layout = source.choices.layout
    cells = open_table(source.path, [*TIME_NAMES, *VARIABLES, *layout.columns.values()])
    known = _CAMELS_GB | (caravan.COLUMNS if "total_precipitation_sum" in cells.frame else {})
    columns = {variable: header for header, variable in known.items() if header in cells.frame}
    is_camels = columns.get("runoff") == "discharge_spec"
    layout = replace(layout, columns=columns | dict(layout.columns))
    site = source.site_from_name(r"(?<=timeseries_)\d+" if is_camels else ".+")
    log = as_log(cells, layout.columns.get("date"))
    readings = log and readings_of(log, [*VARIABLES, ICE_CODE], layout, site)
    if not log or not readings or len(readings.headers) < 2:
        if source.in_folder:
            return None
        lacks = "date" if log is None else f"any of {', '.join(VARIABLES)}"
        raise InputError(
            f"{source.name} has no column of {lacks}. {cells.listing()} Name the right ones "
            "in date_column, discharge_column and so on."
        )
    used = (*log.time_headers, *readings.headers.values(), "ice_symbols")
    unused = [str(name) for name in cells.headers if name not in used]
    feedback.drop(f"columns of {source.name}", len(unused), f"not a variable: {some_of(unused)}")
    if "shortwave_rad" in used:
        flux = conversion("W/m2", "MJ/m²", source.name, stepped=True)
        readings = replace(readings, conversions={**readings.conversions, "radiation": flux})
    rows = readings.rows.rename(columns={ICE_CODE: "ice_symbols"})
    return Delivery("CAMELS-GB" if is_camels else "table", rows, readings=readings)
