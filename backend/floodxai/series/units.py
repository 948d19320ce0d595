"""Converts the units that agencies and grids use into those of the series table."""

import re

import pandas as pd

from floodxai.runtime.errors import InputError
from floodxai.series.calendar import DAY
from floodxai.series.variables import VARIABLES

FOOT = 0.3048
CUBIC_FOOT = FOOT**3
_SECOND, _HOUR = pd.Timedelta(seconds=1), pd.Timedelta(hours=1)

# Each unit: its spellings, its size in the table's unit, and the time that it is a rate over.
_Unit = tuple[str, float, pd.Timedelta | None]
_UNITS: dict[str, list[_Unit]] = {
    "precipitation": [
        ("mm kg/m2", 1, None),
        ("0.1mm", 0.1, None),
        ("cm", 10, None),
        ("m mofwaterequivalent", 1000, None),
        ("in inch inches", 25.4, None),
        ("mm/d kg/m2/d", 1, DAY),
        ("m/d", 1000, DAY),
        ("in/d", 25.4, DAY),
        ("mm/h", 1, _HOUR),
        ("mm/s kg/m2/s", 1, _SECOND),
        ("m/s", 1000, _SECOND),
    ],
    "temperature": [
        ("c celsius", 1, None),
        ("0.1c", 0.1, None),
        ("k kelvin", 1, None),
        ("f fahrenheit", 5 / 9, None),
    ],
    "radiation": [
        ("mj/m2", 1, None),
        ("j/m2", 1e-6, None),
        ("kwh/m2", 3.6, None),
        ("wh/m2", 0.0036, None),
        ("mj/m2/d", 1, DAY),
        ("mj/m2/h mj/h", 1, _HOUR),
        ("kwh/m2/d kw-hr/m2/d", 3.6, DAY),
        ("w/m2", 1e-6, _SECOND),
    ],
    "discharge": [
        ("m3/s cms", 1, None),
        ("ft3/s cfs", CUBIC_FOOT, None),
        ("l/s", 1e-3, None),
        ("megalitres/d", 1000 / 86400, None),
    ],
    "runoff": [("mm/d", 1, None), ("mm/h", 24, None), ("m/d", 1000, None), ("in/d", 25.4, None)],
    "level": [("cm", 1, None), ("mm", 0.1, None), ("m", 100, None), ("ft", 100 * FOOT, None)],
}
_ZERO_CELSIUS = {"k": 273.15, "kelvin": 273.15, "f": 32, "fahrenheit": 32}


def is_unit(variable: str, unit: str) -> bool:
    return any(_plain(unit) in spellings.split() for spellings, _, _ in _UNITS[variable])


def conversion(variable: str, unit: str, step: pd.Timedelta = DAY) -> tuple[float, float]:
    """What to multiply by, then add. A rate of rain or radiation becomes the amount per step."""
    spelling = _plain(unit)
    for spellings, size, period in _UNITS[variable]:
        if spelling in spellings.split():
            factor = size * (step / period if period else 1)
            return factor, -factor * _ZERO_CELSIUS.get(spelling, 0)
    known = ", ".join(spellings.split()[0] for spellings, _, _ in _UNITS[variable])
    raise InputError(
        f"{unit!r} is not a unit of {variable} that can be turned into "
        f"{VARIABLES[variable].unit}. Name one of: {known}."
    )


def _plain(unit: str) -> str:
    """``kg m**-2 s-1`` and ``kg/m²/s`` both become ``kg/m2/s``."""
    text = unit.lower().translate(str.maketrans("²³", "23", "^*°º_"))
    text = re.sub(r"[ .]+([a-z]+)-(\d)", lambda m: f"/{m[1]}{m[2].strip('1')}", text)
    text = re.sub(r"deg(rees?)?|\s", "", text)
    return re.sub(r"/(?:(d)ay|(h)(?:ou)?r|(s)ec)$", r"/\1\2\3", text)
