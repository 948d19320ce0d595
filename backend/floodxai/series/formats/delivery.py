"""What every format's reader gives."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from floodxai.io.cells import Cells
from floodxai.series.readings import Readings
from floodxai.series.screening import WORD
from floodxai.series.sources import Source

ICE_SYMBOLS = "ice_symbols"


class Delivery(NamedTuple):
    """What one file holds.

    Attributes:
        readings: Several, where parts of the file differ in their units or their times.
        sites: What it says of each ``site``.
        peaks: Annual peaks, which are not a series.
        format: Its name, where that is more exact than the reader's.
        product: Of a site's deliveries that have one, only those of one product are used.
        is_point_weather: Whether its sites are only points, whose weather serves gauges nearby.
        lacks: For a plain table, the message for each column that the user named and it lacks.
    """

    readings: Sequence[Readings] = ()
    sites: pd.DataFrame | None = None
    peaks: pd.DataFrame | None = None
    format: str = ""
    product: str | None = None
    is_point_weather: bool = False
    lacks: Mapping[str, str] | None = None


class Format(NamedTuple):
    name: str
    recognises: Callable[[Source], object]
    read: Callable[[Source], Delivery | None]


def one_site(site: str, **details: object) -> pd.DataFrame:
    return pd.DataFrame([{"site": site, **details}])


def first_known(cells: Cells, headers: Sequence[str]) -> pd.Series:
    """Each row's number from the first of the columns that has one."""
    values = cells.numbers(headers[0], word=WORD)
    for header in headers[1:]:
        values = values.fillna(cells.numbers(header, word=WORD))
    return values


def sites_of(cells: Cells, site: pd.Series, **headers: str) -> pd.DataFrame:
    """A row for each site, from those of the columns that the table has."""
    first = Cells(cells.name, cells.frame[~site.duplicated()], cells.separator)
    details = {
        key: first.text(header) if key == "name" else first.numbers(header)
        for key, name in headers.items()
        if (header := first.find([name]))
    }
    return pd.DataFrame({"site": site[first.frame.index], **details})
