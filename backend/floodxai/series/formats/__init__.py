"""The formats in which agencies deliver series. Each module lists its own in ``FORMATS``."""

import sqlite3

from floodxai.runtime.errors import InputError
from floodxai.series.formats import (
    camels,
    canada,
    form14,
    grdc,
    mopex,
    noaa,
    open_meteo,
    plain,
    power,
    site_list,
    usgs,
)
from floodxai.series.formats.delivery import Delivery
from floodxai.series.sources import Source

# The first that recognises a file reads it. Those that know a file by its columns come last.
_MODULES = (form14, power, mopex, open_meteo, grdc, usgs, canada, camels, noaa, site_list, plain)


def read_source(source: Source) -> Delivery | None:
    """What the file holds, or None if that is neither series nor sites."""
    for name, recognises, read in (known for module in _MODULES for known in module.FORMATS):
        if recognises(source):
            try:
                delivery = read(source)
            except InputError:
                raise
            except (ValueError, LookupError, TypeError, OverflowError, sqlite3.Error) as error:
                raise InputError(
                    f"{source.name} starts as {name}, but does not go on as one "
                    f"({str(error).strip()[:200]}). Use the file as it was delivered."
                ) from None
            return delivery and delivery._replace(format=delivery.format or name)
    return None
