"""Form 14 of Russia's AIS GMVO: daily levels with ice symbols, as HTML that is often named .xls.

Its markup is invalid (a bare ``<`` means an ice jam, and cells may lack their end), so the cells
are cut out by pattern.
"""

import html
import re
from functools import lru_cache

import numpy as np
import pandas as pd

from floodxai.io.timestamps import dates_from_parts
from floodxai.series.formats.delivery import ICE_SYMBOLS, Delivery, Format
from floodxai.series.readings import Readings
from floodxai.series.sources import Source

_STATION = re.compile(r"""id=["']?kod_hpr\b""")
_CELL_START = re.compile(r"<td[^>]*>")
_TAG = re.compile(r"</?[a-z][^<>]*>")
_LEVEL = re.compile(r"-?\d+(?:[.,]\d+)?")
# Marks of monthly extremes go, and Latin letters typed for Cyrillic ones are put right.
_TIDY = str.maketrans("ABCEHKPTX", "АВСЕНКРТХ", '^_"- \t\r\n\xa0')  # noqa: RUF001


def _recognises(source: Source) -> bool:
    return bool(_STATION.search(source.head))


def _read(source: Source) -> Delivery:
    stations, years, cells, sites = [], [], [], {}
    for block in _STATION.split(source.text())[1:]:
        site = re.findall(r"^[^>]*>([^<]*)", block)[0].strip()
        stations.append(site)
        years.append(int(_field(block, "year")))
        cells += _day_cells(block, f"{site} in {years[-1]}")
        sites[site] = block
    codes, distinct = pd.factorize(np.array(cells, object))
    levels, symbols = zip(*map(_level_and_symbols, distinct), strict=True)
    dates = dates_from_parts(
        np.array(years)[:, None, None], np.arange(1, 13)[:, None], np.arange(1, 32)
    )
    series = pd.DataFrame(
        {
            "site": pd.array(stations, "str").repeat(31 * 12),
            "date": dates.ravel(),
            "level": np.array(levels)[codes],
            ICE_SYMBOLS: pd.array(symbols, "str").take(codes),
        }
    )
    described = pd.DataFrame([_site(site, block) for site, block in sites.items()])
    return Delivery([Readings(series.dropna(subset="date"), fill_values=())], described)


def _field(block: str, name: str) -> str:
    found = re.search(rf"""id=["']?{name}\b[^>]*>([^<]*)""", block)
    return html.unescape(found[1]).strip() if found else ""


def _site(site: str, block: str) -> dict[str, object]:
    river, _, name = _field(block, "river_post").partition(" - ")
    zero = pd.to_numeric(_field(block, "altitude").replace(",", "."), errors="coerce")
    return {"site": site, "name": name or river, "river": river, "gauge_zero_m": zero}


def _day_cells(block: str, which: str) -> list[str]:
    """31 cells for each month. The ten-day means below them are not read."""
    calendar = block.partition("calend")[2].partition("Декада")[0].partition("</table>")[0]
    rows = [_CELL_START.split(row)[1:] for row in re.split("</?tr[^>]*>", calendar)]
    days = [row for row in rows if len(row) == 13][:31]
    if [_TAG.sub("", row[0]).strip() for row in days] != [str(day) for day in range(1, 32)]:
        raise ValueError(f"the table of station {which} does not have 31 days by 12 months")
    return [row[month] for month in range(1, 13) for row in days]


@lru_cache(maxsize=2**16)
def _level_and_symbols(cell: str) -> tuple[float, str | None]:
    text = html.unescape(_TAG.sub("", cell))
    level = _LEVEL.search(text)
    symbols = _LEVEL.sub("", text, count=1).translate(_TIDY)
    return float(level[0].replace(",", ".")) if level else np.nan, symbols or None


FORMATS = [Format("AIS GMVO Form 14", _recognises, _read)]
