"""MOPEX daily files: a date of eight characters, then five numbers of ten."""

import re

import numpy as np
import pandas as pd

from floodxai.io.timestamps import dates_from_parts
from floodxai.series.formats.delivery import Delivery, Format
from floodxai.series.readings import Readings
from floodxai.series.sources import Source
from floodxai.series.variables import READINGS

_WIDTHS = {"year": 4, "month": 2, "day": 2} | dict.fromkeys(
    ("precipitation", "evaporation", "runoff", "maximum_temperature", "minimum_temperature"), 10
)


def _recognises(source: Source) -> bool:
    return bool(re.match(r"\d{4}[ \d]\d[ \d]\d([ \d-]{5}\.\d{4}){5}\s*\n", source.head))


def _read(source: Source) -> Delivery:
    lines = [line.rstrip() for line in source.path.read_bytes().splitlines() if line.strip()]
    width = sum(_WIDTHS.values())
    if odd := next((number for number, line in enumerate(lines, 1) if len(line) != width), None):
        raise ValueError(f"line {odd} is not {width} characters long")
    fields = np.frombuffer(b"".join(lines), [(name, f"S{size}") for name, size in _WIDTHS.items()])
    rows = pd.DataFrame({name: fields[name].astype(float) for name in _WIDTHS})
    series = rows.filter(list(READINGS)).assign(
        site=source.site_from_name(r"^\d{8,15}"),
        date=dates_from_parts(rows["year"], rows["month"], rows["day"]),
    )
    return Delivery([Readings(series)])


FORMATS = [Format("MOPEX", _recognises, _read)]
