"""Which columns of a log are its rain, and what their headers say about it."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from floodxai.io.cells import Cells, name_key
from floodxai.io.units import find_conversion, split_header
from floodxai.roads.inputs import columns
from floodxai.runtime.errors import InputError
from floodxai.series.logs import Log, remarks
from floodxai.series.rain_logs import SAYS_RUNNING
from floodxai.series.time import HOUR

USUAL_NAMES = ("rain", "rainfall", "precipitation", "precip", "prcp")
_RAIN = re.compile(
    r"rain(?:fall)?|precip\w*|prcp|showers|\b(?:qpf|ppt|pcp|apcp|tp|rr|pluie|lluvia|regen|neerslag"
    r"|niederschlag)\b"
)
_NO_RAIN = re.compile(
    r"snow|temp|wind|humid|press|level|tide|stage|flow|discharge|batt|volt|duration|drain|terrain"
    r"|evap|soil|cover|^(?:record|index|no|id)$|(?<!\d )\b(?:hours|days)\b"
)
_TIPS = re.compile(r"\b(?:tips?|counts?|pulses?|events?)\b")
_RATE = re.compile(r"rate\b|intens")
_PERIOD = re.compile(r"(?<![\d.])(\d+) ?(min|h|hr|hour|d|day)(?:ute)?s?\b")


def rain_headers(log: Log, id_header: str | None, chosen: str | None) -> list[str]:
    """The column of the rain, or those that add up to it. Empty for a log of times alone."""
    cells = log.cells
    if chosen:
        header = cells.named(chosen, "mm", stepped=True)
        if re.search(r"%|probab|chance|\b(prob|pop|flag)\b", columns.words(header)):
            raise InputError(f"{cells.where(header)} is a probability or a flag, and not rain.")
        return [header]
    if set(cells.headers) <= {*log.time_headers, id_header}:
        return []
    numeric = columns.reading_headers(cells, besides=[*log.time_headers, id_header])
    numeric = [header for header in numeric if not _NO_RAIN.search(columns.words(header))]
    named = [header for header in numeric if _RAIN.search(columns.words(header))]
    by_name = {_name(header): header for header in named}
    # Open-Meteo's rain leaves out showers, which bring the heaviest hours.
    if "rain" in by_name and "showers" in by_name:
        return [by_name["rain"], by_name["showers"]]
    if "precipitation" in by_name and "utcoffsetseconds" in remarks(cells):
        return [by_name["precipitation"]]
    named = [header for header in named if _name(header) != "showers"]
    best = min(map(_indirectness, named), default=0)
    candidates = [header for header in named if _indirectness(header) == best]
    candidates = candidates or [header for header in numeric if header not in by_name.values()]
    if len(candidates) > 1 and named:
        candidates = _without_repeats(cells, candidates)
    return [columns.only_header(log, candidates, "rain", "rain_column")]


def _name(header: str) -> str:
    return name_key(split_header(header, "mm", True).name)


def _indirectness(header: str) -> int:
    """The rain of each step is better than a running total, and that than a sampled rate."""
    if _RATE.search(columns.words(header)):
        return 3
    if SAYS_RUNNING.search(header):
        return 2
    return int(_name(header).removeprefix("total") not in USUAL_NAMES)


def _without_repeats(cells: Cells, headers: list[str]) -> list[str]:
    """One of several columns will do if they hold the same rain, or differ only by snow."""
    liquid = [header for header in headers if _name(header).removeprefix("total") == "rain"]
    if len(liquid) == 1 and any("snow" in header.lower() for header in cells.headers):
        return liquid
    stated = [cells.stated_unit(header, "mm", stepped=True) or "mm" for header in headers]
    to_mm = [find_conversion(unit, "mm") for unit in stated]
    if not all(to_mm) or any(map(_indirectness, headers)):
        return headers
    in_mm = [size.apply(cells.numbers(h)) for h, size in zip(headers, to_mm, strict=True) if size]
    # Half of a hundredth of an inch is lost to rounding.
    if all(np.allclose(in_mm[0], other, rtol=0, atol=0.13, equal_nan=True) for other in in_mm):
        return [headers[stated.index("mm") if "mm" in stated else 0]]
    return headers


def gauge_headers(log: Log, ids: Sequence[str]) -> dict[str, str]:
    """The column of each gauge, in a table with one for each: ``G1``, ``G1 (in)``, ``rain_G1``."""
    headers = [header for header in log.cells.headers if header not in log.time_headers]
    found = {}
    for gauge in ids:
        key = name_key(gauge)
        own = [header for header in headers if name_key(header) == key]
        own = own or [h for h in headers if name_key(re.split(r"[(\[]", h)[0]) == key]
        own = own or [h for h in headers if key in (_name(h), _without_rain_words(h))]
        if len(own) > 1:
            raise InputError(f"{log.cells.name} has both {own[0]} and {own[1]}. Keep one.")
        if own:
            found[gauge] = own[0]
    return found


def _without_rain_words(header: str) -> str:
    return name_key(_RAIN.sub("", columns.words(split_header(header, "mm", True).name)))


def counts_tips(cells: Cells, header: str) -> bool:
    is_count = _TIPS.search(columns.words(header))
    stated = columns.stated_unit(cells, header, "mm", stepped=True)
    return bool(is_count) and not find_conversion(stated or "", "mm", stepped=True)


def says_rate(header: str) -> bool:
    return bool(_RATE.search(columns.words(header)))


def stated_period(header: str) -> pd.Timedelta | None:
    """The time that each value sums up, from a header such as ``rain_24h``."""
    name = columns.words(header)
    if found := _PERIOD.search(name):
        return pd.Timedelta(int(found[1]), {"m": "min", "h": "h", "d": "D"}[found[2][0]])
    return HOUR if re.search(r"hourly|(last|past) hour", name) else None
