"""Water levels as the website of NOAA's Tides and Currents saves them."""

import pandas as pd

from floodxai.io.cells import bare_key
from floodxai.series.formats.delivery import Delivery, Format, first_known
from floodxai.series.logs import read_log
from floodxai.series.readings import Readings
from floodxai.series.sources import Source

# The prediction beside them is not a reading.
_MEASURED = ("verified", "preliminary")


def _read(source: Source) -> Delivery | None:
    log = read_log(source.path)
    cells = log.cells
    headers = [header for key in _MEASURED for header in cells.headers if bare_key(header) == key]
    level = first_known(cells, headers)
    if level.isna().all():
        source.pass_over("holds predicted tides, and no measured level.")
        return None
    site = source.site_from_name(r"(?<!\d)\d{7}(?!\d)")
    rows = pd.DataFrame({"site": site, "date": log.stamps.local, "level": level})
    to_cm = cells.conversion(headers[0], "cm")
    return Delivery([Readings(rows, {"level": to_cm}, zone=log.zone)])


def _recognises(source: Source) -> bool:
    return any(source.has_columns("Date", "Time", "Predicted", name) for name in _MEASURED)


FORMATS = [Format("NOAA water levels", _recognises, _read)]
