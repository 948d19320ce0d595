"""One quantity on a grid through time, whatever holds it, and what a user may say about it."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from rasterio.windows import Window

from floodxai.io.grid import Grid
from floodxai.io.mesh import Mesh
from floodxai.io.missing import is_fill
from floodxai.io.units import Conversion, conversion, find_conversion
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.series.time import HOUR
from floodxai.series.variables import READINGS, VARIABLES

# In order of preference. CF standard names are among them.
NAMES = {
    "precipitation": "precipitation pr tp rr prcp precip rainfall rain precipitation_amount "
    "precipitationcal total_precipitation total_precipitation_sum pre prec ppt apcp apcp_surface "
    "rhiresd mtpr avg_tprate prate prectotcorr prectot rainfall_amount precipitation_flux "
    "lwe_thickness_of_precipitation_amount thickness_of_rainfall_amount lwe_precipitation_rate",
    "temperature": "temperature tas t2m 2t tg tmean tavg air_temperature tair tabsd "
    "2m_temperature temperature_2m",
    "maximum_temperature": "tasmax tmax tx mx2t tmmx tmaxd t2mmax",
    "minimum_temperature": "tasmin tmin tn mn2t tmmn tmind t2mmin",
    "radiation": "radiation rsds ssrd qq swdown msdwswrf avg_sdswrf "
    "surface_downwelling_shortwave_flux_in_air surface_solar_radiation_downwards",
}
_RAIN_PRODUCTS = r"chirps?|3?imerg|mswep|gsmap|cmorph|persiann|radolan|qpe"


def variable_of(quantity: str) -> str:
    """The extremes belong to temperature."""
    return quantity.rpartition("_")[2]


def time_method(attributes: Mapping[str, Any]) -> str:
    """The first of CF's ``cell_methods`` along time, such as ``sum`` or ``point``."""
    methods = str(attributes.get("cell_methods", ""))
    found = re.search(r"\b(?:\w*time|day|t):(?:\s*\w+:)*\s*(\w+)", methods)
    return found[1].lower() if found else ""


def kind_of_temperature(name: str, attributes: Mapping[str, Any], source: str) -> str:
    """gridMET and the CDS give a daily extreme the same name as a mean."""
    method = time_method(attributes)
    described = (attributes.get(key, "") for key in ("long_name", "standard_name", "description"))
    from_cds = re.findall(r"daily[-_](max|min)", source)
    for clue in (method, name, " ".join(map(str, described)), " ".join(from_cds)):
        words = set(re.findall(r"[a-z\d]+", re.sub(r"\d[ -]?min", "", clue.lower())))
        extremes = [
            quantity
            for quantity in ("maximum_temperature", "minimum_temperature")
            if words & {quantity[:3], quantity[:7], *NAMES[quantity].split()}
        ]
        if len(extremes) == 1:
            return extremes[0]
    return "temperature"


def quantity_in_name(name: str) -> str | None:
    """What a file's name says that it holds."""
    words = set(re.findall(r"t2m|[a-z]+", name.lower()))
    named = [quantity for quantity, usual in NAMES.items() if words & set(usual.split())]
    if any(variable_of(quantity) == "temperature" for quantity in named):
        return kind_of_temperature(name, {}, name)
    if named:
        return named[0]
    return "precipitation" if re.search(_RAIN_PRODUCTS, name.lower()) else None


WEATHER = ("precipitation", "temperature", "radiation")
Accumulation = Literal["auto", "step", "since_midnight", "since_start", "hourly_mean"]
GridStamp = Literal["auto", "end", "start"]


@dataclass(frozen=True)
class GridSettings:
    """``names`` and ``units`` are by variable, and replace what the files have."""

    variables: tuple[str, ...] = WEATHER
    names: Mapping[str, str | None] = field(default_factory=dict)
    units: Mapping[str, str | None] = field(default_factory=dict)
    accumulation: Accumulation = "auto"
    stamp: GridStamp = "auto"
    crs: str | None = None
    selection: Mapping[str, str] = field(default_factory=dict)
    option_prefix: str = ""

    def option(self, variable: str, kind: str) -> str:
        """The tool's name for the option that gives a variable's unit or name."""
        return f"{self.option_prefix or variable}_{kind}"

    def given_conversion(self, variable: str, stated: str, source: str) -> Conversion:
        """From the unit that the user set. It wins, since derived grids often keep a stale one."""
        target, option = VARIABLES[variable].unit, self.option(variable, "unit")
        given = self.units[variable]
        by_user = conversion(None, target, source, given=given, option=option, stepped=True)
        by_file = find_conversion(stated, target, stepped=True)
        if by_file and not np.isclose(by_file.apply(1), by_user.apply(1), rtol=1e-5):
            feedback.warn(f"The grids state {stated}, and were read in {given}, as {option} says.")
        return by_user


_WINDOW_VALUES = 8_000_000
# Regridding and packing leave amounts just below zero.
_ROUNDING = 0.01


@dataclass(frozen=True)
class Convention:
    """What a source states about the period of its values, other than by time bounds.

    ``is_from_grib`` marks a weather model's own output, which may be a sample of its hours.
    ``is_moment`` marks values that are known not to be means over the step. ``unit_to_ask`` names
    the option for a unit that is only safe to assume at some steps.
    """

    conversion: Conversion
    accumulation: Accumulation = "auto"
    stamp: GridStamp = "auto"
    is_from_grib: bool = False
    is_moment: bool = False
    unit_to_ask: str = ""


@dataclass(frozen=True, eq=False)
class Timing:
    """``stamps`` and the (step, 2) ``bounds`` are in UTC. It outlives the open file."""

    name: str
    quantity: str
    cells: Grid | Mesh
    convention: Convention
    stamps: np.ndarray
    bounds: np.ndarray | None = None


@dataclass
class GridSource:
    """``read(steps, window)`` gives (step, row, column) in the source's unit, with NaN for gaps.

    ``false_values`` counts the codes and impossible values that ``read_cells`` has blanked.
    """

    timing: Timing
    read: Callable[[slice, Window], np.ndarray]
    false_values: int = 0

    def read_cells(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        """(step, cell) in the source's unit, some steps at a time, without false values."""
        rows, columns = np.divmod(cells, self.timing.cells.width)
        top, left = rows.min(), columns.min()
        window = Window(left, top, np.ptp(columns) + 1, np.ptp(rows) + 1)
        length = max(1, _WINDOW_VALUES // int(window.width * window.height))
        count = len(self.timing.stamps)
        for first in range(0, count, length):
            values = self.read(slice(first, first + length), window)[:, rows - top, columns - left]
            yield self._screened(values.astype(np.result_type(values, np.float32), copy=False))
            feedback.advance(first / count)

    def _screened(self, values: np.ndarray) -> np.ndarray:
        """Undeclared fill values must go before cells are averaged, which would hide them."""
        quantity, conversion = self.timing.quantity, self.timing.convention.conversion
        variable = READINGS[quantity]
        # A rate is judged as one hour's amount, and a total may run on for many days.
        scale = float(conversion.apply(1, HOUR) - conversion.offset)
        is_long_total = self.timing.convention.accumulation == "since_start" and variable.is_amount
        low = (variable.low - _ROUNDING - conversion.offset) / scale
        high = 1e30 if is_long_total else (variable.high - conversion.offset) / scale
        least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        may_hold_codes = quantity == "precipitation" and most >= 999
        if not (least < low or most > high or may_hold_codes):
            return values
        impossible = (values < low) | (values > high)
        codes = is_fill(values, impossible=impossible) | (np.abs(values) > 1e19)
        # Radars mark gaps with small negative numbers, and some models the sea with 0 K.
        unexplained = impossible & ~codes & (values > 0 if variable.is_amount else values != 0)
        if unexplained.sum() > (np.isfinite(values) & ~codes).sum() / 2:
            raise InputError(
                f"{self.timing.name} has values such as {values[unexplained][0]:g}, which its unit "
                "makes impossible. Give the right unit, or the accumulation of a running total."
            )
        false = impossible | (codes & (quantity == "precipitation"))
        self.false_values += int(false.sum())
        return np.where(false, np.nan, values)


def report_false_values(count: int) -> None:
    feedback.drop("grid values", count, "impossible or codes for missing data, so taken for nodata")
