"""The one table of units, for column headers, raster bands, vertical CRSs and CF attributes.

A unit is read as a product of named units, so that ``mm/h``, ``mm h-1``, ``mm_per_hour`` and
``kg m**-2 s**-1`` need no rows of their own. A kilogram is a litre, since it is always of water.
"""

import math
import re
from datetime import timedelta
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from floodxai.runtime.errors import InputError

FOOT_M = 0.3048
_DAY_S = 86_400


class Dimension(NamedTuple):
    """The powers of the base quantities."""

    length: int = 0
    time: int = 0
    energy: int = 0
    temperature: int = 0


class Unit(NamedTuple):
    """``size`` is in SI units, and ``zero`` is what a thermometer shows at 0 °C."""

    size: float
    dimension: Dimension
    zero: float = 0.0


_LENGTH, _AREA, _VOLUME = Dimension(length=1), Dimension(length=2), Dimension(length=3)
_TIME, _FLOW = Dimension(time=1), Dimension(length=3, time=-1)
_ENERGY, _POWER = Dimension(energy=1), Dimension(energy=1, time=-1)
_TEMPERATURE = Dimension(temperature=1)
_US_GALLON = 3.785411784e-3

_TABLE = {
    "mm millimetre millimeter мм": Unit(1e-3, _LENGTH),
    "cm centimetre centimeter см": Unit(1e-2, _LENGTH),
    "dm decimetre decimeter": Unit(0.1, _LENGTH),
    "m metre meter masl mamsl maod mahd mcd modn mnap м": Unit(1, _LENGTH),
    "km kilometre kilometer км": Unit(1e3, _LENGTH),
    "in ins inch inches": Unit(0.0254, _LENGTH),
    "ft foot feet": Unit(FOOT_M, _LENGTH),
    "usft": Unit(1200 / 3937, _LENGTH),
    "yd yard": Unit(0.9144, _LENGTH),
    "mi mile": Unit(1609.344, _LENGTH),
    "ha hectare": Unit(1e4, _AREA),
    "acre": Unit(43_560 * FOOT_M**2, _AREA),
    "l litre liter kg kilogram": Unit(1e-3, _VOLUME),
    "ml megalitre megaliter": Unit(1e3, _VOLUME),
    "gl gigalitre gigaliter mcm": Unit(1e6, _VOLUME),
    "gal gallon": Unit(_US_GALLON, _VOLUME),
    "mgal": Unit(1e6 * _US_GALLON, _VOLUME),
    "acreft": Unit(43_560 * FOOT_M**3, _VOLUME),
    "cms cumec": Unit(1, _FLOW),
    "cfs cusec": Unit(FOOT_M**3, _FLOW),
    "kcfs": Unit(1e3 * FOOT_M**3, _FLOW),
    "lps ls": Unit(1e-3, _FLOW),
    "mld": Unit(1e3 / _DAY_S, _FLOW),
    "gpm": Unit(_US_GALLON / 60, _FLOW),
    "mgd": Unit(1e6 * _US_GALLON / _DAY_S, _FLOW),
    "s sec second с": Unit(1, _TIME),  # noqa: RUF001
    "min mins minute": Unit(60, _TIME),
    "h hr hrs hour": Unit(3600, _TIME),
    "d day jour tag": Unit(_DAY_S, _TIME),
    "yr year": Unit(365.25 * _DAY_S, _TIME),
    "j joule": Unit(1, _ENERGY),
    "kj": Unit(1e3, _ENERGY),
    "mj megajoule": Unit(1e6, _ENERGY),
    "wh": Unit(3600, _ENERGY),
    "kwh": Unit(3.6e6, _ENERGY),
    "ly langley": Unit(41_840, Dimension(energy=1, length=-2)),
    "w watt": Unit(1, _POWER),
    "kw": Unit(1e3, _POWER),
    "c celsius celcius centigrade": Unit(1, _TEMPERATURE),
    "k kelvin": Unit(1, _TEMPERATURE, zero=273.15),
    "f fahrenheit": Unit(5 / 9, _TEMPERATURE, zero=32),
}
_NAMED = {name: unit for names, unit in _TABLE.items() for name in names.split()}
_NAMED |= {f"{name}s": unit for name, unit in _NAMED.items() if len(name) > 2}

_SYMBOLS = str.maketrans(
    {"²": "2", "³": "3", "¹": "1", "⁻": "-", "−": "-", "℃": "c", "℉": "f"}
    | dict.fromkeys("^*{}â")
    | dict.fromkeys("_·⋅()", " ")
)
# From the ways people write to the names of the table, in order.
_REWORDINGS = [
    (r"(of )?water( equivalent)?|\bw\.e\.", ""),
    (r"\bus[ -]?(survey[ -]?)?f(ee|oo)?t\b|\b(ft|foot|feet)[ -]?us\b", "usft"),
    (r"\binternational ", ""),
    (r"deg(rees?)?\.?|[°º˚]|\bo(?=[cf]$)", " "),
    (r"^tenths? (of )?(an? )?|^1/10(?!\d)", "0.1 "),
    (r"^hundredths? (of )?(an? )?|^1/100(?!\d)", "0.01 "),
    (r"^thousands? (of )?", "1000 "),
    (r"^millions? (of )?", "1000000 "),
    (r"\b[hm]m3", "mcm"),
    (r"\b(?:cubic|cu\b\.?) ?([a-z]+)", r"\g<1>3"),
    (r"\b(?:square|sq\.?) ?([a-z]+)", r"\g<1>2"),
    (r"\bac(re)?[ -]?f(ee|oo)?t\b", "acreft"),
    (r"\b(k?w)(att)?[ -](hours?|hr|h)\b", r"\1h"),
    (r"\bper\b|\bp(?=s\b)|(?<=3)p(?=s)", "/"),
    (r"\b(mm)(?=(h|hr|hour|d|day)\b)|\b(w|mj|kj|j|kg|kwh)(?=m-?2)", r"\1\3/"),
    (r"/ ?(time ?)?step$", ""),
]
_FACTOR = re.compile(r"[\s/.]*(?:(\d+(?:[.,]\d+)?) ?)?([^\W\d]+)(-?[1-3](?!\d))?")


@cache
def parse(spelling: str) -> Unit | None:
    """The unit that is meant, or None. Every name after the first divides it."""
    text = " ".join(spelling.lower().translate(_SYMBOLS).split())
    for pattern, wording in _REWORDINGS:
        text = re.sub(pattern, wording, text)
    text = " ".join(text.split()).strip(".")
    unit, position = None, 0
    while position < len(text):
        factor = _FACTOR.match(text, position)
        if not factor or factor[2] not in _NAMED:
            return None
        named, count = _NAMED[factor[2]], float((factor[1] or "1").replace(",", "."))
        power = int(factor[3] or 1)
        if not count or (unit is None and (power < 0 or text[0] == "/" or math.log10(count) % 1)):
            return None
        if unit is None:
            powers = (power * own for own in named.dimension)
            unit = Unit(count * named.size**power, Dimension(*powers), named.zero / count)
        else:
            pairs = zip(unit.dimension, named.dimension, strict=True)
            powers = (above - abs(power) * below for above, below in pairs)
            unit = Unit(unit.size / (count * named.size ** abs(power)), Dimension(*powers))
        position = factor.end()
    return unit


class Conversion(NamedTuple):
    """``step_power`` is 1 from a rate to the amount of a step, and -1 the other way."""

    factor: float = 1.0
    offset: float = 0.0
    step_power: int = 0

    def apply(self, values: Any, step: Any = timedelta(days=1)) -> Any:
        """Convert numbers or arrays. ``step`` is one length of time, or one for each value."""
        if self == Conversion():
            return values
        seconds = np.asarray(step, "m8[us]") / np.timedelta64(1, "s") if self.step_power else 1
        return values * (self.factor * seconds**self.step_power) + self.offset


def find_conversion(stated: str, target: str, *, stepped: bool = False) -> Conversion | None:
    """From one unit to another, or None if ``stated`` is unknown or measures something else.

    Values that are ``stepped`` each belong to a time step, so an amount and its rate convert.
    """
    source, wanted = parse(stated), parse(target)
    if wanted is None:
        raise ValueError(f"{target!r} is not in the table of units")
    if source is None:
        return None
    step_power = wanted.dimension.time - source.dimension.time
    alike = source.dimension._replace(time=0) == wanted.dimension._replace(time=0)
    rate_and_amount = {source.dimension.time, wanted.dimension.time} == {0, -1}
    if not alike or (step_power and not (stepped and rate_and_amount)):
        return None
    factor = source.size / wanted.size
    return Conversion(factor, wanted.zero - factor * source.zero, step_power)


def conversion(
    stated: str | None,
    target: str,
    where: str,
    *,
    given: str | None = None,
    option: str = "",
    stepped: bool = False,
) -> Conversion:
    """How to turn values into ``target``. What the file states is obeyed.

    Args:
        stated: The unit in the header, band or attribute, if there is one.
        target: The unit wanted. Values whose unit nobody names are taken to be in it.
        where: Names the values at the start of a sentence.
        given: The unit that the user set. It serves where the file states none that is known.
        option: The setting that ``given`` comes from, for messages.
        stepped: Whether an amount and its rate convert, as for rain in a series.

    Raises:
        InputError: A unit is unknown, measures something else, or contradicts the other.

    Example:
        >>> round(conversion("cfs", "m³/s", "The flow").apply(1000), 2)
        28.32
        >>> rate = conversion("mm h-1", "mm", "The rain", stepped=True)
        >>> print(rate.apply(8, step=timedelta(minutes=15)))
        2.0
    """
    by_file = find_conversion(stated, target, stepped=stepped) if stated else None
    by_user = find_conversion(given, target, stepped=stepped) if given else None
    if given and by_user is None:
        raise InputError(f"{option or 'The unit'} is {given!r}, which cannot become {target}.")
    if by_file and by_user and not math.isclose(by_file.apply(1), by_user.apply(1), rel_tol=1e-5):
        raise InputError(
            f"{where} says its unit is {stated}, and {option or 'the setting'} says {given}. "
            "Leave the setting out, or correct the file."
        )
    if stated and not (by_file or by_user):
        advice = f"Give its unit in {option}." if option else f"Convert it to {target}, and say so."
        raise InputError(f"{where} states {stated!r}, which cannot become {target}. {advice}")
    return by_file or by_user or Conversion()


DATUMS = (
    r"m[hl][hl]?ws?|msl|amsl|asl|mtl|dtl|[lh]at|stnd|cd|chart datum|station datum|aod|odn?|ahd|nap"
    r"|n[hn]n?|ngf|navd ?(?:19)?(?:88)?|ngvd ?(?:19)?(?:29)?|igld ?(?:85)?|cgvd ?\d*|egm ?\d+"
)
# Words that stand beside a unit, or in its place, and leave it as it is.
_REMARK = re.compile(
    rf"(?<![^\W_])(?:{DATUMS}|a\.?m?\.?s\.l\.?|above|sea level|datum|relative to|mean|average|avg"
    r"|total|sum|min(?:imum)?|max(?:imum)?|daily|hourly|instantaneous|obs(?:erved)?|measured"
    r"|sim(?:ulated)?|forecast|predicted|verified|preliminary|provisional|corrected|raw|air"
    r"|accum(?:ulated)?|cumulative|\d+ ?-?(?:m|min|h|hr|hours?|d|days?))(?![^\W_])",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"[(\[{]((?:[^()\[\]{}]|\([^()]*\))*)[)\]}]")
_AFTER_NAME = re.compile(r"(?:,|\sin\s)\s*(\S.*)$", re.IGNORECASE)
_JOINED = re.compile(
    r"(?<=[a-z])(?<!\bk)(?<!_k)(?=[A-Z])"
    r"|(?i:(?<=[a-z]{3})(?=(?:inches|inch|feet|cfs|cumecs|m3s|mm)$))"
    r"|(?i:(?:(?<=rain)|(?<=precip)|(?<=temp)|(?<=level)|(?<=tide))(?=(?:in|f|c|k|m|ft|cm)$))"
)
_SCALE = re.compile(r"[x×*]\s?[\d.,]+|1/10+|0[.,]0*1|(tenth|hundredth|thousand)s?", re.IGNORECASE)
_WORD = re.compile(r"[^\s_,:/]+")


class Heading(NamedTuple):
    """A column's header without its unit, and that unit as it is written."""

    name: str
    unit: str | None


@cache
def split_header(header: str, target: str, stepped: bool = False) -> Heading:
    """Find the unit in a header such as ``Flow (cfs)``, ``Rain in mm/h`` or ``stage_ft``.

    What stands in brackets, after a comma or after "in" is a unit unless it is a usual remark, so
    that ``conversion`` refuses one that it does not know.

    Example:
        >>> split_header("PrecipInches", "mm")
        Heading(name='Precip', unit='Inches')
    """
    claims = _BRACKETED.findall(header)
    name = _BRACKETED.sub(" ", header).strip()
    if after := _AFTER_NAME.search(name):
        claims.append(after[1])
        name = name[: after.start()]
    parts = [part.strip() for claim in claims for part in re.split(r";|,(?!\d)", claim)]
    bare = [re.sub(r"^in\s", "", _REMARK.sub("", part).strip(" -:")) for part in parts]
    if any(_SCALE.fullmatch(part) for part in parts):
        return Heading(name, ", ".join(parts))
    inside = _unit_among_words(_JOINED.sub(" ", name), target, stepped)
    name = inside.name if inside.unit else name
    for stated in (*parts, *bare, inside.unit):
        if stated and find_conversion(stated, target, stepped=stepped):
            return Heading(name, stated)
    return Heading(name, next(filter(None, bare), inside.unit))


def _unit_among_words(name: str, target: str, stepped: bool) -> Heading:
    """The longest run of words that is a fitting unit, or else plainly a unit of something else."""
    words = list(_WORD.finditer(name))[1:]
    runs = [(first.start(), last.end()) for i, first in enumerate(words) for last in words[i:]]
    unfitting = Heading(name, None)
    for start, end in sorted(runs, key=lambda run: run[0] - run[1]):
        stated, rest = name[start:end], name[end:]
        unit = parse(stated)
        # In rain_10m and temperature_2m the number is a time or a height.
        if unit is None or unit.dimension == _TIME or re.match("[1-9](?!/)", stated):
            continue
        before = re.sub(r"[\s_]in[\s_]$", "", name[:start]).rstrip(" _,:/")
        if re.match(r"[\s_]*(/|per(?![a-z]))", rest, re.IGNORECASE):
            return Heading(before, name[start:])
        is_last = not _REMARK.sub("", rest).strip(" _")
        # A letter, or the word "in", can mean much else.
        is_plain = len(stated) > 1 and stated.lower() != "in"
        found = find_conversion(stated, target, stepped=stepped)
        if found and (is_plain or (is_last and not found.step_power)):
            return Heading(before + rest, stated)
        if is_plain and is_last and unfitting.unit is None and "min" not in stated.lower():
            unfitting = Heading(before + rest, stated)
    return unfitting
