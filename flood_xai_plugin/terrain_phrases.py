"""Says in everyday words what a terrain factor's value means, to follow "this cell is"."""

from __future__ import annotations

import re

from ..processing_provider.translation import tr

_LEAST_HOLLOW_M = 0.05
_LEVEL_DEGREES = 1
_RIVERS = {
    "above_river_level": tr("the main river"),
    "above_main_river": tr("the main river"),
    "main_river_distance": tr("the main river"),
    "hand": tr("the river"),
    "river_distance": tr("the river"),
    "hand_100km2": tr("a large river"),
    "distance_100km2": tr("a large river"),
    "hand_10km2": tr("a small river"),
    "distance_10km2": tr("a small river"),
    "hand_0_1km2": tr("a stream"),
    "distance_0_1km2": tr("a stream"),
}
_SETTINGS = {
    "relief": tr("in land with {length} of relief within {radius}"),
    "incision": tr("in land that averages {length} above the main river within {radius}"),
    "below_highest": tr("{length} below the highest ground within {radius}"),
}


def phrase_of(factor: str, value: float, raises: bool) -> str:
    """Nothing for an index that has no such words. ``raises`` is what it does to the score."""
    length = _length(abs(value))
    if river := _RIVERS.get(factor):
        if "distance" in factor:
            words = tr("{length} from {river}") if value else tr("on {river}")
        elif abs(value) < 0.05:
            words = tr("level with {river}")
        else:
            words = tr("{length} above {river}") if value > 0 else tr("{length} below {river}")
        return words.format(length=length, river=river)
    if relative := re.fullmatch(r"above_(mean|lowest)_(\d+)m", factor):
        if relative[1] == "lowest" and raises:
            words = tr("only {length} above the lowest ground within {radius}")
        elif relative[1] == "lowest":
            words = tr("{length} above the lowest ground within {radius}")
        elif value < 0:
            words = tr("{length} below the average ground within {radius}")
        else:
            words = tr("{length} above the average ground within {radius}")
        return words.format(length=length, radius=_length(int(relative[2])))
    if (setting := re.fullmatch(r"(relief|incision|below_highest)_(\d+)m", factor)) and value >= 0:
        return _SETTINGS[setting[1]].format(length=length, radius=_length(int(setting[2])))
    if factor == "pond_depth":
        is_hollow = value >= _LEAST_HOLLOW_M
        return tr("in a hollow {} deep").format(length) if is_hollow else tr("in no hollow")
    if factor == "slope":
        sloping = tr("on a slope of {}°").format(f"{value:.0f}")
        return tr("on level ground") if value < _LEVEL_DEGREES else sloping
    return ""


def _length(metres: float) -> str:
    if metres >= 1000:
        return f"{round(metres / 1000, 1):g} km"
    return f"{metres:.0f} m" if metres >= 10 else f"{round(metres, 1):g} m"
