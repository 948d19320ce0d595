"""Any table with a row per date."""

from dataclasses import replace

from floodxai.io.cells import Cells
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import some_of
from floodxai.series.formats.delivery import ICE_SYMBOLS, Delivery, Format
from floodxai.series.logs import DATE_PARTS, TIME_NAMES, as_log, time_key
from floodxai.series.readings import find_variables, readings_of, usual_names
from floodxai.series.sources import Source
from floodxai.series.variables import ICE_CODE, READINGS, VARIABLES

NAME = "table"
_HELD = [*VARIABLES, ICE_CODE]


def has_dates(row: set[str], source: Source) -> bool:
    names = [*TIME_NAMES, source.choices.layout.columns.get("date", "date")]
    return bool(set(map(time_key, row)) & set(map(time_key, names))) or row >= set(DATE_PARTS)


def has_variables(source: Source) -> bool:
    layout = source.choices.layout
    columns = {key: name for key, name in layout.columns.items() if _has(source.cells, key, name)}
    return bool(find_variables(source.cells, _HELD, replace(layout, columns=columns)))


def _recognises(source: Source) -> bool:
    """A folder's text files may be anything, so there the header must look like a series'."""
    if not (source.in_folder and source.is_text_table):
        return source.is_table
    chosen = [name for key, name in source.choices.layout.columns.items() if key in READINGS]
    names = [*chosen, ICE_CODE, *(name for variable in READINGS for name in usual_names(variable))]
    starts = tuple(map(time_key, names))
    return any(
        has_dates(row, source) and any(key.startswith(starts) and len(key) < 40 for key in row)
        for row in source.header_rows
    )


def _has(cells: Cells, key: str, name: str) -> bool:
    if key not in READINGS:
        return bool(cells.find([name]))
    return bool(cells.find([name], READINGS[key].unit, stepped=READINGS[key].is_stepped))


def read(source: Source) -> Delivery | None:
    """A column that the user named need not be in every file: weather and flow may be apart."""
    cells, layout = source.cells, source.choices.layout
    lacks = {
        key: f"{source.name} has no column called {name}. {cells.listing()}"
        for key, name in layout.columns.items()
        if not _has(cells, key, name)
    }
    layout = replace(layout, columns={k: v for k, v in layout.columns.items() if k not in lacks})
    is_series = has_variables(source)
    log = as_log(cells, layout.columns.get("date")) if is_series else None
    if log is None:
        if source.in_folder:
            return None
        wanted = "date" if is_series else f"any of {', '.join(VARIABLES)}"
        raise InputError(
            next(iter(lacks.values()), None)
            or f"{source.name} has no column of {wanted}. {cells.listing()} Name the right ones "
            "in date_column, discharge_column and so on."
        )
    readings = readings_of(log, _HELD, layout, source.sites_by_name())
    used = (*log.time_headers, *readings.headers.values(), ICE_SYMBOLS)
    unused = [str(name) for name in cells.headers if name not in used]
    feedback.drop(f"columns of {cells.name}", len(unused), f"not a variable: {some_of(unused)}")
    rows = readings.rows.rename(columns={ICE_CODE: ICE_SYMBOLS})
    return Delivery([replace(readings, rows=rows)], format=NAME, lacks=lacks)


FORMATS = [Format(f"a {NAME}", _recognises, read)]
