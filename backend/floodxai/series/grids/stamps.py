"""The times of a grid: from its time coordinate, or from the name of its file."""

import re
from typing import Any

import numpy as np
import pandas as pd

from floodxai.runtime.errors import InputError
from floodxai.series.grids.source import GridStamp

_TIME_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-._]?(\d\d)[-._]?(\d\d)"
    r"(?:(?:[-_T .]|-S)?(\d\d)(?:[-_:h]?(\d\d)(?:[-_:]?\d\d)?)?)?(?!\d)"
)
_STAMPED_AT_START = re.compile(r"imerg|mswep|gsmap|cmorph|persiann|\d-S\d{6}-E\d{6}", re.IGNORECASE)


def time_in_name(name: str) -> np.datetime64 | None:
    """Of two times in a name, the second ends the step; of two dates, the first is the day."""
    found = _TIME_IN_NAME.findall(name)
    try:
        year, month, day, hour, minute = found[-1] if found[-1][3] else found[0]
        return np.datetime64(f"{year}-{month}-{day}T{hour or '00'}:{minute or '00'}", "us")
    except (IndexError, ValueError):
        return None


def stamp_of_product(description: str) -> GridStamp:
    """Satellite products name a step by its start."""
    return "start" if _STAMPED_AT_START.search(description) else "auto"


def holds_dates(coordinate: Any) -> bool:
    if coordinate.dtype.kind == "O" and coordinate.size:
        return hasattr(coordinate.to_numpy().flat[0], "calendar")
    return coordinate.dtype.kind == "M"


def real_dates(coordinate: Any, source: str) -> np.ndarray:
    """Dates to the second. Those of another calendar keep their labels, if all are real dates."""
    values = coordinate.to_numpy()
    if values.dtype.kind == "O":
        if (calendar := values.flat[0].calendar) in ("360_day", "all_leap"):
            raise InputError(
                f"{source} has a {calendar} calendar, which has no real dates. Convert it first, "
                "such as with xarray's convert_calendar."
            )
        values = np.array([date.isoformat() for date in values.flat], "datetime64[us]")
    dates = pd.DatetimeIndex(values.ravel()).round("s")
    if dates.hasnans or dates.empty:
        raise InputError(f"{source} has no times, or steps without one.")
    return dates.to_numpy("datetime64[us]").reshape(coordinate.shape)
